"""The covariance of any two variables in any two people of a pedigree, by tracing.

The pedigree is built up in time. Each person's fresh factors exist from the start. A founder is drawn from the
population at equilibrium. A marriage joins two sets of people who were independent until then, by its co-paths. A
child is a sum of the parents' variables and of fresh factors. To find a covariance, undo these events, latest first:

    cov(P[child], P[father]) = a/2 (cov(A[father], P[father]) + cov(A[mother], P[father])) + ...
    cov(A[mother], P[father]) = cov(A, P) copath var(P)

Across a marriage this is the rule of Van Eerdewegh (1982), who showed that a chain may cross each co-path once.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

from sympy import Add, Expr, Rational, S

from twinlang.algebra.factors import is_inherited
from twinlang.algebra.family import Family
from twinlang.algebra.generations.equilibrium import Equilibrium, bilinear
from twinlang.algebra.generations.heredity import Form, require_no_data, single
from twinlang.algebra.translate import Translator
from twinlang.errors import ModelError
from twinlang.language.expressions import Expression
from twinlang.language.pedigree import Couple


class _Node(NamedTuple):
    """A person, or only their fresh factors and their segregation."""

    person: int
    fresh: bool = False


@dataclass(frozen=True)
class _Marriage:
    couple: Couple
    his_side: frozenset[_Node]
    her_side: frozenset[_Node]


class Relatives:
    def __init__(self, family: Family, equilibrium: Equilibrium) -> None:
        self._family, self._spec, self._pedigree = family, family.spec, family.spec.pedigrees[family.group]
        self._equilibrium, self._heredity = equilibrium, equilibrium.heredity
        self._time = {person: at for at, person in enumerate(self._pedigree.order)}
        self._related = self._fresh_relatedness()
        self._marriages: list[_Marriage] = []
        self._typical: set[int] = set()
        """Those whose own covariances are the population's: all but the adopted, the inbred and their descendants."""
        self._between = cache(self._named_step)
        self._copaths = cache(self._derive_copaths)
        self._build()

    def covariance(self, person: int, form: Form, other: int, other_form: Form) -> Expr:
        """In the steps of the program."""
        return self._covariance(_Node(person), form, _Node(other), other_form)

    def _fresh_relatedness(self) -> dict[tuple[str, int, int], Expr]:
        """Where it is not zero, between different people, observed or not."""
        spec, family, result = self._spec, self._family, {}
        translate = Translator(spec, family.symbols, family.group)
        for kind in dict.fromkeys(spec.factors[factor] for factor in self._heredity.factors):
            lines = spec.relatedness[kind]
            if is_inherited(spec, kind):
                for line in lines.pairs.values():
                    raise line.span.error(f"at equilibrium the pedigree alone says how {kind} factors covary.")
                continue
            for one, other in combinations(range(len(self._pedigree.people)), 2):
                if other < len(spec.members):
                    value = family.factors.related(kind, one, other)
                else:
                    value = translate(self._pedigree.for_pair(lines.general, one, other), 0) if lines.general else 0
                if value != 0:
                    require_no_data(family, value, self._line(kind, one, other).span, "this relatedness")
                    result[kind, one, other] = result[kind, other, one] = value
        return result

    def _line(self, kind: str, one: int, other: int) -> Expression:
        lines = self._spec.relatedness[kind]
        line = lines.pairs.get(frozenset([self._pedigree.people[one], self._pedigree.people[other]]), lines.general)
        assert line is not None
        return line

    def _build(self) -> None:
        pedigree = self._pedigree
        sets = {node: frozenset([node]) for each in pedigree.order for node in (_Node(each), _Node(each, True))}

        def unite(*nodes: _Node) -> None:
            everyone = frozenset().union(*(sets[node] for node in nodes))
            sets.update(dict.fromkeys(everyone, everyone))

        for one, other in (*(key[1:] for key in self._related), *pedigree.first_twin.items()):
            unite(_Node(one, True), _Node(other, True))
        strangers = set()
        for person in pedigree.order:
            parents = (*pedigree.parents.get(person, ()), *pedigree.rearing.get(person, ()))
            unite(_Node(person), _Node(person, True), *map(_Node, parents))
            self._check_fresh(person)
            if not parents or (parents[:2] == parents[2:] in strangers and self._typical.issuperset(parents)):
                self._typical.add(person)
            for couple in (each for each in pedigree.couples if max(each, key=self._time.__getitem__) == person):
                his_side, her_side = (sets[_Node(mate)] for mate in couple)
                self._check_mates(couple, are_linked=his_side == her_side)
                if his_side != her_side:
                    strangers.add(couple)
                    self._marriages.append(_Marriage(couple, his_side, her_side))
                    unite(*map(_Node, couple))

    def _check_mates(self, couple: Couple, are_linked: bool) -> None:
        names = " and ".join(self._pedigree.people[mate] for mate in couple)
        for kind, one, other in self._related:
            if (one, other) == couple and self._pedigree.measure("inherited", *couple) == 0:
                raise self._line(kind, *couple).span.error(
                    f"this relates the mates {names}, and the equilibrium would not know of it. Make it 0 for them, "
                    "and use `assort` for what mates have in common."
                )
        for kind, child, parent in self._related:
            if parent in couple and couple in (self._pedigree.parents.get(child), self._pedigree.rearing.get(child)):
                raise self._across_generations(kind, child, parent)
        if are_linked and self._heredity.assortment:
            raise next(iter(self._spec.assortment.values())).span.error(
                f"{names} are mates, and are also linked by descent, by other marriages or by relatedness. "
                "Assortment is defined only for mates who would otherwise be strangers. Cut the loop in the pedigree."
            )

    def _check_fresh(self, person: int) -> None:
        """In the population a person's fresh factors are independent of what their parents give them."""
        heredity, kinds = self._heredity, {kind for kind, one, _ in self._related if one == person}
        for factor in (each for each in heredity.factors if self._spec.factors[each] in kinds):
            for other in (each for each in heredity.factors if not heredity.is_fresh(each)):
                for _, parent, form in self._parts(person, single(other)):
                    if not parent.fresh and self._covariance(_Node(person, True), single(factor), parent, form) != 0:
                        raise self._across_generations(self._spec.factors[factor], person, parent.person)

    def _across_generations(self, kind: str, child: int, parent: int) -> ModelError:
        people = self._pedigree.people
        return ModelError(
            f"Relatedness {kind} makes {people[child]} covary with their parent {people[parent]}, and the equilibrium "
            "would not know of it. Make it 0 between generations, and pass such a factor X on with father(X) and "
            "mother(X) instead."
        )

    def _parts(self, person: int, form: Form) -> Iterator[tuple[Expr, _Node, Form]]:
        """The variable as a sum, but for what a founder has from parents outside the pedigree."""
        for factor, path in form:
            couple = self._givers(person, factor)
            if couple:
                for weight, role, source in self._heredity.sources(factor):
                    yield path * weight, _Node(couple[role]), source
        yield S.One, _Node(person, True), form

    def _givers(self, person: int, factor: str) -> Couple | None:
        return (self._pedigree.parents if factor in self._heredity.inherited else self._pedigree.rearing).get(person)

    def _covariance(self, one: _Node, form: Form, other: _Node, other_form: Form) -> Expr:
        if self._when(one) < self._when(other):
            return self._between(other, other_form, one, form)
        return self._between(one, form, other, other_form)

    def _when(self, node: _Node) -> int:
        return -1 if node.fresh else self._time[node.person]

    def _named_step(self, late: _Node, form: Form, early: _Node, early_form: Form) -> Expr:
        program, people = self._equilibrium.program, self._pedigree.people
        step = program.step(self._trace(late, form, early, early_form))
        variables = {each: name for forms in self._heredity.variables for name, each in forms.items()}
        if step in program.definitions and not early.fresh and form in variables and early_form in variables:
            group = f"_{self._family.group}" if len(self._spec.groups) > 1 else ""
            pair = f"{variables[early_form]}[{people[early.person]}], {variables[form]}[{people[late.person]}]"
            program.names.setdefault(step, f"cov{group}({pair})")
        return step

    def _trace(self, late: _Node, form: Form, early: _Node, early_form: Form) -> Expr:
        for marriage in self._marriages:
            if late in marriage.his_side and early in marriage.her_side:
                return self._across(marriage.couple, late, form, early, early_form)
            if early in marriage.his_side and late in marriage.her_side:
                return self._across(marriage.couple, early, early_form, late, form)
        if late.fresh:
            return bilinear(form, early_form, partial(self._fresh, late.person, early.person))
        if late == early and late.person in self._typical:
            return self._equilibrium.within(form, early_form)
        parts = self._parts(late.person, form)
        total = Add(*(weight * self._covariance(node, part, early, early_form) for weight, node, part in parts))
        if late == early:
            total += self._equilibrium.within(*(self._from_outside(late.person, each) for each in (form, early_form)))
        return total

    def _from_outside(self, person: int, form: Form) -> Form:
        given = ((factor, path) for factor, path in form if not self._heredity.is_fresh(factor))
        return tuple((factor, path) for factor, path in given if not self._givers(person, factor))

    def _across(self, couple: Couple, his: _Node, his_form: Form, hers: _Node, her_form: Form) -> Expr:
        father, mother = map(_Node, couple)
        return Add(
            *(
                self._covariance(his, his_form, father, x) * copath * self._covariance(mother, y, hers, her_form)
                for x, copath, y in self._copaths(couple)
            )
        )

    def _derive_copaths(self, couple: Couple) -> list[tuple[Form, Expr, Form]]:
        father, mother = couple
        return self._equilibrium.copaths(
            lambda x, y: self.covariance(father, x, father, y), lambda x, y: self.covariance(mother, x, mother, y)
        )

    def _fresh(self, one: int, other: int, factor: str, other_factor: str) -> Expr:
        pedigree, declared = self._pedigree, self._heredity.declared[factor, other_factor]
        if declared == 0 or factor in self._heredity.parental:
            return S.Zero
        if factor not in self._heredity.inherited:
            return (
                declared if one == other else declared * self._related.get((self._spec.factors[factor], one, other), 0)
            )
        if pedigree.first_twin[one] != pedigree.first_twin[other] or one not in pedigree.parents:
            return S.Zero
        # Segregation has variance 1/2, less what inbred parents have lost of their heterozygosity.
        own = [pedigree.measure("inherited", parent, parent) for parent in pedigree.parents[one]]
        return declared * Rational(1 - sum(own) / 4)
