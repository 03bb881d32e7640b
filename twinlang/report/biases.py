"""What a wrong model estimates, as a document and as data for JSON."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from sympy import Basic, Expr, S, count_ops

from twinlang.estimators.factory import default_method
from twinlang.report.document import Block, Heading, Paragraph, Table
from twinlang.report.formulas import FormulaList, FormulaTable, as_json, as_text
from twinlang.report.numbers import to_precision
from twinlang.teaching.bias import Biased, BiasLimits
from twinlang.teaching.closed_form import simplified

_LONGEST = 200


def _differences(limits: BiasLimits) -> dict[str, dict[str, Expr]]:
    """Limit minus truth, for each kind in either model."""
    return {
        name: {kind: simplified(own.get(kind, S.Zero) - true.get(kind, S.Zero)) for kind in {**own, **true}}
        for name, own in limits.variances.items()
        if (true := limits.true_variances.get(name))
    }


def _variance_blocks(limits: BiasLimits) -> Iterator[Block]:
    differences = _differences(limits)
    for name, own in limits.variances.items():
        columns = {"limit": own}
        if name in differences:
            columns |= {"truth": limits.true_variances[name], "bias": differences[name]}
        rows = {kind: [each.get(kind, S.Zero) for each in columns.values()] for kind in differences.get(name, own)}
        cells = [cell for row in rows.values() for cell in row]
        yield Heading(f"Variance of {name}, by kind of factor")
        if all(cell.is_real and cell.is_number for cell in cells) and any(cell.is_Float for cell in cells):
            precision = float(max(map(abs, cells))) / 10
            numbers = [[kind, *to_precision(map(float, row), precision)] for kind, row in rows.items()]
            yield Table(["kind", *columns], numbers, "l" + "r" * len(columns))
        elif (table := FormulaTable(["kind", *columns], [[kind, *row] for kind, row in rows.items()])).fits():
            yield table
        else:
            yield FormulaList(list(own.items()), "->")


def _formula_blocks(biased: Biased, limits: BiasLimits) -> Iterator[Block]:
    yield from _variance_blocks(limits)
    rows: list[tuple[str | Basic, Basic]] = [*biased.powers, *limits.derived.items()]
    short = [row for row in rows if count_ops(row[1]) <= _LONGEST]
    yield Heading(f"Estimates of {biased.fitted.spec.name}, in the parameters of {biased.truth.spec.name}")
    yield FormulaList(short, "->")
    if len(short) < len(rows):
        yield Paragraph(f"{len(rows) - len(short)} more are too long to print. --json gives them.")
    free = "The model matches the true moments exactly, so the sizes of the groups do not matter."
    if not biased.valid_when:
        yield Paragraph(f"{free} No bound ever binds.")
        return
    yield Paragraph(f"{free} These limits hold while")
    yield FormulaList([(each.lhs, each.rhs) for each in biased.valid_when if count_ops(each) <= _LONGEST], ">=")
    if longer := sum(count_ops(each) > _LONGEST for each in biased.valid_when):
        yield Paragraph(f"and while {longer} longer conditions hold, which --json gives.")
    yield Paragraph("Otherwise a bound binds (a squared path cannot be negative), and --set gives the limits.")


def _number_blocks(biased: Biased, limits: BiasLimits) -> Iterator[Block]:
    yield from _variance_blocks(limits)
    errors = biased.fit.errors if biased.fit else None
    rows = []
    for name, limit in {**limits.parameters, **limits.derived}.items():
        value = float(limit) if limit.is_real else float("nan")
        precision = min(errors[name] * 10, 0.1) if errors and name in errors else min(abs(value) * 10, 0.05)
        numbers = [value, errors.get(name, float("nan"))] if errors else [value]
        rows.append([name, *to_precision(numbers, precision if precision > 1e-4 else 0.05)])
    yield Heading(f"Estimates of {biased.fitted.spec.name}")
    yield Table(["name", "limit", *(["error"] if errors else [])], rows, "lrr" if errors else "lr")
    yield Paragraph(" ".join(_assumptions(biased)))


def _assumptions(biased: Biased) -> Iterator[str]:
    if biased.fit is None:
        yield "These come from the formulas, whose conditions hold here. The sizes of the groups do not matter."
        return
    if biased.broken:
        failed = "; ".join(as_text(each) for each in biased.broken if count_ops(each) <= _LONGEST) or "see --json"
        yield f"A bound binds, because a condition of the formulas fails here ({failed})."
    estimator, groups = default_method(biased.fitted).title, biased.fitted.spec.groups
    if biased.fit.errors is None:
        yield f"This is the limit of {estimator}, fitted to the true means and covariances."
    else:
        yield (
            f"This is {estimator} on {biased.fit.families:,} simulated families, and the error is that simulation's "
            "standard error. The variances carry it too."
        )
    if len(groups) > 1:
        sizes = " : ".join(f"{group} {size}" for group, size in zip(groups, biased.sizes, strict=True))
        yield f"It depends on the groups' sizes, here {sizes}, which --families sets."
    yield from biased.fit.notes


def bias_blocks(biased: Biased) -> Iterator[Block]:
    spec = biased.fitted.spec
    yield Paragraph(f"What {spec.name} converges to in large samples when {biased.truth.spec.name} is true.")
    if biased.numbers:
        yield from _number_blocks(biased, biased.numbers)
    elif biased.formulas:
        yield from _formula_blocks(biased, biased.formulas)
        if any(family.factors.population for family in biased.truth.families):
            yield Paragraph("Names such as var(A) are those of the true model's equilibrium, which `explain` prints.")
    parts = list(biased.fitted.decompositions.values())
    if any(each.variances != parts[0].variances for each in parts):
        yield Paragraph(f"The variances are those of {spec.members[0]} in group {spec.groups[0]}.")
    for name, moderators in parts[0].given.items():
        yield Paragraph(f"The variances of {name} are given {' and '.join({c.name: c for c in moderators})}.")


def _plain(formulas: Mapping[str, Any], numeric: bool) -> dict[str, Any]:
    """Among numbers, an exact zero is a number too."""
    return {
        name: _plain(each, numeric) if isinstance(each, Mapping) else 0.0 if numeric and each == 0 else as_json(each)
        for name, each in formulas.items()
    }


def bias_data(biased: Biased) -> dict[str, Any]:
    limits, fit = biased.numbers or biased.formulas, biased.fit
    assert limits is not None
    return {
        "name": biased.fitted.spec.name,
        "truth": biased.truth.spec.name,
        **_plain({**vars(limits), "bias": _differences(limits)}, biased.numbers is not None),
        "valid_when": [as_json(each) for each in biased.valid_when],
        "method": "formula" if fit is None else "exact fit" if fit.errors is None else "simulation",
        "errors": fit and fit.errors,
        "notes": list(_assumptions(biased)) if biased.numbers else [],
    }
