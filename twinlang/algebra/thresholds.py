"""Each person's thresholds, as formulas in the parameters and that person's covariates."""

from collections.abc import Mapping
from typing import TypeAlias

from sympy import Expr

from twinlang.algebra.atoms import Column
from twinlang.algebra.family import Family
from twinlang.algebra.translate import Translator
from twinlang.errors import ModelError
from twinlang.language.outcomes import Thresholds, threshold_name

Cuts: TypeAlias = Mapping[Column, list[Expr]]
"""The thresholds of each ordinal value of one group, lowest first."""


def threshold_formulas(family: Family, categories: Mapping[str, int]) -> Cuts:
    spec, translate = family.spec, Translator(family.spec, family.symbols, family.group)
    return {
        Column(name, member): [translate(spec.thresholds[name].expression(k), member) for k in range(1, count)]
        for name, count in categories.items()
        for member in range(len(spec.members))
    }


def telling_thresholds(family: Family) -> Cuts:
    """Enough of them to show all that they can depend on, however many categories the data have."""
    varying = {name: each for name, each in family.spec.thresholds.items() if each.known or each.by}
    counts = {name: len(each.known) + (1 if each.is_written else 2) for name, each in varying.items()}
    return threshold_formulas(family, counts)


def check_categories(thresholds: Thresholds, count: int) -> None:
    trait, known = thresholds.trait, len(thresholds.known)
    if thresholds.is_written and count != known + 1:
        raise ModelError(
            f"{trait} has {count} categories in the data, so it needs {count - 1} thresholds, and the model writes "
            f"{known}. Change the `thresholds {trait}` line, or join categories with --levels."
        )
    if count <= known:
        raise ModelError(
            f"The model names {threshold_name(trait, known)}, but {trait} has only {count} categories in the data, so "
            f"its last threshold is {threshold_name(trait, count - 1)}."
        )
