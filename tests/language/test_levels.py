"""Declared levels, covariates that identical members share, and members who are no siblings."""

import numpy as np
import pandas as pd
import pytest

import twinlang
from twinlang import DataError, ModelError
from twinlang.language.load import parse_spec

MODEL = "use ae\ncovariate sex in {}\nparam b\nP = mu + b*(sex == {}) + a*A + e*E"


def pairs(labels):
    rng = np.random.default_rng(1)
    sex = rng.integers(2, size=200)
    traits = rng.normal(size=200) + rng.normal(size=(2, 200)) + sex
    named = np.array(labels)[sex]
    return pd.DataFrame({"zyg": ["MZ", "DZ"] * 100, "P1": traits[0], "P2": traits[1], "sex1": named, "sex2": named})


@pytest.mark.parametrize("line", ["covariate x, y in 2, -1.0 per family", 'covariate x, y per family in "2", -1'])
def test_levels_keep_their_order(line):
    for covariate in parse_spec(f"use ae\n{line}").covariates.values():
        assert (covariate.levels, covariate.closed, covariate.per_family) == (("2", "-1"), True, True)


def test_a_using_file_gives_levels_and_the_rest_stands():
    covariate = parse_spec("use ae\ncovariate site per family", extra=["covariate site in 1, 2"]).covariates["site"]
    assert (covariate.levels, covariate.per_family) == (("1", "2"), True)


def test_every_coding_gives_one_fit():
    words = twinlang.parse(MODEL.format('"male", "other", "female"', '"male"'))
    numbers = twinlang.parse(MODEL.format("1, 2", "2.0"))
    fits = [
        words.fit(pairs(["Female", "MALE"])),
        words.fit(pairs([1, 2]), levels={"sex": ["female|1", "male|2"]}),
        numbers.fit(pairs([1, 2])),
    ]
    plain = twinlang.parse("use ae\ncovariate sex\nparam b\nP = mu + b*sex + a*A + e*E").fit(pairs([0, 1]))
    assert [fit.minus2ll for fit in fits] == pytest.approx([plain.minus2ll] * 3)


def test_an_undeclared_level_in_the_data_is_named():
    with pytest.raises(DataError, match=r'sex1 is "M".*with levels='):
        twinlang.parse(MODEL.format('"female", "male"', '"male"')).fit(pairs(["female", "M"]))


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
