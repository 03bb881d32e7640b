"""Give the power to reject a null model, and the families needed."""

import argparse

from twinlang.api.keywords import PowerKeywords
from twinlang.cli import common
from twinlang.cli.commands.simulate import add_population, population_options
from twinlang.errors import TwinlangError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_model(parser)
    add = common.described_adder(parser, PowerKeywords)
    add("--null", metavar="MODEL", help="the smaller model")
    add("--null-fix", action="append", metavar="NAME=VALUE", help="make the null by fixing a parameter, as in c=0")
    add_population(parser)
    add("--alpha", type=float)
    add("--power", type=float, action="append")
    add("--estimator", metavar="NAME")
    add("--simulate", type=int, nargs="?", const=1000, metavar="N", help="also fit N samples (default: 1000)")
    add("--seed", type=int, metavar="N")
    add("--jobs", type=int, metavar="N")
    common.add_format(parser)


def run(args: argparse.Namespace) -> int:
    from twinlang.api.model import load

    if not (args.null or args.null_fix):
        raise TwinlangError("Name the null with --null MODEL, or make it with --null-fix, as in --null-fix c=0.")
    model = common.load_model(args)
    null = (load(args.null).adjust(args.adjust) if args.null else model).fix(common.fixes(args.null_fix))
    names = ("alpha", "power", "estimator", "simulate", "seed", "jobs")
    options = {name: value for name in names if (value := getattr(args, name)) is not None}
    common.show(model.power(null, common.named_numbers("--set", args.set), **options, **population_options(args)), args)
    return 0
