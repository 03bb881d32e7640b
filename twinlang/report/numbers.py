"""Numbers as a reader wants them, and as strict JSON does."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def fixed(value: float | None, decimals: int = 3) -> str:
    """A dash stands for a number that does not exist."""
    if value is None or math.isnan(value):
        return "-"
    return f"{round(value, decimals) + 0.0:.{decimals}f}"


def with_limits(estimate: float, lower: float, upper: float, decimals: int = 3) -> str:
    """Without them where there are none, or where the estimate is fixed."""
    limits = f" [{fixed(lower, decimals)}, {fixed(upper, decimals)}]" if lower < upper else ""
    return fixed(estimate, decimals) + limits


def to_precision(values: Iterable[float], precision: float) -> list[str]:
    """The values with enough digits to show two or three of `precision`, such as their standard error."""
    decimals = 2 - math.floor(math.log10(precision)) if 0 < precision < math.inf else 3
    if -6 <= decimals <= 7:
        return [fixed(value, max(decimals, 0)) for value in values]
    return [f"{value:.4g}" if not math.isnan(value) else "-" for value in values]


def probability(p: float | None) -> str:
    return "-" if p is None or math.isnan(p) else "<1e-300" if p < 1e-300 else f"{p:.1e}" if p < 1e-4 else f"{p:.4f}"


def plain(value: Any) -> Any:
    """The same data in Python's own types, with None for NaN and the infinities."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [plain(item) for item in value]
    if isinstance(value, np.generic):
        value = value.item()
    return None if isinstance(value, float) and not math.isfinite(value) else value
