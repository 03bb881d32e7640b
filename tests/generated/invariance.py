"""Checks that two fits of one model, written in two ways, print the same numbers."""

from generated import signs
from generated.correctness import CONVERGENCE, ZERO_PATH, leading_paths

# A gap of CONVERGENCE in -2LL is its square root, 0.01, in standard errors. Each of the two fits may be that far off.
# Standard errors and limits are computed at the estimates, and are held to the same.
STANDARD_ERRORS = 0.02
# For a quantity with no standard error, or one near zero. Traits have a variance near 1, and tables print 3 decimals.
FLOOR = ZERO_PATH

NOT_UNIQUE = "the optimum is not unique"


def differences(model, flips, first, second):
    """Yields each kind of difference with its details. NOT_UNIQUE is a fact about the data, and no failure."""
    for name in first.counts:
        if first.counts[name] != second.counts[name]:
            yield f"{name} changes", f"{first.counts[name]} to {second.counts[name]}"
    if abs(first.minus2ll - second.minus2ll) > CONVERGENCE:
        yield "-2LL changes", f"{first.minus2ll:.5f} to {second.minus2ll:.5f}"
        return  # at another optimum, all else differs too
    if not _agree(first.chi2, second.chi2, 2 * CONVERGENCE):  # the saturated model is a second fit
        yield "chi2 changes", f"{first.chi2} to {second.chi2}"
    flip = _aligning_flip(flips, first, second)
    aligned = {name: row.transformed(-1 if name in flip else 1) for name, row in second.tables["parameters"].items()}
    moved = [name for name, row in first.tables["parameters"].items() if _difference(row, aligned[name]) == "estimate"]
    if moved:
        # Each fit's -2LL has been confirmed at its estimates, so these are two points with one likelihood: a flat
        # direction, or a sign that is arbitrary because its partner is zero. Standard errors there depend on the
        # point. What remains to compare is the shares, which are functions of the covariances.
        yield NOT_UNIQUE, ", ".join(moved)
        for table in ("shares", "derived"):
            yield from _table_differences(table, first.tables[table], second.tables[table], ["estimate"])
        return
    leading = _changed_by_the_sign_rule(model, flips, first, second)
    for table, rows in first.tables.items():
        others = aligned if table == "parameters" else second.tables[table]
        yield from _table_differences(table, rows, others, ["estimate", "se", "interval", "lower", "upper"], leading)


def _changed_by_the_sign_rule(model, flips, first, second):
    """The parameters whose limits rightly depend on the order of declaration, which decides what path leads a flip.

    Zero bounds a leading path's interval. And if a path that leads in one fit can have either sign in the other, then
    the two rules orient the factor oppositely in part of the confidence region, which reverses all of its parameters.
    """
    changed = set()
    for fit, other in ((first, second), (second, first)):
        others = leading_paths(model, flips, other)
        for name, flip in leading_paths(model, flips, fit).items():
            if name not in others:
                row = other.tables["parameters"][name]
                has_either_sign = row.interval == "profile" and row.lower < 0 < row.upper
                changed |= flip if has_either_sign else {name}
    return changed


def _aligning_flip(flips, first, second):
    """The flip that gives the second fit the first's signs. Whether each obeys the sign rule is checked apart."""
    largest_first = sorted(first.values, key=lambda name: -abs(first.values[name]))
    total = frozenset()
    for name, flip in signs.leaders(flips, largest_first).items():
        if first.values[name] * signs.flipped(second.values, total)[name] < 0:
            total ^= flip
    return total


def _table_differences(table, first, second, columns, without_limits=()):
    if first.keys() != second.keys():
        yield f"{table}: rows change", f"only one fit has {min(first.keys() ^ second.keys(), key=str)}"
        return
    for key in first:
        column = _difference(first[key], second[key], ["estimate", "se"] if key in without_limits else columns)
        if column is not None:
            what = "limit" if column in ("lower", "upper") else column
            yield f"{table}: {what} changes", f"{key}: {_shown(first[key])} to {_shown(second[key])}"


def _difference(first, second, columns=("estimate",)):
    """The first column in which two estimates differ."""
    tolerance = max(FLOOR, STANDARD_ERRORS * min(first.se or 0, second.se or 0))
    for column in columns:
        if not _agree(getattr(first, column), getattr(second, column), tolerance):
            return column
    return None


def _agree(first, second, tolerance):
    if isinstance(first, float) and isinstance(second, float):
        return abs(first - second) <= tolerance
    return first == second


def _shown(row):
    estimate, se, lower, upper = (
        "-" if x is None else f"{x:.4g}" for x in (row.estimate, row.se, row.lower, row.upper)
    )
    return f"{estimate} (se {se}, {row.interval} {lower} to {upper})"
