import pytest

import twinlang


def links(diagram):
    people = diagram.panels[0].members
    return {
        (f"{k.source.name} {people[k.source.member]}", f"{k.target.name} {people[k.target.member]}"): k
        for k in diagram.panels[0].links
    }


def test_parents_pass_on_genes_and_traits_and_are_joined_by_a_copath():
    diagram = twinlang.load("nuclear_twin_family").diagram({"r": 0.25})
    found = links(diagram)
    assert found["A mother", "A twin2"].label == ("1/2",)
    assert found["P father", "P twin1"].label == ("m",)
    assert found["A twin1", "A twin2"].label == ("MZ: identical",)
    assert [(pair, k.label) for pair, k in found.items() if k.copath] == [(("P father", "P mother"), ("0.250",))]
    assert diagram.dot.count("dir=none") == 1


@pytest.mark.parametrize("name", ["children_of_twins", "adoption", "siblings"])
def test_each_generation_has_a_row_and_no_label_hides_another(name):
    model = twinlang.load(name)
    layout = model.diagram().layouts[0]
    height = {shape.node.member: shape.centre.imag for shape in layout.shapes if shape.node.name == "P"}
    for pedigree in model.spec.pedigrees.values():
        assert all(height[father] == height[mother] for father, mother in pedigree.couples)
        assert all(height[child] < height[father] for child, (father, _) in pedigree.rearing.items())
    assert layout.overlaps == 0


def test_a_latent_variable_may_be_assorted_and_passed_on():
    lines = "let H = s*S + m*father(H)\nP = mu + a*A + H + e*E\nassort H = r"
    found = links(twinlang.parse(f"use nuclear_twin_family\n{lines}").diagram())
    assert found["H father", "H mother"].copath
    assert found["H father", "H twin1"].label == ("m",)
