"""The best of several descents. How many, and from where, follows from the model's elements and from what they find.

A linear model of one trait has one optimum, and gets one descent. Others get random starts until several agree.
Moderated models also get the starts of `moves`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice, permutations

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.layouts import GroupLayout
from twinlang.arrays import Floats
from twinlang.errors import NotConvergedError
from twinlang.estimators.interface import Tolerances
from twinlang.language.pedigree import MEASURE_COVARIATES
from twinlang.optimise.descent import Solution
from twinlang.optimise.objective import Evaluation
from twinlang.optimise.trust_region import Optimum
from twinlang.search.descents import Descents, is_spike
from twinlang.search.moves import crossings, from_the_centre, hops
from twinlang.search.problem import Problem

_FROM_ONE_FAMILY = 150.0
"""More than a spike can gain, which is the log of at most 1e13 for each of a few values. An optimum that is worse than
the spike by more misfits all the other families too."""
_CLOSE, _MOST_RIVALS = 4.0, 8
"""Rivals that no test would reject are worth a look around, up to this many."""
_FEW_PER_PARAMETER = 25
"""Families. At 18 for each, the other starts missed the best fit of `gxe` once or twice in 100; at 60, never."""
_PROMISING = 3 * _CLOSE
"""A mixture of two close rivals is up to twice as far above the best, and as a start a little further."""
_WIDE, _WIDE_PER_RIVAL, _MOST_WIDE = 2.5, 8, 120
"""Where several rivals are close, each earns this many starts of a reach that often reverses a path. Among 15 close
rivals about one such start in 20 reached the best, against one usual start in 50; 120 would then miss once in 500."""


@dataclass(frozen=True)
class Search:
    solution: Solution
    starts: int
    agreed: int
    rivals: tuple[float, ...]
    """How much worse each other local optimum is, the nearest first."""
    spikes: int = 0
    equivalent: Floats | None = None
    """Quite different estimates that fit just as well."""
    others: tuple[Optimum, ...] = ()
    """Where the starts ended that did not reach the best."""


def has_one_optimum(problem: Problem) -> bool:
    """True of a linear model of one trait, in which each path is a parameter of its own."""
    model = problem.model

    def is_unmoderated(group: GroupLayout) -> bool:
        return all(datum.name in MEASURE_COVARIATES for datum in group.covariance.depends_on)

    def decide() -> bool:
        paths = [(part, value) for part, value in model.elements.with_formulas() if part.role != "mean"]
        return (
            len(model.spec.observed) == 1
            and not model.structure.constraints
            and not model.elements.nonlinear
            and all(family.solved == family.equations for family in model.structure.families)
            and all(is_unmoderated(group) and not group.nodes for group in model.likelihood.groups)
            and not any(family.factors.population for family in model.structure.families)
            and len({part for part, _ in paths}) == len({value for _, value in paths if value.is_Symbol}) == len(paths)
        )

    return not model.names or (not problem.estimator.has_rival_optima and model.once(has_one_optimum, decide))


def _is_unstructured(model: Compiled) -> bool:
    """Whether each kind of factor has a whole covariance matrix of its own, as in a Cholesky: rivals are then rare."""
    traits, kinds = len(model.spec.observed), len(set(model.spec.factors.values()))
    paths = {value for part, value in model.elements.with_formulas() if part.role != "mean" and value.is_Symbol}
    return traits > 3 and len(paths) == kinds * traits * (traits + 1) // 2


def usual_starts(problem: Problem) -> int:
    """Where no rival shows. Those that change with a modelled moderator are the paths that most often earn a hop."""
    elements = problem.model.elements
    if has_one_optimum(problem):
        return 1
    if not elements.moderators:
        return 2 if _is_unstructured(problem.model) or problem.estimator.budget.is_costly else 3
    paths = sum(
        varies and part.role == "loading" for part, varies in zip(elements.parts, elements.varying, strict=True)
    )
    return 2 if set(elements.moderators).isdisjoint(problem.model.spec.observed) else 2 + paths


def _until_agreed(log: Descents, starts: Iterable[Floats], wanted: int, hopped: bool) -> None:
    """Without hops, random starts are all that there is, so each rival that shows earns more of them."""
    for count, theta in enumerate(starts):
        if log.found and log.agreeing() >= wanted and count >= 4 * wanted * min(len(log.rivals()), 1 if hopped else 4):
            return
        log.run(theta)


def _hop_from(log: Descents, theta: Floats, over_walls: bool) -> bool:
    """Whether one of this optimum's neighbours is a new best."""
    further = hops(log.problem, theta, bool(log.rivals())) if over_walls else ()
    reversals = (log.problem.start_values.with_reversed(theta, at) for at in log.problem.model.elements.nonlinear)
    return any(map(log.run, chain(log.problem.level_flips.rivals(theta), reversals, further)))


