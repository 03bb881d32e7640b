"""The command-line options that say how to read a table."""

import argparse
from typing import Any

from twinlang.api.flags import keyword_of
from twinlang.api.keywords import DataKeywords
from twinlang.cli.common import described_adder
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

_FORMS = {
    "--bind": "NAME=COLUMN",
    "--group-column": "COLUMN",
    "--group": "GROUP=CODES",
    "--family": "COLUMN",
    "--member-column": "COLUMN",
    "--member": "MEMBER=CODES",
    "--pedigree": "ID,FATHER,MOTHER",
    "--identical": "COLUMN",
    "--weight": "COLUMN",
    "--frequency": "COLUMN",
    "--group-probability": "GROUP=COLUMN",
    "--where": "CONDITION",
    "--define": "'NAME = VALUE'",
    "--missing": "[NAME=]CODES",
    "--genuine": "VALUES",
    "--levels": "NAME=LABELS",
    "--double-entry": f"{KEEP_ONE}|{GENUINE}",
    "--columns": "NAMES",
    "--sheet": "NAME",
    "--decimal": "point|comma",
}


def add_data_options(parser: argparse.ArgumentParser) -> None:
    add = described_adder(parser.add_argument_group("reading the data"), DataKeywords)
    for flag, form in _FORMS.items():
        add(flag, metavar=form, action="store" if keyword_of(flag) in _SINGLE else "append")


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
            raise DataError(f"{flag} {text}: write it as {flag} {_FORMS[flag]}.")
        if once and name in lists:
            raise DataError(f"{flag} is given twice for {name}.")
        lists[name] = f"{lists[name]},{items}" if name in lists else items
    return lists
