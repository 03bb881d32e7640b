import pytest
from sympy import Rational

import twinlang
from twinlang import ModelError
from twinlang.algebra.structure import Structure
from twinlang.language.load import parse_spec

ACDE = """use families
observed P
latent A ~ additive
latent C ~ shared
latent D ~ dominance
latent E ~ unique
param a, c, d, e
P = a*A + c*C + d*D + e*E
"""
NUCLEAR = "use nuclear_twin_family\n"
DOUBLE_COUSINS = """members x, y, child
unobserved f1, m1, f2, m2, brother1, brother2, sister1, sister2
parents f1, m1 of brother1, brother2
parents f2, m2 of sister1, sister2
parents brother1, sister1 of x
parents brother2, sister2 of y
parents x, y of child
"""


def related(lines, first, second, group=0):
    structure = Structure(parse_spec(ACDE + lines))
    pair = [structure.spec.members.index(name) for name in (first, second)]
    kinds = ("additive", "dominance", "shared")
    return [structure.families[group].factors.related(kind, *pair) for kind in kinds]


def test_relatedness_is_that_of_the_textbooks():
    assert related(DOUBLE_COUSINS, "x", "y") == [Rational(1, 4), Rational(1, 16), 0]
    assert related(DOUBLE_COUSINS, "child", "child") == [Rational(9, 8), 1, 1]
    twins = """groups MZ, DZ
members twin1, twin2, child1, child2
unobserved f, m, s1, s2
parents f, m of twin1, twin2
parents s1, twin1 of child1
parents s2, twin2 of child2
identical twin1, twin2 in MZ
"""
    assert related(twins, "twin1", "twin2") == [1, 1, 1]
    assert related(twins, "twin1", "child2") == [Rational(1, 2), 0, 0]
    assert related(twins, "child1", "child2") == [Rational(1, 4), 0, 0]
    assert related(twins, "child1", "child2", group=1) == [Rational(1, 8), 0, 0]


def test_a_user_defines_kinds_from_the_pedigree():
    lines = "relatedness epistasis = pedigree(inherited)^2\nrelatedness paternal = pedigree(same_father)\n"
    model = twinlang.parse(f"use siblings\n{lines}latent I ~ epistasis\nlatent F ~ paternal\nP = a*I + c*F")
    found = {group: str(moments["P[1] P[2]"]) for group, moments in model.explain().moments.items()}
    assert found == {"Full": "a**2/4 + c**2", "Maternal": "a**2/16", "Paternal": "a**2/16 + c**2"}


def test_members_whom_a_using_file_leaves_out_still_link_the_others():
    values = {"a": 0.6, "d": 0.2, "s": 0.3, "e": 0.5, "m": 0.1, "r": 0.3}
    whole = twinlang.load("nuclear_twin_family").explain(values).moments
    twins = twinlang.parse(f"{NUCLEAR}members twin1, twin2").explain(values).moments
    assert float(twins["DZ"]["P[1] P[2]"]) == pytest.approx(float(whole["DZ"]["P[1] P[2]"]), rel=1e-12)


def test_assort_lines_replace_those_of_a_used_file():
    assert list(parse_spec(f"{NUCLEAR}assort S = r").assortment) == [("S", "S")]


def test_the_new_words_are_not_reserved():
    names = "parents, mates, identical, assort, of, father, pedigree, unobserved"
    spec = parse_spec(f"observed {names}\nlatent U\n" + "\n".join(f"{name} = U" for name in names.split(", ")))
    assert len(spec.observed) == 8


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("parents fathr, mother of twin1, twin2", "`fathr` is not in the family. Did you mean `father`"),
        ("parents dad, mother of twin1, twin2", "write `unobserved dad`"),
        ("parents father of twin1, twin2", "takes two people"),
        ("parents father, mother of father", "listed twice"),
        ("parents father, mother of twin1, twin2\nparents twin1, mother of father", "their own ancestor"),
        ("parents father, mother of twin1\nparents mother, father of twin2", "is a father here and a mother elsewhere"),
        ("unobserved x\nparents father, mother of twin1, twin2\nparents x, mother of twin1", "already has the parents"),
        ("unobserved x\nparents father, mother of twin1\nparents x, mother of twin2", "need the same `parents`"),
        ("identical father, mother", "no line gives their parents"),
        ("identical twin1, twin2 in mz", "`mz` is not a group"),
        ("groups MZM, MZF, DZ", "Write `identical` lines for them"),
        ("members t1, t2, father, mother", "Keep its names"),
        ("unobserved father", "is a member, and so is observed"),
        ("unobserved x, y\nmates twin1, x\nmates y, twin2", "cannot be a father and a mother"),
        ("assort Q = r", "`Q` is not declared"),
        ("assort a = r", "`a` is a parameter"),
        ("assort P = 1.2", "a correlation lies in"),
        ("assort P = r*E", "one value for the whole population"),
        ("assort S = r\nP = a*A + e*E\nlet H = 0*S\nassort H = r", "H does not vary"),
        ("covariate age\nP = e*E + m*father(age)", r"write `age\[father\]`"),
        ("P = e*E + m*father(P + A)", "takes one name"),
        ("P = e*E + pedigree(inherited)*A", "only a `relatedness` line"),
        ("relatedness shared = pedigree(cousins)", "no measure of a pedigree"),
        ("P = a*A + e*E + m*A*father(P)", "not linear in the factors"),
        ("skew(E) = 1", "normal factors only"),
        ("covariate age\nP = (a + d*age)*A + e*E", "changes with age"),
        ("P = a*A + e*E + m*P[mother]", "another member's value|feedback"),
        ("relatedness shared = 1", "this relates the mates father and mother"),
        ("relatedness shared = pedigree(inherited)^2", "covary with their parent"),
        ("relatedness additive(twin1, twin2) = 0.4", "the pedigree alone"),
        (DOUBLE_COUSINS, "Cut the loop"),
    ],
)
def test_a_model_is_refused(lines, cause):
    with pytest.raises(ModelError, match=cause):
        twinlang.parse(NUCLEAR + lines)


def test_parents_of_one_sex_must_agree_in_their_paths():
    with pytest.raises(ModelError, match="differ between twin1 and father"):
        twinlang.parse("use extended_twin_kinship\nP = {father: d, else: a}*A + e*E")


def test_assortment_needs_a_pedigree():
    with pytest.raises(ModelError, match="needs a pedigree in the model"):
        twinlang.parse("use ace\nparam r\nassort P = r")
