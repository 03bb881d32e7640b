"""The library's models and the templates give back the values that made their data."""

import re

import numpy as np
import pytest

import twinlang
from twinlang.language.templates import KINDS

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

LIBRARY = [f"{base}_sex_{kind}" for base in ("ace", "ade") for kind in ("scalar", "quantitative", "qualitative")]
LIBRARY += ["saturated", "cotwin_control", "mr_doc"]
TEMPLATES = {
    "correlated-factors": "x y",
    "growth": "x y z",
    "growth-by-age": "x y z",
    "cross-lagged": "x y u v",
    "sex-scalar": "x y",
    "sex-quantitative": "x y",
    "sex-qualitative": "x y",
    "saturated": "x y",
}


def assert_recovers(model, families=20_000):
    rng = np.random.default_rng(1)
    small = re.compile(r"r[aceg]?(_.*)?|b_.*|g")
    true = {name: rng.uniform(0.2, 0.4) if small.fullmatch(name) else rng.uniform(0.6, 1) for name in model.parameters}
    table = model.fit(model.simulate(true, families, seed=1), ci="wald").parameters
    distances = (table.estimate - [true[name] for name in table.index]) / table.se
    assert distances.abs().max(skipna=False) < 4  # of some 200 parameters in all, one is beyond this in 1 run of 80


@pytest.mark.parametrize("name", LIBRARY)
def test_library_model(name):
    assert_recovers(twinlang.load(name))


@pytest.mark.parametrize("kind", TEMPLATES)
def test_template(kind):
    model = twinlang.parse(twinlang.new(kind, TEMPLATES[kind].split()))
    assert_recovers(model, 600 if kind == "growth-by-age" else 20_000)  # there each family has a matrix of its own


@pytest.mark.parametrize("kind", sorted(set(KINDS) - {"saturated"}))
def test_sources_ordinal_traits_and_covariates(kind):
    ordinal = () if kind.startswith("growth") else ("w",)
    spec = twinlang.parse(twinlang.new(kind, list("wxyz"), sources="ade", ordinal=ordinal, adjust=["ses"])).spec
    assert (set(spec.factors.values()), spec.ordinal) == ({"additive", "dominance", "unique"}, ordinal)
    assert {"w_ses", "z_ses"} <= spec.parameters.keys()


def test_sex_limitation_does_not_depend_on_the_order_of_traits():
    first, second = (
        twinlang.parse(twinlang.new("sex-qualitative", list(order), sources="AE")) for order in ("xy", "yx")
    )
    rng = np.random.default_rng(2)
    data = first.simulate({name: rng.uniform(0.2, 0.5) for name in first.parameters}, 2000, seed=2)
    assert first.fit(data).minus2ll == pytest.approx(second.fit(data).minus2ll, abs=1e-4)
