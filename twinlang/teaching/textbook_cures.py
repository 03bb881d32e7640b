"""The cures that courses teach first. Each is recognised from the model's form, and `cures` then checks its rank."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence

from sympy import Expr, Symbol

from twinlang.algebra.atoms import Score
from twinlang.language.spec import Spec
from twinlang.language.traversal import names_in, own_names
from twinlang.teaching.proposals import Cure, listed, unused_name
from twinlang.teaching.rotation import paths_by_factor, rotations
from twinlang.teaching.surface import Surface


def textbook_fixes(surface: Surface) -> Iterator[Cure]:
    yield from _usual_relatedness(surface)
    yield from _no_rotation(surface)
    yield from _unit_variances(surface)
    yield from _equal_loadings(surface)
    yield from _equal_errors(surface)


def _undetermined(surface: Surface) -> dict[Symbol, str]:
    return {surface.model.theta[index]: surface.model.names[index] for index in surface.loose}


def _equal(names: Sequence[str]) -> str:
    return f"fix {', '.join(names[1:])} = {names[0]}"


def _usual_relatedness(surface: Surface) -> Iterator[Cure]:
    """rg = 1/2 or rc = 1: a free relatedness takes the least value that its kind has for any other related pair."""
    structure, loose = surface.model.structure, _undetermined(surface)
    values: dict[str, set[Expr]] = defaultdict(set)
    for family in structure.families:
        for (kind, first, second), value in family.factors.relatedness.items():
            if first < second:
                values[kind] |= {value.xreplace(case) for case in structure.possible.cases([value], family)}
    for kind, found in values.items():
        known = [value for value in found if value.is_Rational and value > 0]
        for name in (name for symbol, name in loose.items() if symbol in found and known):
            title = f"Assume the usual {kind} relatedness for these pairs too"
            yield Cure("fix", title, (f"fix {name} = {min(known)}",))


def _no_rotation(surface: Surface) -> Iterator[Cure]:
    """The second factor loses its path to the first variable, the third those to the first two, and so on."""
    sets, loose = rotations(surface), _undetermined(surface)
    paths = paths_by_factor(surface) if sets else {}
    dropped = [
        paths[factor][variable]
        for factors in sets
        for place, factor in enumerate(factors)
        for variable in list(paths[factors[0]])[:place]
    ]
    if dropped and all(path in loose for path in dropped):
        title = f"Stop the rotation of {listed([factor for factors in sets for factor in factors])}"
        yield Cure("fix", title, (f"fix {', '.join(loose[path] for path in dropped)} = 0",))


def _indicators(spec: Spec) -> dict[str, list[str]]:
    """For each factor or `let` name that is not observed and varies, the variables whose equations name it."""
    varying = set(spec.factors)
    for _ in spec.definitions:
        varying |= {name for name, value in spec.definitions.items() if varying.intersection(names_in(value))}
    found = defaultdict(list)
    for variable, equation in spec.equations.items():
        for name in dict.fromkeys(own_names(equation)):
            if name in varying:
                found[name].append(variable)
    return {name: variables for name, variables in found.items() if len(variables) > 1}


def _unit_variances(surface: Surface) -> Iterator[Cure]:
    if names := list(_indicators(surface.model.spec)):
        spec = surface.model.spec
        unscaled = [name for name in names if name in spec.definitions or frozenset([name]) in spec.covariances]
        if unscaled:
            yield Cure("fix", f"Give {listed(unscaled)} a scale", tuple(f"fix var({name}) = 1" for name in unscaled))


def _equal_loadings(surface: Surface) -> Iterator[Cure]:
    """Of each factor that has just two indicators."""
    loose = _undetermined(surface)
    lines: dict[str, None] = {}
    for paths in paths_by_factor(surface).values():
        if len(paths) == 2:
            first, second = paths.values()
            own = [*(first.free_symbols - second.free_symbols), *(second.free_symbols - first.free_symbols)]
            if not own or len(own) > 2 or not set(own) <= loose.keys():
                continue
            value = 1 if len(own) == 1 else own[0]
            if (first - second).xreplace({own[-1]: value}) == 0:
                lines[_equal([loose[each] for each in own]) if len(own) == 2 else f"fix {loose[own[0]]} = 1"] = None
    if lines:
        yield Cure("fix", "Assume equal loadings", tuple(lines))


def _equal_errors(surface: Surface) -> Iterator[Cure]:
    """An error is a factor that nobody shares and that acts on one variable. Its size is a path or a variance."""
    structure, loose = surface.model.structure, _undetermined(surface)
    names = dict(zip(surface.model.theta, surface.model.names, strict=True))
    sizes: dict[str, Symbol] = {}
    for factor, paths in paths_by_factor(surface).items():
        if len(paths) == 1 and structure.possible.is_personal(factor):
            [(variable, path)] = paths.items()
            size = path if path.free_symbols else structure.families[0].factors.variance(Score(factor, 0))
            # The last innovation of a simplex is such a factor too, but acts through the true score.
            is_direct = factor in own_names(structure.spec.equations[variable])
            if size in names and (is_direct or variable not in sizes):
                sizes[variable] = size
    errors = [names[size] for size in dict.fromkeys(sizes.values())]
    if len(errors) > 1 and not loose.keys().isdisjoint(sizes.values()):
        yield Cure("fix", "Assume equal error variances", (_equal(errors),))


def third_indicators(spec: Spec) -> Iterator[Cure]:
    by_pair = defaultdict(list)
    for name, variables in _indicators(spec).items():
        if len(variables) == 2:
            by_pair[tuple(variables)].append(name)
    for causes in by_pair.values():
        variable = unused_name(spec, "Third")
        error, mean, size = (unused_name(spec, f"{stem}_third") for stem in ("E", "mu", "e"))
        loadings = [unused_name(spec, f"l_{cause}") for cause in causes]
        means = [mean] if 1 in spec.orders else []
        terms = [*means, *(f"{path}*{cause}" for path, cause in zip(loadings, causes, strict=True)), f"{size}*{error}"]
        lines = (
            f"observed {variable}",
            f"latent {error}",
            f"param {', '.join([*means, *loadings, size])}",
            f"{variable} = {' + '.join(terms)}",
        )
        yield Cure("indicator", f"Measure a third indicator of {listed(causes)}", lines)
