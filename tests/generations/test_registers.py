"""Pedigrees in the data, against a likelihood written out in full from the recursive definition of kinship."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal

import twinlang
from twinlang import DataError, ModelError, NotIdentifiedError, TwinlangError

LINKS = {"pedigree": "id,father,mother", "identical": "mz"}
ACE = twinlang.load("pedigree_ace")


def register(seed, families, matings):
    """Random pedigrees with twins, half siblings, unknown parents and inbreeding. Odd identifiers are men."""
    random, rows = np.random.default_rng(seed), []

    def add(family, is_man, father=0, mother=0, mz=None):
        rows.append({"id": 2 * len(rows) + 2 + is_man, "father": father, "mother": mother, "mz": mz, "family": family})
        return rows[-1]["id"]

    for family in range(families):
        own = [add(family, 1)]
        for _ in range(random.integers(1, matings + 1)):
            one = int(random.choice(own))
            kin = [other for other in own if other % 2 != one % 2]
            other = int(random.choice(kin)) if kin and random.random() < 0.3 else add(family, 1 - one % 2)
            father, mother = (one, other) if one % 2 else (other, one)
            father *= not (father == other and len(own) > 1 and other in own and random.random() < 0.3)
            own += [add(family, int(random.integers(2)), father, mother) for _ in range(random.integers(1, 3))]
            if random.random() < 0.3:
                is_man, mz = int(random.integers(2)), len(rows)
                own += [add(family, is_man, father, mother, mz) for _ in range(2)]
    return pd.DataFrame(rows).assign(age=random.uniform(-1, 1, len(rows)))


def matrices(frame):
    """Additive, dominance and shared relatedness among all the rows."""
    parents = {row.id: (row.father, row.mother) for row in frame.itertuples()}
    first = dict(zip(frame.id, frame.groupby("mz").id.transform("min").fillna(frame.id).astype(int), strict=True))

    @cache
    def kinship(one, other):
        if not one or not other:
            return 0.0
        early, late = sorted([first[one], first[other]])
        if early == late:
            return (1 + kinship(*parents[late])) / 2
        return sum(kinship(early, parent) for parent in parents[late]) / 2

    def dominance(one, other):
        (f, m), (g, n) = parents[one], parents[other]
        return 1.0 if first[one] == first[other] else kinship(f, g) * kinship(m, n) + kinship(f, n) * kinship(m, g)

    def shared(one, other):
        return 1.0 * (one == other or parents[one][1] == parents[other][1] != 0)

    return [
        np.array([[each(i, j) for j in frame.id] for i in frame.id])
        for each in (lambda i, j: 2 * kinship(i, j), dominance, shared)
    ]


def with_traits(frame, seed, missing=0.2):
    random, parts = np.random.default_rng(seed), []
    for _, family in frame.groupby("family"):
        additive, _, shared = matrices(family)
        root = np.linalg.cholesky(additive + 0.5 * shared + np.eye(len(family)))
        x, y = (root @ random.normal(size=(len(family), 2))).T
        parts.append(family.assign(P=5 + x + family.age, Q=100 * (0.6 * x + y)))
    whole = pd.concat(parts)
    return whole.assign(**{name: whole[name].mask(random.random(len(whole)) < missing) for name in "PQ"})


def by_family(frame):
    return [(family, matrices(family)) for _, family in frame.groupby("family")]


def in_full(families, traits, moments):
    """-2LL of each family. `moments` gives the means and the covariance, trait by trait."""
    values = []
    for family, relatedness in families:
        y = np.concatenate([family[name].to_numpy() for name in traits])
        mean, covariance = moments(family.age.to_numpy(), *relatedness)
        if (seen := ~np.isnan(y)).any():
            values.append(-2 * multivariate_normal.logpdf(y[seen], mean[seen], covariance[np.ix_(seen, seen)]))
    return np.array(values)


SMALL, LARGE = with_traits(register(0, 60, 3), 0), with_traits(register(1, 12, 14), 1)
TWO_TRAITS = """observed Q
latent A2 ~ additive
latent E2 ~ unique
param nu, x, y, z, w
Q = nu + x*A + y*A2 + z*E + w*E2"""


def ace(v):
    return lambda age, A, D, C: (
        v["mu"] + v["P_age"] * age,
        v["a"] ** 2 * A + v.get("c", 0) ** 2 * C + v["e"] ** 2 * np.eye(len(A)),
    )


def moderated(v):
    def moments(age, A, D, C):
        path, unique = v["a"] + v["b"] * age, v["e"] + v["k"] * age
        covariance = np.outer(path, path) * A + v["d"] ** 2 * D + v["h"] ** 2 + np.diag(unique**2)
        return v["mu"] + v["P_age"] * age, covariance

    return moments


def two_traits(v):
    def moments(age, A, D, C):
        genes, unique = np.array([[v["a"], 0], [v["x"], v["y"]]]), np.array([[v["e"], 0], [v["z"], v["w"]]])
        home = np.diag([v.get("c", 0) ** 2, 0])
        covariance = np.kron(genes @ genes.T, A) + np.kron(unique @ unique.T, np.eye(len(A))) + np.kron(home, C)
        return np.concatenate([v["mu"] + v["P_age"] * age, v["nu"] + v["Q_age"] * age]), covariance

    return moments


MODERATED = """covariate age
relatedness household = 1
latent H ~ household
latent D ~ dominance
param b, k, d, h
P = mu + (a + b*age)*A + d*D + h*H + (e + k*age)*E"""


@pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")
@pytest.mark.parametrize(
    ("lines", "frame", "moments"),
    [
        ("fix c = 0", LARGE, ace),
        ("", SMALL, ace),
        ("", LARGE, ace),
        (MODERATED, LARGE, moderated),
        (TWO_TRAITS, SMALL, two_traits),
        (f"{TWO_TRAITS}\nfix c = 0", with_traits(register(1, 12, 14), 2, missing=0), two_traits),
    ],
    ids=["rotated", "small", "large", "moderated", "two traits", "two traits rotated"],
)
def test_the_likelihood_and_its_derivatives(lines, frame, moments):
    model = ACE.extend(lines)
    fit = model.fit(frame.sample(frac=1, random_state=0), adjust="age", **LINKS)
    assert fit.converged
    assert fit.minus2ll == pytest.approx(
        in_full(by_family(frame), model.spec.observed, moments(fit.estimates)).sum(), abs=1e-7
    )
    problem = fit.estimated.problem
    objective, basis = problem.estimator.objective, problem.space.basis
    theta = fit.estimated.theta + 0.03 * basis.sum(1)
    here = objective.evaluate(theta, basis, "observed")
    for at, step in enumerate(1e-5 * basis.T):
        ahead, behind = (objective.evaluate(theta + sign * step, basis) for sign in (1, -1))
        assert here.gradient[at] == pytest.approx((ahead.value - behind.value) / 2e-5, abs=1e-4)
        assert here.curvature[at] == pytest.approx((ahead.gradient - behind.gradient) / 2e-5, abs=1e-3)


@pytest.mark.parametrize("fix", [None, "c = 0"])
def test_the_sandwich_has_a_score_for_each_family(fix):
    fit = ACE.fit(SMALL, adjust="age", fix=fix, **LINKS)
    estimates, families = fit.estimates, by_family(SMALL)

    def moved(name, step):
        return in_full(families, "P", ace(estimates | {name: estimates[name] + step}))

    scores = np.array([(moved(name, 1e-5) - moved(name, -1e-5)) / 4e-5 for name in estimates])
    found = fit.estimated.problem.estimator.score_covariance(fit.estimated.theta, np.eye(len(estimates)), True)
    assert found == pytest.approx(scores @ scores.T, rel=1e-5, abs=1e-5)


def test_few_families_get_no_sandwich_and_are_told():
    with pytest.warns(twinlang.TwinlangWarning, match="assume normality"):
        robust, plain = (ACE.fit(LARGE, robust=each, **LINKS) for each in (True, False))
        assert robust.warnings
    assert robust.bic == pytest.approx(robust.minus2ll + 4 * np.log(LARGE.P.count()))
    assert list(robust.parameters.se) == list(plain.parameters.se)


def test_a_pedigree_gives_the_same_fit_in_the_model_and_in_the_data():
    lines = "members dad, mum, one, two\nparents dad, mum of one, two\nidentical one, two in MZ\ngroups MZ, DZ"
    in_model = ACE.extend(lines)
    wide = in_model.simulate({"mu": 1, "a": 0.7, "c": 0.5, "e": 0.6}, 3000, seed=1, missing=0.15)
    base = 4 * np.arange(len(wide))
    parents = {"father": base + 1, "mother": base + 2, "mz": np.where(wide.zyg == "MZ", base + 1, 0)}
    long = pd.concat(
        pd.DataFrame({"id": base + at, "P": wide[f"P{at}"], **(parents if at > 2 else {})}) for at in (1, 2, 3, 4)
    )
    expected, found = in_model.fit(wide, robust=True), ACE.fit(long.dropna(subset="P"), robust=True, **LINKS)
    assert found.minus2ll == pytest.approx(expected.minus2ll, abs=1e-6)
    assert found.data.pairs["identical twins"] == (wide.P3.notna() & wide.P4.notna() & (wide.zyg == "MZ")).sum()
    whole = ACE.fit(long, robust=True, **LINKS)
    assert whole.n_families == expected.n_families
    assert list(whole.parameters.se) == pytest.approx(list(expected.parameters.se), rel=1e-4)


def test_rows_that_where_leaves_out_still_link_their_relatives():
    blanked = ACE.fit(SMALL.assign(P=SMALL.P.where(SMALL.age > -0.5)), **LINKS)
    assert ACE.fit(SMALL, where="age > -0.5", **LINKS).minus2ll == pytest.approx(blanked.minus2ll, abs=1e-8)


def test_identifiers_may_be_text_or_numbered_within_families(tmp_path):
    expected = ACE.fit(SMALL, **LINKS).minus2ll
    names = ["id", "father", "mother"]
    as_text = SMALL.assign(**{name: SMALL[name].map(lambda id: f"p-{id}" if id else "") for name in names})
    lowest = SMALL.groupby("family").id.transform("min") - 1
    within = SMALL.assign(**{name: (SMALL[name] - lowest).clip(0) for name in names})
    coded = SMALL.replace({"father": {0: -9}, "mother": {0: -9}})
    for frame, options in ((as_text, {}), (within, {"family": "family"}), (coded, {"missing": "-9"})):
        frame.to_csv(tmp_path / "people.csv", index=False)
        for data in (frame, tmp_path / "people.csv"):
            assert ACE.fit(data, **LINKS, **options).minus2ll == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("written", ["{}.0", "{},00", "{:07d}", " {} ", "{:.5e}"])
def test_a_parent_is_found_however_the_number_was_saved(written, tmp_path):
    def cell(identifier):
        return written.format(identifier) if identifier else "."

    SMALL.assign(father=SMALL.father.map(cell)).to_csv(tmp_path / "people.csv", index=False, sep="\t")
    assert ACE.fit(tmp_path / "people.csv", **LINKS).minus2ll == pytest.approx(ACE.fit(SMALL, **LINKS).minus2ll)


def test_the_account_counts_the_pairs_of_each_kind():
    #  1 + 2 have the twins 3 and 4; 5 + 2 have 6; 3 + 7 have 8; 4 + 9 have 10; 8 + 10 have 11. 7 and 9 have no row.
    parents = {3: (1, 2), 4: (1, 2), 6: (5, 2), 8: (3, 7), 10: (4, 9), 11: (8, 10)}
    one = pd.DataFrame(
        [(id, *parents.get(id, (0, 0))) for id in (1, 2, 3, 4, 5, 6, 8, 10, 11)], columns=["id", "father", "mother"]
    )
    copies = pd.concat(one.assign(family=at, mz=one.id.isin([3, 4]) * 1) for at in range(40))
    data = ACE.fit(copies.assign(P=np.random.default_rng(0).normal(size=len(copies))), family="family", **LINKS).data
    assert {kind: count / 40 for kind, count in data.pairs.items()} == {
        "identical twins": 1,
        "parent and child": 10,
        "full siblings": 0,
        "maternal half siblings": 2,
        "paternal half siblings": 0,
        "other first-degree relatives": 4,
        "other second-degree relatives": 7,
        "third-degree relatives": 3,
        "more distant relatives": 0,
    }
    assert data.inbred == 40


def test_nested_models_are_found_and_tested_on_their_boundary():
    tests = twinlang.compare({"ace": ACE, "ae": ACE.fix("c = 0")}, SMALL, **LINKS).tests
    assert list(tests.df) == [1] and "0.50 chi2(0)" in tests.reference.iloc[0]


def test_a_few_pairs_among_many_keep_two_models_apart():
    frame = pd.concat(
        [
            SMALL.assign(mz=SMALL.mz.where(SMALL.family < 6), copy=0),
            *(SMALL.assign(mz=None, copy=at) for at in range(1, 5)),
        ]
    )
    twin = ACE.extend("relatedness shared = pedigree(same_mother) - pedigree(identical) / 2")
    comparison = twinlang.compare({"ace": ACE, "twin": twin, "ae": ACE.fix("c = 0")}, frame, family="copy", **LINKS)
    assert comparison.equivalent == [] and len(comparison.tests) == 2


def test_identification_is_judged_on_the_relatives_at_hand():
    pairs = pd.DataFrame(
        {"id": np.arange(200) + 1000, "father": np.arange(200) // 2 + 1, "mother": np.arange(200) // 2 + 201}
    )
    with pytest.raises(NotIdentifiedError, match="their only relatives are full siblings"):
        ACE.fit(pairs.assign(P=np.random.default_rng(0).normal(size=200)), pedigree="id,father,mother")


FAMILY = "id,father,mother,mz,P\n1,0,0,,0.1\n2,0,0,,0.7\n3,1,2,,0.4\n"


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("4,5,2,,1\n5,4,2,,1\n6,5,2,,1", "line 5: 4 is their own ancestor"),
        ("4,4,2,,1", "line 5: 4 is their own ancestor"),
        ("3,1,2,,1", "line 5: id 3 is already on line 4"),
        ("4,2,9,,1", "line 5: 2 is the father here, and the mother on line 4"),
        ("4,1,2,7,1\n5,1,8,7,1", "line 6: `identical` makes 5 the twin of 4 on line 5"),
        (",1,2,,1", "line 5: id is empty"),
        ("0,1,2,,1", "line 5: id is 0"),
        ("\n".join(f"{id},1,2,,{id % 7}" for id in range(4, 4000)), "limit is 3,000"),
    ],
    ids=lambda text: text[:24],
)
def test_an_impossible_pedigree_is_refused(tmp_path, rows, cause):
    (tmp_path / "people.csv").write_text(FAMILY + rows + "\n")
    with pytest.raises(DataError, match=cause):
        ACE.fit(tmp_path / "people.csv", **LINKS)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("ordinal P", "an ordinal trait"),
        ("groups X, Y", "groups"),
        ("P = mu + a*A + e*E + c*cotwin(P)", "names a member or a co-twin"),
        ("P = mu + a*A + e*E + c*A*E", "a product of factors"),
        ("covariate age\nP = mu + a*A + e*exp(c*age)*E", "inside a function"),
        ("assort P = 0.2", "cannot be fitted with `pedigree`"),
    ],
)
def test_a_model_that_needs_members_is_refused(lines, cause):
    with pytest.raises(ModelError, match=cause):
        ACE.extend(lines).fit(SMALL, **LINKS)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ACE.fit(SMALL), 'pedigree="id,father,mother"'),
        (lambda: twinlang.load("ace").fit(SMALL, **LINKS), "pedigree_ace"),
        (lambda: ACE.fit(SMALL, estimator="adf", **LINKS), "ml only"),
        (lambda: ACE.fit(SMALL, ci="bootstrap", **LINKS).parameters, "`pedigree`"),
        (lambda: twinlang.compare([ACE, ACE.fix("c = 0")], SMALL, bootstrap=20, jobs=1, **LINKS).tests, "pedigree"),
        (lambda: ACE.simulate({"mu": 0, "a": 1, "c": 1, "e": 1}), "what families to draw"),
    ],
)
def test_what_cannot_be_done_with_a_pedigree_in_the_data_says_why(call, cause):
    with pytest.raises(TwinlangError, match=cause):
        call()
