"""Templates in correlated-factors form, with and without sex limitation.

In a Cholesky model with paths by sex, the fit to opposite-sex pairs depends on the order of the traits. In this form it
does not (Neale, Røysamb and Jacobson 2006).
"""

from collections.abc import Sequence
from itertools import combinations, product

from twinlang.language.templates.draft import Draft, products

_CORRELATION = " in [-1, 1]"


def correlated_factors(draft: Draft) -> None:
    draft.means()
    draft.add(map(" + ".join, zip(*(_source(draft, source, "") for source in draft.sources), strict=True)))


def sex_scalar(draft: Draft) -> None:
    _means_by_sex(draft)
    columns = [_source(draft, source, "") for source in draft.sources]
    draft.section("The men's standard deviation over the women's.")
    ratios = draft.params((f"k_{trait}" for trait in draft.traits), " >= 0")
    sums = map(" + ".join, zip(*columns, strict=True))
    draft.add(f'((sex == "female") + {k}*(sex == "male"))*({each})' for k, each in zip(ratios, sums, strict=True))


def sex_quantitative(draft: Draft) -> None:
    _means_by_sex(draft)
    draft.add(map(" + ".join, zip(*(_source(draft, source, " by sex") for source in draft.sources), strict=True)))


def sex_qualitative(draft: Draft) -> None:
    _means_by_sex(draft)
    draft.section("The additive factors of women and of men, and their paths.")
    female = draft.factors("a", (f"f_{trait}" for trait in draft.traits))
    male = draft.factors("a", (f"m_{trait}" for trait in draft.traits))
    paths = draft.params((f"a_{trait}" for trait in draft.traits), " >= 0 by sex")
    _correlations(draft, "ra", female, "_female")
    _correlations(draft, "ra", male, "_male")
    draft.section("Between the sexes, with the woman's trait first. It is 1 for a trait with the same genes in both.")
    for (first, hers), (second, his) in product(*(zip(draft.traits, each, strict=True) for each in (female, male))):
        draft.write(f"corr({hers}, {his}) = {draft.params([f'rg_{first}_{second}'], _CORRELATION)[0]}")
    own = (f'((sex == "female")*{hers} + (sex == "male")*{his})' for hers, his in zip(female, male, strict=True))
    draft.add(products(paths, own))
    others = [_source(draft, source, " by sex") for source in draft.sources if source != "a"]
    draft.add(map(" + ".join, zip(*others, strict=True)))


def _means_by_sex(draft: Draft) -> None:
    draft.write('covariate sex in "female", "male"')
    draft.means(" by sex")


def _source(draft: Draft, source: str, by: str) -> list[str]:
    """Each trait's term."""
    draft.section(f"The {draft.sources[source]} factors, their paths and their correlations.")
    factors = draft.factors(source, (f"_{trait}" for trait in draft.traits))
    paths = draft.params((f"{source}_{trait}" for trait in draft.traits), f" >= 0{by}")
    _correlations(draft, f"r{source}", factors, "")
    return products(paths, factors)


def _correlations(draft: Draft, stem: str, factors: Sequence[str], suffix: str) -> None:
    pairs = list(combinations(range(len(factors)), 2))
    names = [f"{stem}_{draft.traits[i]}_{draft.traits[j]}{suffix}" for i, j in pairs]
    for (i, j), name in zip(pairs, draft.params(names, _CORRELATION) if names else (), strict=True):
        draft.write(f"corr({factors[i]}, {factors[j]}) = {name}")
