"""Declared levels, covariates that identical members share, and members who are no siblings."""

import pytest

from twinlang import ModelError
from twinlang.language.load import parse_spec


@pytest.mark.parametrize("line", ["covariate x, y in 2, -1.0 per family", 'covariate x, y per family in "2", -1'])
def test_levels_keep_their_order(line):
    for covariate in parse_spec(f"use ae\n{line}").covariates.values():
        assert (covariate.levels, covariate.closed, covariate.per_family) == (("2", "-1"), True, True)


def test_a_using_file_gives_levels_and_the_rest_stands():
    covariate = parse_spec("use ae\ncovariate site per family", extra=["covariate site in 1, 2"]).covariates["site"]
    assert (covariate.levels, covariate.per_family) == (("1", "2"), True)


def test_identical_members_share_sex_even_with_no_genetic_factor():
    spec = parse_spec("use ace\ncovariate Sex, age\nP = mu + c*C + e*E")
    assert (spec.same, spec.identical_kinds) == ({"Sex": "additive"}, ("additive",))
    assert "additive" in spec.relatedness


def test_a_spare_kind_that_does_not_resolve_says_nothing():
    spec = parse_spec("use ace\ngroups one, two\ncovariate sex\nP = mu + c*C + e*E")
    assert (spec.same, spec.identical_kinds) == ({}, ())


@pytest.mark.parametrize("name", ["MUM", "twin1Wife", "halfSib2", "stepfather", "child_1", "Adoptee"])
def test_other_relatives_need_their_relatedness(name):
    text = f"use ace\nmembers twin1, twin2, {name}"
    with pytest.raises(ModelError, match="full sibling"):
        parse_spec(text)
    assert name in parse_spec(f"{text}\nrelatedness shared({name}, twin1) = 0").members


def test_siblings_need_none():
    assert len(parse_spec("use ace\nmembers twin1, twin2, sib1, brother, person3").members) == 5
