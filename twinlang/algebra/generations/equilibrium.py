"""The covariances within a person, once they no longer change from one generation to the next.

The unknowns are the covariances among the variables that reach a mate or a child. A child's inherited factors and
parental terms are sums of the parents' variables, so one generation maps the unknowns to new values. For
`P = a*A + e*E + m*(father(P) + mother(P))` and `assort P = r`, with q = var(A), d = cov(A, P) and V = var(P):

    q = 1 + r d^2 / V        d = a q + m d (1 + r)        V = a^2 q + 2 a m d (1 + r) + 2 m^2 V (1 + r) + e^2

These are the equations of Keller et al. (2009). Mates are joined by co-paths (Cloninger 1980): anything of the
father's covaries with anything of the mother's only by way of the assorted variables.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from itertools import combinations_with_replacement
from typing import TypeAlias

from sympy import Add, Expr, S, Symbol, sqrt

from twinlang.algebra.generations.calculus import solution
from twinlang.algebra.generations.fixed_point import FixedPoint
from twinlang.algebra.generations.heredity import FATHER, MOTHER, Form, Heredity, single
from twinlang.algebra.generations.program import Program
from twinlang.language.pedigree import ROLES

Within: TypeAlias = Callable[[Form, Form], Expr]
"""The covariance of two variables in one person."""

Copaths: TypeAlias = list[tuple[Form, Expr, Form]]
"""A variable of the father, the co-path, and a variable of the mother."""


def bilinear(one: Form, other: Form, covariance: Callable[[str, str], Expr]) -> Expr:
    found = ((first * second, covariance(x, y)) for x, first in one for y, second in other)
    return Add(*(paths * value for paths, value in found if value != 0))


def _label(one: str, other: str) -> str:
    return f"var({one})" if one == other else f"cov({one}, {other})"


class Equilibrium:
    def __init__(self, program: Program, heredity: Heredity) -> None:
        self.program, self.heredity = program, heredity
        self.unknowns = self._make_unknowns()
        self._copaths = self.copaths(self.within, self.within, labelled=True)
        self._in_child = cache(self._derive_in_child)
        distinct = {unknown: pair for pair, unknown in self.unknowns.items()}
        for unknown, pair in distinct.items():
            program.definitions[unknown] = bilinear(*pair, self._in_child)
        place = {unknown: at for at, unknown in enumerate(distinct)}
        start = [bilinear(*pair, lambda x, y: heredity.declared[x, y]) for pair in distinct.values()]
        variances = [(place[self.unknowns[x, x]], place[self.unknowns[y, y]]) for x, y in distinct.values()]
        program.solve_with(FixedPoint(program, list(distinct), start, variances, self._mates()))

    def _make_unknowns(self) -> dict[tuple[Form, Form], Symbol]:
        """One for each pair of a parent's variables. Fathers and mothers share it if they have the same paths."""
        variables = self.heredity.variables
        differing = {name for name, form in variables[FATHER].items() if variables[MOTHER].get(name, form) != form}
        unknowns: dict[tuple[Form, Form], Symbol] = {}
        for role, forms in zip(ROLES, variables, strict=True):
            for pair in combinations_with_replacement(forms, 2):
                one, other = (forms[name] for name in pair)
                if (one, other) not in unknowns:
                    label = _label(*(f"{name} in {role}s" if name in differing else name for name in pair))
                    unknowns[one, other] = unknowns[other, one] = self.program.unknown(label)
        return unknowns

    def within(self, one: Form, other: Form) -> Expr:
        """In a person who is typical of the population."""
        if (one, other) in self.unknowns:
            return self.unknowns[one, other]

        def of_factors(x: str, y: str) -> Expr:
            return self.unknowns.get((single(x), single(y))) or self._in_child(x, y)

        return self.program.step(bilinear(one, other, of_factors))

    def _derive_in_child(self, one: str, other: str) -> Expr:
        """The covariance of two factors in the next generation."""
        heredity = self.heredity
        if heredity.is_fresh(one) or heredity.is_fresh(other):
            return heredity.declared[one, other]
        from_parents = Add(
            *(
                weight * other_weight * self._in_parents(role, form, other_role, other_form)
                for weight, role, form in heredity.sources(one)
                for other_weight, other_role, other_form in heredity.sources(other)
            )
        )
        segregation = heredity.declared[one, other] / 2 if one in heredity.inherited else S.Zero
        return self.program.step(from_parents + segregation, _label(*sorted([one, other], key=heredity.factors.index)))

    def _in_parents(self, role: int, one: Form, other_role: int, other: Form) -> Expr:
        if role == other_role:
            return self.within(one, other)
        his, hers = (one, other) if role == FATHER else (other, one)
        return Add(*(self.within(his, x) * copath * self.within(y, hers) for x, copath, y in self._copaths))

    def _mates(self) -> list[Expr]:
        assorted = [(FATHER, his) for his, _, _ in self._copaths] + [(MOTHER, hers) for _, _, hers in self._copaths]
        distinct = dict.fromkeys(assorted)
        return [self._in_parents(*one, *other) for one in distinct for other in distinct]

    def copaths(self, in_father: Within, in_mother: Within, labelled: bool = False) -> Copaths:
        """Those that give a couple the correlations that the model states. For one variable that is r / var(P)."""
        fathers, mothers = self.heredity.variables
        pairs = {names: (fathers[names[0]], mothers[names[1]]) for names in self.heredity.assortment}
        rows = {}
        for names, (x, y) in pairs.items():
            his, hers = in_father(x, x), in_mother(y, y)
            wanted = self.heredity.assortment[names] * (his if his == hers else sqrt(his * hers))
            rows[names] = [*(in_father(x, u) * in_mother(v, y) for u, v in pairs.values()), wanted]
        result = []
        for (names, (x, y)), value in zip(pairs.items(), solution(self.program, list(rows.values())), strict=True):
            label = f"copath({', '.join(dict.fromkeys(names))})" if labelled and len(pairs) > 1 else None
            result.append((x, self.program.step(value, label), y))
        return result
