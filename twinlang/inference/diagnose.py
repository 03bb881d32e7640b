"""What a reader of the estimates must be told."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations, product
from math import isqrt

import numpy as np
from sympy import Expr

from twinlang.algebra.atoms import Score
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.functions import Formulas
from twinlang.algebra.terms import roots_in
from twinlang.diagnostics import Code, Diagnostic
from twinlang.fitting.estimate import Estimated
from twinlang.fitting.plausibility import impossible_relatedness
from twinlang.identification.generic import generic_problem
from twinlang.identification.rank import about_discordance, moved_by, null_directions, relying_on_discordance
from twinlang.inference.binary_moderation import slopes_on_a_ridge
from twinlang.observed.sample_moments import SampleMoments
from twinlang.probability import chi_square_tail
from twinlang.search.problem import Problem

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
    if round(problem.estimator.sample_size) < max(30, 2 * len(names)):
        message = f"With only {families} families, the standard errors, intervals and tests are unreliable."
        yield Diagnostic(Code.SMALL_SAMPLE, message)
    if optimum.held.any():
        held = ", ".join(name for name, is_held in zip(names, optimum.held, strict=True) if is_held)
        yield Diagnostic(Code.AT_BOUND, f"At a bound: {held}. The other standard errors take that as given.")
    if undefined := problem.model.structure.undefined_derived:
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
    improper = (*_improper_factors(estimated), *_roots_of_negatives(estimated))
    yield from (Diagnostic(Code.IMPROPER, message) for message in improper)
    for factor, variable in problem.level_flips.opposed(estimated.theta):
        yield Diagnostic(
            Code.OPPOSITE_SIGNS,
            f"The path from {factor} to {variable} is positive at one level and negative at another, and the "
            f"fit depends on that: it makes {factor} pull unlike people, such as opposite-sex twins, in opposite "
            "directions. Unless that is meant, bound the paths with `>= 0`, and free the relatedness of unlike pairs.",
        )
    yield from (Diagnostic(Code.DISCORDANT, message) for message in _discordant(problem))
    if slopes := slopes_on_a_ridge(estimated):
        yield Diagnostic(
            Code.NEARLY_UNIDENTIFIED,
            f"A binary trait's scale is arbitrary, so {', '.join(slopes)} can all change in step. Here they have run "
            "to where a few extreme families decide the fit. Their standard errors mean nothing, the intervals are "
            "widened to hold them jointly, and tests need `compare --bootstrap`. Better, fix one of them at 0.",
        )
    yield from problem.estimator.diagnostics()
    yield from _too_normal(estimated)


def _discordant(problem: Problem) -> Iterator[str]:
    """Identical members who differ where the model says that they cannot, or on whose differing it relies."""
    model, possible = problem.model, problem.model.structure.possible
    for name in (name for name in model.structure.covariates if name in model.spec.same):
        families, count = problem.observed.families, 0
        for index, family in enumerate(model.structure.families):
            values = families.values[name][:, families.group == index]
            count += int((np.abs(values - values[list(possible.sharing(name, family))]) > 0).any(0).sum())
        if count:
            yield (
                f"In {count} of the families, identical members differ in {name}. They were fitted as they stand: "
                f"check their group and their {name}."
            )
    if names := relying_on_discordance(model):
        yield about_discordance(names)


def _factor_covariances(model: Compiled) -> list[tuple[str, Formulas]]:
    """For each kind with declared variances or covariances: its matrix, in each group, member and case where it
    differs."""
    spec, found = model.spec, dict[tuple[str, tuple[Expr, ...]], None]()
    declared = [name for name in spec.factors if any(name in each for each in spec.covariances)]
    for kind, family, member in product(
        {spec.factors[name]: None for name in declared}, model.structure.families, range(len(spec.members))
    ):
        scores = [Score(name, member) for name in declared if spec.factors[name] == kind]
        matrix = [family.factors.covariance(one, other) for one in scores for other in scores]
        for case in model.structure.possible.cases(matrix, family):
            found[kind, tuple(entry.xreplace(case) for entry in matrix)] = None
    return [(kind, model.formulas(matrix)) for kind, matrix in found]


def _improper_factors(estimated: Estimated) -> Iterator[str]:
    model, improper = estimated.problem.model, {}
    for kind, formulas in model.once(_factor_covariances, lambda: _factor_covariances(model)):
        if not formulas.inputs:
            matrix = formulas(estimated.theta, {}).reshape(isqrt(len(formulas)), -1)
            sizes = np.sqrt(np.abs(matrix.diagonal())) + 1e-150
            if np.isfinite(matrix).all() and np.linalg.eigvalsh(matrix / np.outer(sizes, sizes))[0] < -1e-6:
                improper[kind] = (
                    "variance is negative" if len(matrix) == 1 else "covariance matrix is not positive definite"
                )
    for kind, fault in improper.items():
        yield f"The estimated {kind} {fault}. The model allows that; it may be chance, or a missing source."


def _roots_of_negatives(estimated: Estimated) -> Iterator[str]:
    """The moments hold only the square of a path such as `sqrt(1 - r^2)`, so the likelihood exists beyond its end."""
    model = estimated.problem.model

    def find() -> list[tuple[str, Formulas]]:
        paths = (item for each in model.structure.loadings.values() for item in each.items())
        roots = dict.fromkeys((factor, base) for (_, factor), path in paths for base in roots_in(path))
        return [(factor, model.formulas([base])) for factor, base in roots]

    roots = model.once(_roots_of_negatives, find)
    for factor in dict.fromkeys(name for name, base in roots if not base.inputs and base(estimated.theta, {})[0] < 0):
        yield (
            f"The path from {factor} is the root of a negative number, which makes a negative variance. It may be "
            "chance, or a missing source. To rule it out, bound the parameters under the root."
        )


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
