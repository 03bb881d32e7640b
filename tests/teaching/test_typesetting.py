"""Typeset formulas must say what the plain ones say, and LaTeX must compile within the page."""

import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
import sympy
from cases import model
from sympy import Symbol, parse_expr

from twinlang.report.formulas import as_latex, as_mathml

AWKWARD = (
    'use ace\ncovariate g\nparam α, _b, β_x\nP = mu*(g == "<b>$x_#{") + _b + (a + α*(g == "%"))*A + c*C + exp(β_x)*e*E'
)


def read_back(node):
    """MathML as Python's arithmetic, by a reader that shares nothing with the writer."""
    parts = [f"({read_back(child)})" for child in node]
    if node.tag in ("mrow", "math", "all", "msqrt"):
        row = "".join(map(read_back, node))
        return f"sqrt({row})" if node.tag == "msqrt" else row
    if node.tag == "msup":
        return f"{read_back(node[0])}**{parts[1]}"
    if node.tag == "mfrac":
        return f"({parts[0]}/{parts[1]})"
    return "*" if node.tag == "mspace" else node.text.replace("−", "-").replace("×", "*")


def random_formula(random, depth):
    if not depth:
        return random.choice([*sympy.symbols("a b c"), sympy.Rational(-3, 2), sympy.S(5), sympy.Float(2.5e-7)])
    x, y = (random_formula(random, depth - 1) for _ in range(2))
    return random.choice(
        [x + y, x - y, x * y, -x * y / 2, x / (1 + y**2), x**2, sympy.sqrt(1 + x**2), sympy.exp(-(x**2))]
    )


@pytest.mark.parametrize("seed", range(60))
def test_a_typeset_formula_has_the_same_value(seed):
    formula = random_formula(np.random.default_rng(seed), 3)
    typeset = ElementTree.fromstring(f"<all>{as_mathml(formula).replace('<wbr>', '')}</all>")
    point = dict(zip(sympy.symbols("a b c"), (0.3, -0.7, 1.1), strict=True))
    assert float(parse_expr(read_back(typeset)).subs(point)) == pytest.approx(float(formula.subs(point)), rel=1e-4)


def test_greek_letters_subscripts_and_products():
    formula = Symbol("alpha_c") * Symbol("M[1]") * Symbol("beta2") ** 2
    assert as_latex(formula).replace(r"\penalty2000 ", "") == r"{\alpha}_{c}\,{\beta}_{2}^{2}\,M_{1}"
    assert as_latex(Symbol("cov_MZ(P[1], P[2])")) == r"\mathrm{cov}_{\mathrm{MZ}}(P_{1},P_{2})"
    assert "<mi>α</mi>" in model("use gxe").explain()._repr_html_()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_latex_compiles_with_no_package_and_stays_on_the_page(tmp_path):
    names = ("acde", "chol_gxm", "direction_of_causation", "ace_sex_qualitative", "nuclear_twin_family")
    models = [model(AWKWARD), *(model(f"use {name}") for name in names)]
    results = [each for one in models for each in (one.explain(), one.check(details=True))]
    results += [models[1].check(), models[2].explain(moment="DZ: P[1] P[2]"), model("use ace").bias("acde")]
    body = "\n\n".join(result.to_latex() for result in results)
    (tmp_path / "all.tex").write_text(
        f"\\documentclass{{article}}\\begin{{document}}\n{body}\n\\end{{document}}", "utf-8"
    )
    run = subprocess.run(["pdflatex", "-halt-on-error", "all.tex"], cwd=tmp_path, input=b"", capture_output=True)
    log = run.stdout.decode("latin-1")
    assert run.returncode == 0, log[-800:]
    assert re.findall(r"Overfull \\hbox.*", log) == []


def test_explain_splits_by_the_levels_that_are_possible():
    explained = model("use ace_sex_qualitative").explain()
    mz, dz = (explained.by_level[group]["P[1] P[2]"] for group in ("MZ", "DZ"))
    assert list(mz) == ['sex[1] == "female", sex[2] == "female"', 'sex[1] == "male", sex[2] == "male"']
    assert len(dz) == 4 and dz['sex[1] == "male", sex[2] == "male"'] == parse_expr("a_male**2/2 + c_male**2")
    assert dz['sex[1] == "female", sex[2] == "male"'] == parse_expr("rg*a_female*a_male + c_female*c_male")
    assert "*(sex" not in repr(explained) and explained.to_dict()["by_level"]["DZ"].keys() >= {"P[1]", "P[1] P[2]"}


def test_levels_that_the_model_does_not_name():
    school = "use ace\ncovariate school\nrelatedness shared = (school[twin1] == school[twin2])"
    assert model(school).explain().by_level["MZ"]["P[1] P[2]"] == {
        "school[1] == school[2]": parse_expr("a**2 + c**2"),
        "school[1] != school[2]": parse_expr("a**2"),
    }
