import csv
import html
import io
import re

import numpy as np
import pandas as pd
import pytest

import twinlang
from twinlang.cli.main import main
from twinlang.report.repeat import python_call
from twinlang.report.result_tables import table_text

AE = "use twins\nobserved P\nlatent A ~ additive\nlatent E ~ unique\n"
AWKWARD = "=<script>$x^$&"


def pairs(rng, size=400):
    """An AE trait whose genetic path grows with M, and whose DZ twins are less alike than ACE allows."""

    def twins(correlation):
        return rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], size)

    moderator = rng.uniform(-1, 1, (2 * size, 2))
    trait = (
        3
        + moderator / 2
        + (1 + 0.3 * moderator) * np.vstack([twins(1), twins(0.2)])
        + rng.normal(0, 0.6, (2 * size, 2))
    )
    frame = pd.DataFrame(np.hstack([trait, moderator]), columns=["P1", "P2", "M1", "M2"])
    return frame.assign(zyg=np.repeat(["MZ", "DZ"], size), site=rng.choice([AWKWARD, "b"], 2 * size))


@pytest.fixture(scope="module")
def frame():
    return pairs(np.random.default_rng(4))


@pytest.fixture(scope="module")
def gxe(frame):
    return twinlang.load("gxe").fit(frame, fix="c, kappa = 0", ci="wald")


