"""95% profile intervals that allow for non-normality, and that agree with the test of zero.

The objective may rise by 3.84 times the quantity's design effect: its sandwich variance over the normal-theory one
(Rotnitzky and Jewell 1990). Where a limit is near zero, the model is fitted with the quantity at zero. The nearer that
test is to its critical value, the more its own scale factor takes the place of the design effect. So the interval holds
zero if and only if the test, as `compare` makes it, accepts zero.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import islice, product
from typing import TypeVar

import numpy as np

from twinlang.arrays import Floats
from twinlang.fitting.estimate import Estimated
from twinlang.inference.binary_moderation import slopes_on_a_ridge
from twinlang.inference.branches import Branches
from twinlang.inference.covariance import Uncertainty
from twinlang.inference.critical_rise import ONE_SIDED, TOO_POOR, rise_towards_zero
from twinlang.inference.difference import scaled_difference
from twinlang.inference.element_walk import ElementWalk
from twinlang.inference.profile import Profile, ProfilePoint, StandInError
from twinlang.inference.profile_walk import Walk
from twinlang.inference.quantity import Quantity
from twinlang.inference.signs_and_edges import SignsAndEdges
from twinlang.optimise.space import Space
from twinlang.optimise.trust_region import Optimum
from twinlang.probability import Z
from twinlang.search.multistart import has_one_optimum

T = TypeVar("T")

_WORTH_TESTING = (0.2, 4.5)
"""An estimate's distance from zero, in half-widths of its interval, outside which the test of zero has no bearing on
it. For a variance that is so below 0.5 and above 2, and for its root, the path, above 3.4."""
_SAME_RISE, _NO_DISTANCE, _ROUNDING = 1e-6, 1e-5, 1e-9
"""What counts as none: in the objective, as a share of an interval's half-width, and as a share of an estimate."""
_WORTH_CROSSING = 1.5
"""A variance that is more half-widths from zero does not reach it."""
_BEYOND = 0.05
"""Of the way from the estimates. A ratio is given up as infinite within a few hundredths of its pole."""


