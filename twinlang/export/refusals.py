"""What cannot be exported, and why."""

from collections.abc import Sized
from dataclasses import fields
from typing import Any

from twinlang.algebra.structure import Structure
from twinlang.errors import ModelError
from twinlang.estimators.interface import Estimator

EXPORTED_STATEMENTS = frozenset(
    """name text used members groups orders observed ordinal thresholds
    covariates factors relatedness identical_kinds same pedigrees parental
    assortment parameters fixed definitions equations covariances skew kurt coskew constraints derived
    inherited_derived outdated_derived sets untyped sources""".split()  # noqa: SIM905
)
EXPORTED_DATA = frozenset(["group", "values", "levels", "input_rows", "source_rows", "account", "warnings", "weights"])
"""The fields of `Spec` and of `Families` that a script allows for. One that is added later is refused until it does."""


def _refusal(structure: Structure, reason: str) -> ModelError:
    return ModelError(f"{structure.spec.name} cannot be exported to OpenMx: {reason}.")


def _is_given(value: Any) -> bool:
    return len(value) > 0 if isinstance(value, Sized) else value is not None and value is not False


def _beyond(value: Any, known: frozenset[str]) -> list[str]:
    others = {field.name: getattr(value, field.name) for field in fields(value) if field.name not in known}
    return [name.replace("_", " ") for name, each in others.items() if _is_given(each)]


def require_expressible(structure: Structure) -> None:
    """All that can be told before any data are read."""
    spec = structure.spec
    if structure.has_higher_moments:
        raise _refusal(structure, "it is fitted to third or fourth moments, and OpenMx fits means and covariances")
    if spec.pedigree_in_data:
        raise _refusal(
            structure, "its families have any shape, and a group in OpenMx has one. List the members in the model"
        )
    for rule in spec.censoring:
        raise _refusal(structure, f"it has `{rule}`, and in OpenMx a variable is either continuous or ordinal")
    if spec.ascertainment:
        raise _refusal(
            structure, f"it has `{spec.ascertainment}`, and the script's likelihood is not conditional on that"
        )
    for family in structure.families:
        for column, value in family.conditional.items():
            if not family.is_linear(value):
                reason = f"{column.name} holds a product or function of factors, which OpenMx cannot integrate over"
                raise _refusal(structure, reason)
    for name in _beyond(spec, EXPORTED_STATEMENTS):
        raise _refusal(structure, f"the script has no way to state its {name}")


def require_exportable(estimator: Estimator) -> None:
    structure = estimator.model.structure
    require_expressible(structure)
    if not estimator.observed.has_families:
        raise _refusal(structure, "the script fits raw data, and these are a summary. Give the families' own values")
    if estimator.minus2ll(0.0) is None:
        raise _refusal(structure, f"this fit is by {estimator.title}, and the script is by maximum likelihood")
    if not estimator.model.names:
        raise _refusal(structure, "it has no free parameter to estimate. Free one")
    if estimator.observed.families.group_chances is not None:
        raise _refusal(structure, "--group-probability makes a mixture, and the script puts each family in one group")
    for name in _beyond(estimator.observed.families, EXPORTED_DATA):
        raise _refusal(structure, f"the script has no way to state the data's {name}")
