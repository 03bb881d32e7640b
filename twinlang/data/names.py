"""Finding columns by name and by stem."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

from twinlang.data.extract import SourceTable
from twinlang.data.families import label_key
from twinlang.data.wording import listing, suggestion
from twinlang.errors import DataError

GROUP_COLUMNS = ("zyg", "zygosity", "group")

_SUFFIX = re.compile(r"([._-]?(?:(?:twin|tw|t)[._-]?)?0*)([1-9][0-9]?)|([._-](?:(?:twin|tw|t)[._-]?)?|twin)([ab])")
_PREFIX = re.compile(r"((?:twin|tw|t)[._-]?0*)([1-9][0-9]?)[._-]?")
_STEM = re.compile(r"(.+?)(?:(?:[._ -]+(?:twin|tw|t)?|twin|(?-i:Tw?))?[._ -]*0?1|[._ -](?:twin[._ -]?)?a)", re.I)
_PREFIXED_STEM = re.compile(r"(?:twin|tw|t)[._ -]?1[._ -]*(.+)", re.I)


class Names:
    """A table's column names. Case and spaces count only where two columns differ in nothing else."""

    def __init__(self, table: SourceTable) -> None:
        self.source = table.source
        self.names = table.names
        self._keys = [label_key(name) for name in table.names]
        self._positions: dict[str, list[int]] = {}
        for i, key in enumerate(self._keys):
            self._positions.setdefault(key, []).append(i)

    def has(self, name: str) -> bool:
        return label_key(name) in self._positions

    def find(self, name: str) -> int | None:
        return self._one(self._positions.get(label_key(name), []), name)

    def require(self, name: str, option: str) -> int:
        found = self.find(name)
        if found is None:
            raise DataError(f"{option}: {self.lacks(name)}")
        return found

    def lacks(self, name: str) -> str:
        known = [name for name in self.names if name]
        return f"{self.source} has no column {name}.{suggestion(name, known)} Its columns are {listing(known, 30)}."

    def suffixed(self, stem: str, members: Sequence[str]) -> tuple[int, ...] | None:
        """A column for each member, named by the stem and the member's number or name."""
        named = [self._of_member(stem, member) for member in members]
        sets = set()
        for numbered in [*self._numbered(stem).values(), {}]:
            found = [self._one(numbered.get(k + 1, []), stem) for k in range(len(members))]
            found = [own if i is None else i for i, own in zip(found, named, strict=True)]
            if None not in found and len(set(found)) == len(found):
                sets.add(tuple(i for i in found if i is not None))
        if len(sets) > 1:
            choices = [",".join(self.names[i] for i in columns) for columns in sorted(sets)]
            raise DataError(
                f"{self.source}: {stem} matches more than one set of columns: {' and '.join(choices)}. "
                f"Name the one that you mean, as in --bind NAME={choices[0]}."
            )
        return sets.pop() if sets else None

    def numbered(self, stem: str) -> list[int]:
        """Every column that is the stem with some member's number."""
        return sorted(i for style in self._numbered(stem).values() for found in style.values() for i in found)

    def further(self, stem: str, columns: Sequence[int]) -> list[int]:
        """The columns that continue the numbering of `columns`, which may then be visits and not members."""
        styles = [style for style in self._numbered(stem).values() if columns[0] in style.get(1, ())]
        return [i for style in styles for found in style.values() for i in found if i not in columns]

    def named(self, stem: str, members: Sequence[str]) -> list[int]:
        """Every column that is the stem with some member's name."""
        return [i for member in members if (i := self._of_member(stem, member)) is not None]

    def stems(self) -> list[str]:
        """The stems that have columns for a first and a second member."""
        guesses = (
            match[1] for name in self.names if (match := _STEM.fullmatch(name) or _PREFIXED_STEM.fullmatch(name))
        )
        return [
            stem
            for stem in dict.fromkeys(guesses)
            if any(1 in style and 2 in style for style in self._numbered(stem).values())
        ]

    def possible_stems(self, first_member: str) -> list[str]:
        """Whatever a first member's column could have as its stem: roi101 may be of roi1, or of roi10."""
        member = re.escape(first_member)
        readings = [
            _STEM,
            _PREFIXED_STEM,
            re.compile(r"(.*\d)1"),
            re.compile(rf"(.+?)[._]?{member}|{member}_(.+)", re.I),
        ]
        matches = (match for name in self.names for each in readings if (match := each.fullmatch(name)))
        return list(dict.fromkeys(match[match.lastindex or 0] for match in matches))

    @cached_property
    def _in_order(self) -> tuple[list[str], list[str]]:
        """The keys, and those that may open with a member's number written backwards, for bisection."""
        return sorted(self._positions), sorted(key[::-1] for key in self._positions if _PREFIX.match(key))

    def _beside(self, key: str) -> list[int]:
        """The columns that begin with the key, or that end with it after a prefix."""
        forwards, backwards = (
            keys[bisect_left(keys, part) : bisect_left(keys, part + "\U0010ffff")]
            for keys, part in zip(self._in_order, (key, key[::-1]), strict=True)
        )
        return sorted({i for each in (*forwards, *(name[::-1] for name in backwards)) for i in self._positions[each]})

    def _numbered(self, stem: str) -> dict[str, dict[int, list[int]]]:
        """For each style of suffix, the columns that bear each number."""
        key = label_key(stem)
        styles: dict[str, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for i in self._beside(key):
            name = self._keys[i]
            if name.startswith(key) and (match := _SUFFIX.fullmatch(name, len(key))):
                style, rank = (match[1], int(match[2])) if match[2] else (match[3] + "a", " ab".index(match[4]))
                styles[style][rank].append(i)
            elif name.endswith(key) and (match := _PREFIX.fullmatch(name, 0, len(name) - len(key))):
                styles["^" + match[1]][int(match[2])].append(i)
        return {style: _with_two_digits(style, styles) for style in styles}

    def _of_member(self, stem: str, member: str) -> int | None:
        key, suffix = label_key(stem), label_key(member)
        wanted = (f"{key}_{suffix}", f"{key}.{suffix}", key + suffix, f"{suffix}_{key}")
        return self._one(sorted({i for name in wanted for i in self._positions.get(name, ())}), stem)

    def _one(self, found: list[int], spelling: str) -> int | None:
        if len(found) > 1:
            exact = [i for i in found if spelling in self.names[i]]
            if len(exact) != 1:
                places = " and ".join(f"{self.names[i]} (column {i + 1})" for i in found)
                raise DataError(f"{self.source}: {places} have the same name. Rename or remove one of them.")
            return exact[0]
        return found[0] if found else None


def _with_two_digits(style: str, styles: dict[str, dict[int, list[int]]]) -> dict[int, list[int]]:
    """A number above 9 is a member's only where it continues the count: bmi12 alone is more likely an age or a year.

    P10 continues both P9 and P09.
    """
    numbered = {rank: columns for rank, columns in styles[style].items() if rank <= 9}
    unpadded = styles.get(style.removesuffix("0"), {})
    rank = 10
    while rank - 1 in numbered and rank in unpadded:
        numbered[rank] = unpadded[rank]
        rank += 1
    return numbered
