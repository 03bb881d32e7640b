"""How often ordinary variables are refused or warned of, and how often planted codes and errors are caught."""

import numpy as np
import pytest
from scipy.special import ndtr

from twinlang.data.options import DataOptions
from twinlang.data.outliers import outlier_warnings, stop_at_missing_codes
from twinlang.data.rows import Rows
from twinlang.errors import DataError

PAIRS = (40, 300, 3000)
SAMPLES = 25


def among(values, weights=None):
    shares = np.cumsum(weights or [1] * len(values))
    return lambda z: np.array(values)[np.searchsorted(shares / shares[-1], ndtr(z))]


def per_family(shape):
    return lambda z: shape(z[:1]).repeat(2, axis=0)


SHAPES = {
    "normal": lambda z: z,
    "height": lambda z: np.round(170 + 9 * z),
    "BMI": lambda z: np.round(15 + 9 * np.exp(0.4 * z), 1),
    "birth weight": lambda z: np.round(3600 - 1000 * np.exp(0.35 * z), -1),
    "IQ": lambda z: np.round(100 + 15 * z),
    "centred score": lambda z: np.round(3 * z),
    "percentile": lambda z: np.ceil(99 * ndtr(z)),
    "top-coded": lambda z: np.minimum(np.round(80 + 15 * z), 99),
    "mildly lognormal": lambda z: np.exp(0.5 * z),
    "lognormal": lambda z: np.exp(z),
    "strongly lognormal": lambda z: np.exp(1.5 * z),
    "income": lambda z: np.round(30_000 * np.exp(0.8 * z), -3),
    "reaction time": lambda z: np.round(250 + 150 * np.exp(0.7 * z)),
    "exponential": lambda z: -np.log(ndtr(z)),
    "heavy tails": lambda z: np.sinh(z),
    "symptom count": lambda z: np.floor(np.exp(0.7 * z)),
    "rare events": lambda z: np.floor(np.exp(z - 0.5)),
    "drinks a week": lambda z: np.where(z < -0.4, 0, np.round(3 * np.exp(z))),
    "test with a ceiling": lambda z: 30 - np.minimum(np.floor(1.5 * np.exp(0.8 * z)), 30),
    "hours of sleep": lambda z: np.round(7 + 1.1 * z),
    "cigarettes": among([0, 1, 2, 5, 10, 15, 20, 30, 40], [70, 2, 2, 4, 7, 4, 8, 2, 1]),
    "five points": among([1, 2, 3, 4, 5], [1, 2, 4, 2, 1]),
    "seven points, split": among([1, 2, 3, 4, 5, 6, 7], [30, 10, 3, 2, 2, 3, 25]),
    "nine points": lambda z: np.clip(np.round(5 + 2 * z), 1, 9),
    "days a week": among([0, 1, 2, 3, 4, 5, 6, 7], [35, 20, 15, 8, 3, 1.5, 0.5, 17]),
    "days a week, seldom": among([0, 1, 2, 3, 4, 5, 6, 7], [55, 20, 10, 5, 2, 1, 0.3, 6]),
    "working days": among([0, 2, 3, 4, 5, 7], [20, 3, 6, 8, 60, 3]),
    "days a month": among([0, 1, 2, 3, 4, 5, 7, 10, 14, 15, 20, 30], [60, 6, 7, 5, 3, 4, 2, 3, 1, 2, 2, 5]),
    "scored frequencies": among([0, 0.25, 1, 2.5, 7], [3, 3, 2, 1, 1]),
    "doses": among([0, 1, 2, 4, 8]),
    "school leaving": among([8, 12, 16, 18], [1, 5, 3, 1]),
    "years of education": among([7, 9, 12, 13, 14, 15, 16, 17, 18, 20], [2, 4, 40, 8, 10, 5, 20, 3, 6, 2]),
    "ISCED years": among([1, 7, 10, 13, 19, 22], [1, 8, 20, 35, 30, 6]),
    "three waves": per_family(among([7, 12, 16])),
    "early waves": per_family(among([2, 3, 4, 7])),
    "waves to nine": per_family(among([3, 5, 9])),
    "centred waves": per_family(among([-5, 0, 4])),
    "two cohorts": per_family(lambda z: np.round(np.where(z < 0, 8 + 0.4 * (z + 1), 17 + z))),
    "children and parents": lambda z: np.round(np.array([np.clip(8 + z[0], 7, 9), 40 + 6 * z[1]])),
    "adult age": per_family(lambda z: np.round(18 + 70 * ndtr(z) ** 2)),
    "old age": per_family(lambda z: np.minimum(np.round(70 + 7 * -np.log(ndtr(z))), 104)),
    "year of birth": per_family(lambda z: np.round(1985 - 12 * np.exp(0.5 * z))),
    "sex as -1 and 1": among([-1, 1]),
}


def samples(shape, pairs, count):
    random = np.random.default_rng([pairs, *shape.encode()])
    for _ in range(count):
        yield SHAPES[shape](0.5**0.5 * (random.normal(size=pairs) + random.normal(size=(2, pairs)))).astype(float)


def verdict(values):
    rows, options = Rows("data", np.arange(values.shape[1]), {}, str), DataOptions()
    try:
        stop_at_missing_codes(values, ["x1", "x2"], "x", rows, options)
    except DataError:
        return "refused"
    return "warned" if list(outlier_warnings(values, ["x1", "x2"], rows, options)) else "passed"


@pytest.mark.parametrize("pairs", PAIRS)
def test_ordinary_variables_seldom_raise_an_alarm(pairs):
    verdicts = np.array([[verdict(values) for values in samples(shape, pairs, SAMPLES)] for shape in SHAPES])
    assert (verdicts == "refused").mean() < 0.005
    assert (verdicts == "warned").mean() < 0.02
    assert (verdicts != "passed").mean(axis=1).max() < 0.15  # so that the averages hide no one shape


PLANTED = [
    *((shape, code, "refused") for shape in SHAPES for code in (-999, 9999) if shape not in ("income", "birth weight")),
    *((shape, -9, "refused") for shape in ("BMI", "normal", "three waves", "days a week", "symptom count", "doses")),
    *((shape, -1, "refused") for shape in ("height", "adult age", "school leaving")),
    *((shape, 99, "refused") for shape in ("three waves", "school leaving", "days a week", "five points", "height")),
    ("five points", 9, "refused"),
    ("normal", 9, "refused"),
    ("height", 9, "refused"),
    ("height", 1.7, "warned"),
    ("height", 1700, "warned"),
    ("BMI", 250, "warned"),
    ("normal", 12, "warned"),
]


@pytest.mark.parametrize("count", [1, 20])
def test_planted_codes_and_errors_are_caught(count):
    missed = []
    for shape, value, expected in PLANTED:
        found = []
        for values in samples(shape, 300, 10):
            values[1, :count] = value
            found.append(verdict(values))
        if found.count(expected) < 9:
            missed.append((shape, value, found.count(expected)))
    assert missed == []
