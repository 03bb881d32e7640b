"""Write a model for your traits."""

import argparse

from twinlang.files import save_file

_KINDS = (
    "cholesky, direct, correlated-factors, common-pathway, independent-pathway, saturated; simplex, growth, "
    "growth-by-age, cross-lagged; sex-scalar, sex-quantitative or sex-qualitative"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", metavar="KIND", help=_KINDS)
    parser.add_argument("traits", nargs="+", metavar="TRAIT", help="the traits, in order")
    parser.add_argument("--sources", default="ACE", metavar="ACE|ADE|AE", help="default: ACE")
    parser.add_argument("--ordinal", action="append", metavar="TRAITS", help="those with ordered categories, as in x,y")
    parser.add_argument("--adjust", action="append", metavar="COVARIATES", help="to add to every mean, as in age,sex")
    parser.add_argument("-o", "--output", metavar="FILE", help="a new file to write (default: standard output)")


def _names(texts: list[str] | None) -> list[str]:
    return [name.strip() for text in texts or () for name in text.split(",")]


def run(args: argparse.Namespace) -> int:
    from twinlang.api.library import new

    text = new(args.kind, args.traits, sources=args.sources, ordinal=_names(args.ordinal), adjust=_names(args.adjust))
    if not args.output:
        print(text.rstrip())
    else:
        save_file(args.output, text, "twin")
    return 0
