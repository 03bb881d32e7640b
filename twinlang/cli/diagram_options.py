"""The options that say what a path diagram shows."""

import argparse

_OF_A_FIT = ("standardised", "intervals")


def add_diagram_options(parser: argparse.ArgumentParser, of_a_fit: bool) -> None:
    group = parser.add_argument_group("what the diagram shows (by default as much as fits a page)")
    if of_a_fit:
        group.add_argument("--standardised", action="store_true", default=None, help="standardised paths")
        group.add_argument("--intervals", action="store_true", default=None, help="95%% intervals under the estimates")
    either = argparse.BooleanOptionalAction
    group.add_argument("--one-twin", action=either, help="one member, where all are alike")
    group.add_argument("--means", action=either, help="intercepts and covariates")


def diagram_options(args: argparse.Namespace) -> dict[str, bool]:
    """Those that were given, as keywords."""
    given = {name: getattr(args, name, None) for name in (*_OF_A_FIT, "one_twin", "means")}
    return {name: value for name, value in given.items() if value is not None}
