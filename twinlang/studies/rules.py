"""Rules that pick one model in each sample, and are then scored as one estimator."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from twinlang.errors import TwinlangError
from twinlang.studies.design import TIES, Cell, Rule
from twinlang.studies.plan import comparable_sets
from twinlang.studies.sections import Section

_CONDITION = re.compile(r"r_(\w+)<(?:(\d+(?:\.\d+)?)\*?)?r_(\w+)")


def read_rule(name: str, table: Any) -> Rule:
    if isinstance(table, dict) and "lowest_bic" in table:
        section = Section(table, ("lowest_bic", "ties"))
        if (ties := section.get("ties", str, default=TIES[0])) not in TIES:
            raise TwinlangError(f"`ties` is {' or '.join(TIES)}, not {ties}.")
        return Rule(name, tuple(dict.fromkeys(section.items("lowest_bic", str))), ties)
    section = Section(table, ("lowest_bic", "if", "then", "else", "trait"))
    if not (match := _CONDITION.fullmatch("".join(section.get("if", str).split()))):
        raise TwinlangError('`if` compares two groups\' correlations, in the form "r_MZ < 2 * r_DZ".')
    models, trait = (section.get("then", str), section.get("else", str)), section.get("trait", str, default="")
    return Rule(name, models, groups=(match[1], match[3]), factor=float(match[2] or 1), trait=trait)


def check_rule(rule: Rule, cells: Sequence[Cell]) -> Rule:
    """The rule, with its trait filled in. It applies in the cells that fit all its models."""
    if any(each.name == rule.name for cell in cells for each in cell.candidates):
        raise TwinlangError("a model has the same name. Rename one of them.")
    served = [cell for cell in cells if set(rule.models) <= {each.name for each in cell.candidates}]
    if not served:
        raise TwinlangError(f"no cell fits all of {', '.join(rule.models)}. List them under `fit`.")
    for cell in served:
        spec = cell.population.model.spec
        if not rule.groups:
            if not any(set(rule.models) <= set(each) for each in comparable_sets(cell.candidates)):
                raise TwinlangError(
                    "its models must share their variables, their moments, and the estimator ml or adf."
                )
            continue
        rule = rule if rule.trait or len(spec.observed) > 1 else replace(rule, trait=spec.observed[0])
        if rule.trait not in spec.observed or rule.trait in spec.ordinal or len(spec.members) < 2:
            raise TwinlangError(f"`trait` must name a continuous trait of {spec.name}, measured on two members.")
        if not set(rule.groups) <= {group for group, count in zip(spec.groups, cell.counts, strict=True) if count}:
            raise TwinlangError(f"it needs families in {' and '.join(rule.groups)}, and {cell.name} has {cell.size}.")
    return rule