def _hop(log: Descents, over_walls: bool) -> None:
    """From the best optimum to its neighbours, and on from any that is better. Each move gains, so this ends."""
    while log.found and _hop_from(log, log.found[0].theta, over_walls):
        pass


def _hop_from_close_rivals(log: Descents, over_walls: bool) -> None:
    """Paths that differ by level have a sign at each, and the best may be two reversals from the next."""
    visited = [log.found[0].value]
    while len(visited) <= _MOST_RIVALS:
        close = (each for each in log.found if each.converged and each.value < log.found[0].value + _CLOSE)
        rival = next((each for each in close if min(abs(each.value - value) for value in visited) > log.same), None)
        if rival is None:
            return
        visited.append(rival.value)
        if _hop_from(log, rival.theta, over_walls):
            _hop(log, over_walls)
            visited.append(log.found[0].value)


def _scatter_widely(log: Descents, over_walls: bool) -> None:
    """Several close rivals are a sign of others, which differ from them in too many paths at once for a hop. So is a
    moderated model with few families."""
    problem = log.problem
    is_small = over_walls and problem.estimator.group_sizes.sum() < _FEW_PER_PARAMETER * len(problem.model.names)

    def wanted() -> int:
        close = len(log.distinct(_CLOSE)) - 1
        return _WIDE_PER_RIVAL * max(close if close > 1 else 0, is_small)

    if is_small and any(map(log.run, crossings(problem, log.found[0].theta))):
        _hop(log, over_walls)
    starts = islice(problem.start_values.scattered(2, reach=_WIDE), _MOST_WIDE)
    count = 0
    while count < wanted() and (theta := next(starts, None)) is not None:
        count += 1
        if log.run(theta):
            _hop(log, over_walls)


def _recombine(log: Descents) -> None:
    """Women's and men's paths, say, may each have several optima, and then every mixture of those is one too.

    So the change from one close optimum to a second is made to a third, as in differential evolution (Storn and Price
    1997). This goes on for as long as it finds new ones.
    """
    problem, tried = log.problem, set[tuple[float, ...]]()

    def mark(triple: Sequence[Optimum]) -> tuple[float, ...]:
        return tuple(round(each.value, 1) for each in triple)  # rough descents to one optimum differ in later digits

    def untried() -> list[tuple[Optimum, ...]]:
        triples = permutations(log.distinct(_CLOSE)[:_MOST_RIVALS], 3)
        return [triple for triple in triples if triple[1].value < triple[2].value and mark(triple) not in tried]

    while fresh := untried():
        best = log.found[0]
        for triple in fresh:
            tried.add(mark(triple))
            first, second, third = (problem.signs.nearest(each.theta, best.theta) for each in triple)
            theta = problem.space.restore(third + second - first)
            if theta is not None and problem.estimator.objective.value(theta) < best.value + _PROMISING:
                log.run(theta)


