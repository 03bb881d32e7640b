"""What a reader needs to repeat a result: the call, the settings and the versions."""

from __future__ import annotations

import os
import platform
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from twinlang import __version__
from twinlang.inference.fit_result import FitResult
from twinlang.language.spec import Spec
from twinlang.report.document import Block, CodeBlock, Heading, Paragraph, Table
from twinlang.report.numbers import plain

_LIBRARIES = ("numpy", "scipy", "sympy", "pandas", "matplotlib")


def _loading(spec: Spec) -> str:
    texts, own = {file.label: file.text for file in spec.sources.files}, spec.sources.own
    if own.startswith("<library>") or os.path.isfile(own):
        call = f"twinlang.load({os.path.basename(own) if os.path.isfile(own) else spec.name!r})"
    else:
        call = f"twinlang.parse({texts[own]!r}, {spec.name!r})"
    added = ", ".join(repr(texts[label]) for label in spec.sources.added)
    return f"{call}.extend({added})" if added else call


def python_call(fits: Sequence[FitResult], options: Mapping[str, Any]) -> str:
    """One fit is repeated by `fit`, and several by `compare`. Data that came from no file are called `data`."""
    source = fits[0].data.source
    arguments = (
        [] if "correlations" in options else [repr(os.path.basename(source)) if os.path.isfile(source) else "data"]
    )
    arguments += [f"{name}={plain(value)!r}" for name, value in options.items()]
    if len(fits) == 1:
        opening = f"result = {_loading(fits[0].spec)}.fit("
    else:
        models = "".join(f"        {fit.name!r}: {_loading(fit.spec)},\n" for fit in fits)
        opening, arguments = "result = twinlang.compare(", [f"{{\n{models}    }}", *arguments]
    return "\n".join(["import twinlang", "", opening, *(f"    {argument}," for argument in arguments), ")"])


def repeat_blocks(fits: Sequence[FitResult], options: Mapping[str, Any]) -> Iterator[Block]:
    settings = {"estimator": fits[0].estimator, **vars(fits[0].inference)}
    yield CodeBlock(python_call(fits, options))
    yield Paragraph("Files are named without their folders.")
    yield Paragraph(
        f"In effect: {', '.join(f'{name} = {value}' for name, value in settings.items() if name != 'jobs')}."
    )
    yield Heading("Versions")
    versions = {"twinlang": __version__, "Python": platform.python_version()} | {n: version(n) for n in _LIBRARIES}
    yield Table(list(versions), [list(versions.values())], "l" * len(versions))
