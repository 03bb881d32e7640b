"""A path diagram, as the user holds it."""

from __future__ import annotations

import math
import os
import re
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import TYPE_CHECKING

from twinlang.algebra.structure import Structure
from twinlang.api.public import public
from twinlang.errors import TwinlangError
from twinlang.files import save_file
from twinlang.language.mistakes import did_you_mean
from twinlang.language.outcomes import threshold_number
from twinlang.language.spec import Spec
from twinlang.report.diagram.dot import dot_text
from twinlang.report.diagram.graph import Graph, GraphBuilder
from twinlang.report.diagram.labels import Numbers
from twinlang.report.diagram.layout import Layout
from twinlang.report.diagram.page_fit import View, fitted_layouts
from twinlang.report.diagram.panels import panels_of
from twinlang.report.diagram.pedigree_graph import PedigreeGraphBuilder, has_pedigree
from twinlang.report.diagram.views import has_paths_between_members, renamed
from twinlang.report.figures import picture
from twinlang.report.formats import DIAGRAM_FORMATS, checked_format, format_of
from twinlang.report.saving import model_files

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Diagram:
    """A parameter that has a value is shown as that number, and any other by its name."""

    def __init__(self, structure: Structure, numbers: Numbers, view: View) -> None:
        self.inputs = model_files(structure.spec)
        """The files that `save` will not replace."""
        spec, self._view = structure.spec, view
        numbers = replace(numbers, values=_checked(spec, dict(numbers.values)))
        builder = PedigreeGraphBuilder if has_pedigree(spec) else GraphBuilder
        self._graphs = [
            renamed(builder(structure, numbers, panel).graph(), numbers.names) for panel in panels_of(structure)
        ]
        is_joined = has_pedigree(spec) or any(map(has_paths_between_members, self._graphs))
        self._is_one_enough = len(spec.members) > 1 and not any(structure.alike) and not is_joined
        if view.one_twin and len(spec.members) == 1:
            self._view = replace(view, one_twin=False)
        elif view.one_twin and not self._is_one_enough:
            reason = "paths join its members" if is_joined else "it treats its members differently"
            raise TwinlangError(f"One twin cannot stand for all of {spec.name}: {reason}. Leave out --one-twin.")

    @cached_property
    def panels(self) -> list[Graph]:
        """As they were asked for, whatever their size."""
        return self._view.of(self._graphs)

    @cached_property
    def layouts(self) -> list[Layout]:
        """As they are drawn."""
        return fitted_layouts(self._graphs, self._view, self._is_one_enough)

    def figure(self) -> Figure:
        """A new matplotlib figure, which the caller may change."""
        from twinlang.report.diagram.drawing import draw

        return draw(self.layouts)

    @property
    def svg(self) -> str:
        return self.to_bytes("svg").decode()

    @property
    def dot(self) -> str:
        return dot_text(self.panels)

    @public
    def to_bytes(self, format: str) -> bytes:
        return self.dot.encode() if checked_format(format, DIAGRAM_FORMATS) == "dot" else picture(self.figure(), format)

    @public
    def save(self, path: str | os.PathLike[str], format: str | None = None) -> None:
        """As svg, png, pdf or dot: by default, as the file's name ends."""
        kind = format_of(path, DIAGRAM_FORMATS, format)
        save_file(path, self.to_bytes(kind), kind, self.inputs)

    def __repr__(self) -> str:
        return f"<path diagram of {self._graphs[0].name}: use save(), figure(), svg or dot>"

    def _repr_svg_(self) -> str:
        return self.svg

    def _repr_png_(self) -> bytes:
        return self.to_bytes("png")


def _checked(spec: Spec, values: dict[str, float]) -> dict[str, float]:
    """A fit's estimates also hold thresholds and free means."""
    for name, value in values.items():
        declared = spec.parameters.get(name)
        is_threshold = any(threshold_number(trait, str(name)) for trait in spec.ordinal)
        if not declared and not is_threshold and not re.fullmatch(r"mean\(.*\)", str(name)):
            raise TwinlangError(
                f"{name} is not a free parameter of {spec.name}.{did_you_mean(str(name), spec.parameters)}"
            )
        if not isinstance(value, Real) or not math.isfinite(value):
            raise TwinlangError(f"The value of {name} must be a finite number, not {value!r}.")
        if declared and not declared.lower - 1e-9 <= value <= declared.upper + 1e-9:
            raise TwinlangError(f"{name}={value} is outside its bounds, {declared.lower:g} to {declared.upper:g}.")
    return {name: float(value) for name, value in values.items()}
