"""Samples through a proband: families are drawn until enough meet the rule."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from twinlang.arrays import Ints
from twinlang.data.families import Families
from twinlang.errors import ModelError
from twinlang.language.spec import Spec
from twinlang.observed.probands import has_proband

_AT_ONCE = 200_000
_MOST_SCREENED = 100_000_000
"""About a minute's work."""


def _too_rare(spec: Spec) -> ModelError:
    return ModelError(
        f"At these values, more than {_MOST_SCREENED:,} families would have to be screened to find enough that meet "
        f"`{spec.ascertainment}`. Ask for fewer, or check the values."
    )


def screened(spec: Spec, sizes: Ints, draw: Callable[[list[int]], Families]) -> Families:
    """`sizes` are those of the groups once selected."""
    parts, found, tried = list[Families](), np.zeros_like(sizes), np.zeros_like(sizes)
    while (found < sizes).any():
        expected = 1.2 * (sizes - found) * (tried + 1) / (found + 1)
        if tried.sum() + expected.sum() > _MOST_SCREENED and tried.sum() > _AT_ONCE:
            raise _too_rare(spec)
        batch = np.where(found < sizes, np.minimum(expected + 20, _AT_ONCE), 0).astype(int)
        drawn = draw(batch.tolist())
        parts.append(drawn.take(has_proband(spec, drawn)))
        found, tried = found + np.bincount(parts[-1].group, minlength=len(sizes)), tried + batch
    group = np.concatenate([part.group for part in parts])
    values = {name: np.concatenate([part.values[name] for part in parts], axis=1) for name in parts[0].values}
    account = replace(parts[0].account, rows=int(sizes.sum()))
    pooled = replace(parts[0], group=group, values=values, input_rows=np.ones_like(group), account=account)
    return pooled.take(np.concatenate([(group == index).nonzero()[0][:size] for index, size in enumerate(sizes)]))


def each_until_selected(spec: Spec, families: Families, redraw: Callable[[Families], Families]) -> Families:
    """Each family is drawn again, with its own covariates, until it meets the rule."""
    values = {name: array.copy() for name, array in families.values.items()}
    pending, copies, tried = np.arange(len(families)), 1, 0
    while len(pending):
        sources = np.repeat(pending[:_AT_ONCE], max(min(copies, _AT_ONCE // len(pending)), 1))
        drawn = redraw(families.take(sources))
        selected = has_proband(spec, drawn).nonzero()[0]
        done, first = np.unique(sources[selected], return_index=True)
        for name in spec.observed:
            values[name][:, done] = drawn.values[name][:, selected[first]]
        pending, copies, tried = np.setdiff1d(pending, done), min(4 * copies, _AT_ONCE), tried + len(sources)
        if tried > _MOST_SCREENED:
            raise _too_rare(spec)
    return replace(families, values=values)
