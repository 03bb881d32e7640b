"""The derived covariances against populations bred forward, by code that shares nothing with the algebra."""

import numpy as np
import pytest

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.generations.mating import derived_covariances
from twinlang.algebra.structure import Structure
from twinlang.language.load import load_spec, parse_spec

COUPLES = 60_000
TOLERANCE = 0.025
"""In correlation units. The sampling error of each is about 0.005, and the largest of some hundreds is compared."""


def derived(spec, group, values):
    structure = Structure(spec)
    family, model = structure.families[spec.groups.index(group)], Compiled.of(structure, likelihood=True)
    table, columns = derived_covariances(family), list(family.solved)
    entries = model.formulas([table[one, other] for one in columns for other in columns])
    return entries(np.array([values.get(name, 0.0) for name in model.names]), {}).reshape(len(columns), -1)


class Breeder:
    """People are dicts of arrays. `develop` adds the traits to a person's genes, home and parents."""

    def __init__(self, develop, genes, assorted, correlations):
        self.develop, self.genes, self.assorted = develop, genes, assorted
        self.correlations, self.random = np.atleast_2d(correlations), np.random.default_rng(0)
        nobody = dict.fromkeys("PXYH", np.zeros(COUPLES)) | {"A": self.noise(genes)}
        self.father = self.mother = nobody
        for _ in range(25):
            father = self.founder("father")
            self.father, self.mother = father, self.mate_of(father, "mother")

    def noise(self, *rows):
        return self.random.standard_normal((*rows, COUPLES))

    def child(self, father, mother, role, home=None, twin=None, rearing=None):
        genes = twin["A"] if twin else (father["A"] + mother["A"]) / 2 + self.noise(self.genes) / 2**0.5
        home = self.noise() if home is None else home
        return {"A": genes} | self.develop(genes, home, self.noise, *(rearing or (father, mother)), role)

    def founder(self, role):
        order = self.random.permutation(COUPLES)
        return {name: values[..., order] for name, values in self.child(self.father, self.mother, role).items()}

    def mate_of(self, person, role):
        """A stranger whose assorted variables are exchanged for ones that correlate as they should."""
        stranger = self.founder(role)
        own, theirs = (np.array([each[name] for name in self.assorted]) for each in (person, stranger))
        correlations = self.correlations.T if role == "mother" else self.correlations
        across = correlations * np.outer(theirs.std(1), own.std(1))
        slopes, spread = across @ np.linalg.inv(own @ own.T / COUPLES), theirs @ theirs.T / COUPLES
        wanted = slopes @ own + np.linalg.cholesky(spread - slopes @ across.T) @ self.noise(len(own))
        change = np.linalg.solve(spread, wanted - theirs)
        return {name: values + (values @ theirs.T / COUPLES) @ change for name, values in stranger.items()}


def assert_agree(spec, group, values, people):
    bred = np.cov([people[member][name] for name in spec.observed for member in spec.members])
    spreads = np.sqrt(bred.diagonal())
    assert np.abs((derived(spec, group, values) - bred) / np.outer(spreads, spreads)).max() < TOLERANCE


def one_trait(genes, home, noise, father, mother, role):
    return {"P": 0.7 * genes[0] + 0.4 * home + 0.5 * noise() + 0.2 * (father["P"] + mother["P"])}


@pytest.fixture(scope="module")
def population():
    return Breeder(one_trait, 1, "P", 0.45)


VALUES = {"a": 0.7, "s": 0.4, "e": 0.5, "m": 0.2, "r": 0.45}


@pytest.mark.parametrize("group", ["MZ", "DZ"])
def test_the_extended_kinship(population, group):
    people = {"father": population.founder("father")}
    people["mother"] = population.mate_of(people["father"], "mother")
    couple, home = (people["father"], people["mother"]), population.noise()
    for name in ("twin1", "twin2", "sib1", "sib2", "sib3", "sib4"):
        twin = people["twin1"] if (name, group) == ("twin2", "MZ") else None
        people[name] = population.child(*couple, "father", home, twin)
    for side in "12":
        people[f"spouse{side}"], home = population.mate_of(people[f"twin{side}"], "mother"), population.noise()
        for letter in "abcd":
            people[f"child{side}{letter}"] = population.child(people[f"twin{side}"], people[f"spouse{side}"], "", home)
    assert_agree(load_spec("extended_twin_kinship"), group, VALUES, people)


