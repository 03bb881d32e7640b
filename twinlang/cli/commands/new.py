"""Write a multivariate model for your traits."""

import argparse

from twinlang.files import save_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", metavar="KIND", help="cholesky, direct, common-pathway, independent-pathway or simplex")
    parser.add_argument("traits", nargs="+", metavar="TRAIT", help="the traits, in order")
    parser.add_argument("-o", "--output", metavar="FILE", help="a new file to write (default: standard output)")


def run(args: argparse.Namespace) -> int:
    from twinlang.api.library import new

    text = new(args.kind, args.traits)
    if not args.output:
        print(text.rstrip())
    else:
        save_file(args.output, text, "twin")
    return 0
