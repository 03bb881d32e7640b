"""Each design draws one sample, fits it with the default settings, and says which events happened.

A design takes a shape, the number of pairs in all, and a seed. Its docstring is its row's title.
"""

from functools import cache
from math import sqrt

import numpy as np
import pandas as pd
from shapes import correlation_after, shape_named

import twinlang
from twinlang.inference.difference import difference_statistic
from twinlang.probability import chi_square_tail

model = cache(twinlang.parse)
Events = dict[str, bool]


def _draw(text: str, values: dict[str, float], shape: str, pairs: int, seed: int, traits: str = "P") -> pd.DataFrame:
    covariates = dict.fromkeys(model(text).spec.covariates, "normal(0, 1)")
    frame = model(text).simulate(values, pairs, seed=seed, covariates=covariates)
    columns = [f"{trait}{twin}" for trait in traits for twin in (1, 2)] if shape != "normal" else []
    return frame.assign(**{name: shape_named(shape)(frame[name].to_numpy()) for name in columns})


def _holds(table: pd.DataFrame, key: object, truth: float) -> bool:
    return bool(table.lower[key] - 1e-9 <= truth <= table.upper[key] + 1e-9)


def _paths(additive: float, shared: float) -> dict[str, float]:
    return {"mu": 0.0, "a": sqrt(additive), "c": sqrt(shared), "e": sqrt(1 - additive - shared)}


def _by_kind(shape: str, within: float, additive: float, shared: float) -> list[float]:
    """The parts of a correlation after the transformation, which ACE still describes exactly."""
    own, mz, dz = (correlation_after(shape, r) for r in (within, additive + shared, additive / 2 + shared))
    return [2 * (mz - dz), 2 * dz - mz, own - mz]


def ace(shape: str, pairs: int, seed: int, shared: float = 0.2) -> Events:
    """ACE"""
    fit = model("use ace").fit(_draw("use ace", _paths(0.5, shared), shape, pairs, seed))
    truths = zip(("a²", "c²", "e²"), fit.shares.index, _by_kind(shape, 1.0, 0.5, shared), strict=True)
    return {f"{name} covered": _holds(fit.shares, key, truth) for name, key, truth in truths} | {
        "χ² rejects": fit.p < 0.05
    }


def no_c(shape: str, pairs: int, seed: int) -> Events:
    """ACE with c² = 0"""
    return ace(shape, pairs, seed, 0.0)


def weak_c(shape: str, pairs: int, seed: int) -> Events:
    """ACE against AE, c² = 0.15"""
    found = twinlang.compare(
        [model("use ae"), model("use ace")], _draw("use ace", _paths(0.5, 0.15), shape, pairs, seed)
    )
    rejects, fit = found.tests.p[0] < 0.05, found.fits[1]
    excludes = fit.parameters.lower["c"] > 0, fit.shares.lower["P", "shared"] > 0
    return {"test rejects": rejects, "c or c² disagrees": any(each != rejects for each in excludes)}


def _unmoderated(shape: str, pairs: int, seed: int, ordinal: str = "") -> tuple[twinlang.Model, pd.DataFrame]:
    values = (
        _paths(0.5, 0.2) | dict.fromkeys(("b", "alpha", "kappa", "epsilon"), 0.0) | ({"P_t1": 0.5} if ordinal else {})
    )
    return model("use gxe" + ordinal), _draw("use gxe" + ordinal, values, shape, pairs, seed)


def moderation(shape: str, pairs: int, seed: int) -> Events:
    """gxe, M independent of P"""
    gxe, frame = _unmoderated(shape, pairs, seed)
    null, fit = gxe.fit(frame, fix="alpha, kappa, epsilon = 0"), gxe.fit(frame)
    statistic = difference_statistic(
        null.estimated, fit.estimated, 3, None
    )  # as `compare`, which would seek the nesting
    return {
        "test rejects": chi_square_tail(statistic, 3) < 0.05,
        "epsilon covered": _holds(fit.parameters, "epsilon", 0),
    }


