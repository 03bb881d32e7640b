"""Whether a model is identified at chosen values, which may be special although the model is identified in general.

Full rank proves that it is. A lower rank does not prove the opposite: at c = 0 the slope of c^2 vanishes, and yet no
other c gives the same variance. So a blind direction that moves only parameters at zero counts against the model
only if a second set of values is found along it.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import numpy as np
from sympy import S

from twinlang.algebra.compiled import Compiled
from twinlang.algebra.generations.existence import require_equilibrium
from twinlang.arrays import Floats
from twinlang.errors import TwinlangError
from twinlang.simulation.settings import check_value
from twinlang.teaching.diagnosis import Diagnosis
from twinlang.teaching.rivals import Rivals
from twinlang.teaching.surface import Surface, independent

_STEPS = (0.1, -0.1, 0.02, -0.02)
"""Along a blind direction, as shares of a typical parameter. Each is far above the precision of a solution."""


@dataclass(frozen=True)
class AtValues:
    values: dict[str, float]
    """Those that were given, and ordinary ones for the rest."""
    filled: tuple[str, ...]
    rank: int
    unidentified: tuple[str, ...]
    without_slope: tuple[str, ...]
    """Determined, although the data have no slope in them here."""
    rivals: Rivals | None


def surface_for(check: Diagnosis, given: Mapping[str, float]) -> Surface:
    """An ordinal trait has as many categories as its given thresholds make."""
    structure = check.model.structure
    categories = {
        name: next(cut for cut in count(2) if f"{name}_t{cut}" not in given) for name in check.model.categories
    }
    return check.surface if categories == check.model.categories else Surface(Compiled.of(structure, True, categories))


def at_values(surface: Surface, given: Mapping[str, float]) -> AtValues:
    names = surface.model.names
    theta, blind = completed(surface, given)
    others = list(_with_the_same_data(surface, theta, blind))
    moves = np.array([(other - theta) / np.abs(other - theta).max() for other in others]).reshape(
        len(others), len(names)
    )
    # Solutions are good to about 1e-11, and so a path at zero only to the root of that.
    has_moved = np.abs(moves).max(0, initial=0) > np.where(theta == 0, 1e-3, 1e-6)
    moved = {name for name, has in zip(names, has_moved, strict=True) if has}
    flat = surface.moved(blind)
    moved |= {*surface.moved(surface.holding(blind, (theta == 0).nonzero()[0].tolist()))}
    moved |= {*surface.verdict.unidentified} & {*flat}
    lost = [name for name in names if name in moved]
    _require_curves_in_view(surface, theta, flat)
    values = dict(zip(names, theta.tolist(), strict=True))
    return AtValues(
        values,
        tuple(name for name in names if name not in given),
        surface.verdict.parameters - blind.shape[1],
        tuple(lost),
        tuple(name for name in flat if name not in lost),
        Rivals(values, dict(zip(names, others[0].tolist(), strict=True))) if others else None,
    )


def _require_curves_in_view(surface: Surface, theta: Floats, flat: Sequence[str]) -> None:
    """The verdict rests on covariates near 1, where a curve that rises at an age of 40 is flat. A zero is another
    matter: it can flatten a curve everywhere."""
    model = surface.model
    hidden = [index for index in model.elements.curved if model.names[index] in flat]
    if not (hidden and surface.verdict.identified):
        return
    zeros = {symbol: S.Zero for symbol, value in zip(model.theta, theta, strict=True) if value == 0}
    left = {symbol for value in model.elements.formulas.expressions for symbol in value.xreplace(zeros).free_symbols}
    if left.issuperset(model.theta[index] for index in hidden):
        names = " and ".join(model.names[index] for index in hidden)
        raise TwinlangError(
            f"{model.spec.name} is identified in general. At these values, whether the data determine "
            f"{names} depends on where the covariates lie along the curve. To see that, simulate a "
            "sample with --covariate, and fit it."
        )


def completed(surface: Surface, given: Mapping[str, float]) -> tuple[Floats, Floats]:
    """All the parameters, with ordinary values for those not given, and the blind directions there."""
    model = surface.model
    for name, value in given.items():
        check_value(model, name, value)
    require_equilibrium(model.structure.families, given)
    held = [model.names.index(name) for name in given]
    for start in _ordinary_points(surface, not given):
        start[held] = list(given.values())
        theta = surface.settle(start, held)
        if theta is None and len(model.constraints):
            theta = _rounding_mended(surface, start)
        if theta is not None and (blind := surface.blind(theta)) is not None:
            return theta, blind
    raise TwinlangError(_why_impossible(model))


def _ordinary_points(surface: Surface, is_alone: bool) -> Iterator[Floats]:
    """Round numbers are easier to read, but may be special beside the given ones. So they serve only if none is."""
    if is_alone:
        yield from (theta.copy() for theta, _ in surface.round_points())
    yield from surface.ordinary_starts()


def _rounding_mended(surface: Surface, typed: Floats) -> Floats | None:
    """Values typed to three decimals miss a constraint slightly. Zeros are meant exactly."""
    theta = surface.settle(typed, (typed == 0).nonzero()[0].tolist())
    return theta if theta is not None and np.allclose(theta, typed, rtol=2e-3, atol=1e-3) else None


def _why_impossible(model: Compiled) -> str:
    constraints = " They may also break a constraint: leave one out to have it solved for." * bool(
        len(model.constraints)
    )
    return (
        f"{model.spec.name} describes no possible data at these values: a variance may be zero, or a correlation "
        f"beyond 1.{constraints}"
    )


def _with_the_same_data(surface: Surface, theta: Floats, blind: Floats) -> Iterator[Floats]:
    """For each blind direction that is real, a point that gives the same data."""
    if not blind.size:
        return
    gaps = surface.same_as(theta)
    typical = float(np.median(np.abs(theta[theta != 0]))) if theta.any() else 1.0
    pivots = independent(blind, np.argsort(-np.linalg.norm(blind, axis=1), kind="stable").tolist(), 1e-3)
    directions = blind @ np.linalg.pinv(blind[pivots])
    for pivot, direction in zip(pivots, directions.T, strict=True):
        # A path at zero has no slope and would stay there, so the other such paths get a second start, off zero.
        nudge = np.abs(directions).sum(1) * (theta == 0) * (np.abs(direction) < surface.tolerance)
        starts = (
            theta + typical * (step * direction + abs(step) * each) for step in _STEPS for each in (0 * nudge, nudge)
        )
        found = (surface.settle(start, [pivot], gaps) for start in starts)
        if (other := next((each for each in found if each is not None), None)) is not None:
            yield other
