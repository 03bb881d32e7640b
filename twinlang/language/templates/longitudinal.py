"""Templates for measures that are repeated over time."""

from collections.abc import Sequence
from itertools import pairwise

from twinlang.language.templates.draft import Draft, products


def simplex(draft: Draft) -> None:
    draft.means()
    columns = []
    for source, kind in draft.sources.items():
        draft.section(f"The {kind} influences: what is carried over from the occasion before, and what is new.")
        factors = draft.factors(source, (f"new{i}" for i in draft.numbers))
        new = products(draft.params(f"{source}{i}" for i in draft.numbers), factors)
        totals = [draft.fresh(f"{source.upper()}{i}") for i in draft.numbers]
        carried = products(draft.params(f"b_{source}{i}" for i in draft.numbers[1:]), totals)
        draft.lines.append(f"let {totals[0]} = {new[0]}")
        draft.lines += [f"let {t} = {old} + {n}" for t, old, n in zip(totals[1:], carried, new[1:], strict=True)]
        columns.append(totals)
    draft.section("Measurement error, of one size on every occasion.")
    errors = draft.factors("e", (f"rror{i}" for i in draft.numbers))
    size = draft.params(["error"])[0]
    draft.add(map(" + ".join, zip(*columns, (f"{size}*{error}" for error in errors), strict=True)))


def growth(draft: Draft) -> None:
    _growth(draft, [str(number - 1) for number in draft.numbers])


def growth_by_age(draft: Draft) -> None:
    _growth(draft, draft.declare("covariate", (f"age_{trait}" for trait in draft.traits), ""))


def _growth(draft: Draft, times: Sequence[str]) -> None:
    draft.section("Each person's level at time 0 and slope, as a Cholesky model.")
    level, slope = draft.fresh("level"), draft.fresh("slope")
    of_level, of_slope = ([mean] for mean in draft.params(["mu_level", "mu_slope"]))
    for source in draft.sources:
        factors = draft.factors(source, (1, 2))
        to_level, *to_slope = draft.params(f"{source}{place}" for place in ("11", "21", "22"))
        of_level += products([to_level], factors)
        of_slope += products(to_slope, factors)
    draft.write(f"let {level} = {' + '.join(of_level)}")
    draft.write(f"let {slope} = {' + '.join(of_slope)}")
    for name in (level, slope):
        draft.write(f"derive {draft.fresh(f'h2_{name}')} = var({name}, additive) / var({name})")
    draft.write(f"derive {draft.fresh('rg')} = corr({level}, {slope}, additive)")
    draft.add(f"{level} + {time}*{slope}" for time in times)
    draft.section("What is left at each occasion.")
    errors = draft.factors("e", (f"_{trait}" for trait in draft.traits))
    draft.add(products(draft.params(f"e_{trait}" for trait in draft.traits), errors))


def cross_lagged(draft: Draft) -> None:
    draft.means()
    waves = list(zip(draft.traits[::2], draft.traits[1::2], strict=True))
    draft.section("The paths from each wave to the next: b_X1_Y2 is the effect of X1 on Y2.")
    lagged = ["", ""]
    for before, now in pairwise(waves):
        for trait in now:
            lagged.append(" + ".join(products(draft.params(f"b_{cause}_{trait}" for cause in before), before)))
    draft.add(lagged)
    for source, kind in draft.sources.items():
        draft.section(f"The {kind} influences that are new at each wave, as a Cholesky model of its two traits.")
        terms = []
        for first, second in waves:
            factors = draft.factors(source, (f"_{first}", f"_{second}"))
            to_first, *to_second = draft.params(f"{source}_{name}" for name in (first, f"{first}_{second}", second))
            terms += [*products([to_first], factors), " + ".join(products(to_second, factors))]
        draft.add(terms)
