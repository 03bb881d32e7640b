"""The parameters that bring a model's standardised elements nearest to given values. No family's data are used."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from twinlang.algebra.atoms import Input
from twinlang.algebra.compiled import Compiled
from twinlang.arrays import Floats

_NO_EFFECT = 3e-14
"""A direction with a smaller singular value changes no element but by rounding, so it is not stretched."""
_UNMOVED = 1e-6
"""A whitened direction that changes the elements by less is one that only a constraint sees."""
_AS_FORESEEN, _LEAST_GAIN = 1e-6, 1e-4
"""Gauss-Newton steps end once one goes as its linear model foresaw, or gains so little: a start need only be roughly
right."""
_SHORTFALL = 0.1
"""Of the gain that was foreseen. A leap that falls shorter has not found the way, and may land anywhere."""


class StandardisedElements:
    """Each element at a few values of the data, the *probes*, less its origin and over its unit."""

    def __init__(
        self, model: Compiled, inputs: Mapping[Input, Any], probes: int, origins: Floats, units: Floats
    ) -> None:
        self._model, self._formulas, self._nonlinear = model, model.elements.formulas, list(model.elements.nonlinear)
        self._inputs, self._probes, self._origins, self._units = inputs, probes, origins, units

    def __call__(self, theta: Floats) -> Floats:
        """Elements by probes."""
        return (self._formulas(theta, self._inputs, (self._probes,)) - self._origins) / self._units

    def jacobian(self, theta: Floats, directions: Floats) -> Floats:
        """Elements by probes by directions."""
        return self._formulas.slopes(theta, directions, self._inputs, (self._probes,)) / self._units[..., None]

    def misfit(self, theta: Floats, wanted: Floats) -> float:
        return float(np.nan_to_num(((self(theta) - wanted) ** 2).sum(), nan=np.inf))

    def inside(self, theta: Floats) -> Floats:
        """Within the bounds, and off them."""
        lower, upper = self._model.lower, self._model.upper
        if ((lower <= theta) & (theta <= upper)).all():
            return theta
        margin = np.minimum(0.1 * (upper - lower), 0.5 * np.abs(theta - theta.clip(lower, upper)))
        return theta.clip(lower + margin, upper - margin)

    def whitened(self, theta: Floats, held: Sequence[int] = ()) -> tuple[Floats, Floats]:
        """A basis along which the standardised elements change at unit speed, and those changes."""
        count = len(theta)
        rows = np.nan_to_num(self.jacobian(theta, np.eye(count)), copy=False).reshape(-1, max(count, 1))[:, :count]
        rows[:, list(held)] = 0.0
        sizes = np.sqrt((rows * rows).sum(0) / self._probes)
        sizes[sizes == 0] = 1.0
        scaled = rows / (sizes * np.sqrt(self._probes))
        if len(self._model.constraints):
            normals = np.nan_to_num(self._model.constraints.jacobian(theta, {})) / sizes  # NaN with no equilibrium
            scaled = np.concatenate([scaled, normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300)])
        if ((scaled != 0).sum(1) <= 1).all():  # each element has one parameter, so the directions are at right angles
            strengths = np.linalg.norm(scaled, axis=0)
            lengths = 1 / (np.where(strengths > _NO_EFFECT, strengths, 1.0) * sizes)
            return np.diag(lengths), rows * lengths
        if len(scaled) < count:
            scaled = np.concatenate([scaled, np.zeros((count, count))])
        _, strengths, directions = np.linalg.svd(scaled, full_matrices=False)
        basis = (directions / np.where(strengths > _NO_EFFECT, strengths, 1.0)[:, None] / sizes).T
        return basis, rows @ basis

    def _gauss_newton(self, theta: Floats, gaps: Floats, held: Sequence[int]) -> tuple[Floats, Floats, Floats]:
        """The basis here, the move that should close the gaps, and what it should leave of them."""
        basis, changes = self.whitened(theta, held)
        if len(self._model.constraints):  # they share in the whitening, so the changes are not orthonormal
            step = np.linalg.lstsq(changes, np.nan_to_num(gaps), rcond=_UNMOVED)[0]
        else:
            step = np.nan_to_num(gaps) @ changes / self._probes
        return basis, basis @ step, gaps - changes @ step

    def _leaps(self, theta: Floats, move: Floats, wanted: Floats, held: Sequence[int]) -> Iterator[Floats]:
        """Ends of a move in a `nonlinear` model that no descent would reach, since the way to them is poor or infinite.

        In `b*(x + k*z)` the move gets b right and k wrong, and with that b one more move gets k right. In `x/k` the
        move is right if it is made in 1/k.
        """
        trial = theta + move
        trial[self._nonlinear] = theta[self._nonlinear]
        linear = [index for index in range(len(theta)) if index not in self._nonlinear]
        for kept in ([*held, *linear], held, held):
            gaps = (wanted - self(trial := self.inside(trial))).ravel()
            if not np.isfinite(gaps @ gaps):
                break
            trial = trial + self._gauss_newton(trial, gaps, kept)[1]
            yield trial
        for index in self._nonlinear:
            trial = theta + move
            trial[index] = theta[index] / (1 - move[index] / theta[index])
            yield trial

    def _trials(self, theta: Floats, move: Floats, wanted: Floats, held: Sequence[int], aim: float) -> Iterator[Floats]:
        """Any leap whose misfit is below `aim`; then the move, and ever smaller parts of it."""
        if self._nonlinear and not self.misfit(self.inside(theta + move), wanted) < aim:
            leaps = map(self.inside, self._leaps(theta, move, wanted, held))
            yield from (leap for leap in leaps if self.misfit(leap, wanted) < aim)
        for share in 0.5 ** np.arange(40):
            yield self.inside(theta + share * move)

    def approach(self, theta: Floats, wanted: Floats, held: Sequence[int] = ()) -> tuple[Floats, Floats]:
        """By Gauss-Newton, with the basis of its last step. Most models are linear, and arrive in one step."""
        gaps = (wanted - self(theta)).ravel()
        for _ in range(60):
            basis, move, foreseen = self._gauss_newton(theta, gaps, held)
            aim = _SHORTFALL * (gaps @ gaps) + (1 - _SHORTFALL) * (foreseen @ foreseen)
            for trial in self._trials(theta, move, wanted, held, aim):
                left = (wanted - self(trial)).ravel()
                if left @ left <= gaps @ gaps or (np.isnan(gaps).any() and np.isfinite(left).all()):
                    break
            else:
                break
            gained = gaps @ gaps - left @ left
            theta, gaps = trial, left
            if np.abs(left - foreseen).max(initial=0) < _AS_FORESEEN or gained < _LEAST_GAIN:
                break
        return theta, basis
