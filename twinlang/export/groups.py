"""The part of a script that is one group's mxModel."""

from collections.abc import Mapping, Sequence

from sympy import Expr, Matrix

from twinlang.algebra.atoms import Column
from twinlang.export.matrices import AT_EQUILIBRIUM, GroupMatrices, KindMatrices
from twinlang.export.r_code import paragraph, strings, wrapped
from twinlang.export.vocabulary import Vocabulary

_INDENT = "  "


def group_lines(
    name: str,
    data: str,
    matrices: GroupMatrices,
    thresholds: Mapping[Column, Sequence[Expr]],
    vocabulary: Vocabulary,
) -> list[str]:
    """`name` is the model's name in R, and `data` its call of mxData."""
    matrix, lines, parts = vocabulary.printer.matrix, [f"{_INDENT}{data},"], []
    for kind in matrices.kinds:
        lines += _kind_lines(kind, vocabulary)
        parts.append(vocabulary.names("cov", kind.kind))
    covariance = " + ".join(parts)
    if matrices.effects is None:
        lines += ["", *matrix("means", matrices.intercepts, _INDENT), *_algebra("covariance", covariance)]
    else:
        lines += ["", *paragraph("The effects of the observed values (columns) on each other (rows).", _INDENT)]
        lines += matrix("effects", matrices.effects, _INDENT)
        lines += matrix("identity", Matrix.eye(len(matrices.columns)), _INDENT)
        lines += _algebra("total_effects", "solve(identity - effects)")
        lines += matrix("intercepts", matrices.intercepts, _INDENT)
        lines += [] if matrices.shifts is None else matrix("shifts", matrices.shifts, _INDENT)
        lines += _algebra("means", "intercepts %*% t(total_effects)" + ("" if matrices.shifts is None else " + shifts"))
        lines += _algebra("covariance", f"total_effects %*% ({covariance}) %*% t(total_effects)")
    expectation = '"covariance", "means", dimnames = observed'
    if thresholds:
        lines += matrix("thresholds", _threshold_matrix(list(thresholds.values())), _INDENT)
        expectation += f', thresholds = "thresholds", threshnames = {strings([*map(vocabulary.value, thresholds)])}'
    lines += [*wrapped(f"mxExpectationNormal({expectation}),", _INDENT), f"{_INDENT}mxFitFunctionML()"]
    return [f"{name} <- mxModel(", f'{_INDENT}"{name}",', *lines, ")"]


def _algebra(name: str, formula: str) -> list[str]:
    return wrapped(f'mxAlgebra(name = "{name}", {formula}),', _INDENT)


def _threshold_matrix(columns: Sequence[Sequence[Expr]]) -> Matrix:
    """OpenMx ignores the rows beyond a variable's last threshold."""
    height = max(map(len, columns))
    return Matrix([[cuts[min(row, len(cuts) - 1)] for cuts in columns] for row in range(height)])


def _kind_lines(kind: KindMatrices, vocabulary: Vocabulary) -> list[str]:
    matrix = vocabulary.printer.matrix
    paths, related, factors, result = (vocabulary.names(x, kind.kind) for x in ("paths", "related", "factors", "cov"))
    whose = "one person's" if kind.is_for_one_person else "each member's"
    note = f"{kind.kind}: the paths run from {whose} {', '.join(kind.factors)} (columns) to the variables (rows)."
    if kind.kind == AT_EQUILIBRIUM:
        note = "Each person's sum of the factors that assortment and transmission concern, and how those sums covary."
    lines = ["", *paragraph(note, _INDENT), *matrix(paths, kind.paths, _INDENT)]
    if kind.relatedness is None:
        return [*lines, *matrix(factors, kind.covariances, _INDENT), *_algebra(result, f"{paths} %&% {factors}")]
    lines += matrix(related, kind.relatedness, _INDENT)
    are_standard = kind.covariances == Matrix.eye(len(kind.factors))
    if kind.is_for_one_person and are_standard:
        formula = f"{related} %x% ({paths} %*% t({paths}))"
    elif are_standard and len(kind.factors) == 1:
        formula = f"{paths} %&% {related}"
    else:
        lines += matrix(factors, kind.covariances, _INDENT)
        formula = f"{related} %x% ({paths} %&% {factors})"
        formula = formula if kind.is_for_one_person else f"{paths} %&% ({related} %x% {factors})"
    return [*lines, *_algebra(result, formula)]
