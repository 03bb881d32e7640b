"""The files that `describe`, `fit` and `compare` can write besides their printed result."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from twinlang.cli.diagram_options import add_diagram_options, diagram_options
from twinlang.errors import TwinlangError
from twinlang.files import check_file, check_folder
from twinlang.report.formats import ALL_TABLES, DIAGRAM_FORMATS, PICTURE_FORMATS, TABLE_ENDINGS, format_of
from twinlang.report.saving import model_files

if TYPE_CHECKING:
    from twinlang.api.reported import Reported


def add_outputs(parser: argparse.ArgumentParser, diagram: bool = False) -> None:
    group = parser.add_argument_group("files to write")
    group.add_argument("--report", metavar="FILE.html", help="a self-contained page with everything about the result")
    if diagram:
        group.add_argument(
            "--diagram", metavar="FILE", help="the path diagram with estimates: .svg, .png, .pdf or .dot"
        )
        group.add_argument("--scores", metavar="FILE.csv", help="each person's factor scores, with standard errors")
        add_diagram_options(parser, of_a_fit=True)
    group.add_argument("--plots", metavar="DIR", help="a folder for the plots")
    group.add_argument("--plot-format", choices=PICTURE_FORMATS, help="default: png")
    group.add_argument("--tables", metavar="DIR", help="a folder for the tables")
    group.add_argument("--table-format", choices=TABLE_ENDINGS, help="default: csv")
    parser.set_defaults(diagram=None, scores=None)


def check_outputs(args: argparse.Namespace) -> None:
    """Before the fit, so that a slip in a name costs no time."""
    for kind, folder, form in (("plot", args.plots, args.plot_format), ("table", args.tables, args.table_format)):
        if form and folder is None:
            raise TwinlangError(f"--{kind}-format needs --{kind}s, the folder to write in.")
    if (shown := diagram_options(args)) and args.diagram is None:
        raise TwinlangError(
            f"--{next(iter(shown)).replace('_', '-')} is about the diagram. Name its file with --diagram."
        )
    if "" in (args.report, args.diagram, args.scores, args.plots, args.tables):
        raise TwinlangError("The name of a file or folder to write is empty. Give one, or leave the option out.")
    folders = {os.path.realpath(check_folder(folder)) for folder in (args.plots, args.tables) if folder}
    files = [(Path(os.path.expanduser(path)), kind) for path, kind in _files(args)]
    places = [*(os.path.realpath(path) for path, _ in files), *folders]
    if twice := [place for place in places if places.count(place) > 1]:
        raise TwinlangError(f"Two outputs would be written to {twice[0]}. Give each its own name.")
    inputs = list(_inputs(args)) if any(os.path.exists(path) for path, _ in files) else []
    for path, kind in files:
        check_file(path, kind, inputs)


def _files(args: argparse.Namespace) -> Iterator[tuple[str, str]]:
    """Each file whose name is known before the fit, with its kind."""
    if args.report:
        yield args.report, "html"
    if args.scores:
        yield args.scores, "csv"
    if args.diagram:
        yield args.diagram, format_of(args.diagram, DIAGRAM_FORMATS)
    if args.tables and os.path.isdir(os.path.expanduser(args.tables)):
        ending = TABLE_ENDINGS[args.table_format or "csv"]
        yield from ((os.path.join(args.tables, f"{name}.{ending}"), ending) for name in ALL_TABLES)


def _inputs(args: argparse.Namespace) -> Iterator[str]:
    from twinlang.language.load import load_spec

    yield from filter(None, [args.data])
    for model in filter(os.path.isfile, getattr(args, "models", None) or [getattr(args, "model", "")]):
        yield from model_files(load_spec(model))


def write_outputs(result: Reported, args: argparse.Namespace) -> None:
    if args.tables:
        result.save_tables(args.tables, args.table_format or "csv")
    if args.plots:
        result.save_plots(args.plots, args.plot_format or "png")
    if args.report:
        result.report(args.report)
    if args.diagram and hasattr(result, "diagram"):
        result.diagram(**diagram_options(args)).save(args.diagram)
    if args.scores and hasattr(result, "save_scores"):
        result.save_scores(args.scores)
