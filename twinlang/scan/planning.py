"""What is settled once for a whole scan: whether it can run, and which of its work can be batched."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.structure import Structure
from twinlang.data.families import Families
from twinlang.data.options import KEEP_ONE, DataOptions
from twinlang.diagnostics import Code
from twinlang.errors import TwinlangError
from twinlang.estimators.factory import Method
from twinlang.fitting.estimate import estimate
from twinlang.inference.fit_result import FitResult
from twinlang.observed.usable import usable
from twinlang.scan.batch import Regression, TraitBatch
from twinlang.scan.job import Job
from twinlang.scan.single import FAILURES, Single, nesting_of, with_null


def _are_groups_alike(null: Compiled) -> bool:
    first, *others = null.layout.groups
    return all(
        own.terms.expressions == other.terms.expressions and np.array_equal(own.slots, other.slots)
        for group in others
        for own, other in zip(first.blocks, group.blocks, strict=True)
    ) and all(np.array_equal(getattr(first, "slots", 0), getattr(group, "slots", 0)) for group in others)


def require_permutable(null: Structure | None, method: Method, variable: str, reading: DataOptions) -> None:
    if null is None:
        raise TwinlangError("--permutations needs a null to test against, as in --null-fix a=0.")
    if reading.pedigree or reading.group_probability or len(null.spec.groups) < 2:
        raise TwinlangError("--permutations shuffles the families' groups, and these have none. Use the q-values.")
    if reading.frequency or variable in null.spec.ordinal or reading.double_entry == KEEP_ONE:
        raise TwinlangError(
            f"--permutations needs a continuous {variable}, and one row of values for each family, so it cannot go "
            f"with --frequency or --double-entry {KEEP_ONE}. Use the q-values."
        )
    if not _are_groups_alike(method.compile(null)):
        raise TwinlangError(
            f"--permutations shuffles {' and '.join(null.spec.groups)}, so the null must expect the same of each, and "
            "this one does not. Fix every genetic path at zero, as in --null-fix a=0, or use the q-values."
        )


def _with_noise(families: Families, variable: str) -> Families:
    """A trait with some resemblance, to ask the model what does not depend on the trait."""
    seats, random = families.values[variable], np.random.default_rng(0)
    noise = random.standard_normal(seats.shape) + random.standard_normal(len(families))
    return replace(families, values={**families.values, variable: np.where(np.isnan(seats), np.nan, noise)})


def plan(single: Single, structure: Structure, method: Method, seated: Families) -> Job:
    spec, job = structure.spec, Job(single, structure, method, seated, seated)
    if len(spec.observed) > 1 or spec.ordinal or spec.censoring or spec.ascertainment or spec.pedigree_in_data:
        return job
    if single.reading.double_entry == KEEP_ONE or single.reading.weight or single.reading.frequency:
        return job
    try:
        job = replace(job, usable=usable(method.compile(structure), seated))
        fits = [estimate(structure, _with_noise(job.usable, single.variable), method)]
        fits = fits if single.null is None else with_null(fits[0], single.null)
    except FAILURES:  # each trait's row will say why
        return job
    *nulls, model = [Regression.of(fit.problem) for fit in fits]
    nesting = nesting_of(fits) if nulls else None
    if model is None or None in nulls:
        return job
    # The only improper estimate of such a model is a negative share, which the row shows.
    single = replace(single, shown_in_the_row=single.shown_in_the_row | {Code.IMPROPER})
    job = replace(job, single=single)
    batch = TraitBatch.of(model, FitResult(fits[-1], replace(single.inference, ci="wald")), single.inference)
    if nesting is None:
        return replace(job, batch=batch)
    [null] = nulls
    assert null is not None
    job = replace(job, tested=(null, model), df=nesting.df)
    # A mixture over several degrees of freedom has weights that each trait's own information decides.
    if nesting.weights is None or (nesting.df > 1 and nesting.weights[-1] < 1):
        return job
    batch = batch and replace(batch, null=null, nesting=nesting)
    return replace(job, single=replace(single, nesting=nesting), batch=batch)