def test_half_siblings_in_laws_and_an_adopted_parent(population):
    lines = """members grandpa, grandma, mother, first, second, half1, half2, aunt, adoptee, wife, baby
unobserved birth_father, birth_mother
parents grandpa, grandma of mother, aunt
parents first, mother of half1
parents second, mother of half2
parents birth_father, birth_mother of adoptee
adoptive parents second, mother of adoptee
parents adoptee, wife of baby"""
    p, home, other_home = {"grandpa": population.founder("father")}, population.noise(), population.noise()
    p["grandma"] = population.mate_of(p["grandpa"], "mother")
    p["mother"], p["aunt"] = (population.child(p["grandpa"], p["grandma"], "mother", home) for _ in range(2))
    for father, child in (("first", "half1"), ("second", "half2")):
        p[father] = population.mate_of(p["mother"], "father")
        p[child] = population.child(p[father], p["mother"], "", other_home)
    birth_father = population.founder("father")
    birth_mother = population.mate_of(birth_father, "mother")
    p["adoptee"] = population.child(birth_father, birth_mother, "", other_home, rearing=(p["second"], p["mother"]))
    p["wife"] = population.mate_of(p["adoptee"], "mother")
    p["baby"] = population.child(p["adoptee"], p["wife"], "")
    assert_agree(parse_spec(f"use nuclear_twin_family\n{lines}"), "DZ", VALUES, p)


NUCLEAR = """use families
members father, mother, son, daughter
parents father, mother of son, daughter
latent S ~ shared
"""


def nuclear_family(breeder):
    people, home = {"father": breeder.founder("father")}, breeder.noise()
    people["mother"] = breeder.mate_of(people["father"], "mother")
    for name, role in (("son", "father"), ("daughter", "mother")):
        people[name] = breeder.child(people["father"], people["mother"], role, home)
    return people


def test_two_traits_with_paths_by_sex_and_assortment_across_traits():
    def develop(genes, home, noise, father, mother, role):
        x = (0.8 if role == "father" else 0.5) * genes[0] + 0.3 * home + 0.5 * noise() + 0.3 * father["X"]
        return {"X": x, "Y": 0.4 * x + 3 * genes[1] + 2 * noise() + 0.25 * mother["Y"] - 0.8 * father["X"]}

    spec = parse_spec(f"""{NUCLEAR}observed X, Y
latent A1, A2 ~ additive
latent E1, E2 ~ unique
param r
X = {{father: 0.8, son: 0.8, else: 0.5}}*A1 + 0.3*S + 0.5*E1 + 0.3*father(X)
Y = 0.4*X + 3*A2 + 2*E2 + 0.25*mother(Y) - 0.8*father(X)
assort X = r
assort Y = 0.3
assort X, Y = -0.2
assort Y, X = 0.15""")
    breeder = Breeder(develop, 2, "XY", [[0.4, -0.2], [0.15, 0.3]])
    assert_agree(spec, "all", {"r": 0.4}, nuclear_family(breeder))


def test_social_homogamy_on_a_latent_variable_that_is_itself_passed_on():
    def develop(genes, home, noise, father, mother, role):
        culture = 0.6 * home + 0.35 * father["H"] + 0.2 * mother["P"]
        return {"H": culture, "P": 0.7 * genes[0] + culture + 0.5 * noise()}

    spec = parse_spec(f"""{NUCLEAR}observed P
latent A ~ additive
latent E ~ unique
param r
let H = 0.6*S + 0.35*father(H) + 0.2*mother(P)
P = 0.7*A + H + 0.5*E
assort H = r""")
    assert_agree(spec, "all", {"r": 0.7}, nuclear_family(Breeder(develop, 1, "H", 0.7)))


def test_transmission_in_an_inbred_pedigree():
    breeder = Breeder(one_trait, 1, "P", 0.0)
    p = nuclear_family(breeder)
    p["inbred"] = breeder.child(p["son"], p["daughter"], "")
    lines = """members father, mother, son, daughter, inbred
parents father, mother of son, daughter
parents son, daughter of inbred
fix r, d = 0"""
    spec = parse_spec(f"use nuclear_twin_family\n{lines}")
    assert_agree(spec, "DZ", VALUES, p)
