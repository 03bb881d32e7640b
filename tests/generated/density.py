"""-2 log likelihood of a sample, from each family's mean vector and covariance matrix."""

from collections import defaultdict

import numpy as np
from scipy.special import ndtr
from scipy.stats import multivariate_normal

from generated import implied
from generated.sample import usable

NODES, WEIGHTS = np.polynomial.legendre.leggauss(48)
FAR = 6.5  # standard deviations, beyond which lies a probability of 4e-11


def minus2ll(model, values, sample):
    n_families = len(sample.traits)
    used = usable(model, sample).reshape(n_families, -1)
    means = implied.means(model, values, sample.design).reshape(n_families, -1)
    covariances = implied.covariances(model, values, sample.design)
    lower, upper = (limit.reshape(n_families, -1) - means for limit in _limits(model, values, sample))
    is_ordinal = np.tile([bool(trait.thresholds) for trait in model.traits.values()], len(model.members))
    alike = defaultdict(list)
    for family in np.flatnonzero(used.any(axis=1)):
        alike[used[family].tobytes(), covariances[family].tobytes()].append(family)
    total = 0.0
    for families in alike.values():
        seen = used[families[0]]
        covariance = covariances[families[0]][np.ix_(seen, seen)]
        total += _log_likelihood(lower[families][:, seen], upper[families][:, seen], covariance, is_ordinal[seen])
    return -2 * total


def _limits(model, values, sample):
    """Where each value's liability lies. For a continuous value, both limits are the value."""
    lower, upper = sample.traits.copy(), sample.traits.copy()
    for t, trait in enumerate(model.traits.values()):
        if trait.thresholds:
            cuts = np.array([-np.inf, *(values[name] for name in trait.thresholds), np.inf])
            category = np.nan_to_num(sample.traits[:, :, t]).astype(int)
            lower[:, :, t] = cuts[category]
            upper[:, :, t] = cuts[category + 1]
    return lower, upper


def _log_likelihood(lower, upper, covariance, is_interval):
    """The density of the exact values, times the probability of the intervals given those values."""
    is_exact = ~is_interval
    exact = lower[:, is_exact]
    of_exact = covariance[np.ix_(is_exact, is_exact)]
    total = 0.0
    if is_exact.any():
        total += np.sum(multivariate_normal.logpdf(exact, cov=of_exact))
    if is_interval.any():
        across = covariance[np.ix_(is_exact, is_interval)]
        slopes = np.linalg.solve(of_exact, across)
        root = np.linalg.cholesky(covariance[np.ix_(is_interval, is_interval)] - across.T @ slopes)
        corners = np.stack([lower[:, is_interval] - exact @ slopes, upper[:, is_interval] - exact @ slopes], axis=1)
        for (low, high), count in zip(*np.unique(corners, axis=0, return_counts=True), strict=True):
            total += count * np.log(rectangle(low, high, root))
    return total


def rectangle(lower, upper, root):
    """P(lower < root @ z < upper) for standard normal z and a lower-triangular root.

    The variables are separated as by Genz (1992), and each z but the last is integrated by Gauss-Legendre.
    """
    low = lower[..., 0] / root[0, 0]
    high = upper[..., 0] / root[0, 0]
    if len(root) == 1:
        return ndtr(high) - ndtr(low)
    low = np.clip(low, -FAR, FAR)[..., None]
    half_width = (np.clip(high, -FAR, FAR)[..., None] - low) / 2
    z = low + half_width * (NODES + 1)
    shift = z[..., None] * root[1:, 0]
    rest = rectangle(lower[..., None, 1:] - shift, upper[..., None, 1:] - shift, root[1:, 1:])
    return np.sum(half_width * WEIGHTS * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) * rest, axis=-1)
