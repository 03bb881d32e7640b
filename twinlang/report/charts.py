"""What all the charts share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from twinlang.report.figures import printable


def new_figure(width: float, height: float) -> Figure:
    """In inches."""
    return Figure(figsize=(width, height), layout="constrained")


def key(axes: Axes, marks: Mapping[str, Any], **where: Any) -> None:
    axes.legend(list(marks.values()), [printable(name) for name in marks], fontsize=8, **where)


def interval_text(estimate: float, lower: float = np.nan, upper: float = np.nan) -> str:
    words = f"{estimate:z.2f}" + f" [{lower:z.2f}, {upper:z.2f}]" * bool(np.isfinite(upper - lower))
    return words.replace("-", "−") if np.isfinite(estimate) else "–"
