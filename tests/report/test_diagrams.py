import itertools
import re
import xml.etree.ElementTree as xml

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import twinlang
from twinlang.cli.main import main
from twinlang.language import library
from twinlang.report.diagram.labels import number

TEMPLATES = ("cholesky", "direct", "common-pathway", "independent-pathway", "simplex")
AE = "use twins\nobserved P\nlatent A ~ additive\nlatent E ~ unique\nparam a, e, b\n"


def model(name):
    return twinlang.parse(twinlang.new(name, ["X", "Y", "Z"])) if name in TEMPLATES else twinlang.load(name)


def links(diagram, arc=False):
    return {
        (f"{k.source.text}{k.source.member + 1}", f"{k.target.text}{k.target.member + 1}"): " ".join(k.label)
        for k in diagram.panels[0].links
        if k.arc == arc
    }


def has_generations(name):
    return bool(re.search(r"^(use families|parents |relatedness .* pedigree\()", library.text(name), re.M))


def texts(svg):
    return [each.text for each in xml.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


@pytest.mark.parametrize(
    "name",
    [*(name for name in twinlang.models() if name != "twins" and not has_generations(name)), *TEMPLATES],
)
def test_every_label_has_a_clear_place_with_names_and_with_numbers(name):
    each, rng = model(name), np.random.default_rng(1)
    values = {p.name: rng.uniform(max(p.lower, -1), min(p.upper, 1)) for p in each.spec.parameters.values()}
    for layout in (*each.diagram().layouts, *each.diagram(values).layouts):
        assert (layout.overlaps, layout.crossings) == (0, 0)
        for route, shape in itertools.product(layout.routes, layout.shapes):
            if shape.node not in (route.link.source, route.link.target):
                assert not shape.holds(route.at(np.linspace(0, 1, 50))).any()


@pytest.mark.parametrize("name", ["ace", "acde", "chol_gxm", "cholesky"])
def test_text_as_rendered_is_inside_the_picture_and_touches_no_other(name):
    figure = model(name).diagram().figure()
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [text.get_window_extent(renderer).padded(-1) for text in figure.axes[0].texts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


def test_ace_has_the_textbook_paths_and_arcs():
    diagram = model("ace").diagram({"a": 0.7})
    paths = {"A": "0.700", "C": "c", "E": "e", "1": "mu"}
    assert links(diagram) == {(f"{f}{i}", f"P{i}"): label for f, label in paths.items() for i in (1, 2)}
    assert links(diagram, arc=True) == {("A1", "A2"): "MZ: 1;  DZ: 1/2", ("C1", "C2"): "1"}


@pytest.mark.parametrize(
    ("name", "arc", "link", "label"),
    [
        ("chol_gxm", False, ("Am2", "P2"), "a_c + alpha_c·M"),
        ("nlmain", False, ("M1", "P1"), "beta1 + beta2·M"),
        ("gxe_extended", False, ("M2", "P1"), "MZ: b_cotwin_mz DZ: b_cotwin_dz"),
        ("sibling_interaction", False, ("P2", "P1"), "b"),
        ("reciprocal", False, ("Y1", "X1"), "b1"),
        ("chol_nonlin", False, ("Am²1", "P1"), "gamma1"),
        ("common-pathway", False, ("A1", "F1"), "a_f"),
        ("common-pathway", False, ("F2", "Y2"), "l_Y"),
        ("corr_gxm", True, ("Am1", "Ap1"), "r_a"),
        ("ace_direct", True, ("A1", "A1"), "va"),
        ("ace_sibling", True, ("A1", "A3"), "1/2"),
    ],
)
def test_each_kind_of_link(name, arc, link, label):
    assert links(model(name).diagram(), arc)[link] == label


def test_tracing_the_drawn_paths_gives_the_variance_that_the_equations_do():
    each = model("simplex")
    values = dict(zip(each.parameters, np.random.default_rng(2).integers(1, 9, 99) / 4, strict=False))
    graph = each.diagram(values).panels[0]
    paths = np.zeros((len(graph.nodes),) * 2)
    for link in (link for link in graph.links if not link.arc):
        paths[graph.nodes.index(link.target), graph.nodes.index(link.source)] = float(link.label[0])
    last = next(at for at, node in enumerate(graph.nodes) if node.name == "Z" and node.role == "observed")
    effects = np.linalg.inv(np.eye(len(paths)) - paths)[last, [node.role == "factor" for node in graph.nodes]]
    expected = values["error"] ** 2
    for kind in "ace":
        variance = values[f"{kind}1"] ** 2
        for wave in (2, 3):
            variance = values[f"b_{kind}{wave}"] ** 2 * variance + values[f"{kind}{wave}"] ** 2
        expected += variance
    assert effects @ effects == pytest.approx(expected)


def test_a_fixed_path_goes_and_a_moderated_one_stays_marked():
    assert {node.name for node in model("ae").diagram().panels[0].nodes} == {"P", "A", "E"}
    diagram = model("gxe").diagram({"a": 0.5, "alpha": -0.25, "kappa": 0})
    assert links(diagram)["A1", "P1"] == "0.500 − 0.250·M"
    assert {link.source.name for link in diagram.panels[0].links if link.moderators == ("M",)} == {"A", "C", "E"}


def test_an_ordinal_trait_is_a_liability_with_thresholds():
    each = twinlang.parse(AE + "ordinal P\nfix b = 1\nP = a*A + b*e*E")
    diagram = each.diagram({"P_t1": -0.5, "P_t2": 1.25})
    assert links(diagram)["P1", "P1"] == "thresholds −0.500, 1.25"
    assert {node.shape for node in diagram.panels[0].nodes if node.name == "P"} == {"ellipse", "box"}


def test_names_stay_text_whatever_the_users_matplotlib_settings():
    level = r"$\frac{1$ <b>&amp;**2 x00001"
    diagram = twinlang.parse(AE + f'covariate s\nP = (a + b*(s == "{level}"))*A + e*E').diagram()
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}):
        assert f"s: {level}" in texts(diagram.svg)
    assert r"$\\frac{1$ <b>&amp;amp;**2 x00001" in diagram.dot


