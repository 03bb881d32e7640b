"""What an editor looks for: the trait's name, steady colours, panels by level, and a picture that fits a page."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

import twinlang
from twinlang.cli.main import main
from twinlang.report.diagram.page_fit import PAGE
from twinlang.report.trait_names import _stem

EXAMPLES = Path(__file__).parents[2] / "examples"
SYMPTOMS = ["worry", "panic", "phobia", "sadness", "fatigue", "insomnia"]
pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")


def labels(graph, member=0):
    return {k.source.text: k.label for k in graph.links if not k.arc and k.target.member == member}


@pytest.fixture(scope="module")
def by_sex():
    frame = pd.read_csv(EXAMPLES / "registry.csv")
    frame["zyg"] = frame.zygosity.str[:2]
    frame["sex1"] = np.where(frame.zygosity.str.endswith("MM"), "male", "female")
    frame["sex2"] = np.where(frame.zygosity.str.endswith("FF"), "female", "male")
    return twinlang.load("ade_sex_qualitative").fit(frame, bind={"P": "bmi"}, adjust="age", fix="d = 0", ci="wald")


def test_each_level_has_a_panel_with_its_own_numbers(by_sex):
    women, men, both = by_sex.diagram(intervals=True).panels
    assert [each.title for each in (women, men, both)] == ["sex: female", "sex: male", "sex: female and male"]
    own = by_sex.parameters.loc["a_male"]
    assert labels(men)["A"] == labels(both, 1)["A"] == (f"{own.estimate:.2f}", f"[{own.lower:.2f}, {own.upper:.2f}]")
    assert labels(women)["A"] == labels(both)["A"] != labels(men)["A"]
    assert [k.label for k in women.links if k.arc] == [("MZ: 1;  DZ: 1/2",)]
    assert next(k.label[0] for k in both.links if k.arc) == f"DZ: {by_sex.estimates['rg']:.3f}"
    assert {node.text for node in men.nodes if node.role == "observed"} == {"bmi"}


def test_a_standardised_panel_has_the_roots_of_its_levels_shares(by_sex):
    panels = by_sex.diagram(standardised=True, one_twin=True).panels
    shares = by_sex.shares_by.set_index(["value", "kind"]).estimate
    for graph, sex in zip(panels, ("female", "male"), strict=True):
        assert labels(graph) == {
            "A": (f"{shares[sex, 'additive'] ** 0.5:.2f}",),
            "E": (f"{shares[sex, 'unique'] ** 0.5:.2f}",),
        }
    assert f"(DZ: {by_sex.estimates['rg']:.3f})" in " ".join(panels[0].notes)


@pytest.mark.parametrize("options", [{}, {"standardised": True, "intervals": True}])
def test_a_common_pathway_of_six_traits_fits_a_page(options):
    model = twinlang.parse(twinlang.new("common-pathway", SYMPTOMS))
    diagram = model.fit(EXAMPLES / "symptoms.csv", ci="wald").diagram(**options)
    [layout] = diagram.layouts
    assert (layout.overlaps, layout.crossings) == (0, 0)
    assert layout.size.real <= PAGE.real and layout.size.imag <= PAGE.imag
    assert sum(not route.link.arc for route in layout.routes) == 3 + 6 * 4


def test_what_cannot_be_shown_is_refused(by_sex):
    with pytest.raises(twinlang.TwinlangError, match="paths join"):
        twinlang.load("sibling_interaction").diagram(one_twin=True)
    with pytest.raises(twinlang.TwinlangError, match="no means"):
        by_sex.diagram(standardised=True, means=True)
    curved = twinlang.load("nlmain").fit(EXAMPLES / "birthweight.csv", bind={"M": "weight", "P": "anxiety"}, ci="wald")
    with pytest.raises(twinlang.TwinlangError, match="not linear"):
        curved.diagram(standardised=True)
    assert main(["fit", "ace", str(EXAMPLES / "bmi.csv"), "--bind", "P=bmi", "--standardised"]) == 2


def test_a_kind_keeps_its_colour_and_a_hopeless_model_is_cut_short():
    result = twinlang.compare(["ace"], EXAMPLES / "bmi.csv", bind={"P": "bmi"}, submodels=True, ci="wald")
    plots = result.plots()
    ace = [to_hex(bar.get_facecolor()) for bar in plots["ace-shares"].axes[0].patches]
    ade = twinlang.load("ade").fit(EXAMPLES / "bmi.csv", bind={"P": "bmi"}, ci="wald")
    other = [to_hex(bar.get_facecolor()) for bar in ade.plots()["shares"].axes[0].patches]
    assert (other[0], other[2]) == (ace[0], ace[2]) and other[1] not in ace
    assert all(colour in ade.diagram().svg for colour in other)
    axes = plots["criteria"].axes[0]
    assert axes.get_xlim()[1] < 50 and "377.3" in [text.get_text() for text in axes.texts]


@pytest.mark.parametrize(
    ("columns", "name"),
    [
        ("ht1 ht2", "ht"),
        ("hap_T1 hap_T2", "hap"),
        ("iqT1 iqT2", "iq"),
        ("t1_bmi t2_bmi", "bmi"),
        ("bmi", "bmi"),
        ("x y", ""),
    ],
)
def test_a_traits_name_comes_from_its_columns(columns, name):
    assert _stem(columns.split()) == name


def test_a_page_names_no_folder(tmp_path):
    (folder := tmp_path / "private").mkdir()
    (folder / "base.twin").write_text("use ae")
    (folder / "m.twin").write_text('use "base.twin"')
    (folder / "twins.csv").write_bytes((EXAMPLES / "bmi.csv").read_bytes())
    page = twinlang.load(folder / "m.twin").fit(folder / "twins.csv", bind={"P": "bmi"}, ci="wald").page()
    assert "twins.csv" in page and "private" not in page


def test_submodels_of_sex_limitation_are_found_nested_and_can_be_drawn_from():
    groups = {"MZ": "MZFF,MZMM", "DZ": "DZFF,DZMM,DZOS"}
    sexes = [
        'sex1 = "male" if zygosity in ("MZMM", "DZMM") else "female"',
        'sex2 = "female" if zygosity in ("MZFF", "DZFF") else "male"',
    ]
    options = {"bind": {"P": "bmi"}, "groups": groups, "define": sexes, "adjust": "age", "ci": "wald"}
    result = twinlang.compare(["ade_sex_qualitative"], EXAMPLES / "registry.csv", submodels=True, **options)
    assert list(zip(result.tests.null, result.tests.df, strict=True)) == [("AE", 2), ("E", 5), ("E", 3)]
    table = result.tables()["comparison"]  # E has no use for the sexes in its relatedness
    assert list(table.Level) == ["female", "male", "female", "male", ""]
    scalar = twinlang.load("ade_sex_scalar").fit(EXAMPLES / "registry.csv", **options)
    assert (len(scalar.diagram().panels), len(scalar.diagram(standardised=True).panels)) == (2, 1)
