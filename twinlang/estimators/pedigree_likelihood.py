"""Maximum likelihood where the pedigree is in the data, so that every family may have a shape of its own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from sympy import S

from twinlang.algebra.atoms import Column, Datum, Match, Score, data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.data.pedigree_people import PedigreePeople
from twinlang.diagnostics import Code, Diagnostic
from twinlang.errors import ModelError
from twinlang.estimators.interface import Estimator, FitTest, Implied, RegularPoint
from twinlang.estimators.kinship_objective import KinshipObjective, PedigreeStack
from twinlang.estimators.likelihood import MaximumLikelihood
from twinlang.estimators.pedigree_stacks import StackMaker, condensed
from twinlang.estimators.scaling import from_family_differences
from twinlang.language.pedigree import MEASURE_COVARIATES
from twinlang.observed.interface import Observed
from twinlang.observed.pedigrees import PedigreeData
from twinlang.observed.units import Units
from twinlang.optimise.trust_region import Optimum

FEWEST_FAMILIES = 30
"""For a sandwich. It estimates a covariance from one score a family, and with fewer it is too small and too erratic
(Cameron and Miller 2015). Families of unequal size count as fewer."""


class PedigreeLikelihood(MaximumLikelihood):
    fits_summaries = False

    def __init__(
        self, model: Compiled, observed: Observed, peers: Sequence[Compiled] = (), units: Units | None = None
    ) -> None:
        if not isinstance(observed, PedigreeData):
            assert isinstance(observed.families, PedigreePeople)
            observed = PedigreeData(observed.families)
        self._data = observed
        super().__init__(model, observed, peers, units)

    @classmethod
    def compile(cls, structure: Structure, categories: Mapping[str, int] | None = None) -> Compiled:
        for lack in _unsupported(structure):
            raise ModelError(
                f"With --pedigree a model cannot have {lack}. For that, give it `members` and `parents` lines, and "
                "arrange the data by family."
            )
        return super().compile(structure, categories)

    @classmethod
    def create(cls, model: Compiled, observed: Observed, peers: Sequence[Compiled] = ()) -> Estimator:
        return cls(model, observed, peers)

    @cached_property
    def _maker(self) -> StackMaker:
        return StackMaker(self.model.likelihood.groups[0], self._data.people, self.units)

    @cached_property
    def _stacks(self) -> list[PedigreeStack]:
        whole_families = _relates_strangers(self.model.structure)
        return self._maker.stacks(self._data.relatives(self.model, whole_families))

    @cached_property
    def objective(self) -> KinshipObjective:
        coefficients = self.model.likelihood.coefficients
        inputs = self.units.inputs(coefficients.paths.inputs, {})
        centres, scales = self.units.of_columns(self._maker.columns)
        return KinshipObjective(
            lambda theta, basis: coefficients.at(theta, inputs, basis),
            [condensed(stack) for stack in self._stacks],
            self._maker.slots,
            centres[:, 0],
            scales[:, 0],
        )

    @cached_property
    def _pairs(self) -> Families:
        return self._data.with_a_relative(self.model)

    def implied(self, families: Families | None = None) -> Implied:
        """Each person's log-density with one relative. A normal pedigree's distribution follows from its pairs'."""
        if families is None:
            return super().implied(self._pairs)
        assert isinstance(families, PedigreePeople)
        places = np.searchsorted(self._data.people.sampled.people, families.sampled.people)
        return super().implied(self._pairs.take(places))

    def family_values(self, theta: Floats) -> None:
        return None

    @cached_property
    def _effective_families(self) -> float:
        """Kish's (1965) count: as many families of one size would vary as much."""
        sizes = np.bincount(self._data.people.sampled.family).astype(float)
        return float(sizes.sum() ** 2 / (sizes @ sizes))

    @property
    def sample_size(self) -> float:
        """A few large pedigrees hold far more than their number says, and one alone would give BIC no penalty."""
        return super().sample_size if self._effective_families >= FEWEST_FAMILIES else len(self._data.people)

    def is_scaled(self, robust: bool | None) -> bool:
        return robust is not False and self._effective_families >= FEWEST_FAMILIES

    def difference_scale(self, theta: Floats, null: Estimator, null_theta: Floats, difference: float, df: int) -> float:
        assert isinstance(null, PedigreeLikelihood)
        family = self._data.people.sampled.family
        gaps = null.objective.values(null_theta, null._stacks, family) - self.objective.values(
            theta, self._stacks, family
        )
        return from_family_differences(gaps, np.ones(len(gaps)), difference, df)

    def test_of_fit(self, optimum: Optimum, parameters: int, beside: RegularPoint, robust: bool | None) -> FitTest:
        return FitTest(reason="pedigrees differ in shape, so no one model is saturated")

    def score_covariance(self, theta: Floats, directions: Floats, robust: bool | None) -> Floats | None:
        if not self.is_scaled(robust):
            return None
        scores = self.objective.scores(theta, directions, self._stacks, self._data.people.sampled.family)
        return scores.T @ scores / 4

    def diagnostics(self) -> Iterator[Diagnostic]:
        if self._effective_families < FEWEST_FAMILIES:
            yield Diagnostic(
                Code.SMALL_SAMPLE,
                f"The people are in too few independent families for robust standard errors: in effect "
                f"{self._effective_families:.0f}, where {FEWEST_FAMILIES} are needed. So standard errors, intervals "
                "and tests assume normality. If a trait is skewed, transform it, as with --define and normal_scores.",
            )


def _unsupported(structure: Structure) -> Iterator[str]:
    spec, family, symbols = structure.spec, structure.families[0], structure.symbols
    if len(spec.groups) > 1:
        yield "groups"
    if spec.ordinal:
        yield "an ordinal trait"
    if spec.censoring or spec.ascertainment:
        yield f"`{spec.ascertainment or spec.censoring[0]}`"
    if structure.has_higher_moments or 1 not in spec.orders:
        yield "a `moments` line, or factors that are not normal"
    for name in structure.covariates:
        if spec.covariates[name].per_family and name not in MEASURE_COVARIATES:
            yield f"a covariate `per family`, as {name} is"
    own = [family.solved[Column(name, 0)] for name in spec.observed]
    if not all(map(family.is_linear, own)):
        yield "a product of factors, or a moderator that is not a covariate"
    scores = symbols.find(own, Score).values()
    inputs: Mapping[object, Datum | Match] = symbols.find(own, Datum, Match)
    data = [datum for each in inputs.values() for datum in data_behind(each)]
    in_relatedness: Mapping[object, Datum | Match] = symbols.find(family.factors.relatedness.values(), Datum, Match)
    names_a_member = any(datum.member >= 0 for each in in_relatedness.values() for datum in data_behind(each))
    has_pair_line = any(lines.pairs for lines in spec.relatedness.values())
    of_another = any(score.member for score in scores) or any(datum.member for datum in data)
    if of_another or names_a_member or has_pair_line or structure.alike != (0, 0):
        yield "anything that names a member or a co-twin"
    if not Compiled.of(structure, True).likelihood.is_plain:
        yield "a parameter inside a function of a covariate, as in exp(b*age)"


def _relates_strangers(structure: Structure) -> bool:
    """Whether some kind is shared even by people of one family who are no kin, as `relatedness household = 1` is."""
    values = list(structure.families[0].factors.relatedness.values())
    no_kin = dict.fromkeys(structure.symbols.find(values, Datum), S.Zero)
    return any(value.xreplace(no_kin) != 0 for value in values)
