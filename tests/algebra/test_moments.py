import numpy as np
import pytest
import sympy
from cases import FACTORS, model, sample

import twinlang
from twinlang.algebra.atoms import Column
from twinlang.algebra.moments import Moments

a, c, d, e, s, k, b, g = sympy.symbols("a c d e s k b g")


def moment(text, group, *columns):
    structure = model(text).structure
    family = structure.families[structure.spec.groups.index(group)]
    variables = [family.solved[Column(name, member)] for name, member in columns]
    found = Moments(structure.symbols, family.factors, variables).moment(range(len(columns))).expression()
    return structure.symbols.readable(found, 2)


ONE, TWO = ("P", 0), ("P", 1)
SHAPED = "use acde\nparam s, k\nskew(D) = s\nkurt(D) = k\nmoments 2, 3, 4"


@pytest.mark.parametrize(
    ("text", "group", "columns", "wanted"),
    [
        ("use acde", "DZ", (ONE, TWO), a**2 / 2 + c**2 + d**2 / 4),
        (SHAPED, "DZ", (ONE, ONE, TWO), d**3 * s / 4),
        (SHAPED, "MZ", (ONE, ONE, TWO), d**3 * s),
        (SHAPED, "MZ", (ONE,) * 4, 3 * (a**2 + c**2 + d**2 + e**2) ** 2 + k * d**4),
        (FACTORS + "param a, g, c, e\nP = a*A + g*A^2 + c*C + e*E", "DZ", (ONE, TWO), a**2 / 2 + g**2 / 2 + c**2),
        (FACTORS + "param a, g, c, e\nP = a*A + g*A^2 + c*C + e*E", "MZ", (ONE,) * 3, 6 * a**2 * g + 8 * g**3),
        ("use sibling_interaction", "MZ", (ONE, TWO), a**2 / (1 - b) ** 2 + 2 * b * e**2 / (1 - b**2) ** 2),
    ],
)
def test_closed_forms(text, group, columns, wanted):
    assert sympy.simplify(moment(text, group, *columns) - wanted) == 0


def test_variance_with_a_factor_under_exp():
    structure = model(FACTORS + "param a, c, e, b\nP = a*A + c*C + e*exp(b*A)*E\nderive v = var(P)").structure
    found = structure.symbols.readable(structure.derived["v"], 2)
    assert sympy.simplify(found - (a**2 + c**2 + e**2 * sympy.exp(2 * b**2))) == 0


@pytest.mark.parametrize("seed", range(4))
def test_random_polynomial_models_against_simulation(seed):
    random = np.random.default_rng(seed)
    terms = random.choice(["A*C", "A*E", "A^2", "C*E", "X*A", "X*E", "X^2", "cotwin(X)"], 3, replace=False)
    weights = random.uniform(-0.3, 0.3, 3).round(2)
    text = (
        FACTORS
        + "observed X\nlatent U ~ unique\nlatent S ~ shared\nparam s\nskew(S) = s\nmoments 2, 3\n"
        + "X = 0.5 + 0.6*A + 0.7*U\nP = 0.5*A + 0.4*C + 0.6*E + 0.5*S"
        + "".join(f" + ({weight})*{term}" for weight, term in zip(weights, terms, strict=True))
    )
    frame = sample(text, {"s": 1.0}, 100_000, seed)
    for columns in [(ONE, TWO), (ONE, ONE, TWO), (("X", 0), ONE, TWO), (ONE,) * 3]:
        values = frame[frame.zyg == "DZ"][[f"{name}{member + 1}" for name, member in columns]]
        products = (values - values.mean()).to_numpy().prod(1)
        assert float(moment(text, "DZ", *columns).subs(s, 1)) == pytest.approx(
            products.mean(), abs=4.5 * products.std() / 316
        )


def test_a_cumulant_across_three_partly_related_members_is_refused():
    with pytest.raises(twinlang.ModelError, match="only partly related"):
        twinlang.parse("use acde_skew_de_tied\nmembers twin1, twin2, sib").check()
