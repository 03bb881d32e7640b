"""Exported scripts. benchmarks/exported.py runs hundreds in OpenMx; these tests need R for only one."""

import re
import shutil
import subprocess
from dataclasses import fields

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import twinlang
from twinlang.cli.main import main
from twinlang.export.r_code import RNames, comment, string
from twinlang.export.refusals import EXPORTED_STATEMENTS
from twinlang.language.spec import Spec

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

ACE = {"mu": 1, "a": 0.7, "c": 0.5, "e": 0.5}
AWKWARD = """# ") ; stop("from a comment
members T, if, ζ
groups for, TRUE
relatedness function = {for: 1, TRUE: 1/2}
observed data
covariate sex in 'a"); stop("x', "b\\\\ é"
latent A ~ function
latent E
param pi, stop, β, beta, é, e
data = pi + beta*(sex == "b\\\\ é") + β*(sex[T] != sex[if]) + stop*A + {ζ: é, else: e}*E
derive quit = stop^2
"""
CASES = {
    "moderated": (
        twinlang.load("ace").extend("covariate M\nparam b, g\nP = mu + b*M + a*exp(g*M)*A + c*C + e*E"),
        {"b": 1, "g": 0.2},
    ),
    "feedback": (
        twinlang.load("ace").extend("param s\nP = mu + s*cotwin(P) + a*A + c*C + e*E\nfix c = 0.5"),
        {"s": 0.2},
    ),
    "modelled moderator": (
        twinlang.load("ace").extend(
            "observed M\nlatent U ~ unique\nparam m, u, g, r\ncorr(U, E) = r\n"
            "M = m + u*U\nP = mu + (a + g*M)*A + c*C + e*E"
        ),
        {"m": 0, "u": 1, "g": 0.2, "r": 0.3},
    ),
    "by sex": (twinlang.load("ace").extend('covariate sex in "f", "m"\nparam a by sex'), {}),
    "assortment": (twinlang.load("twins_and_spouses"), {"r": 0.3}),
}


def simulated(model, values, families=120):
    values = {name: value for name, value in (ACE | values).items() if name not in model.spec.fixed}
    return model.simulate(values, families, seed=1, missing=0.1)


def code_of(script):
    return re.sub(r'"(?:[^"\\\n]|\\.)*"|#.*', lambda found: '""' * found[0].startswith('"'), script)


class Algebra:
    """Evaluates a script's text as OpenMx would. R's operators stand for Python's, of the same precedence."""

    def __init__(self, text, known):
        self.known, self.formulas = dict(known), {}
        for found in re.finditer(r'mx(?:Algebra\(|Matrix\("(\w+)", (\d+), (\d+), )name = "(\w+)"', text):
            depth, end = 1, found.end()
            while depth:
                depth, end = depth + {"(": 1, ")": -1}.get(text[end], 0), end + 1
            body = text[found.end() : end - 1].removeprefix(",").replace(" byrow = TRUE, values = c", "")
            shaped = f"eye({found[2]})" if found[1] == "Iden" else f"reshape({body}, ({found[2]}, {found[3]}))"
            self.formulas[found[4]] = shaped if found[1] else f"({body})"

    def __getitem__(self, name):
        if name not in self.known:
            code = self.formulas[name].replace("^", "**").replace("twinlang.", "").replace("data.", "")
            code = code.replace("%*%", "@").replace("%x%", "@ kron @").replace("%&%", "@ quadratic @")
            self.known[name] = np.atleast_2d(eval(code, dict(FUNCTIONS), self))
        return self.known[name]


class Infix:
    __array_ufunc__ = None

    def __init__(self, function):
        self.function = function

    def __rmatmul__(self, left):
        return Infix(lambda right: self.function(left, right))

    def __matmul__(self, right):
        return self.function(right)


FUNCTIONS = {
    "eye": np.eye,
    "reshape": np.reshape,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "t": np.transpose,
    "solve": np.linalg.inv,
    "cbind": lambda *parts: np.hstack([np.atleast_2d(part) for part in parts]),
    "rbind": lambda *parts: np.vstack(parts),
    "vec2diag": np.diagflat,
    "kron": Infix(np.kron),
    "quadratic": Infix(lambda outer, inner: outer @ inner @ outer.T),
}


def minus2ll_of(folder):
    script, table = (folder / "model.R").read_text("utf-8"), pd.read_csv(folder / "model_data.csv")
    starts = {label: float(start) for label, start in re.findall(r'parameter\(".*", "(\w+)", ([^,)]+)', script)}
    observed = re.findall(r"y_\w+", script.partition("observed <- ")[2].partition(")")[0])
    *groups, top = script.split("<- mxModel(\n")[1:]
    total = 0
    for number, text in enumerate(groups, 1):
        for _, row in table[table.group == number].iterrows():
            algebra, seen = Algebra(text + top, starts | dict(row)), row[observed].notna().to_numpy()
            mean, covariance = algebra["means"][0, seen], algebra["covariance"][np.ix_(seen, seen)]
            total -= 2 * row.get("weight", 1) * multivariate_normal.logpdf(row[observed][seen], mean, covariance)
    return total


