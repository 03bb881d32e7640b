"""Values that stand apart from the rest of their variable: missing codes and outliers.

Distance from the mean cannot tell these from a long tail, which skewed scores have. What marks them is a gap that the
tail below it does not explain. If the tail falls off exponentially with scale s, then c values lie beyond a gap g with
a probability of about exp(-c g / s), and s is the mean excess of the largest values over the next.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from twinlang.arrays import Floats
from twinlang.data.numerals import number
from twinlang.data.options import DataOptions, code_text
from twinlang.data.rows import Rows
from twinlang.data.wording import counted, listing, typed

_NINES = [10**digits - less for digits in range(2, 10) for less in (1, 2, 3, 4)] + [99.9, 99.99, 999.9, 999.99, 9999.9]
_REPEATED = [int(digit * count) for digit in "678" for count in (3, 4, 5)]
_CODES = frozenset(
    [7, 8, 9, *range(-9, 0), -9.9, -9.99, -66, -77, *range(-99, -79)]
    + [sign * code for code in _NINES + _REPEATED for sign in (1, -1)]
)

_SURPRISE_OF_CODES = 12.0
_SURPRISE_OF_ONLY_NEGATIVES = 5.0
_SURPRISE_OF_OUTLIERS = 7.0
_TAIL_VALUES = 10
_OUTLIER_GAP_IN_SDS = 3.0


def stop_at_missing_codes(values: Floats, columns: Sequence[str], name: str, rows: Rows, options: DataOptions) -> None:
    if np.fmin.reduce(values, axis=None) not in _CODES and np.fmax.reduce(values, axis=None) not in _CODES:
        return
    observed = np.sort(values[~np.isnan(values)])
    suspects = _CODES.difference(map(number, options.genuine))
    codes = sorted(code for sign, ordered in _both_ends(observed) for code in _codes_at_top(ordered, sign, suspects))
    if codes:
        rest = observed[~np.isin(observed, codes)]
        row, column = np.argwhere(np.isin(values.T, codes))[0]
        listed = ",".join(map(code_text, codes))
        raise rows.error(
            row,
            f"{columns[column]} is {code_text(values[column, row])}, which looks like a missing code. {name} holds "
            f"{listing(map(code_text, codes))} in {counted(len(observed) - len(rest), 'cell')}, and otherwise runs "
            f"from {rest[0]:g} to {rest[-1]:g}. Declare it with --missing={listed}, or for this variable alone with "
            f"{typed('--missing', f'{name}={listed}')}. If it is a real value, say --genuine={listed}.",
        )


def outlier_warnings(values: Floats, columns: Sequence[str], rows: Rows, options: DataOptions) -> Iterator[str]:
    observed = np.sort(values[~np.isnan(values)])
    if len(observed) < 2 * _TAIL_VALUES:
        return
    for sign, ordered in _both_ends(observed):
        start = _first_outlier(ordered)
        far = sign * ordered[start:]
        if far.size and not np.isin(far, [*map(number, options.genuine)]).all():
            row, column = np.argwhere(far[-1] == values.T)[0]
            yield (
                f"{rows.source}, {rows.place(row)}: {columns[column]} is {far[-1]:g}, a far outlier. "
                f"Apart from {counted(len(far), 'such value')}, the {'largest' if sign > 0 else 'smallest'} is "
                f"{sign * ordered[start - 1]:g}. A few outliers can change the estimates a great deal: check them, "
                "and leave out any error with --missing or --where."
            )


def _first_outlier(ordered: Floats) -> int:
    """Where the outliers at the top begin. They are few, or else all one value, as an unusual missing code is."""
    size = len(ordered)
    few = max(3, size // 50)
    tail = ordered[-few - 1 :]
    least_gap = _OUTLIER_GAP_IN_SDS * ordered[few:-few].std()
    starts = (np.flatnonzero(tail[1:] - tail[:-1] > least_gap)[:_TAIL_VALUES] + size - few).tolist()
    top = int(np.searchsorted(ordered, ordered[-1]))
    if size // 2 < top < size - few and np.count_nonzero(np.diff(ordered)) > _TAIL_VALUES:
        starts = [top]
    for start in starts:
        rest = ordered[:start]
        wide = ordered[start] - rest[-1] > _OUTLIER_GAP_IN_SDS * rest[few:].std()
        if wide and _surprise(rest, ordered[start], min(size - start, 2)) >= _SURPRISE_OF_OUTLIERS:
            return start
    return size


def _both_ends(observed: Floats) -> tuple[tuple[int, Floats], ...]:
    """The sorted values, and their negatives sorted, so that either end can be treated as the top."""
    return (1, observed), (-1, -observed[::-1])


def _codes_at_top(ordered: Floats, sign: int, suspects: frozenset[float]) -> list[float]:
    starts = [len(ordered)]
    while starts[-1] > 0 and sign * ordered[starts[-1] - 1] in suspects:
        starts.append(int(np.searchsorted(ordered, ordered[starts[-1] - 1])))
    for start in reversed(starts[1:]):
        if start and _is_code(ordered[:start], ordered[start:], sign):
            return (sign * np.unique(ordered[start:])).tolist()
    return []


def _is_code(rest: Floats, beyond: Floats, sign: int) -> bool:
    surprise = _surprise(rest, beyond[0], len(beyond))
    if sign < 0 and rest[-1] <= 0:
        return surprise >= _SURPRISE_OF_ONLY_NEGATIVES
    # A large code at the other end must not hide this one.
    inner = rest[np.searchsorted(rest, rest[0], "right") :] if abs(rest[0]) > 9 and sign * rest[0] in _CODES else rest
    return bool(inner.size and beyond[0] - rest[-1] >= inner.std() and surprise >= _SURPRISE_OF_CODES)


def _surprise(rest: Floats, value: float, count: int) -> float:
    """Minus the log of the chance that the sorted `rest` goes on to `count` values at or beyond `value`."""
    steps = np.diff(rest)
    steps = steps[steps > 0][-5:]
    if not steps.size:
        return 0.0
    # On a scale of whole points, one step is no gap, and a crowded top point shows that the scale ends there.
    step = float(np.median(steps))
    crowd = len(rest) - int(np.searchsorted(rest, rest[-1]))
    tail = rest[-min(_TAIL_VALUES, max(len(rest) // 4, 1)) - 1 :]
    scale = max(float((tail[1:] - tail[0]).mean()), step / min(crowd, 6))
    return round(count * (value - rest[-1] - step) / scale, 6)
