"""People whose relatedness comes from a pedigree in the data."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from twinlang.arrays import Bools, Ints
from twinlang.data.families import Families
from twinlang.language.pedigree import MEASURE_COVARIATES
from twinlang.pedigree.lineage import Sampled


@dataclass(frozen=True, kw_only=True)
class PedigreePeople(Families):
    """The model describes a pair of relatives. Here each person is the first of a pair whose second is absent.

    So whatever concerns one person at a time needs to know nothing of pedigrees: units, start values, missing
    covariates and the averaging of shares. Whatever concerns relatives must go by `sampled`.
    """

    sampled: Sampled

    @classmethod
    def of(cls, people: Families, sampled: Sampled) -> PedigreePeople:
        """From families of one."""
        values = {name: np.concatenate([own, np.full_like(own, np.nan)]) for name, own in people.values.items()}
        values |= dict.fromkeys(MEASURE_COVARIATES, np.zeros((1, len(people))))
        return cls(**vars(replace(people, values=values)), sampled=sampled)

    def take(self, which: Ints | Bools) -> PedigreePeople:
        return replace(super().take(which), sampled=self.sampled.take(which))  # type: ignore[return-value,call-arg]
