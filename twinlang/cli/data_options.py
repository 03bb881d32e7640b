"""The command-line options that say how to read a table."""

import argparse
from typing import Any

from twinlang.data.options import GENUINE, KEEP_ONE
from twinlang.errors import DataError

_SINGLE = (
    "group_column",
    "family",
    "member_column",
    "pedigree",
    "identical",
    "weight",
    "frequency",
    "double_entry",
    "columns",
    "sheet",
    "decimal",
)

_OPTIONS = (
    ("--bind", "NAME=COLUMN", "a variable's columns: a stem (bmi finds bmi1, bmi2), or x,y with one for each member"),
    ("--group-column", "COLUMN", "the column of group labels (default: zyg, zygosity or group)"),
    ("--group", "GROUP=CODES", "the codes that make a group, as in MZ=1,2; other rows are left out"),
    ("--family", "COLUMN", "the family identifier, for data with one row a person"),
    ("--member-column", "COLUMN", "the column that says which member a row is"),
    ("--member", "MEMBER=CODES", "the codes that mark a member, as in sib=200"),
    ("--pedigree", "ID,FATHER,MOTHER", "the columns of a pedigree, for data with one row a person"),
    ("--identical", "COLUMN", "in a pedigree, the column whose value identical twins share"),
    ("--weight", "COLUMN", "each family's sampling weight"),
    ("--frequency", "COLUMN", "how many families each row stands for"),
    ("--group-probability", "GROUP=COLUMN", "each family's chance of being in a group; the last takes the rest"),
    ("--where", "CONDITION", "keep only these rows, as in 'sex == \"female\" and age >= 18'"),
    ("--define", "'NAME = VALUE'", "a new column, or a set from a stem, as in 'lbmi = log(bmi)'; may be repeated"),
    ("--missing", "[NAME=]CODES", "missing codes, as in --missing=-99, or --missing age=0 for one variable"),
    ("--genuine", "VALUES", "real values that look like missing codes, as in --genuine=-9"),
    ("--levels", "NAME=LABELS", "a variable's categories in order, as in P=no,yes"),
    ("--double-entry", f"{KEEP_ONE}|{GENUINE}", "keep one row of each pair entered twice, or keep mirrored rows"),
    ("--columns", "NAMES", "the names of the columns of a file with no header"),
    ("--sheet", "NAME", "the sheet of a workbook, the data frame of an .RData file, or the file in a zip"),
    ("--decimal", "point|comma", "the decimal mark, where a number such as 1,234 can be read in two ways"),
)


def add_data_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading the data")
    for flag, metavar, text in _OPTIONS:
        single = flag[2:].replace("-", "_") in _SINGLE
        group.add_argument(flag, metavar=metavar, help=text, action="store" if single else "append")


def data_options(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords of the Python API, for the options that were given."""
    missing = args.missing or []
    keywords = {name: getattr(args, name) for name in _SINGLE} | {
        "bind": _by_name("--bind", args.bind, once=True),
        "levels": _by_name("--levels", args.levels, once=True),
        "groups": _by_name("--group", args.group),
        "group_probability": _by_name("--group-probability", args.group_probability, once=True),
        "members": _by_name("--member", args.member),
        "missing": ",".join(text for text in missing if "=" not in text),
        "missing_in": _by_name("--missing", [text for text in missing if "=" in text]),
        "genuine": ",".join(args.genuine or []),
        "define": args.define,
        "where": _all_of(args.where or []),
    }
    return {name: value for name, value in keywords.items() if value}


def _all_of(conditions: list[str]) -> str:
    return conditions[0] if len(conditions) == 1 else " and ".join(f"({condition})" for condition in conditions)


def _by_name(flag: str, texts: list[str] | None, once: bool = False) -> dict[str, str]:
    lists: dict[str, str] = {}
    for text in texts or []:
        name, _, items = (part.strip() for part in text.partition("="))
        if not name or not items.strip(","):
            form = next(metavar for option, metavar, _ in _OPTIONS if option == flag)
            raise DataError(f"{flag} {text}: write it as {flag} {form}.")
        if once and name in lists:
            raise DataError(f"{flag} is given twice for {name}.")
        lists[name] = f"{lists[name]},{items}" if name in lists else items
    return lists
