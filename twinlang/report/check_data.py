"""Whether a model is identified, and why, as data for JSON."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from twinlang.identification.rank import relying_on_discordance
from twinlang.report.formulas import as_json
from twinlang.teaching.diagnosis import Diagnosis
from twinlang.teaching.expectations import moment_name


def _equation_data(check: Diagnosis) -> Iterator[dict[str, Any]]:
    for each in check.distinct_equations:
        statistics = [{"group": s.group, "moment": moment_name(s.columns)} for s in each.statistics]
        yield {"name": each.name.name, "formula": as_json(each.formula), "statistics": statistics}


def check_data(check: Diagnosis) -> dict[str, Any]:
    plain = ("identified", "statistics", "equations", "parameters", "rank", "df", "fit_df", "fit_df_standardized")
    directions, solution, special = check.directions, check.solution, check.special_values
    return {
        "name": check.model.spec.name,
        **{name: getattr(check, name) for name in (*plain, "unidentified")},
        "estimable": [as_json(each) for each in check.estimable],
        "derived_estimable": check.derived_estimable,
        "distinct_equations": list(_equation_data(check)),
        "same_data": check.rivals and [check.rivals.first, check.rivals.second],
        "directions": [{as_json(k): float(x) for k, x in step.items()} for step in directions.steps]
        if directions
        else [],
        "directions_at": directions.at if directions and not directions.everywhere else None,
        "cures": [vars(cure) for cure in check.cures.found],
        "sign_symmetries": check.sign_symmetries,
        "special_values": [{"zero": as_json(each.zero), "undetermined": each.undetermined} for each in special.found],
        "solution": {as_json(s.symbol**s.power): as_json(s.value) for s in solution.steps} if solution else {},
        "relies_on_discordance": relying_on_discordance(check.model),
        "unique": solution.unique if solution else check.identified,
        "rotations": check.rotations,
        "warnings": check.warnings,
        "gave_up": list(_given_up(check)),
    }


def _given_up(check: Diagnosis) -> Iterator[str]:
    """The keys whose search stopped short."""
    stopped = {
        "estimable": len(check.estimable) < check.rank,
        "same_data": not check.identified and not check.rivals,
        "cures": check.cures.cut_short,
        "special_values": check.special_values.untried,
        "solution": check.solution and check.solution.unsolved,
    }
    return (key for key, value in stopped.items() if value)
