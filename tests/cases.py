"""Models and parameter values that many tests share."""

import warnings
from functools import cache

import twinlang

ACE = {"mu": 1.0, "a": 0.7, "c": 0.4, "e": 0.6}
LIABILITY = {"mu": 0.0, "a": 0.7, "c": 0.4, "e": 0.35**0.5}
CHOL = {"mu_m": 0, "a_m": 0.7, "c_m": 0.4, "e_m": 0.35**0.5, "mu_p": 0, "a_c": 0.4, "c_c": 0.2, "e_c": 0.1}
CHOL |= {"a_u": 0.5, "c_u": 0.3, "e_u": 0.45**0.5}
GXM = CHOL | {"alpha_c": 0.15, "kappa_c": 0, "epsilon_c": 0.03, "alpha_u": 0.15, "kappa_u": 0, "epsilon_u": 0.15}
PRODUCTS = CHOL | {"gamma1": 0.15, "gamma2": 0.05, "gamma3": 0.1, "delta1": 0.1, "delta2": 0.05, "delta3": 0.1}
SKEWED = {"a": 0.55, "c": 0.5, "d": 0.4, "e": 0.5, "s": 2.0}
FACTORS = "use twins\nobserved P\nlatent A ~ additive\nlatent C ~ shared\nlatent E ~ unique\n"

model = cache(twinlang.parse)


def quietly(function, *args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", twinlang.TwinlangWarning)
        return function(*args, **kwargs)


def sample(text, values, pairs=300, seed=1, **options):
    families = dict.fromkeys(model(text).spec.groups, pairs)
    return quietly(model(text).simulate, values, families=families, seed=seed, **options)


def fit(text, frame, **options):
    return quietly(model(text).fit, frame, **options)


def compare(texts, frame, **options):
    return quietly(twinlang.compare, {name: model(text) for name, text in texts.items()}, frame, **options)


def minus2ll(text, values, frame):
    """The likelihood at given values, through a model with nothing left free."""
    fixed = "".join(f"\nfix {name} = {value!r}" for name, value in values.items())
    return fit(text + fixed, frame).minus2ll


def recoded(frame, stem, scale=1.0, origin=0.0):
    columns = [name for name in frame if name.rstrip("0123456789") == stem]
    return frame.assign(**{name: frame[name] * scale + origin for name in columns})
