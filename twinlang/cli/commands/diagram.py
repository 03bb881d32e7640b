"""Draw a model's path diagram."""

import argparse
import sys

from twinlang.cli import common
from twinlang.cli.diagram_options import add_diagram_options, diagram_options
from twinlang.errors import TwinlangError
from twinlang.report.formats import DIAGRAM_FORMATS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    common.add_values(parser, "--set", "show these parameters as numbers")
    parser.add_argument(
        "-o", "--output", metavar="FILE", help="a .svg, .png, .pdf or .dot file (default: standard output)"
    )
    parser.add_argument("--format", choices=DIAGRAM_FORMATS, help="default: as the file's name ends, or else svg")
    add_diagram_options(parser, of_a_fit=False)


def run(args: argparse.Namespace) -> int:
    model = common.load_model(args)
    diagram = model.diagram(common.named_numbers("--set", args.set), **diagram_options(args))
    if args.output not in (None, "-"):
        diagram.save(args.output, args.format)
    elif args.format in ("png", "pdf") and sys.stdout.isatty():
        raise TwinlangError(f"A terminal cannot show a {args.format} file. Name one to write, with -o.")
    else:
        sys.stdout.buffer.write(diagram.to_bytes(args.format or "svg"))
    return 0
