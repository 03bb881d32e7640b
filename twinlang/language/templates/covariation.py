"""Templates for how several traits covary."""

from twinlang.language.templates.draft import Draft, products


def cholesky(draft: Draft) -> None:
    draft.means()
    for source, kind in draft.sources.items():
        draft.section(f"The {kind} factors, and a row of paths for each trait.")
        factors = draft.factors(source, draft.numbers)
        rows = [draft.params(source + draft.pair(i, j) for j in draft.numbers[:i]) for i in draft.numbers]
        draft.add(" + ".join(products(row, factors)) for row in rows)


def direct(draft: Draft) -> None:
    draft.means()
    columns = []
    for source, kind in draft.sources.items():
        draft.section(f"The {kind} variances and covariances.")
        factors = draft.factors(source, draft.numbers)
        rows = [draft.params(f"v{source}{draft.pair(i, j)}" for j in draft.numbers[:i]) for i in draft.numbers]
        for factor, row in zip(factors, rows, strict=True):
            draft.lines += [f"cov({other}, {factor}) = {name}" for other, name in zip(factors, row[:-1], strict=False)]
            draft.lines.append(f"var({factor}) = {row[-1]}")
        columns.append(factors)
    draft.add(map(" + ".join, zip(*columns, strict=True)))


def common_pathway(draft: Draft) -> None:
    draft.means()
    draft.section("The latent trait, scaled to variance 1, and each trait's loading on it.")
    factors = [draft.factors(source, [""])[0] for source in draft.sources]
    paths = draft.params(f"{source}_f" for source in draft.sources)
    common = draft.fresh("F")
    draft.lines += [f"let {common} = {' + '.join(products(paths, factors))}", f"fix var({common}) = 1"]
    draft.add(f"{loading}*{common}" for loading in draft.params(f"l_{trait}" for trait in draft.traits))
    _specific_factors(draft)


def independent_pathway(draft: Draft) -> None:
    draft.means()
    draft.section("The common factors, and their paths to each trait.")
    columns = []
    for source in draft.sources:
        factor = draft.factors(source, [""])[0]
        columns.append([f"{path}*{factor}" for path in draft.params(f"{source}c_{trait}" for trait in draft.traits)])
    draft.add(map(" + ".join, zip(*columns, strict=True)))
    _specific_factors(draft)


def _specific_factors(draft: Draft) -> None:
    draft.section("What is specific to each trait.")
    columns = []
    for source in draft.sources:
        factors = draft.factors(source, (f"_{trait}" for trait in draft.traits))
        columns.append(products(draft.params(f"{source}s_{trait}" for trait in draft.traits), factors))
    draft.add(map(" + ".join, zip(*columns, strict=True)))


def saturated(draft: Draft) -> None:
    draft.means(" by group, member")
    draft.section("A Cholesky factor of each group's covariance matrix, with twin1's traits first.")
    size = len(draft.traits)
    factors = draft.declare("latent", (f"F{i}" for i in draft.numbers), "")
    causes = [*(f"{factor}[twin1]" for factor in factors), *(f"{factor}[twin2]" for factor in factors)]
    rows = [draft.params((f"l{i}_{j}" for j in range(1, i + 1)), " by group") for i in range(1, 2 * size + 1)]
    sums = [" + ".join(products(row, causes)) for row in rows]
    draft.add(f"{{twin1: {one}, twin2: {other}}}" for one, other in zip(sums[:size], sums[size:], strict=True))