def search(
    problem: Problem, given: Sequence[Floats] = (), first: Evaluation | None = None, tick: Callable[[], object] = bool
) -> Search:
    """`given` are further starts. `first` is the objective at the neutral start. `tick` is called after each start."""
    start_values, log = problem.start_values, Descents(problem, tick)
    neutral = problem.space.restore(start_values.neutral)
    if neutral is not None and not given and has_one_optimum(problem):
        solution = problem.finish(neutral, first)
        if solution.optimum.converged:
            return Search(solution, 1, 1, ())
    for theta in given:
        log.run(problem.space.restore(theta))
    log.run(neutral, first)
    for theta in start_values.other_shapes:
        log.run(problem.space.restore(theta))
    is_costly = problem.estimator.budget.is_costly
    moderated = bool(problem.model.elements.moderators)
    if moderated and not is_costly:
        log.run(from_the_centre(problem))
    hopped = moderated or is_costly
    _hop(log, hopped)
    best = log.found[:1]
    rivals_are_rare = _is_unstructured(problem.model) and not problem.estimator.has_rival_optima
    random_starts = islice(
        start_values.scattered(0, reach=0.5 if rivals_are_rare else 1.0), 6 if is_costly else 30 if hopped else 50
    )
    _until_agreed(log, random_starts, 2 if hopped or rivals_are_rare else 3, hopped)
    if log.found and not (best and best[0].value < log.found[0].value + log.same):
        _hop(log, hopped)
    if log.found and not is_costly:
        _scatter_widely(log, hopped)
        if problem.model.elements.paths_by_level:
            _hop_from_close_rivals(log, hopped)
        _recombine(log)
    return _conclude(log)


def search_on(problem: Problem, earlier: Search, theta: Floats) -> Search:
    """From one more start, and on to its neighbours. The starts of the `earlier` search would end as they did."""
    log = Descents(problem, bool)
    log.starts, log.found = earlier.starts, [earlier.solution.optimum, *earlier.others]
    if log.run(problem.space.restore(theta)):
        _hop(log, bool(problem.model.elements.moderators) or problem.estimator.budget.is_costly)
    return _conclude(log)


def _culprit(problem: Problem, theta: Floats) -> str:
    """The family with the highest density."""
    found, moderators = problem.estimator.family_values(theta), problem.model.elements.moderators
    if found is None or not moderators:
        return "one family"
    values = problem.observed.families.values
    shown = (f"{name} = {' and '.join(f'{x:g}' for x in values[name][:, found.argmin()])}" for name in moderators)
    return f"the family with {', '.join(shown)}"


def _conclude(log: Descents) -> Search:
    """Polishes the best. If that fails to converge, the next best that is as good may do."""
    problem, solutions = log.problem, []
    ties = log.ties() if log.found else []
    for candidate in (*ties[:1], *(each.theta for each in log.found[1:4])):
        solution = problem.finish(candidate)
        if solution.optimum.value < np.inf and not is_spike(problem, solution.optimum):
            solutions.append(solution)
            if solution.optimum.converged:
                break
        elif solution.optimum.value < np.inf:
            log.spikes.append(solution.optimum)
    spike = min(log.spikes, key=lambda each: each.value, default=None)
    if spike and all(each.optimum.value > spike.value + _FROM_ONE_FAMILY for each in solutions):
        which = "Every start that fits well" if solutions else "Every start"
        raise NotConvergedError(
            f"{which} ended at a spike, where no maximum exists: {_culprit(problem, spike.theta)} has its variance "
            "run to zero. Leave out such a value with --where, or write the unique path with exp()."
        )
    if not solutions:
        raise NotConvergedError(
            "The objective is undefined at every start value tried. Give --start values at which every variance is "
            "positive, and check that the bounds and constraints can all hold."
        )
    best = min(solutions, key=lambda each: each.optimum.value - Tolerances.same_optimum * each.optimum.converged)
    rivals, others = tuple(log.rivals()), tuple(log.found[log.agreeing() :])
    return Search(best, log.starts, log.agreeing(), rivals, len(log.spikes), ties[1] if len(ties) > 1 else None, others)