class ProfileIntervals:
    """`classical` leaves out the adjustment at a bound, as OpenMx does for a path."""

    def __init__(self, estimated: Estimated, uncertainty: Uncertainty, classical: bool) -> None:
        solution = estimated.search.solution
        self._estimated, self._uncertainty, self._classical = estimated, uncertainty, classical
        self._problem, self._theta = estimated.problem, estimated.theta
        start_values = self._problem.start_values if self._problem.model.elements.nonlinear else None
        self._new_profile = partial(
            Profile, basis=solution.space.basis, optimum=solution.optimum, start_values=start_values
        )
        self._profile = self._new_profile(solution.objective, exact=solution.exact)
        self.edges = SignsAndEdges(estimated)
        self.has_one_optimum = has_one_optimum(self._problem)
        nearer = self._problem.start_values.back_from_infinity(self._theta) if uncertainty.flat.size else None
        self._start = self._theta if nearer is None else nearer
        """Of every walk."""
        self._root = Z
        """Of the critical value."""
        if slopes := slopes_on_a_ridge(estimated):
            from scipy.special import chdtri

            self._root = float(np.sqrt(chdtri(len(slopes), 0.05)))

    def _reach(self, quantity: Quantity, rise: float) -> float:
        """A guess at an interval's half-width, from a quadratic approximation to the quantity."""
        slopes, second = quantity.derivatives(self._start, self._uncertainty.released_root)
        curvature = np.abs(np.linalg.eigvalsh(np.nan_to_num(second))).max() if second.any() else 0.0
        return float(np.sqrt(rise) * np.linalg.norm(slopes) + rise / 2 * curvature)

    def _exactly(self, walking: Callable[[], T]) -> T:
        """Once a stand-in for the objective has failed, this walk and all later ones use the exact objective."""
        try:
            return walking()
        except StandInError:
            assert self._profile.exact is not None
            self._profile = self._new_profile(self._profile.exact)
            return walking()

    @property
    def lowest(self) -> ProfilePoint:
        """The best point that any walk so far has come upon. It should be the optimum."""
        return self._profile.lowest

    def _null(
        self, quantity: Quantity, space: Space, walk: Walk, limit: ProfilePoint, rise: float
    ) -> ProfilePoint | None:
        """The best fit with the quantity at zero, unless it is too poor to bear on the limit.

        For a slope it is also sought from no moderation at all, since a ridge may lead there: with a binary trait,
        multiplying the whole liability by 1 + k*M changes nothing.
        """
        estimate, walks = quantity.value(self._theta), []
        half_widths = abs(estimate / (estimate - limit.value)) if limit.value != estimate else np.inf
        is_past_zero = limit.value * estimate < 0
        is_clearly_in = is_past_zero and limit.rise < rise / TOO_POOR  # the limit is an edge, and was reached with ease
        if _WORTH_TESTING[0] < half_widths < _WORTH_TESTING[1] and not (self._classical or is_clearly_in):
            walks.append(
                Walk(self._profile, quantity, space, -estimate, rise * half_widths**2) if is_past_zero else walk
            )
        model, neutral = self._problem.model, self._problem.start_values.neutral
        may_be_on_a_ridge = model.categories and model.elements.moderators and limit.value * estimate > 0
        if may_be_on_a_ridge and abs(quantity.value(neutral)) < 0.05 * abs(estimate):
            start = space.restore(neutral)
            walks += [] if start is None else [Walk(self._profile, quantity, space, -estimate, rise, start)]
        found = (each.fit_at(0.0, TOO_POOR * rise) for each in walks)
        return min((each for each in found if each), key=lambda each: each.rise, default=None)

    def _towards_zero(self, quantity: Quantity, space: Space, step: float, rise: float) -> ProfilePoint:
        """The limit on the side of zero, made to agree with the test of zero."""
        walk = Walk(self._profile, quantity, space, step, rise, self._start)
        limit = walk.limit(rise)
        null = self._null(quantity, space, walk, limit, rise) if np.isfinite(limit.value) else None
        if null is None or not null.rise > _SAME_RISE:
            return limit if null is None or limit.value * step > 0 else null
        statistic = null.rise
        if self._uncertainty.is_sandwich:
            estimator = self._problem.estimator
            statistic = scaled_difference(estimator, null.theta, estimator, self._theta, null.rise, 1)
        may_be_one_sided = not self._classical and self._root == Z
        is_one_sided = may_be_one_sided and self.edges.is_one_sided(quantity, null, self._profile.objective)
        if is_one_sided and statistic <= ONE_SIDED**2:
            return null
        wanted = float(rise_towards_zero(statistic, null.rise, rise / self._root**2, self._root, is_one_sided))
        if abs(wanted / rise - 1) > _SAME_RISE:
            limit = limit if limit.value == 0 else walk.limit(wanted)
            if limit.value == 0 or np.isnan(limit.value):  # no slope leads back from an edge, and a walk may be stuck
                limit = Walk(self._profile, quantity, space, step, wanted, self._start).limit(wanted)
        if null.rise <= wanted and not limit.value * step >= 0:
            return Walk(self._profile, quantity, space, step, wanted, null.theta).limit(wanted)
        return limit

    def _is_unbounded(self, quantity: Quantity, space: Space, reach: float, rise: float) -> bool:
        """The values that a test accepts then run out at one end and in at the other (Fieller 1954)."""
        if (start_values := self._profile.start_values) is None or quantity.highest - quantity.lowest < np.inf:
            return False
        walks = (
            ElementWalk(self._profile, start_values, quantity, space, each, self._theta) for each in (-reach, reach)
        )
        return any(walk.passes_infinity(rise) for walk in walks)

    def _ends_at_a_pole(self, quantity: Quantity, space: Space, limit: ProfilePoint, rise: float) -> bool:
        """Whether an infinite limit is followed at once by accepted values from the other end."""
        beyond = self._just_beyond(self._theta, limit, space) if np.isinf(limit.value) else None
        if beyond is None or not beyond.rise < rise:
            return False
        return bool((quantity.value(beyond.theta) - quantity.value(self._theta)) * np.sign(limit.value) < 0)

    def _own_limits(self, quantity: Quantity, space: Space, reach: float, rise: float) -> list[ProfilePoint]:
        estimate, limits = quantity.value(self._theta), []
        whole_range = [ProfilePoint(edge, self._theta, 0.0) for edge in (quantity.lowest, quantity.highest)]
        if self._is_unbounded(quantity, space, reach, rise):
            return whole_range
        for side, edge in ((-1, quantity.lowest), (1, quantity.highest)):
            step = side * min(reach, max(abs(edge - estimate), reach / 30))
            faces_zero = side * estimate < 0 and abs(estimate) > _NO_DISTANCE * reach
            if abs(estimate - edge) < _NO_DISTANCE * reach:
                limits.append(ProfilePoint(edge, self._theta, 0.0))
            elif faces_zero and not self.edges.is_an_intercept(quantity):
                limits.append(self._towards_zero(quantity, space, step, rise))
            else:
                limits.append(Walk(self._profile, quantity, space, step, rise, self._start).limit(rise))
        return whole_range if any(self._ends_at_a_pole(quantity, space, each, rise) for each in limits) else limits

    def limits(self, quantity: Quantity) -> list[ProfilePoint]:
        """Lower and upper, each found by going out from the estimate."""
        quantity, estimate = self.edges.as_reported(quantity), quantity.value(self._theta)
        rise = self._root**2 * self._uncertainty.design_effect(quantity)
        reach = self._reach(quantity, rise)
        if not reach > _ROUNDING * abs(estimate):
            return [ProfilePoint(estimate if reach >= 0 else np.nan, self._theta, 0.0)] * 2
        space = self.edges.space_for(quantity)
        return self._exactly(partial(self._own_limits, quantity, space, reach, rise))

    def extended(
        self, quantities: Sequence[Quantity], limits: Sequence[list[ProfilePoint]], known: Sequence[ProfilePoint]
    ) -> list[list[ProfilePoint]]:
        """The `limits`, moved out to any other branch of the likelihood. `known` are the limits of other quantities."""
        reported = [self.edges.as_reported(each) for each in quantities]

        def extend() -> list[list[ProfilePoint]]:
            corners = [*known, *self._past_a_crossing(reported, limits)]
            return Branches(self._profile, self.edges, self._rivals).extend(reported, limits, corners)

        return self._exactly(extend)

    def _past_a_crossing(
        self, quantities: Sequence[Quantity], limits: Sequence[list[ProfilePoint]]
    ) -> Iterator[ProfilePoint]:
        """Where a moderated path has just crossed zero. Its factor's correlations jump to the other sign there, so no
        walk along them would arrive."""
        moderated = zip(quantities, limits, strict=True) if self._problem.model.elements.moderators else ()
        for quantity, pair in moderated:
            rise = max(limit.rise for limit in pair)
            spans_its_range = [limit.value for limit in pair] == [quantity.lowest, quantity.highest]
            if not quantity.divisors or not rise > 0 or spans_its_range:
                continue
            space = self.edges.space_for(quantity)
            for function, start in product(quantity.divisors, self._centres(rise)):
                variance = Quantity(quantity.key, function, quantity.involved, lowest=0.0)
                if 0 < variance.value(start) < _WORTH_CROSSING * self._reach(variance, rise):
                    walk = Walk(self._profile, variance, space, -variance.value(self._theta), rise, start)
                    if (zero := walk.fit_at(0.0, rise)) and (beyond := self._just_beyond(start, zero, space)):
                        yield beyond

    def _centres(self, rise: float) -> list[Floats]:
        """The estimates, and each rival optimum within this rise."""
        rises = ((each.value - self._profile.optimum.value, each.theta) for each in self._rivals if each.converged)
        rivals = {round(own, 1): self._problem.signs.usual(theta) for own, theta in rises if own < rise}
        return [self._theta, *rivals.values()]

    def _just_beyond(self, start: Floats, point: ProfilePoint, space: Space) -> ProfilePoint | None:
        theta = space.restore(point.theta + _BEYOND * (point.theta - start))
        if theta is None:
            return None
        return ProfilePoint(np.nan, theta, self._profile.objective.value(theta) - self._profile.optimum.value)

    @cached_property
    def _rivals(self) -> list[Optimum]:
        """The search's, and for an estimator whose surface is rough, the ends of some further descents."""
        problem, found = self._problem, list(self._estimated.search.others)
        if problem.estimator.has_rival_optima:
            starts = islice(problem.start_values.scattered(1), 6)
            found += [problem.explore(start) for start in starts]
        return found
