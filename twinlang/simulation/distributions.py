"""A covariate's distribution, as the user states it: `normal(40, 10) per family`, `choice(female, male)`."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass

import numpy as np

from twinlang.arrays import Floats
from twinlang.data.families import label_key
from twinlang.errors import TwinlangError

FORMS = "normal(MEAN, SD), normal(MEAN, SD, CORRELATION), uniform(LOW, HIGH), choice(A, B: WEIGHT, ...) or a number"

_STATED = re.compile(r"(normal|uniform|choice) ?\((.*)\)(?: ?per (family|person))?", re.I)


@dataclass(frozen=True)
class Distribution:
    kind: str
    numbers: tuple[float, ...]
    """The arguments, or a choice's probabilities."""
    labels: tuple[str, ...] = ()
    per: str | None = None

    def draw(self, shape: tuple[int, int], rng: np.random.Generator) -> Floats:
        """Members by families. A choice gives positions in `labels`."""
        if self.kind == "choice":
            return 1.0 * rng.choice(len(self.labels), shape, p=self.numbers)
        if self.kind == "uniform":
            return rng.uniform(self.numbers[0], self.numbers[1], shape)
        mean, deviation, shared = (*self.numbers, 0.0)[:3]
        common, own = rng.standard_normal(shape[1]), rng.standard_normal(shape)
        return mean + deviation * (math.sqrt(shared) * common + math.sqrt(1 - shared) * own)


def number_in(text: str) -> float:
    """NaN unless the text is a finite number."""
    try:
        return value if math.isfinite(value := float(text)) else math.nan
    except ValueError:
        return math.nan


def parse_distribution(name: str, stated: object) -> Distribution:
    text = " ".join(str(stated).split())
    if not math.isnan(number_in(text)):
        return Distribution("choice", (1.0,), (text,))
    if not (match := _STATED.fullmatch(text)):
        raise TwinlangError(
            f"The covariate {name} is given as `{text}`. Write {FORMS}, followed by `per family` if members share it."
        )
    kind, items, per = match[1].lower(), match[2].split(","), match[3] and match[3].lower()
    if kind == "choice":
        return _choice(name, items, per)
    numbers = tuple(map(number_in, items))
    if kind == "uniform" and not (len(numbers) == 2 and 0 < numbers[1] - numbers[0] < math.inf):
        raise TwinlangError(f"The covariate {name}: uniform takes two numbers, the lower first.")
    sound = len(numbers) in (2, 3) and not math.isnan(numbers[0]) and numbers[1] >= 0 and 0 <= (*numbers, 0)[2] <= 1
    if kind == "normal" and not sound:
        raise TwinlangError(
            f"The covariate {name}: normal takes a mean, a standard deviation that is not negative, and perhaps a "
            "correlation between members, from 0 to 1."
        )
    return Distribution(kind, numbers, per=per)


def _choice(name: str, items: list[str], per: str | None) -> Distribution:
    parts = [item.partition(":") for item in items]
    labels = tuple(label.strip().strip("\"'") for label, _, _ in parts)
    weights = [number_in(weight) if colon else 1.0 for _, colon, weight in parts]
    distinct = all(labels) and len(set(map(label_key, labels))) == len(labels)
    if not (distinct and len({colon for _, colon, _ in parts}) == 1 and min(weights) >= 0 and sum(weights) > 0):
        raise TwinlangError(
            f"The covariate {name}: choice takes different values, with a weight for all of them or for none, "
            "as in choice(female: 0.6, male: 0.4)."
        )
    return Distribution("choice", tuple(weight / sum(weights) for weight in weights), labels, per)
