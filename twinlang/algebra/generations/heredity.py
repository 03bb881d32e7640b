"""What a model says passes between people: the same for every couple of a group, in every generation."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import TypeAlias

from sympy import Expr, S

from twinlang.algebra.atoms import Datum, Match, Score, data_behind
from twinlang.algebra.factors import is_inherited
from twinlang.algebra.family import Family
from twinlang.algebra.terms import split
from twinlang.algebra.translate import Translator
from twinlang.language import expressions as syntax
from twinlang.language.pedigree import ROLES
from twinlang.language.source import Span
from twinlang.language.spec import TRANSMITTED

Form: TypeAlias = tuple[tuple[str, Expr], ...]
"""A sum of one person's factors, each with its path, in the order of their names. `father(P)` counts as a factor."""

FATHER, MOTHER = 0, 1


def single(factor: str) -> Form:
    return ((factor, S.One),)


@dataclass(frozen=True)
class Heredity:
    inherited: tuple[str, ...]
    """The factors that are the parents' average plus segregation."""
    parental: Mapping[str, tuple[int, str]]
    """For each term such as `father(P)`: which parent, and which variable."""
    assortment: Mapping[tuple[str, str], Expr]
    """The correlation between a variable of the father and one of the mother."""
    variables: tuple[Mapping[str, Form], Mapping[str, Form]]
    """In a father and in a mother: the variables that reach a mate or a child."""
    declared: Mapping[tuple[str, str], Expr]
    """The covariances within a person, under random mating, of the factors that the equilibrium concerns."""

    @property
    def factors(self) -> list[str]:
        return [one for one, other in self.declared if one == other]

    def is_fresh(self, factor: str) -> bool:
        """Whether a person's score owes nothing to their parents."""
        return factor not in self.inherited and factor not in self.parental

    def sources(self, factor: str) -> list[tuple[Expr, int, Form]]:
        """What the factor takes from the parents: a weight, which parent, and what of theirs."""
        if factor in self.inherited:
            return [(S.Half, role, single(factor)) for role in (FATHER, MOTHER)]
        if factor in self.parental:
            role, variable = self.parental[factor]
            return [(S.One, role, self.variables[role][variable])]
        return []


def read_heredity(family: Family) -> Heredity | None:
    """None where mating is random and only genes pass on, so that relatedness alone gives the covariances."""
    spec, translate = family.spec, Translator(family.spec, family.symbols, family.group)
    assortment = {pair: translate(node, 0) for pair, node in spec.assortment.items()}
    if not any(assortment.values()):
        assortment = {}
    if not assortment and not spec.parental:
        return None
    _check_linear(family)
    places: tuple[dict[str, Span], dict[str, Span]] = ({}, {})
    for pair in assortment:
        require_no_data(family, assortment[pair], spec.assortment[pair].span, "the correlation of mates")
        for role, name in enumerate(pair):
            places[role][name] = spec.assortment[pair].span
    parental = {name: (ROLES.index(term.role), term.operand.name) for name, term in spec.parental.items()}
    for name, (role, variable) in parental.items():
        places[role][variable] = spec.parental[name].span
    inherited = tuple(factor for factor, kind in spec.factors.items() if is_inherited(spec, kind))
    fathers, mothers = (
        {factor: single(factor) for factor in inherited}
        | {name: _typical(family, translate, syntax.Name(span, name), role) for name, span in places[role].items()}
        for role in (FATHER, MOTHER)
    )
    for pair in assortment:
        for name, forms in zip(pair, (fathers, mothers), strict=True):
            if not forms[name]:
                raise spec.assortment[pair].span.error(f"{name} does not vary, so mates cannot correlate in it.")
    declared = _declared(family, [*fathers.values(), *mothers.values()])
    return Heredity(inherited, parental, assortment, (fathers, mothers), declared)


def require_no_data(family: Family, value: Expr, span: Span, subject: str, cure: str = "Use groups instead.") -> None:
    found: Mapping[Expr, Datum | Match] = family.symbols.find([value], Datum, Match)
    for given in found.values():
        raise span.error(
            f"{subject} changes with {data_behind(given)[0].name}. The equilibrium depends on the founders' "
            f"ancestors, whose covariates nobody knows. {cure}"
        )


def _check_linear(family: Family) -> None:
    spec = family.spec
    for column, value in family.solved.items():
        if not family.is_linear(value):
            raise spec.equations[column.name].span.error(
                f"{column.name} is not linear in the factors, so no equilibrium under assortment or transmission can "
                "be derived for it. Drop the product, or make its moderator a covariate."
            )
    for factor, node in (*spec.skew.items(), *spec.kurt.items(), *spec.coskew.items()):
        if not family.factors.is_normal(factor):
            raise node.span.error("assortment and transmission are derived for normal factors only. Drop this line.")


def _typical(family: Family, translate: Translator, variable: syntax.Name, role: int) -> Form:
    """The variable in any father, or in any mother. Those who are not observed are like those who are."""
    spec, title = family.spec, ROLES[role]
    members = range(len(spec.members))
    parents = sorted({couple[role] for couple in spec.pedigrees[family.group].couples}.intersection(members))
    forms = {member: _form(family, translate, variable, member) for member in parents or members}
    first, *others = forms
    for other in others:
        if forms[other] != forms[first]:
            raise variable.span.error(
                f"the paths to {variable.name} differ between {spec.members[first]} and {spec.members[other]}, so "
                f"the model does not say what they are in the {title}s of earlier generations. "
                f"Give {f'every {title}' if parents else 'every member'} the same paths."
            )
    return forms[first]


def _form(family: Family, translate: Translator, variable: syntax.Name, member: int) -> Form:
    value, who = family.in_scores(translate(variable, member)), family.spec.members[member]
    scores = family.symbols.find([value], Score)
    if not family.is_linear(value) or any(score.member != member for score in scores.values()):
        raise variable.span.error(
            f"{variable.name} reaches a mate or a child, so in {who} it must be a sum of their own factors and of "
            "terms such as father(P). It cannot hold a product of factors, or another member's value."
        )
    paths = {scores[term[0]].factor: path for term, path in split(value, scores.keys()).items() if term}
    for path in paths.values():
        cure = f"Give the parents their paths by member, as in {{{who}: x, else: y}}, or by group."
        require_no_data(family, path, variable.span, f"a path to {variable.name} in {who}", cure)
    return tuple(sorted(paths.items()))


def _declared(family: Family, forms: Iterable[Form]) -> dict[tuple[str, str], Expr]:
    spec = family.spec
    kinds = {TRANSMITTED, *(spec.factors[factor] for form in forms for factor, _ in form)}
    names = [factor for factor, kind in spec.factors.items() if kind in kinds]
    for factors, moment in spec.covariances.items():
        if factors.issubset(names):
            require_no_data(family, family.factors.within[factors, 0], moment.value.span, "this")
            if len({family.factors.within[factors, member] for member in range(len(spec.members))}) > 1:
                raise moment.value.span.error(
                    "at equilibrium this must be the same for every member. Put what differs in the factor's path."
                )
    return {(x, y): family.factors.before_relatedness(Score(x, 0), Score(y, 0)) for x, y in product(names, names)}
