"""Each kind's share of each variable's variance, as a formula in the parameters alone."""

from __future__ import annotations

from sympy import Expr, S

from twinlang.algebra.compiled import Compiled


def plain_shares(model: Compiled) -> dict[str, dict[str, Expr]]:
    """By variable and kind. A variable is left out if its shares differ by group or member, or with the data."""
    first, *others = model.structure.decompositions.values()
    parameters, result = set(model.theta), {}
    for variable, variances in first.variances.items():
        shares = {kind: S(variance) / first.totals[variable] for kind, variance in variances.items()}
        is_common = all(other.variances.get(variable) == variances for other in others)
        if is_common and all(share.free_symbols <= parameters for share in shares.values()):
            result[variable] = shares
    return result
