"""The library's models, and those that `twinlang new` writes."""

from pathlib import Path

import pytest

from twinlang.errors import ModelError
from twinlang.language import library
from twinlang.language.load import load_spec, parse_spec
from twinlang.language.templates import MOST_TRAITS, new_model

PARAMETERS = {
    "cholesky": lambda n: n + 3 * n * (n + 1) // 2,
    "direct": lambda n: n + 3 * n * (n + 1) // 2,
    "common-pathway": lambda n: n + 3 + n + 3 * n,
    "independent-pathway": lambda n: n + 6 * n,
    "correlated-factors": lambda n: n + 3 * n * (n + 1) // 2,
    "growth": lambda n: 2 + 9 + n,
    "growth-by-age": lambda n: 2 + 9 + n,
    "sex-scalar": lambda n: 3 * n + 3 * n * (n + 1) // 2,
    "sex-quantitative": lambda n: 5 * n + 3 * n * (n + 1) // 2,
    "simplex": lambda n: n + 3 * (2 * n - 1) + 1,
}


@pytest.mark.parametrize("name", [name for name in library.names() if name not in ("twins", "families")])
def test_each_model_loads_and_is_documented(name):
    assert load_spec(name).name == name
    assert library.summary(name).endswith(".")
    assert "assumes" in library.text(name).lower()
    assert f"`{name}`" in (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "count"),
    [("chol", 11), ("chol_gxm", 17), ("nlmain_gxm", 13), ("nlmain", 10), ("linmain", 9), ("corr_gxm", 14)],
)
def test_one_edit_gives_the_ade_version(name, count):
    spec = parse_spec(library.text(name).replace("~ shared", "~ dominance"))
    assert (len(spec.parameters), set(spec.factors.values())) == (count, {"additive", "dominance", "unique"})


@pytest.mark.parametrize("kind", PARAMETERS)
@pytest.mark.parametrize(
    "traits",
    [
        ["x", "y", "z"],
        ["A1", "E", "mu", "mu_mu", "F", "a11", "f", "A1_", "error", "param", "β"],
        [f"t{i}" for i in range(MOST_TRAITS)],
    ],
    ids=len,
)
def test_a_new_model_has_its_traits_and_the_textbook_count(kind, traits):
    spec = parse_spec(new_model(kind, traits))
    assert (list(spec.observed), len(spec.parameters)) == (traits, PARAMETERS[kind](len(traits)))


@pytest.mark.parametrize(
    ("kind", "traits", "cause"),
    [
        ("simplex", ["x", "y"], "from 3 to 32 traits"),
        ("cross-lagged", list("vwxyz"), "two traits at each wave"),
        ("cholesky", ["x", "x"], "listed twice"),
        ("cholesky", ["x", "bmi.1"], "cannot name a trait"),
        ("cholesky", ["x", "y\n"], "cannot name a trait"),
        ("choleski", ["x", "y"], "Did you mean `cholesky`"),
    ],
)
def test_a_new_model_is_refused(kind, traits, cause):
    with pytest.raises(ModelError, match=cause):
        new_model(kind, traits)
