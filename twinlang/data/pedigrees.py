"""From the columns that name each person and their parents to a lineage, or to an error that names the row."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from twinlang.arrays import Ints
from twinlang.data.column import Cells
from twinlang.data.extract import Extract
from twinlang.data.identifiers import joint_identities
from twinlang.data.names import Names
from twinlang.data.options import DataOptions
from twinlang.data.requirements import Requirements
from twinlang.data.wording import listing, printable
from twinlang.errors import DataError
from twinlang.language.pedigree import MEASURE_COVARIATES
from twinlang.pedigree.kinship import UNKNOWN
from twinlang.pedigree.lineage import MAX_PEOPLE, Lineage


def for_pedigree(required: Requirements, options: DataOptions) -> Requirements:
    """What is asked of each row, if the pedigree is in the data. The model and the options must agree on that."""
    if required.has_pedigree_in_data and not options.pedigree:
        raise DataError(
            "The model takes its relatedness from a pedigree, and has none. If the data have one row a person, name "
            "their columns with --pedigree id,father,mother. Otherwise give the model `members` and `parents` lines."
        )
    if options.pedigree and not required.has_pedigree_in_data:
        raise DataError(
            "--pedigree is for fitting a model that says `use families` and has no `members` or `parents`, such as "
            "the library's pedigree_ace."
        )
    if not options.pedigree:
        return required
    covariates = tuple(each for each in required.covariates if each.name not in MEASURE_COVARIATES)
    return replace(required, members=("person",), covariates=covariates, alike=(0,), closeness={})


def pedigree_columns(names: Names, options: DataOptions) -> dict[str, tuple[int, ...]]:
    """By what the account calls them."""
    wanted = {"pedigree": options.pedigree, "identical": (options.identical,), "family": (options.family,)}
    found = {role: tuple(names.require(name, f"--{role}") for name in own if name) for role, own in wanted.items()}
    if len(set(found["pedigree"])) < 3:
        raise DataError("--pedigree takes three different columns: the person, their father and their mother.")
    return {role: positions for role, positions in found.items() if positions}


def read_lineage(
    extract: Extract, source: str, columns: Mapping[str, tuple[int, ...]], options: DataOptions
) -> Lineage:
    """The rows are the first people, in their order. Parents who have no row follow."""
    cells = {role: [extract.cells[position] for position in positions] for role, positions in columns.items()}
    reader = _PedigreeReader(source, extract.place, *cells["pedigree"])
    identities, zero = joint_identities(cells["pedigree"], options)
    reader.check_identifiers(identities, zero)
    identities[1:][identities[1:] == zero] = UNKNOWN
    twins = np.full((1, extract.rows), UNKNOWN)
    if "identical" in cells:
        twins, zero = joint_identities(cells["identical"], options)
        twins[twins == zero] = UNKNOWN
    if "family" in cells:
        family = cells["family"][0].identities()
        if _are_numbered_by_family(identities, family):
            identities = _within(family, identities)
        twins = _within(family, twins)
    return reader.lineage(identities, twins[0])


def _are_numbered_by_family(identities: Ints, family: Ints) -> bool:
    """Not if every row has its own identifier, and somebody's parent is listed under another family."""
    own = pd.Index(identities[0])
    if not own.is_unique:
        return True
    rows = np.array([own.get_indexer(pd.Index(parents)) for parents in identities[1:]])
    return not ((rows != UNKNOWN) & (family[rows] != family)).any()


def _within(family: Ints, identities: Ints) -> Ints:
    return np.where(identities == UNKNOWN, UNKNOWN, (family + 1) * (identities.max(initial=0) + 1) + identities)


@dataclass(frozen=True)
class _PedigreeReader:
    source: str
    place: Callable[[int], str]
    own: Cells
    father: Cells
    mother: Cells

    def _error(self, row: int | np.integer, message: str) -> DataError:
        return DataError(f"{self.source}, {self.place(int(row))}: {message}")

    def _name(self, row: int | np.integer, column: Cells | None = None) -> str:
        return printable((column or self.own).text(int(row)))

    def check_identifiers(self, identities: Ints, zero: int) -> None:
        for row in np.flatnonzero(identities[0] == UNKNOWN)[:1]:
            raise self._error(row, f"{self.own.name} is empty. Give every person an identifier, or remove the row.")
        for row in np.flatnonzero(identities[0] == zero)[:1] if (identities[1:] == zero).any() else ():
            raise self._error(row, f"{self.own.name} is 0, but a parent 0 is an unknown one. Number people from 1.")

    def lineage(self, identities: Ints, twins: Ints) -> Lineage:
        rows = np.arange(identities.shape[1])
        # People are numbered in the order in which they first appear, so each row's own number is that of the row.
        numbers, distinct = pd.factorize(pd.Series(identities.ravel(), dtype="Int64").replace(UNKNOWN, pd.NA))
        own, father, mother = numbers.reshape(identities.shape)
        for row in np.flatnonzero(own != rows)[:1]:
            raise self._error(
                row,
                f"{self.own.name} {self._name(row)} is already on {self.place(int(own[row]))}. Keep one row a person. "
                "If people are numbered within families, name that column with --family.",
            )
        self._check_roles(father, mother)
        first_twin = np.arange(len(distinct))
        has_twin = np.flatnonzero(twins != UNKNOWN)
        _, firsts, sets = np.unique(twins[has_twin], return_index=True, return_inverse=True)
        first_twin[has_twin] = has_twin[firsts[sets]]
        self._check_twins(father, mother, first_twin[rows])
        unlisted = np.full(len(distinct) - len(rows), UNKNOWN)
        lineage = Lineage(np.append(father, unlisted), np.append(mother, unlisted), first_twin)
        self._check_descent(lineage)
        return lineage

    def _check_roles(self, father: Ints, mother: Ints) -> None:
        for row in np.flatnonzero(np.isin(father, mother) & (father != UNKNOWN))[:1]:
            name, other = self._name(row, self.father), int((mother == father[row]).argmax())
            raise self._error(
                row,
                f"{name} is the father here, and the mother on {self.place(other)}. Correct one of the two. If {name} "
                f"means an unknown parent, declare it with --missing {self.father.name}={name} --missing "
                f"{self.mother.name}={name}.",
            )

    def _check_twins(self, father: Ints, mother: Ints, first_twin: Ints) -> None:
        for row in np.flatnonzero((father != father[first_twin]) | (mother != mother[first_twin]))[:1]:
            other = int(first_twin[row])
            raise self._error(
                row,
                f"--identical makes {self._name(row)} the twin of {self._name(other)} on {self.place(other)}, but they "
                "have different parents. Give each set of identical twins a value of its own, and all others none.",
            )

    def _check_descent(self, lineage: Lineage) -> None:
        for row in np.flatnonzero(lineage.generation == UNKNOWN)[:1]:
            circle = lineage.circle_above(int(row))
            if not circle:
                raise self._error(
                    row, f"{self._name(row)} has more than {MAX_PEOPLE:,} generations of ancestors, which is the limit."
                )
            line = listing((f"{self._name(each)} ({self.place(each)})" for each in (*circle[1:], circle[0])), 6)
            raise self._error(
                circle[0],
                f"{self._name(circle[0])} is their own ancestor: going from child to parent leads to {line}. "
                "Correct the parents in one of these rows.",
            )
