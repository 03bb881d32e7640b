"""From the keywords of a fit to what the stages below take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from twinlang.api.keywords import InferenceKeywords
from twinlang.errors import TwinlangError

if TYPE_CHECKING:
    from twinlang.data.options import DataOptions
    from twinlang.inference.intervals import Inference

Fixes: TypeAlias = Mapping[str, float | str] | Sequence[str] | str | None
"""`{"c": 0}`, or what follows `fix` in a model file: `"c = 0"`, `["c = 0", "var(F) = 1"]`."""


def fix_lines(fixes: Fixes) -> list[str]:
    if fixes is not None and hasattr(fixes, "items"):
        fixes = [f"{name} = {value}" for name, value in fixes.items()]
    return [f"fix {line}" for line in ([fixes] if isinstance(fixes, str) else fixes or ())]


def split_options(options: Mapping[str, Any]) -> tuple[DataOptions, Inference]:
    from twinlang.data.options import DataOptions
    from twinlang.inference.intervals import Inference

    about_inference = {name: value for name, value in options.items() if name in InferenceKeywords.__annotations__}
    reading = DataOptions(**{name: value for name, value in options.items() if name not in about_inference})
    inference = Inference(**about_inference)
    if reading.pedigree and inference.ci == "bootstrap":
        raise TwinlangError("--ci bootstrap cannot resample the families of --pedigree. Use --ci profile.")
    return reading, inference
