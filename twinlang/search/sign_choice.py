"""Sign symmetries that hold for the data at hand, though perhaps not for all."""

from collections.abc import Mapping

import numpy as np

from twinlang.algebra.atoms import Datum, Match, data_behind
from twinlang.algebra.compiled import Compiled
from twinlang.data.families import Families
from twinlang.observed.group_data import Units, runs


def symmetries_in(model: Compiled, families: Families) -> list[tuple[int, ...]]:
    """The sets of parameters whose signs can change together, for the kinds of family that these data hold."""
    matches = [each for each in model.structure.inputs if isinstance(each, Match)]
    if not any(isinstance(match.right, Datum) for match in matches):
        return model.sign_symmetries
    data = {d: families.values[d.name][d.member] for match in matches for d in data_behind(match)}
    known = ~np.isnan(list(data.values())).any(0)
    outcomes = Units({}, {}, families.levels).inputs(matches, {datum: values[known] for datum, values in data.items()})
    table = np.array([families.group[known], *outcomes.values()], dtype=int)
    order, starts = runs(table)
    seen = frozenset(map(tuple, table[:, order[starts]].T.tolist()))

    def occurs(group: str, wanted: Mapping[Match, int]) -> bool:
        rows = [row[1:] for row in seen if row[0] == model.spec.groups.index(group)]
        return not rows or any(all(wanted.get(m, x) == x for m, x in zip(matches, row, strict=True)) for row in rows)

    return model.once(seen, lambda: model.sign_symmetries_where(occurs))
