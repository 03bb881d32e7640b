"""Where each coefficient goes: in a family's mean and covariance, or in a list of moments.

A mean or covariance is a sum of coefficients, which depend on the parameters, times terms, which depend on the data.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb
from typing import ClassVar, TypeAlias

import numpy as np
from sympy import Expr, Mul, Symbol

from twinlang.algebra.atoms import Column, Datum, Match, data_behind
from twinlang.algebra.coefficients import Coefficients, Slots
from twinlang.algebra.family import Family
from twinlang.algebra.functions import Formulas
from twinlang.algebra.integration import LinearForm, linear_forms
from twinlang.algebra.moments import Expectation, Moments
from twinlang.algebra.terms import order_key
from twinlang.algebra.thresholds import Cuts
from twinlang.arrays import Bools, Ints
from twinlang.errors import ModelError
from twinlang.language.spec import Spec

MAX_STATISTICS = 5000
MAX_PIECES = 12_000


@dataclass(frozen=True)
class TermBlock:
    """The means, the covariance matrix or the thresholds of one group. The first term is 1."""

    terms: Formulas
    slots: Ints
    """The terms are on the last axis."""
    depends_on: Mapping[Datum, Bools]
    """For each value in the data, the entries that are unknown without it."""


@dataclass(frozen=True)
class GroupLayout:
    columns: tuple[Column, ...]
    """The observed values, then the scores to integrate over."""
    mean: TermBlock
    covariance: TermBlock
    nodes: tuple[Column, ...]
    stand_ins: tuple[Column, ...]
    """Observed values that take the place of a score. Where one is missing, it is integrated over as well."""
    thresholds: TermBlock | None
    cuts: Mapping[int, range]
    """For each ordinal column, its entries of `thresholds`."""

    @property
    def blocks(self) -> tuple[TermBlock, ...]:
        return (self.mean, self.covariance) + ((self.thresholds,) if self.thresholds else ())


@dataclass(frozen=True)
class LikelihoodLayout:
    coefficients: Coefficients
    groups: tuple[GroupLayout, ...]
    spec: Spec
    orders: tuple[int, ...] = (1, 2)
    subject: ClassVar[str] = "log-likelihood's gradients over many possible families"

    @property
    def listed_slots(self) -> Ints:
        return np.arange(self.coefficients.size)

    @property
    def integrates(self) -> bool:
        return any(group.nodes or group.stand_ins for group in self.groups)

    @property
    def is_plain(self) -> bool:
        """Whether each family is normal, with terms that do not move with the parameters."""
        moving = any(block.terms.involved for group in self.groups for block in group.blocks)
        return not (moving or self.integrates or self.spec.ordinal or self.spec.censoring or self.spec.ascertainment)

    @property
    def is_moment_list(self) -> bool:
        """Whether one mean and one covariance matrix for each group say everything."""
        return self.is_plain and all(len(g.mean.terms) == len(g.covariance.terms) == 1 for g in self.groups)


@dataclass(frozen=True)
class GroupMoments:
    columns: tuple[Column, ...]
    mean: TermBlock
    statistics: tuple[tuple[int, ...], ...]
    """The central moments, as indices into `columns`."""
    slots: Ints

    @property
    def blocks(self) -> tuple[TermBlock, ...]:
        return (self.mean,)


@dataclass(frozen=True)
class MomentLayout:
    coefficients: Coefficients
    groups: tuple[GroupMoments, ...]
    orders: tuple[int, ...]
    is_moment_list: bool
    """Whether there are no covariates, whose regressions would add to the list."""
    subject: ClassVar[str] = "regressions and the residuals' moments"

    @property
    def has_means(self) -> bool:
        return 1 in self.orders

    @property
    def listed_slots(self) -> Ints:
        """The coefficients that the listed orders speak about, in a model without covariates."""
        means = [group.mean.slots.ravel() for group in self.groups if self.has_means]
        return np.unique(np.concatenate([*means, *(group.slots for group in self.groups)]))


ModelLayout: TypeAlias = LikelihoodLayout | MomentLayout


def _block(
    entries: Mapping[tuple[int, ...], Expectation], size: int, slots: Slots, family: Family, theta: Sequence[Symbol]
) -> TermBlock:
    found = {terms for entry in entries.values() for terms in entry.coefficients}
    order = sorted(found | {()}, key=lambda terms: (len(terms), list(map(order_key, terms))))
    position = {terms: at for at, terms in enumerate(order)}
    table = np.zeros((*[size] * len(next(iter(entries))), len(order)), dtype=int)
    for place, entry in entries.items():
        for terms in sorted(entry.coefficients, key=position.__getitem__):
            table[(*place, position[terms])] = table[(*place[::-1], position[terms])] = slots(entry.coefficients[terms])
    depends_on: dict[Datum, Bools] = {}
    for at, terms in enumerate(order):
        for given in family.symbols.find(terms, Datum, Match).values():
            for datum in data_behind(given):  # type: ignore[arg-type]
                depends_on[datum] = depends_on.get(datum, False) | (table[..., at] != 0)
    return TermBlock(
        Formulas([Mul(*terms) for terms in order], theta, family.symbols, cse=len(order) > 3), table, depends_on
    )


def _threshold_block(
    family: Family, columns: Sequence[Column], thresholds: Cuts, slots: Slots, theta: Sequence[Symbol]
) -> tuple[TermBlock | None, dict[int, range]]:
    formulas: list[Expr] = []
    cuts = {}
    for column, own in thresholds.items():
        cuts[columns.index(column)] = range(len(formulas), len(formulas) + len(own))
        formulas += own
    if not formulas:
        return None, {}
    moments = Moments(family.symbols, family.factors, formulas, centred=True)
    return _block({(at,): moments.mean(at) for at in range(len(formulas))}, len(formulas), slots, family, theta), cuts


def _group_layout(
    family: Family,
    form: LinearForm,
    shifts: Mapping[Column, Expr],
    thresholds: Cuts,
    slots: Slots,
    theta: Sequence[Symbol],
) -> GroupLayout:
    variables = [value + shifts.get(column, 0) for column, value in form.variables.items()]
    moments = Moments(family.symbols, form.factors, variables, centred=True)
    size = len(variables)
    means: dict[tuple[int, ...], Expectation] = {(index,): moments.mean(index) for index in range(size)}
    covariances: dict[tuple[int, ...], Expectation] = {
        pair: moments.moment(pair) for pair in combinations_with_replacement(range(size), 2)
    }
    mean, covariance = (_block(entries, size, slots, family, theta) for entries in (means, covariances))
    pieces = len(covariances) * len(covariance.terms)
    if pieces > MAX_PIECES:
        raise ModelError(
            f"A family's covariance matrix has {len(covariances)} entries in {len(covariance.terms)} terms of the "
            f"moderators: {pieces:,} pieces, over the limit of {MAX_PIECES:,}. Use fewer moderators or variables."
        )
    columns = tuple(form.variables)
    block, cuts = _threshold_block(family, columns, thresholds, slots, theta)
    return GroupLayout(columns, mean, covariance, form.nodes, form.stand_ins, block, cuts)


def likelihood_layout(
    families: Sequence[Family],
    shifts: Sequence[Mapping[Column, Expr]],
    thresholds: Sequence[Cuts],
    theta: Sequence[Symbol],
) -> LikelihoodLayout:
    """`shifts` are added to the means, for each group."""
    slots = Slots()
    parts = zip(families, linear_forms(families), shifts, thresholds, strict=True)
    groups = tuple(_group_layout(*part, slots, theta) for part in parts)
    layout = LikelihoodLayout(Coefficients(slots, theta, families[0].symbols), groups, families[0].spec)
    _check_limits(layout)
    return layout


def _check_limits(layout: LikelihoodLayout) -> None:
    """Censoring and selection need the probability beyond a limit, which is known for normal values only."""
    spec = layout.spec
    moderators = {datum.name for group in layout.groups for block in group.blocks for datum in block.depends_on}
    if layout.integrates and (spec.censoring or spec.ascertainment):
        raise ModelError(f"`{spec.ascertainment or spec.censoring[0]}` cannot go with a product of factors. Drop one.")
    for rule in (rule for rule in spec.censoring if rule.trait in moderators):
        raise ModelError(f"{rule.trait} is censored, so it cannot moderate a path: some of its values are unknown.")
    for name in (name for name in spec.observed if spec.ascertainment and name in moderators):
        raise ModelError(
            f"`{spec.ascertainment}` cannot go with a moderator that is modelled. Declare {name} as a covariate."
        )


def statistics_of(columns: int, orders: Sequence[int]) -> list[tuple[int, ...]]:
    if sum(comb(columns + order - 1, order) for order in orders) > MAX_STATISTICS:
        raise ModelError(
            f"This model has more than {MAX_STATISTICS:,} moments in a group. List lower orders or fewer variables."
        )
    return [each for order in sorted(orders) for each in combinations_with_replacement(range(columns), order)]


def moment_layout(
    families: Sequence[Family], shifts: Sequence[Mapping[Column, Expr]], theta: Sequence[Symbol]
) -> MomentLayout:
    slots, groups, orders = Slots(), [], families[0].spec.orders
    for family, shift in zip(families, shifts, strict=True):
        size = len(family.solved)
        statistics = statistics_of(size, [order for order in orders if order > 1])
        variables = [value + shift.get(column, 0) for column, value in family.solved.items()]
        moments = Moments(family.symbols, family.factors, variables, centred=True)
        mean = _block({(index,): moments.mean(index) for index in range(size)}, size, slots, family, theta)
        central = [moments.moment(statistic).coefficients for statistic in statistics]
        if mean.terms.involved or any(terms for each in central for terms in each):
            raise ModelError(
                "Estimation from moments takes covariates only as terms of the mean, each times a coefficient. Here "
                "one is in a path or a relatedness, or under a function with a parameter. Use normal factors and "
                "maximum likelihood, or make a group for each of its values."
            )
        places = np.array([slots(each.get((), frozenset())) for each in central], dtype=int)
        groups.append(GroupMoments(tuple(family.solved), mean, tuple(statistics), places))
    unconditional = all(len(group.mean.terms) == 1 for group in groups)
    return MomentLayout(Coefficients(slots, theta, families[0].symbols), tuple(groups), orders, unconditional)
