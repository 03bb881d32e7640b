"""One seed: a model, its data, a fit, and a second fit with some choices of presentation changed."""

from dataclasses import dataclass

import numpy as np

import twinlang
from generated import correctness, invariance, reading, signs
from generated.additions import random_model
from generated.presentation import CHANGES, present
from generated.sample import draw

OVER_A_LIMIT = "refused for a stated limit"


@dataclass(frozen=True)
class Finding:
    kind: str
    details: str
    cause: str  # the change that brings it about, or "as written"

    @property
    def is_failure(self):
        return self.kind not in (invariance.NOT_UNIQUE, OVER_A_LIMIT)


class Trial:
    def __init__(self, seed, ci="wald"):
        rng = np.random.default_rng(seed)
        self.seed = seed
        self.ci = ci
        self.model = random_model(rng)
        self.sample = draw(self.model, rng)
        self.flips = signs.flips(self.model, self.sample)
        self.changes = [change for change in CHANGES if rng.random() < 0.6] or list(CHANGES)

    def presentation(self, changes):
        return present(self.model, changes, self.seed)

    def findings(self):
        """One finding of each kind."""
        base, as_written = self._check([], None)
        found = [Finding(kind, details, "as written") for kind, details in as_written.items()]
        if base is None:
            return found
        _, changed = self._check(self.changes, base)
        new = {kind: details for kind, details in changed.items() if kind not in as_written}
        causes = self._causes(new.keys() - {invariance.NOT_UNIQUE}, base)
        return found + [
            Finding(kind, details, causes.get(kind, " + ".join(self.changes))) for kind, details in new.items()
        ]

    def _causes(self, kinds, base):
        """For each kind of failure, the first change that brings it about alone."""
        causes = {}
        for change in self.changes:
            if len(self.changes) == 1 or causes.keys() == kinds:
                break
            _, alone = self._check([change], base)
            causes = dict.fromkeys(kinds & alone.keys(), change) | causes
        return causes

    def _check(self, changes, base):
        """The result, if there is one to compare, and the details of each kind of finding."""
        try:
            result = reading.fit(self.model, self.sample, self.presentation(changes), self.ci)
        except twinlang.TwinlangError as error:
            if "over the limit" in str(error):
                return None, {OVER_A_LIMIT: str(error)}
            return None, {f"refused ({type(error).__name__})": " ".join(str(error).split())}
        found = dict(correctness.failures(self.model, self.sample, self.flips, result))
        if not result.converged or correctness.WRONG_ESTIMATES in found:
            return None, found
        if base is not None:
            found.update(invariance.differences(self.model, self.flips, base, result))
        return result, found