@pytest.mark.parametrize("name", CASES)
def test_the_script_states_the_likelihood_that_was_fitted(name, tmp_path):
    model, values = CASES[name]
    data = simulated(model, values)
    fit = model.fit(data.assign(w=1 + data.index % 3), weight="w" if name == "by sex" else None)
    fit.export(tmp_path)
    assert minus2ll_of(tmp_path) == pytest.approx(fit.minus2ll, abs=1e-7)


@pytest.fixture(scope="module")
def awkward():
    model = twinlang.parse(AWKWARD, 'name"\nstop()')
    return model.fit(model.simulate(dict.fromkeys(model.parameters, 0.7), 150, seed=2))


def test_names_stay_text(awkward, tmp_path):
    awkward.export(tmp_path)
    code = code_of((tmp_path / "model.R").read_text("utf-8"))
    assert code.isascii() and not re.search(r"\b(stop|quit|pi|T|beta)\b|[`';\\]", code)
    assert minus2ll_of(tmp_path) == pytest.approx(awkward.minus2ll, abs=1e-7)


def test_text_is_escaped():
    names = RNames()
    assert [names("p", name) for name in ("β", "beta", "beta_2", "年")] == ["p_beta", "p_beta_2", "p_beta_2_2", "p_x"]
    assert string('a"\\\né') == r'"a\U{22}\U{5c}\U{a}\U{e9}"'
    assert comment("a\rb\u2028c\x00") == ["# a", "# b", "# c"]


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_openmx_prints_the_same_likelihood(awkward, tmp_path):
    script, _ = awkward.export(tmp_path / "a folder")
    done = subprocess.run(["Rscript", script], capture_output=True, text=True, errors="replace", check=False)
    if "no package called" in done.stderr:
        pytest.skip("needs OpenMx")
    assert done.stdout.splitlines()[-1] == f"-2LL {awkward.minus2ll:.3f}"


def test_ordinal_traits_have_thresholds_and_each_constraint_once(tmp_path):
    model = twinlang.load("ace").extend("ordinal P\nfix 2*var(P) = 2")
    data = simulated(twinlang.load("ace"), {}, 300)
    model.fit(data.assign(P1=data.P1.round().clip(0, 2), P2=data.P2.round().clip(0, 2))).export(tmp_path)
    script = (tmp_path / "model.R").read_text()
    assert "mxFactor(families[ordinal], levels = 0:2)" in script and "cbind(p_P_t2, p_P_t2)" in script
    assert script.count("mxConstraint") == 2


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("use acde_skew_ce", "third or fourth moments"),
        ("use chol_nonlin", "product or function of factors"),
        ("use pedigree_ace", "any shape"),
        ("use ace\ncensored P below 0", "censored P below 0"),
        ("use ace\nselected any(P >= 1)", "not conditional"),
    ],
)
def test_models_are_refused_before_the_data_are_read(lines, message, tmp_path, capsys):
    (tmp_path / "m.twin").write_text(lines)
    assert main(["export", str(tmp_path / "m.twin"), "absent.csv", "-o", str(tmp_path / "out")]) == 2
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_other_fits_are_refused(tmp_path):
    ace = twinlang.load("ace")
    data = simulated(ace, {}, 300)
    fits = {
        "summary": ace.fit(twinlang.describe(data).summary()),
        "mixture": ace.fit(data.assign(p=np.where(data.zyg == "MZ", 0.9, 0.1)), group_probability={"MZ": "p"}),
        "least squares": ace.fit(data, estimator="uls"),
    }
    for reason, fit in fits.items():
        with pytest.raises(twinlang.ModelError, match=reason):
            fit.export(tmp_path)


def test_every_statement_is_exported_or_has_its_own_refusal():
    refused = {"pedigree_in_data", "censoring", "ascertainment"}
    assert {field.name for field in fields(Spec)} == EXPORTED_STATEMENTS | refused


def test_only_an_unedited_export_is_replaced(awkward, tmp_path):
    ace = twinlang.load("ace")
    fit = ace.fit(simulated(ace, {}))
    (tmp_path / "model_data.csv").write_text("id,score\n1,2\n")
    with pytest.raises(twinlang.TwinlangError, match="exists"):
        fit.export(tmp_path)
    awkward.export(tmp_path / "out")
    script, _ = fit.export(tmp_path / "out")
    script.write_text(script.read_text() + "mxCI('reported')\n")
    with pytest.raises(twinlang.TwinlangError, match="may hold your edits"):
        fit.export(tmp_path / "out")
