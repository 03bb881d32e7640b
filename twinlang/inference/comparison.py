"""Likelihood-ratio tests and information criteria for models of the same observations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from twinlang.arrays import Floats
from twinlang.errors import TwinlangError
from twinlang.fitting.common_sample import never_worse
from twinlang.fitting.estimate import Estimated
from twinlang.inference.difference import difference_statistic
from twinlang.inference.extended_result import ExtendedResult
from twinlang.inference.fit_indices import akaike_weights
from twinlang.inference.nesting import Nesting
from twinlang.inference.normalised import about_scale, refitted
from twinlang.observed.raw import RawData
from twinlang.search.multistart import search
from twinlang.search.problem import Problem
from twinlang.simulation.draw import redraw
from twinlang.workers import run_all

EQUIVOCAL = 10.0
"""Van Hulle et al. read a smaller difference in BIC as no preference."""
TIE = 1e-3


def null_statistics(problems: Sequence[Problem], theta: Floats, seed: int, number: int) -> list[float]:
    """Draws data from the first model at `theta`, and tests it against each of the others. NaN where a fit fails."""
    null = problems[0]
    drawn = redraw(null.model, theta, null.observed.families, np.random.default_rng([seed, number]))
    try:
        again = [p.on(RawData(drawn).regrouped(null.model.spec.groups, p.model.spec.groups)) for p in problems]
        fits = never_worse([Estimated(each, search(each)) for each in again], [(0, j) for j in range(1, len(again))])
    except TwinlangError:
        return [np.nan] * (len(problems) - 1)
    converged = [fit.search.solution.optimum.converged for fit in fits]
    return [
        fits[0].value - fit.value if converged[0] and done else np.nan
        for fit, done in zip(fits[1:], converged[1:], strict=True)
    ]


class ComparisonResult:
    def __init__(
        self,
        fits: Sequence[ExtendedResult],
        nestings: Mapping[tuple[int, int], Nesting],
        notes: Sequence[str],
        bootstrap: int,
    ) -> None:
        self._fits, self._notes, self.bootstrap = fits, list(notes), bootstrap
        names = [fit.name for fit in fits]
        level = {pair for pair, nesting in nestings.items() if nesting.df == 0}
        self.equivalent = [[names[i], names[j]] for i, j in sorted(level) if i < j and (j, i) in level]
        """Pairs of models that describe the same distributions."""
        self.restricted = [[names[i], names[j]] for i, j in sorted(level) if (j, i) not in level]
        """Pairs in which the first is the second with limits on its parameters. No test applies."""
        ranked = [fit for fit in fits if fit.bic is not None]
        lowest = min((fit.bic for fit in ranked), default=np.nan)  # type: ignore[type-var]
        gaps = {fit.name: fit.bic - lowest for fit in ranked}  # type: ignore[operator]
        self.best = [name for name, gap in gaps.items() if gap < TIE]
        self.ties = [[one, other] for one, other in combinations(gaps, 2) if abs(gaps[one] - gaps[other]) < TIE]
        self.table = pd.DataFrame(
            [
                (
                    f.n_parameters,
                    f.minus2ll,
                    f.chi2,
                    f.df,
                    f.aic,
                    f.bic,
                    gaps.get(f.name),
                    _reading(gaps.get(f.name), self.best),
                    f.converged,
                )
                for f in fits
            ],
            pd.Index(names, name="model"),
            ["n_parameters", "minus2ll", "chi2", "df", "aic", "bic", "bic_difference", "reading", "converged"],
        )
        self.table.insert(5, "akaike_weight", akaike_weights([fit.aic for fit in fits]))
        tested = {pair: nesting for pair, nesting in sorted(nestings.items()) if nesting.df}
        rows = []
        for (i, j), nesting in tested.items():
            statistic = difference_statistic(fits[i].estimated, fits[j].estimated, nesting.df, fits[j].inference.robust)
            rows.append((names[i], names[j], statistic, nesting.df, nesting.p_value(statistic), nesting.reference))
            if nesting.weights is None and not bootstrap:
                self._notes.append(
                    f"No reference distribution is known to hold for {names[i]} against {names[j]}: under the null, "
                    "some parameters of the larger model are lost or lie at a corner. Use --bootstrap for its p-value."
                )
        self.tests = pd.DataFrame(rows, columns=["null", "alternative", "statistic", "df", "p", "reference"])
        if bootstrap:
            self.tests["p_bootstrap"] = [
                p
                for null in dict.fromkeys(i for i, _ in tested)
                for p in self._bootstrap(null, [j for i, j in tested if i == null])
            ]

        self._add_normal_scores(tested)

    @property
    def results(self) -> Sequence[ExtendedResult]:
        return self._fits

    @property
    def is_scaled(self) -> bool:
        """Whether the statistics are scaled for non-normality, or for the estimator's weights."""
        return self._fits[0].method.is_scaled(self._fits[0].inference.robust)

    def _add_normal_scores(self, tested: Mapping[tuple[int, int], Nesting]) -> None:
        """Repeats each test against a moderated model of a skewed trait, with that trait as normal scores."""
        fits = self._fits
        traits = list(dict.fromkeys(name for _, larger in tested for name in fits[larger].skewed_traits))
        pairs = [(null, larger) for null, larger in tested if fits[larger].skewed_traits]
        for fit in (fits[larger] for _, larger in pairs):
            fit.tests_scale = False
        places = list(dict.fromkeys(place for pair in pairs for place in pair))
        try:
            found = [refitted(fits[place].estimated, traits) for place in places]
            again = dict(
                zip(places, never_worse(found, [(places.index(i), places.index(j)) for i, j in pairs]), strict=True)
            )
        except TwinlangError as error:
            self._notes.append(f"The tests could not be repeated on normal scores: {error}")
            return
        for row, (i, j) in ((row, pair) for row, pair in enumerate(tested) if pair in pairs):
            statistic = difference_statistic(again[i], again[j], tested[i, j].df, fits[j].inference.robust)
            p = tested[i, j].p_value(statistic)
            self.tests.loc[row, ["statistic_normal_scores", "p_normal_scores"]] = statistic, p
            if text := about_scale(traits, self.tests.p[row], p):
                self._notes.append(f"{fits[i].name} against {fits[j].name}: {text}")

    def _bootstrap(self, null: int, larger: list[int]) -> list[float]:
        fit, problems = self._fits[null], [self._fits[index].estimated.problem for index in (null, *larger)]
        work = partial(null_statistics, problems, fit.estimated.theta, fit.inference.seed)
        drawn = np.array(list(run_all(work, range(self.bootstrap), fit.inference.jobs, f"bootstrap under {fit.name}")))
        if failed := int(np.isnan(drawn).any(1).sum()):
            self._notes.append(f"{failed} of {self.bootstrap} bootstrap samples under {fit.name} could not be fitted.")
        # The samples are normal, so what they are set against is scaled to what it would be if the data were.
        statistics = self.tests.set_index(["null", "alternative"]).statistic
        plain = [fit.estimated.value - self._fits[index].estimated.value for index in larger]
        scaled = [statistics[fit.name, self._fits[index].name] for index in larger]
        observed = np.array(scaled if self.is_scaled and fit.method.is_efficient else plain)
        return ((1 + (drawn >= observed - 1e-5).sum(0)) / (1 + (~np.isnan(drawn)).sum(0))).tolist()

    def _collect(self, own: Sequence[Sequence[str]]) -> list[str]:
        """A warning that every fit shares is given once."""
        shared = [text for text in own[0] if all(text in each for each in own)]
        named = [
            f"{fit.name}: {text}"
            for fit, each in zip(self._fits, own, strict=True)
            for text in each
            if text not in shared
        ]
        return [*shared, *self._notes, *named]

    @property
    def first_warnings(self) -> list[str]:
        return self._collect([fit.first_warnings for fit in self._fits])

    @property
    def warnings(self) -> list[str]:
        return self._collect([fit.warnings for fit in self._fits])


def _reading(gap: float | None, best: Sequence[str]) -> str:
    if gap is None:
        return ""
    if gap < TIE:
        return "lowest" if len(best) == 1 else "tied for lowest"
    return "equivocal" if gap < EQUIVOCAL else "worse"
