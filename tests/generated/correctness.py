"""Checks of one fit against the description. Each yields a kind of failure and its details."""

import numpy as np

from generated import density, implied, signs
from generated.sample import usable

# Two evaluations of one formula differ by rounding alone, which an ill-conditioned covariance matrix magnifies.
ROUNDING = 1e-6
# Both sides integrate a liability numerically, each family's to about 1e-7 of its probability.
INTEGRATION = 1e-4
# `converged` promises that no step would gain 1e-5 in -2LL. That is a quadratic forecast, so allow ten times as much.
CONVERGENCE = 1e-4
# A path enters -2LL through its square, so the optimiser can tell it from zero only to the root of the above, over n.
ZERO_PATH = 1e-3

WRONG_ESTIMATES = "-2LL is not that of the estimates"


def failures(model, sample, flips, result):
    if not result.converged:
        yield "not converged", f"at -2LL {result.minus2ll:.4f}"
        return
    yield from (_near_the_likelihood if model.by_least_squares else _likelihood)(model, sample, result)
    yield from _counts(model, sample, result)
    yield from _constraints(model, sample, result)
    yield from _shares(model, sample, result)
    yield from _correlations(model, sample, result)
    yield from _signs(model, flips, result)


def _likelihood(model, sample, result):
    tolerance = INTEGRATION if model.scale_constraints or model.selection or sample.sides.any() else ROUNDING
    at_estimates = density.minus2ll(model, result.values, sample)
    if not abs(at_estimates - result.minus2ll) <= tolerance:
        yield WRONG_ESTIMATES, f"{result.minus2ll:.6f}, but they give {at_estimates:.6f}"
    at_truth = density.minus2ll(model, model.true_values(), sample)
    if result.minus2ll > at_truth + CONVERGENCE:
        yield "-2LL is worse than at the truth", f"{result.minus2ll:.4f} against {at_truth:.4f}"


def _near_the_likelihood(model, sample, result):
    """Least squares has no -2LL to confirm, but its estimates must be about as likely as the truth.

    Efficient estimates beat the truth by a chi-square. These may lose a few times as much, where an error would lose in
    proportion to the sample. Weights of up to 3 count each family that often.
    """
    try:
        at_estimates = density.minus2ll(model, result.values, sample)
    except np.linalg.LinAlgError:  # least squares may put a unique path at zero, where the data have no density
        return
    at_truth = density.minus2ll(model, model.true_values(), sample)
    if not at_estimates < at_truth + (10 + 2 * model.n_parameters()) * sample.weights.max():
        yield "far less likely than the truth", f"{at_estimates:.2f} against {at_truth:.2f}"


def _counts(model, sample, result):
    in_fit = usable(model, sample).any(axis=(1, 2))
    families = sample.weights[in_fit].sum() if model.weighting == "frequency" else in_fit.sum()
    expected = {"n_parameters": model.n_parameters(), "n_families": families}
    for name, count in expected.items():
        if result.counts[name] != count:
            yield f"wrong {name}", f"{result.counts[name]}, not {count}"


def average_variances(model, sample, values, trait):
    """Each kind's variance, averaged over the people in the fit, with each moderator at its mean among them.

    A person is in the fit if any value of theirs is. One whose level is missing has no variance to average.
    """
    in_fit = usable(model, sample).any(axis=2)
    design, weights = dict(sample.design), np.broadcast_to(sample.weights[:, None], in_fit.shape)
    for name in model.moderators():
        known = in_fit & ~np.isnan(design[name])
        design[name] = np.full(in_fit.shape, np.average(design[name][known], weights=weights[known]))
    for name in model.variance_depends_on(trait):
        in_fit &= ~np.isnan(design[name])
    t = list(model.traits).index(trait)
    covariances = {kind: implied.kind_covariance(model, kind, values, design)[:, :, t, :, t] for kind in model.kinds}
    return {
        kind: np.average(np.einsum("fmm->fm", each)[in_fit], weights=weights[in_fit])
        for kind, each in covariances.items()
    }


def _constraints(model, sample, result):
    for name, parameter in model.parameters.items():
        value = result.values[name]
        is_below = parameter.lower is not None and value < parameter.lower - ROUNDING
        is_above = parameter.upper is not None and value > parameter.upper + ROUNDING
        if is_below or is_above:
            yield "a bound is broken", f"{name} = {value:.6f}"
    for constraint in model.fixed_variances:
        variances = average_variances(model, sample, result.values, constraint.trait)
        variance = variances[constraint.kind] if constraint.kind else sum(variances.values())
        if abs(variance - constraint.value) > ROUNDING:
            yield "a constraint is broken", f"{constraint} is {variance:.8f}"


def _shares(model, sample, result):
    for trait in model.traits:
        variances = average_variances(model, sample, result.values, trait)
        shares = {kind: variance / sum(variances.values()) for kind, variance in variances.items()}
        for kind, share in shares.items():
            printed = result.tables["shares"].get((trait, kind))
            if printed is None and share == 0:
                continue
            if printed is None or printed.estimate is None or abs(printed.estimate - share) > ROUNDING:
                varies = ", ".join(sorted(model.variance_depends_on(trait))) or "nothing"
                yield (
                    "wrong share",
                    f"{trait} {kind} is {printed and printed.estimate}, not {share:.6f}; varies by {varies}",
                )
        for name, its_trait in model.heritabilities.items():
            if its_trait == trait and abs(result.tables["derived"][name].estimate - shares["additive"]) > ROUNDING:
                yield "wrong derived quantity", name


def _correlations(model, sample, result):
    """Only those that are the same for everyone."""
    names = list(model.traits)
    for (first, second, kind), printed in result.tables["correlations"].items():
        if printed.estimate is None or model.variance_depends_on(first) or model.variance_depends_on(second):
            continue
        within_person = implied.kind_covariance(model, kind, result.values, sample.design)[0, 0, :, 0, :]
        i, j = names.index(first), names.index(second)
        variances = within_person[i, i], within_person[j, j]
        if min(variances) <= 0:
            yield "correlation without variance", f"{first} {second} {kind} is {printed.estimate}"
            continue
        correlation = within_person[i, j] / np.sqrt(np.prod(variances))
        if abs(printed.estimate - correlation) > ROUNDING:
            yield "wrong correlation", f"{first} {second} {kind} is {printed.estimate}, not {correlation:.6f}"


def leading_paths(model, flips, result):
    """The paths that the sign rule makes non-negative."""
    paths = [name for name in result.parameter_order if model.parameters[name].role == "path"]
    return signs.leaders(flips, [name for name in paths if name in model.free_parameters()])


def _signs(model, flips, result):
    for name in leading_paths(model, flips, result):
        if result.values[name] < -ZERO_PATH:
            yield "sign rule", f"{name} = {result.values[name]:.4f} could be positive"