def binary_moderation(shape: str, pairs: int, seed: int) -> Events:
    """binary gxe, no moderation"""
    gxe, frame = _unmoderated("normal", pairs, seed, "\nordinal P")
    table = gxe.fit(frame).parameters
    return {f"{name} covered": _holds(table, name, 0) for name in ("alpha", "kappa", "epsilon", "b")}


def curves(shape: str, pairs: int, seed: int) -> Events:
    """gxe, shares along the curve"""
    values = _paths(0.5, 0.2) | {"b": 0.2, "alpha": 0.1, "kappa": -0.05, "epsilon": 0.05}
    rows = model("use gxe").fit(_draw("use gxe", values, "normal", pairs, seed)).shares_by
    events = {}
    for place in (2, 6):
        some = rows[rows.value == rows.value.unique()[place]].set_index("kind")
        slopes = zip("ace", ("alpha", "kappa", "epsilon"), strict=True)
        variances = np.array([values[path] + values[slope] * some.value.iloc[0] for path, slope in slopes]) ** 2
        for name, kind, truth in zip(("a²", "c²", "e²"), some.index, variances / variances.sum(), strict=True):
            events[f"{name} covered, {'low' if place < 4 else 'high'} M"] = _holds(some, kind, truth)
    return events


_TWO_TRAITS = {"mu_m": 0, "a_m": sqrt(0.5), "c_m": sqrt(0.2), "e_m": sqrt(0.3), "mu_p": 0}
_TWO_TRAITS |= {f"{x}_c": r * _TWO_TRAITS[f"{x}_m"] for x, r in zip("ace", (0.6, 0.4, 0.2), strict=True)}
_TWO_TRAITS |= {f"{x}_u": sqrt(_TWO_TRAITS[f"{x}_m"] ** 2 - _TWO_TRAITS[f"{x}_c"] ** 2) for x in "ace"}


def two_traits(shape: str, pairs: int, seed: int) -> Events:
    """Cholesky of two traits"""
    fit = model("use chol").fit(_draw("use chol", _TWO_TRAITS, shape, pairs, seed, "MP"))
    parts = zip(_by_kind(shape, 0.44, 0.3, 0.08), _by_kind(shape, 1.0, 0.5, 0.2), strict=True)
    truths = [between / within for between, within in parts]
    table = fit.correlations
    events = {f"{name} covered": _holds(table, table.index[at], truths[at]) for at, name in ((0, "rg"), (2, "re"))}
    return events | {"χ² rejects": fit.p < 0.05}


def ordinal(shape: str, pairs: int, seed: int) -> Events:
    """ACE, three categories"""
    text = "use ace\nordinal P"
    fit = model(text).fit(_draw(text, _paths(0.5, 0.2) | {"P_t1": 0.0, "P_t2": 1.0}, "normal", pairs, seed))
    truths = zip(("a²", "c²", "e²"), fit.shares.index, (0.5, 0.2, 0.3), strict=True)
    return {f"{name} covered": _holds(fit.shares, key, truth) for name, key, truth in truths} | {
        "χ² rejects": fit.p < 0.05
    }


def third_moments(shape: str, pairs: int, seed: int, estimator: str | None = None) -> Events:
    """two traits, third moments"""
    text = "use chol\nmoments 1, 2, 3\nparam s_m, s_u\nskew(Em) = s_m\nskew(Eu) = s_u"
    frame = _draw(text, _TWO_TRAITS | {"s_m": 1.5, "s_u": 1.5}, "normal", pairs, seed)
    fit = model(text).fit(frame, estimator=estimator)
    return {"e_u covered": _holds(fit.parameters, "e_u", _TWO_TRAITS["e_u"]), "χ² rejects": fit.p < 0.05}


def third_moments_by_adf(shape: str, pairs: int, seed: int) -> Events:
    """two traits, third moments, with --estimator adf"""
    return third_moments(shape, pairs, seed, "adf")


BY_SHAPE = (ace, weak_c, moderation, two_traits)
NORMAL_ONLY = (no_c, curves, ordinal, binary_moderation, third_moments, third_moments_by_adf)
