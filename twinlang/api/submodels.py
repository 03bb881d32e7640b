"""The submodels that leave out kinds of factor: AE, CE and E from ACE."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from itertools import combinations

from sympy import Expr, S

from twinlang.algebra.atoms import Param, Score
from twinlang.algebra.structure import Structure
from twinlang.api.model import Model
from twinlang.errors import ModelError, NotIdentifiedError, TwinlangError
from twinlang.estimators.factory import choose_method
from twinlang.fitting.estimate import require_identified

MOST_KINDS = 4
"""Of those that make relatives alike. Each doubles the number of submodels."""

_LETTERS = {"additive": "A", "shared": "C", "dominance": "D", "unique": "E"}


def with_submodels(models: Mapping[str, Model], estimator: str | None) -> tuple[dict[str, Model], list[str]]:
    """Each model followed by its submodels, of which none is listed twice, and a note on each that cannot be fitted."""
    listed: dict[str, Model] = {}
    notes = []
    seen = [_identity(model.structure) for model in models.values()]
    for name, model in models.items():
        listed[name] = model
        kinds = _kinds(model.structure)
        for dropped in _choices(name, model.structure):
            letters = _letters(model.structure, [kind for kind in kinds if kind not in dropped])
            title = _title(name, _letters(model.structure, kinds), letters, alone=len(models) == 1)
            try:
                submodel = _without(model, dropped)
                if _identity(submodel.structure) in seen:
                    continue
                seen.append(_identity(submodel.structure))
                if not submodel.spec.ordinal:  # that depends on the number of categories, which the data give
                    require_identified(choose_method(submodel.structure, estimator).compile(submodel.structure))
            except NotIdentifiedError:
                notes.append(f"The submodel {title} is left out, since it is not identified.")
            except ModelError:
                notes.append(f"The submodel {title} is left out, since fixing parameters at 0 does not give it.")
            else:
                taken = title in models or title in listed
                listed[f"{name} {letters}" if taken else title] = submodel
    return listed, notes


def _kinds(structure: Structure) -> list[str]:
    """Those with factors that act on something, after `fix`."""
    spec, acting = structure.spec, set()
    for family in structure.families:
        scores = structure.symbols.find(family.equations.values(), Score).values()
        acting |= {spec.factors[score.factor] for score in scores if family.factors.variance(score) != 0}
    return [kind for kind in dict.fromkeys(spec.factors.values()) if kind in acting]


def _choices(name: str, structure: Structure) -> Iterator[tuple[str, ...]]:
    """Kinds in which relatives are unrelated always stay. Dominance without additive genes is not plausible."""
    kinds = _kinds(structure)
    related = {kind for each in structure.families for (kind, *_), r in each.factors.relatedness.items() if r != 0}
    familial = [kind for kind in reversed(kinds) if kind in related]
    if len(familial) > MOST_KINDS:
        raise TwinlangError(
            f"--submodels: {name} has over {MOST_KINDS} kinds to drop. List the submodels that you want."
        )
    for count in range(1, min(len(familial) + 1, len(kinds))):
        for dropped in combinations(familial, count):
            if "additive" not in dropped or "dominance" in dropped or "dominance" not in kinds:
                yield dropped


def _formulas(structure: Structure, dropped: Collection[str] = ()) -> dict[object, Expr]:
    """What the model says of each family, once the factors of these kinds are taken away."""
    spec, symbols = structure.spec, structure.symbols
    kept = [kind for kind in _kinds(structure) if kind not in dropped]
    formulas: dict[object, Expr] = {}
    for family in structure.families:
        factors, scores = family.factors, symbols.find(family.equations.values(), Score)
        gone = {symbol: S.Zero for symbol, score in scores.items() if spec.factors[score.factor] not in kept}
        parts: dict[object, Expr] = {column: value.xreplace(gone) for column, value in family.equations.items()}
        parts |= {key: value for key, value in factors.relatedness.items() if key[0] in kept}
        parts |= {key: value for key, value in factors.within.items() if spec.factors[min(key[0])] in kept}
        for order, shape in enumerate((factors.skew, factors.coskew, factors.kurt)):
            parts |= {(order, factor): value for factor, value in shape.items() if spec.factors[factor] in kept}
        formulas |= {(family.group, key): value for key, value in parts.items()}
    return formulas


def _without(model: Model, dropped: Collection[str]) -> Model:
    """Fixes the parameters that act only through these kinds, at 0 or at the bound nearest to it."""
    structure = model.structure
    before, after = (structure.symbols.find(_formulas(structure, each).values(), Param) for each in ((), dropped))
    idle = [model.spec.parameters[param.name] for symbol, param in before.items() if symbol not in after]
    lines = [f"fix {each.name} = {min(max(0.0, each.lower), each.upper):.17g}" for each in idle]
    submodel = model.extend("\n".join(lines)) if lines else model
    if set(_kinds(submodel.structure)) != set(_kinds(structure)) - set(dropped):
        raise ModelError("no parameters remove just these kinds")
    return submodel


def _identity(structure: Structure) -> object:
    """The same for two models that say the same in the same names, as AE from ACE and from ADE do."""
    spec, readable = structure.spec, structure.symbols.readable
    return (
        {key: readable(value, len(spec.members)) for key, value in _formulas(structure).items()},
        {readable(value, len(spec.members)) for value in structure.constraints},
        {name: (each.lower, each.upper) for name, each in spec.parameters.items()},
    )


def _letters(structure: Structure, kinds: Collection[str]) -> str:
    """A kind of the user's own takes the initial of its first factor. E comes last."""
    factors = structure.spec.factors
    initials = [_LETTERS.get(kind) or next(f for f in factors if factors[f] == kind)[0].upper() for kind in kinds]
    return "".join(sorted(initials, key=lambda letter: (letter == "E", letter)))


def _title(name: str, all_letters: str, letters: str, alone: bool) -> str:
    """`AE` from `ace`, `AE_sex_scalar` from `ace_sex_scalar`, and `mine AE` from `mine` among other models."""
    first, separator, rest = name.partition("_")
    if alone:
        return letters
    return f"{letters}{separator}{rest}" if first.upper() == all_letters else f"{name} {letters}"