@pytest.fixture
def folder(frame, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("shares.csv", index=False)
    (tmp_path / "base.twin").write_text("use ace")
    (tmp_path / "m.twin").write_text('use "base.twin"')
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_page_has_every_part_and_needs_nothing_else(gxe):
    page = gxe.page()
    assert re.findall("<h2>(.*?)</h2>", page) == [
        *("Fit", "Path diagram", "Variance shares", "Moderation", "Estimates", "Observed and expected"),
        *("Model text", "Identification", "To repeat this"),
    ]
    assert page.count("<svg") == 5
    for words in (f"{gxe.minus2ll:.3f}", "twins.twin", "are simulated", np.__version__):
        assert words in page
    assert not re.search(r'<script|<link|src=|https?:|href="[^#]|url\([^#]', page)


def test_names_from_data_stay_text_and_warnings_come_first(frame, tmp_path):
    text = f'{AE}covariate site per family\nparam mu, a, e, k\nP = mu + (a + k*(site == "{AWKWARD}"))*A + e*E'
    fit = twinlang.parse(text, name="<i>m</i>").fit(frame, ci="wald")
    fit.warnings = ["mind <b>this</b>"]
    page = fit.page()
    assert not re.search("<script|<i>m|<b>this", page)
    assert page.index("mind &lt;b&gt;this") < page.index("<h2>")
    assert f">{html.escape(AWKWARD)}</text>" in page
    fit.plots()["moderation-P-site"].savefig(io.BytesIO())  # as a formula, the level's name would not parse
    fit.save_tables(tmp_path)
    assert set(pd.read_csv(tmp_path / "shares_by.csv").value) == {f"'{AWKWARD}", "b"}


def test_simulated_moments_agree_with_the_closed_form(gxe, frame):
    table, found = gxe.agreement.table.set_index(["group", "moment"]), gxe.estimates
    for group, related in (("MZ", 1), ("DZ", 0.5)):
        some = frame[frame.zyg == group]
        first, second = (found["a"] + found["alpha"] * some[name] for name in ("M1", "M2"))
        covariance = related * (first * second).mean() + found["b"] ** 2 * some.M1.cov(some.M2, ddof=0)
        assert table.simulated[group, "P[1] P[2]"] == pytest.approx(covariance, abs=0.015)
        assert table.simulated[group, "P[1]"] == pytest.approx(found["mu"] + found["b"] * some.M1.mean(), abs=0.012)
        assert table.observed[group, "P[1] P[2]"] == pytest.approx(np.cov(some.P1, some.P2, ddof=0)[0, 1])


def test_the_plots_show_the_fits_numbers(gxe):
    plots, found = gxe.plots(), gxe.estimates
    assert list(plots) == ["shares", "moderation-P-M", "moments"]
    assert [bar.get_width() for bar in plots["shares"].axes[0].patches] == pytest.approx(list(gxe.shares.estimate))
    xs, shares = next(a for a in plots["moderation-P-M"].axes if a.get_ylabel() == "Share").lines[0].get_data()
    genetic, unique = (found["a"] + found["alpha"] * xs) ** 2, (found["e"] + found["epsilon"] * xs) ** 2
    assert shares == pytest.approx(genetic / (genetic + unique))


@pytest.mark.parametrize("unit", [1, 1e-8])
def test_a_diagram_shows_zero_only_for_a_path_at_zero(frame, unit):
    fit = twinlang.load("ace").fit(frame.assign(P1=frame.P1 * unit, P2=frame.P2 * unit), ci="wald")
    shown = {link.source.name: link.label[0] for link in fit.diagram().panels[0].links if not link.arc}
    assert shown["C"] == "0"
    assert float(shown["A"].replace("−", "-")) / fit.estimates["a"] == pytest.approx(1, rel=0.005)


def test_csv_keeps_every_digit_and_no_formula():
    cells = ["=1+1", " +x", "-x", "@x", "\t=x", "a;=1", 'a,"b"\nc', -0.1 - 0.2, 1e-300, np.float64(-1 / 3), np.nan]
    text = table_text(pd.DataFrame({"=head": cells}), "csv")
    read = [row[0] for row in csv.reader(io.StringIO(text), quoting=csv.QUOTE_NONNUMERIC)]
    assert read == ["'=head", *(f"'{cell}" for cell in cells[:5]), *cells[5:-1], ""]


def test_markdown_and_latex_are_escaped_and_rounded():
    table = pd.DataFrame({"null": ["a_1|%"], "statistic": [4.21327], "p": [0.020054]})
    assert r"| a\_1\|% | 4.213 | 0.0201 |" in table_text(table, "markdown")
    assert r"a\_1\textbar{}\% & 4.213 & 0.0201 \\" in table_text(table, "latex")


def test_the_call_on_the_page_repeats_the_result(folder):
    fit = twinlang.load("m.twin").fit("shares.csv", fix={"c": 0}, where='site == "b"', groups={"MZ": "MZ", "DZ": "DZ"})
    comparison = twinlang.compare(["ace", twinlang.parse("use ae")], "shares.csv", where='site == "b"')
    for result, fits in ((fit, [fit]), (comparison, comparison.fits)):
        exec(python_call(fits, result.options), names := {})
        assert names["result"].to_dict() == result.to_dict()


def test_fit_writes_every_output(folder):
    outputs = [
        "--report",
        "r.html",
        "--diagram",
        "d.dot",
        "--plots",
        "out/p",
        "--plot-format",
        "svg",
        "--tables",
        "out",
    ]
    assert main(["fit", "m.twin", "shares.csv", *outputs]) == 0
    assert {"r.html", "d.dot", "shares.svg", "moments.svg", "summary.csv"} <= contents(folder).keys()
    saved = csv.DictReader(io.StringIO((folder / "out/parameters.csv").read_text()))
    assert {row["name"]: float(row["estimate"]) for row in saved} == twinlang.load("ace").fit("shares.csv").estimates


def test_a_comparison_saves_each_model_under_a_safe_name(frame, tmp_path):
    comparison = twinlang.compare({"../a": "ace", "..\\A": "ae"}, frame, ci="wald")
    names = [path.name for path in comparison.save_plots(tmp_path, "svg")]
    assert names == ["criteria.svg", "_a-shares.svg", "_a-moments.svg", "_A-shares-2.svg", "_A-moments-2.svg"]
    tables = comparison.tables()
    assert tables["parameters"].estimate["..\\A"].to_dict() == comparison.fits[1].estimates
    assert [path.name for path in comparison.save_tables(tmp_path, "latex")][1:3] == ["models.tex", "tests.tex"]
    assert re.findall("<h2>(.*?)</h2>", comparison.page()) == [
        "Comparison",
        "Model ../a",
        "Model ..\\A",
        "To repeat this",
    ]


@pytest.mark.parametrize("command", [["fit", "m.twin"], ["compare", "ae", "m.twin"]])
@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--report", "./shares.csv"], "is an input"),
        (["--report", "base.twin"], "is an input"),
        (["--tables", "."], "is an input"),
        (["--plots", "m.twin/plots"], "is a file"),
        (["--report", "no/r.html"], "no folder"),
        (["--report", "x", "--plots", "x"], "Two outputs"),
        (["--table-format", "latex"], "needs --tables"),
        (["--report", ""], "empty"),
    ],
)
def test_a_wrong_place_is_refused_before_the_fit(folder, capsys, command, options, words):
    before = contents(folder)
    assert main([*command, "shares.csv", *options]) == 2
    printed = capsys.readouterr()
    assert (printed.out, contents(folder)) == ("", before)
    assert words in printed.err


def test_python_spares_the_inputs_too(folder):
    fit, before = twinlang.load("m.twin").fit("shares.csv"), contents(folder)
    for save in (
        lambda: fit.report("base.twin"),
        lambda: fit.save_tables("."),
        lambda: fit.diagram().save("shares.csv", "dot"),
    ):
        with pytest.raises(twinlang.TwinlangError, match="is an input"):
            save()
    assert contents(folder) == before
