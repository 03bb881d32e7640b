"""What a reader of the estimates must be told."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from twinlang.algebra.atoms import Score
from twinlang.algebra.compiled import Compiled
from twinlang.diagnostics import Code, Diagnostic
from twinlang.fitting.estimate import Estimated
from twinlang.fitting.plausibility import impossible_relatedness
from twinlang.identification.generic import generic_problem
from twinlang.identification.rank import moved_by, null_directions
from twinlang.observed.sample_moments import SampleMoments
from twinlang.probability import chi_square_tail

_CLOSE_RIVAL = 3.84


def diagnose(estimated: Estimated) -> Iterator[Diagnostic]:
    problem, search = estimated.problem, estimated.search
    names, optimum = problem.model.names, search.solution.optimum
    families = round(problem.estimator.group_sizes.sum())
    if not optimum.converged:
        error = search.solution.quadrature_error
        cause = f" The quadrature's error is still about {error:.2g}." if error and error > 0.005 else ""
        yield Diagnostic(
            Code.NOT_CONVERGED,
            f"The fit did not converge, so do not report these numbers.{cause} Try --start values or a simpler model.",
        )
    if families < max(30, 2 * len(names)):
        message = f"With only {families} families, the standard errors, intervals and tests are unreliable."
        yield Diagnostic(Code.SMALL_SAMPLE, message)
    if optimum.held.any():
        held = ", ".join(name for name, is_held in zip(names, optimum.held, strict=True) if is_held)
        yield Diagnostic(Code.AT_BOUND, f"At a bound: {held}. The other standard errors take that as given.")
    if undefined := [name for name in problem.model.spec.derived if name not in problem.model.structure.derived]:
        yield Diagnostic(
            Code.UNDEFINED, f"With its fixed parameters, the model leaves {', '.join(undefined)} undefined."
        )
    if search.equivalent is not None:
        values = ", ".join(f"{name} = {value:.4g}" for name, value in zip(names, search.equivalent, strict=True))
        message = f"Another solution fits equally well, so the data cannot choose between them: {values}."
        yield Diagnostic(Code.EQUIVALENT_SOLUTION, message)
    if search.rivals and search.rivals[0] < _CLOSE_RIVAL:
        message = f"A rival optimum is only {search.rivals[0]:.2f} worse. Standard errors describe the best one alone."
        yield Diagnostic(Code.RIVAL_OPTIMUM, message)
    if search.spikes:
        message = "Some starts ran to a spike, where one family's variance is zero. They were set aside."
        yield Diagnostic(Code.SPIKE, message)
    for kind, group, _, _ in impossible_relatedness(problem, estimated.theta, estimated=True):
        yield Diagnostic(
            Code.IMPROPER,
            f"The estimated relatedness {kind} in group {group} is not a possible correlation. Bound its parameters.",
        )
    yield from (Diagnostic(Code.IMPROPER, message) for message in _improper_factors(estimated))
    yield from problem.estimator.diagnostics()
    yield from _too_normal(estimated)


def _improper_factors(estimated: Estimated) -> Iterator[str]:
    model = estimated.problem.model
    factors = model.structure.families[0].factors
    scores = [Score(name, 0) for name in model.spec.factors if any(name in each for each in model.spec.covariances)]
    for kind in dict.fromkeys(model.spec.factors[score.factor] for score in scores):
        some = [score for score in scores if model.spec.factors[score.factor] == kind]
        formulas = model.once(
            (_improper_factors, kind),
            lambda some=some: model.formulas([factors.covariance(one, other) for one in some for other in some]),  # type: ignore[misc]
        )
        if not formulas.inputs:
            matrix = formulas(estimated.theta, {}).reshape(len(some), -1)
            sizes = np.sqrt(np.abs(matrix.diagonal())) + 1e-150
            if np.isfinite(matrix).all() and np.linalg.eigvalsh(matrix / np.outer(sizes, sizes))[0] < -1e-6:
                problem = "variance is negative" if len(some) == 1 else "covariance matrix is not positive definite"
                yield f"The estimated {kind} {problem}. The model allows that; it may be chance, or a missing source."


def needing_higher_moments(model: Compiled) -> list[str]:
    """The parameters that shape the covariances, and that covariances alone cannot determine."""

    def find() -> list[str]:
        problem = generic_problem(model)
        implied, theta = problem.estimator.implied(), next(problem.start_values.scattered(7, reach=0.6))
        moments = problem.estimator.sample_moments.values()
        low = np.array([len(columns) <= 2 for each in moments for columns in each.columns])
        along_basis, along_axes = implied(theta, problem.space.basis), implied(theta, np.eye(len(theta)))
        assert along_basis is not None and along_axes is not None
        jacobian, natural = along_basis[1][low], along_axes[1][low]
        loose = moved_by(problem.space, null_directions(problem, theta, jacobian))
        return [model.names[index] for index in loose if natural[:, index].any()]

    higher = model.names and max(model.layout.orders) > 2
    return model.once(needing_higher_moments, find) if higher else []


def _departure_from_normal(sample: SampleMoments) -> tuple[float, int]:
    """The Wald statistic for all third and fourth cumulants being zero, and its degrees of freedom."""
    place = {columns: index for index, columns in enumerate(sample.columns)}
    rows, cumulants = [], []
    for columns, index in place.items():
        if len(columns) == 3 or (len(columns) == 4 and columns[:2] in place):
            row, cumulant = np.eye(1, len(sample.columns), index)[0], sample.observed[index]
            for pair in combinations(range(1, 4), 2) if len(columns) == 4 else ():
                one = place[tuple(columns[at] for at in pair)]
                other = place[tuple(columns[at] for at in range(4) if at not in pair)]
                cumulant -= sample.observed[one] * sample.observed[other]
                row[one] -= sample.observed[other]
                row[other] -= sample.observed[one]
            rows.append(row)
            cumulants.append(cumulant)
    if not rows:
        return 0.0, 0
    covariance = np.array(rows) @ sample.covariance @ np.array(rows).T / sample.count
    return float(cumulants @ np.linalg.lstsq(covariance, cumulants)[0]), len(rows)


def _too_normal(estimated: Estimated) -> Iterator[Diagnostic]:
    if loose := needing_higher_moments(estimated.problem.model):
        moments = estimated.problem.estimator.sample_moments.values()
        statistic, df = np.sum([_departure_from_normal(each) for each in moments], axis=0)
        p = chi_square_tail(statistic, int(df))
        if p > 1e-4:
            yield Diagnostic(
                Code.WEAK_IDENTIFICATION,
                f"Weak identification: only skewness or kurtosis can separate {', '.join(loose)}, and these data show "
                f"no clear sign of it (chi-square {statistic:.1f} on {int(df)} df, p = {p:.2g}). Their estimates are "
                "largely arbitrary. Report only the quantities whose intervals are narrow.",
            )
