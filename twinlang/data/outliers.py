"""Values that stand apart from the rest of their variable: missing codes and outliers.

Distance from the mean cannot tell these from a long tail, which skewed scores have. What marks them is a gap that the
tail below it does not explain. If the tail falls off exponentially with scale s, then c values lie beyond a gap g with
a probability of about exp(-c g / s), and s is the mean excess of the largest values over the next.

A conventional code beyond such a gap stops the run. The small ones, -9 to 9, are also ordinary ages and scores, so the
rest of the variable must look like one in which they would be used. Any other value only draws a warning, and must
stand apart even from a tail that falls off as a power, as incomes do. tests/data/test_alarms.py measures both rules.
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
CODES = frozenset(
    [7, 8, 9, *range(-9, 0), -9.9, -9.99, -66, -77, *range(-99, -79)]
    + [sign * code for code in _NINES + _REPEATED for sign in (1, -1)]
)

_SURPRISE_OF_CODES = 12.0
_SURPRISE_AMONG_FRACTIONS = 7.0
"""Less is asked where values are seldom whole, since chance would hardly land exactly on a code."""
_SURPRISE_OF_ONLY_NEGATIVES = 5.0
_SURPRISE_OF_OUTLIERS = 7.0
_SURPRISE_IN_POWER_TAIL = 4.5
"""About 1% in a true power tail, and less in a lognormal one."""
_TAIL_VALUES = 10
_POWER_TAIL_VALUES = 20
_MOST_SCALE_POINTS = 20
_RARE = 0.05
OUTLIER_GAP_IN_SDS = 3.0


def stop_at_missing_codes(values: Floats, columns: Sequence[str], name: str, rows: Rows, options: DataOptions) -> None:
    if np.fmin.reduce(values, axis=None) not in CODES and np.fmax.reduce(values, axis=None) not in CODES:
        return
    observed = np.sort(values[~np.isnan(values)])
    suspects = CODES.difference(map(number, options.genuine))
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
    few = max(3, len(observed) // 50)
    least_gap = OUTLIER_GAP_IN_SDS * observed[few:-few].std()
    for sign, ordered in _both_ends(observed):
        start = _first_outlier(ordered, few, least_gap)
        far = sign * ordered[start:]
        if far.size and not np.isin(far, [*map(number, options.genuine)]).all():
            row, column = np.argwhere(far[-1] == values.T)[0]
            yield (
                f"{rows.source}, {rows.place(row)}: {columns[column]} is {far[-1]:g}, a far outlier. "
                f"Apart from {counted(len(far), 'such value')}, the {'largest' if sign > 0 else 'smallest'} is "
                f"{sign * ordered[start - 1]:g}. A few outliers can change the estimates a great deal: check them, "
                "and leave out any error with --missing or --where."
            )


def _first_outlier(ordered: Floats, few: int, least_gap: float) -> int:
    """Where the outliers at the top begin. They are `few`, or else all one value, as an unusual missing code is."""
    size = len(ordered)
    tail = ordered[-few - 1 :]
    starts = (np.flatnonzero(tail[1:] - tail[:-1] > least_gap)[:_TAIL_VALUES] + size - few).tolist()
    top = int(np.searchsorted(ordered, ordered[-1]))
    if size // 2 < top < size - few and np.count_nonzero(np.diff(ordered)) > _TAIL_VALUES:
        starts = [top]
    for start in starts:
        rest = ordered[:start]
        wide = ordered[start] - rest[-1] > OUTLIER_GAP_IN_SDS * rest[few:].std()
        count = min(size - start, 2)
        if (
            wide
            and _surprise(rest, ordered[start], count) >= _SURPRISE_OF_OUTLIERS
            and _power_tail_surprise(rest, ordered[start], count) >= _SURPRISE_IN_POWER_TAIL
        ):
            return start
    return size


def _power_tail_surprise(rest: Floats, value: float, count: int) -> float:
    """As `_surprise`, for the logarithms of the distances from the median.

    In such a tail, the gap below the j-th largest, times j, is exponential with one scale (Rényi 1953), which their
    mean estimates (Hill 1975). The result allows for the error of that estimate.
    """
    median = rest[len(rest) // 2]
    tail = rest[-min(_POWER_TAIL_VALUES, len(rest) // 4) - 1 :]
    logs = np.log(np.append(tail[tail > median], value)[::-1] - median)
    gaps = -np.diff(logs) * (count + np.arange(len(logs) - 1))
    if len(gaps) < 2:
        return 0.0
    return float((len(gaps) - 1) * np.log1p(gaps[0] / gaps[1:].sum())) if gaps[1:].any() else np.inf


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
    if np.abs(beyond).max() <= 9 and not _takes_small_codes(np.sort(sign * rest), sign * beyond):
        return False
    surprise = _surprise(rest, beyond[0], len(beyond))
    if sign < 0 and rest[-1] <= 0:
        return surprise >= _SURPRISE_OF_ONLY_NEGATIVES
    # A large code at the other end must not hide this one.
    inner = rest[np.searchsorted(rest, rest[0], "right") :] if abs(rest[0]) > 9 and sign * rest[0] in CODES else rest
    least = _SURPRISE_AMONG_FRACTIONS if (rest % 1 > 0).mean() > 0.8 else _SURPRISE_OF_CODES
    return bool(inner.size and beyond[0] - rest[-1] >= inner.std() and surprise >= least)


def _takes_small_codes(rest: Floats, codes: Floats) -> bool:
    """Whether these one-digit values can be codes beside the sorted `rest`, and not waves, years of school or days."""
    points = np.unique(rest[np.abs(rest) < 90])  # larger codes may lie at the other end
    if not points.size:
        return True
    is_rare = len(codes) <= max(_RARE * len(rest), 1)
    is_measured = len(points) > _MOST_SCALE_POINTS or np.abs(rest[len(rest) // 2]) >= 90
    is_scale = bool(points[0] <= 1 and (np.diff(points) == 1).all())
    if codes[0] < 0:
        return bool(is_measured or is_scale or points[0] > 0 or is_rare or codes[0] == -9)
    if codes[0] < points[0]:
        return bool(is_measured and is_rare)
    if (codes == 7).all() and not is_measured:  # days a week heap at 7, and few people say 5 or 6
        return is_scale and bool(points[-1] <= 2 or (points[0] == 1 and is_rare))
    return bool(is_measured or is_scale or is_rare)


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
