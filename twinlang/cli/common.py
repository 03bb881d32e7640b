"""Options and output that several commands share."""

from __future__ import annotations

import argparse
import math
import re
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, get_args

from twinlang.api.flags import keyword_of
from twinlang.api.keywords import InferenceKeywords, descriptions
from twinlang.errors import TwinlangError
from twinlang.estimators.registry import ESTIMATORS

if TYPE_CHECKING:
    from twinlang.api.model import Model
    from twinlang.api.shown import Shown

MODEL_HELP = "a .twin file, or the name of a library model"
DATA_HELP = "a CSV, text, Excel, SPSS, Stata, SAS, R or Parquet file, or - for standard input"


def described_adder(parser: argparse._ActionsContainer, keywords: type) -> Callable[..., None]:
    """Like `add_argument`. Unless it is given, the help is the description of the flag's keyword."""

    def add(flag: str, **settings: Any) -> None:
        if "help" not in settings:
            text = descriptions(keywords)[keyword_of(flag)].removesuffix(".").replace("%", "%%")
            settings["help"] = text[0].lower() + text[1:]
        parser.add_argument(flag, **settings)

    return add


def add_fix(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fix", action="append", metavar="NAME=VALUE", help="fix a parameter, as a fix line would")


def add_adjust(parser: argparse.ArgumentParser) -> None:
    text = "add these to every mean, as in age,sex; with no data to read, give levels as in sex=female,male"
    parser.add_argument("--adjust", action="append", metavar="COVARIATES", help=text)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)
    add_fix(parser)
    add_adjust(parser)


def fixes(texts: Sequence[str] | None) -> list[str]:
    """`--fix c=0,d=0` is two fixes; `--fix c,d=0` and `--fix 'cov(X,Y)=0'` are one each."""
    one_fix = r"[^=]*=(?:[^=]*(?=,[^=]*=)|.*)|.+"
    return [part.lstrip(",") for text in texts or () for part in re.findall(one_fix, text)]


def load_model(args: argparse.Namespace) -> Model:
    from twinlang.api.model import load

    return load(args.model).adjust(args.adjust).fix(fixes(args.fix))


def add_values(parser: argparse.ArgumentParser, flag: str, text: str) -> None:
    """An option such as `--set a=0.7 c=0.4`, `--set a=0.7,c=0.4` or `--set a=0.7 --set c=0.4`."""
    parser.add_argument(flag, action="append", metavar="NAME=VALUE", help=text)


def named_numbers(flag: str, texts: Sequence[str] | None) -> dict[str, float]:
    """A value may be arithmetic, as in `a=sqrt(0.4)`."""
    result: dict[str, float] = {}
    before_a_name = r"[,\s]+(?=[^,\s=]+\s*=)"
    for item in (item for text in texts or () for item in re.split(before_a_name, text.strip(", ")) if item):
        name, _, number = (part.strip() for part in item.partition("="))
        value = _number(number)
        if not name or value is None:
            raise TwinlangError(
                f"{flag} {item}: write it as {flag} NAME=NUMBER, with a decimal point, or as arithmetic such as "
                f"'{name or 'a'}=sqrt(0.4)'."
            )
        if name in result:
            raise TwinlangError(f"{flag} gives {name} twice.")
        result[name] = value
    return result


def _number(text: str) -> float | None:
    try:
        return float(text) if math.isfinite(float(text)) else None
    except ValueError:
        from twinlang.language.arithmetic import number_from

        return number_from(text)


def join_values(arguments: Sequence[str]) -> list[str]:
    """Joins `--set a=1 b=2` into one argument, so that a file's name may still follow it."""
    result: list[str] = []
    for argument in arguments:
        if len(result) > 1 and result[-2] in ("--set", "--start") and re.fullmatch(r"\w+=.+", argument):
            result[-1] += f",{argument}"
        else:
            result.append(argument)
    return result


def add_estimation(parser: argparse.ArgumentParser) -> None:
    add = described_adder(parser.add_argument_group("estimation"), InferenceKeywords)
    text = f"{', '.join(ESTIMATORS)}; by default, the one that suits the model and the sample"
    add("--estimator", metavar="NAME", help=text)
    add("--ci", choices=get_args(InferenceKeywords.__annotations__["ci"]))
    add("--robust", action=argparse.BooleanOptionalAction)
    for flag in ("--replicates", "--seed", "--jobs"):
        add(flag, type=int, metavar="N")


def estimation_options(args: argparse.Namespace) -> dict[str, Any]:
    names = ("estimator", *InferenceKeywords.__annotations__)
    return {name: value for name in names if (value := getattr(args, name)) is not None}


def add_format(parser: argparse.ArgumentParser) -> None:
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--format", choices=("text", "markdown", "latex", "json"), default="text", help="default: text")
    group.add_argument("--json", action="store_const", dest="format", const="json", help="the same as --format json")


def show(result: Shown, args: argparse.Namespace) -> None:
    """The result to standard output, and its warnings to standard error."""
    from twinlang.report.document import render

    print(result.to_json() if args.format == "json" else render(result.blocks(), args.format))
    for warning in getattr(result, "warnings", ()):
        print(f"warning: {warning}", file=sys.stderr)