@pytest.mark.parametrize(
    ("value", "shown"),
    [(0, "0"), (0.7, "0.700"), (-21.39, "−21.4"), (99.97, "100"), (12345.6, "12346"), (2e-9, "2.00e−09")],
)
def test_numbers(value, shown):
    assert number(value) == shown


@pytest.mark.parametrize(
    ("values", "words"), [({"aa": 1}, "not a free parameter"), ({"a": np.nan}, "finite"), ({"a": -1}, "bounds")]
)
def test_bad_values(values, words):
    with pytest.raises(twinlang.TwinlangError, match=words):
        model("acde").diagram(values)


def test_too_many_paths_for_a_picture_can_still_be_dot():
    diagram = twinlang.parse(twinlang.new("cholesky", [f"T{at}" for at in range(11)])).diagram(one_twin=False)
    assert diagram.dot.count("->") == 2 * (3 * 66 + 11) + 22
    with pytest.raises(twinlang.TwinlangError, match="DOT"):
        diagram.figure()


def test_the_command(tmp_path, capsys):
    assert main(["diagram", "ace", "--set", "a=0.7"]) == 0
    printed = capsys.readouterr().out
    assert texts(printed).count("0.700") == 2
    for ending, start in {"svg": printed.encode(), "PNG": b"\x89PNG", "pdf": b"%PDF", "dot": b'digraph "ace"'}.items():
        assert main(["diagram", "ace", "--set", "a=0.7", "-o", str(path := tmp_path / f"ace.{ending}")]) == 0
        assert path.read_bytes().startswith(start)


@pytest.mark.parametrize(
    "options", [["-o", "x.jpg"], ["-o", "x.png", "--format", "pdf"], ["-o", "m.twin", "--format", "svg"]]
)
def test_the_command_refuses_a_wrong_file(options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.twin").write_text("use ace")
    assert main(["diagram", "m.twin", *options]) == 2
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"m.twin": "use ace"}
