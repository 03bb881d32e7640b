"""A description, a fit or a comparison as one HTML page, with no script and nothing to fetch."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from html import escape
from typing import Any

from matplotlib.figure import Figure

from twinlang.description.result import DescriptionResult
from twinlang.errors import TwinlangError
from twinlang.inference.comparison import ComparisonResult
from twinlang.inference.extended_result import ExtendedResult
from twinlang.language.spec import Spec
from twinlang.report import plots
from twinlang.report.agreement import Agreement
from twinlang.report.comparisons import comparison_blocks
from twinlang.report.descriptions import description_blocks
from twinlang.report.document import Block, Paragraph, Table
from twinlang.report.figures import inline_svg
from twinlang.report.fits import account_blocks, estimate_blocks, summary_blocks
from twinlang.report.highlight import highlighted
from twinlang.report.moderation_plots import moderation_plots
from twinlang.report.repeat import repeat_blocks
from twinlang.report.result_tables import readable

_POLICY = "default-src 'none'; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2428; background: white; max-width: 62rem; margin: 2rem auto;
  padding: 0 1rem; overflow-wrap: anywhere }
h2 { margin: 2.2rem 0 .8rem; padding-bottom: .2rem; border-bottom: 1px solid #d4d8dc; break-after: avoid }
h3 { font-size: 1rem; margin: 1.4rem 0 .4rem; break-after: avoid }
nav a { color: #0b5c8f; margin-right: 1rem; display: inline-block }
.table { overflow-x: auto; margin: .5rem 0 }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; overflow-wrap: normal }
th, td { padding: .15rem .7rem }
thead th { border-bottom: 1px solid #1f2428 }
tbody tr:nth-child(even) { background: #f5f6f7 }
pre { background: #f5f6f7; padding: .7rem; font-size: 13px; white-space: pre-wrap }
figure { margin: 1rem 0; break-inside: avoid }
svg { max-width: 100%; height: auto }
@media screen { figure { overflow-x: auto } svg { min-width: calc(.65 * var(--width)) } }
summary { cursor: pointer; color: #0b5c8f }
.warnings { background: #fff4e0; border-left: 4px solid #d55e00; padding: .6rem 1rem; margin: 1rem 0 }
.warnings ul { margin: .3rem 0 }
"""


@dataclass(frozen=True)
class Exhibits:
    """A fit, with the parts of its page that come from elsewhere."""

    fit: ExtendedResult
    draw_diagram: Callable[[bool], Figure]
    """Standardised with intervals, or not."""
    identification: Sequence[Block]
    agreement: Agreement


def description_page(description: DescriptionResult, figures: Mapping[str, Figure]) -> str:
    sections = {"Tables": _blocks(description_blocks(description)), "Figures": _figures(figures)}
    return _page("A first look at", description.data.source, description.warnings, sections)


def fit_page(exhibits: Exhibits, options: Mapping[str, Any]) -> str:
    fit = exhibits.fit
    sections = {
        "Fit": _blocks(summary_blocks(fit)) + _blocks(account_blocks(fit.data)),
        **_model_sections(exhibits),
        "To repeat this": _blocks(repeat_blocks([fit], options)),
    }
    return _page(f"{fit.name} fitted to", fit.data.source, fit.warnings, sections)


def comparison_page(comparison: ComparisonResult, models: Sequence[Exhibits], options: Mapping[str, Any]) -> str:
    """Each model has all that its own page would show, folded away unless the model is the best."""
    fits = [each.fit for each in models]
    sections = {"Comparison": _figures(plots.criteria_plots(comparison)) + _blocks(comparison_blocks(comparison, fits))}
    for each in models:
        parts = (_folded(*item, each.fit.name in comparison.best) for item in _model_sections(each).items() if item[1])
        sections[f"Model {each.fit.name}"] = _blocks(summary_blocks(each.fit)) + "".join(parts)
    sections["To repeat this"] = _blocks(repeat_blocks(fits, options))
    return _page(f"{len(fits)} models fitted to", fits[0].data.source, comparison.warnings, sections)


def _model_sections(exhibits: Exhibits) -> dict[str, str]:
    fit, agreement = exhibits.fit, exhibits.agreement
    moments = [readable(agreement.table)] if len(agreement.table) else []
    return {
        "Path diagram": _diagram(exhibits),
        "Variance shares": _figures(plots.share_plots(fit)),
        "Moderation": _figures(moderation_plots(fit)),
        "Estimates": _blocks(estimate_blocks(fit)),
        "Observed and expected": _figures(plots.moment_plots(fit, agreement))
        + _blocks([Paragraph(agreement.note), *moments]),
        "Model text": _texts(fit.spec),
        "Identification": _blocks(exhibits.identification),
    }


def _diagram(exhibits: Exhibits) -> str:
    try:
        figures = {"path diagram with the estimates": exhibits.draw_diagram(False)}
    except TwinlangError as error:
        return Paragraph(str(error)).html()
    with suppress(TwinlangError):  # a model that is not linear has no standardised paths
        figures["standardised path diagram"] = exhibits.draw_diagram(True)
    return _figures(figures)


def _texts(spec: Spec) -> str:
    return highlighted(spec.text) + "".join(
        _folded(f"It uses {os.path.basename(name)}", highlighted(text), True) for name, text in spec.used.items()
    )


def _blocks(blocks: Iterable[Block]) -> str:
    return "".join(
        f'<div class="table">{block.html()}</div>\n' if isinstance(block, Table) else f"{block.html()}\n"
        for block in blocks
    )


def _figures(figures: Mapping[str, Figure]) -> str:
    """A figure shrinks to fit the window, but scrolls before its words become too small."""
    return "".join(
        f'<figure aria-label="{escape(name)}" style="--width: {fig.get_figwidth():.1f}in">{inline_svg(fig)}</figure>\n'
        for name, fig in figures.items()
    )


def _folded(title: str, content: str, shown: bool) -> str:
    return f"<details{' open' * shown}><summary>{escape(title)}</summary>{content}</details>\n"


def _page(opening: str, source: str, warnings: Sequence[str], sections: Mapping[str, str]) -> str:
    """A page gets mailed, so it names the data's file without the folders above it, even in a warning."""
    title = f"{opening} {source}"
    filled = list(enumerate((escape(name), content) for name, content in sections.items() if content))
    items = "".join(f"<li>{escape(warning)}</li>" for warning in warnings)
    lines = [
        "<!DOCTYPE html>",
        '<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{escape(title)}</title><style>{_STYLE}</style></head>",
        f"<body><h1>{escape(title)}</h1>",
        f'<div class="warnings"><b>Warnings</b><ul>{items}</ul></div>' if warnings else "<p>There are no warnings.</p>",
        "<nav>" + " ".join(f'<a href="#part{at}">{name}</a>' for at, (name, _) in filled) + "</nav>",
        *(f'<section id="part{at}"><h2>{name}</h2>\n{content}</section>' for at, (name, content) in filled),
        "</body></html>\n",
    ]
    page = "\n".join(lines)
    return page.replace(escape(source), escape(os.path.basename(source))) if os.path.isfile(source) else page
