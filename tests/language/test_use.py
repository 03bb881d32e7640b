"""How a file, or an added line, changes the model that it uses."""

import pickle

import pytest

from twinlang.errors import ModelError
from twinlang.language.constants import constant
from twinlang.language.load import extend_spec, load_spec, parse_spec

TWINS = frozenset({"twin1", "twin2"})


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.twin").write_text(text, encoding="utf-8")

    return write


def test_a_used_files_names_come_first():
    spec = parse_spec("param b\nP = mu + b*age + a*A + c*C + e*E\ncovariate age\nuse ace")
    assert list(spec.parameters) == ["mu", "a", "c", "e", "b"]
    assert list(spec.used) == ["<library>/twins.twin", "<library>/ace.twin"]


def test_what_a_replacement_leaves_unused_is_dropped():
    spec = parse_spec("use ade\nP = mu + a*A + e*E")
    assert (list(spec.parameters), list(spec.factors), list(spec.derived)) == (["mu", "a", "e"], ["A", "E"], ["h2"])
    assert set(spec.relatedness) == {"additive", "unique", "unrelated"}


def test_a_dropped_factor_takes_its_moments_along():
    spec = parse_spec("use ace_direct\nP = mu + A + E")
    assert (list(spec.parameters), set(spec.covariances)) == (["mu", "va", "ve"], {frozenset("A"), frozenset("E")})


def test_a_general_relatedness_replaces_inherited_pairs_but_not_its_own():
    assert parse_spec("use ace\nrelatedness additive = {MZ: 1, DZ: 0.6}").relatedness["additive"].pairs == {}
    spec = parse_spec("use ace\nrelatedness additive(twin2, twin1) = 1\nrelatedness additive = 0")
    assert constant(spec.relatedness["additive"].pairs[TWINS], {}) == 1


def test_new_groups_need_only_the_kinds_in_use():
    spec = parse_spec("use ace\ngroups Full, Half\nrelatedness additive = {Full: 1/2, Half: 1/4}")
    assert spec.groups == ("Full", "Half")


def test_fewer_groups_keep_their_inherited_values():
    choice = load_spec("ace", ["groups DZ"]).relatedness["additive"].pairs[TWINS]
    assert [(group, constant(value, {})) for group, value in choice.options] == [("DZ", 0.5)]


def test_an_inherited_else_does_not_swallow_renamed_groups(write):
    write(base="use ace\nrelatedness additive = {MZ: 1, else: 1/2}")
    assert parse_spec('use "base.twin"\ngroups MZ, DZ, Sibs').groups == ("MZ", "DZ", "Sibs")
    with pytest.raises(ModelError, match="groups `MZF` and `MZM`"):
        parse_spec('use "base.twin"\ngroups MZF, MZM, DZ')


def test_an_inherited_pair_outside_the_family_is_ignored():
    assert parse_spec("use ace\nmembers twin1, sib").relatedness["additive"].pairs == {}


def test_a_parameter_is_declared_again_only_to_bound_it():
    spec = parse_spec("use ace\nparam c >= 0")
    assert (list(spec.parameters), spec.parameters["c"].lower) == (["mu", "a", "c", "e"], 0)
    with pytest.raises(ModelError, match="already declared"):
        parse_spec("use ace\nparam c")


def test_a_file_reached_twice_is_taken_once(write, tmp_path):
    write(base="use ace", left='use "base.twin"\nfix c = 0', right=f'use "{tmp_path}/base.twin"\nfix mu = 0')
    assert list(parse_spec('use "left.twin"\nuse "right.twin"').parameters) == ["a", "e"]


def test_used_files_that_disagree_need_a_decision(write):
    write(left="use ace\nfix c = 0", right="use ace\nfix c = 1")
    both = 'use "left.twin"\nuse "right.twin"\n'
    with pytest.raises(ModelError, match="already given on line 2 of left.twin"):
        parse_spec(both)
    assert constant(parse_spec(both + "fix c = 2").fixed["c"][1], {}) == 2


def test_used_files_do_not_share_a_parameter_by_accident(write):
    write(x="observed X\nlatent U\nparam s\nX = s*U", y="observed Y\nlatent V\nparam s\nY = s*V")
    with pytest.raises(ModelError, match="`s` is already declared"):
        parse_spec('use "x.twin"\nuse "y.twin"')


def test_a_fix_replaces_a_parameter_or_constrains():
    spec = parse_spec("use ace\nfix mu, c = 0\nfix a = sqrt(var(P)/2)\nfix h2 = 0.5")
    assert (list(spec.fixed), list(spec.parameters), len(spec.constraints)) == (["mu", "c"], ["a", "e"], 2)


def test_a_derive_may_name_a_later_one():
    assert list(parse_spec("use ace\nderive x = y + h2\nderive y = c^2").derived) == ["h2", "x", "y"]


def test_covariates_are_numbers_or_labels_by_their_use():
    spec = parse_spec(
        "use ace\ncovariate sex, age, site\ncovariate wave per family\n"
        'P = mu*age + (cotwin(sex) == "m") + (wave != -1) + (site[twin1] == site[twin2]) + a*A + e*E'
    )
    assert [(c.per_family, c.numeric, c.levels) for c in spec.covariates.values()] == [
        (False, False, ("m",)),
        (False, True, ()),
        (False, False, ()),
        (True, True, ()),
    ]


def test_added_lines_replace_earlier_ones_without_the_disk(write, tmp_path):
    write(base="use ae", top='use "base.twin"\nfix mu = 1')
    spec = pickle.loads(pickle.dumps(load_spec("top.twin", ["fix c = 1"])))
    for path in tmp_path.iterdir():
        path.unlink()
    extended = extend_spec(spec, ["fix c, mu = 2", "members twin1, twin2, sib"])
    assert {name: constant(value, {}) for name, (_, value) in extended.fixed.items()} == {"mu": 2, "c": 2}
    assert (extended.name, extended.members[-1]) == ("top", "sib")
    assert extended.text.endswith("fix mu = 1\nfix c = 1\nfix c, mu = 2\nmembers twin1, twin2, sib\n")


def test_added_lines_hide_no_mistake_and_show_their_own():
    with pytest.raises(ModelError, match="`spare` is declared, but"):
        parse_spec("use ace\nparam spare", extra=["fix c = 0"])
    with pytest.raises(ModelError, match=r"<added line 1>:1:5: `cc` is not declared. Did you mean `c`\?"):
        load_spec("ace", ["fix cc = 0"])


@pytest.mark.parametrize(
    ("source", "advice"),
    [("ace.twin", "write `ace`"), ("acee", "Did you mean `ace`"), ("mine", "`mine.twin`"), (".", "is a folder")],
)
def test_a_model_that_is_not_there(write, source, advice):
    write(mine="use ace")
    with pytest.raises(ModelError, match=advice):
        load_spec(source)
