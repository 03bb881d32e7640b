"""From a model's parsed files to a checked model."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from twinlang.language.contents import check_contents
from twinlang.language.covariates import describe_covariates
from twinlang.language.declarations import check_declarations
from twinlang.language.expressions import Expression, Number
from twinlang.language.identical import Identical, check_same, find_identical
from twinlang.language.inheritance import leaves_pedigree_open, pedigrees, with_measures_as_covariates
from twinlang.language.inherited_derives import inherited_derives
from twinlang.language.mistakes import Mistake, refuse
from twinlang.language.outcome_lines import ascertainment, censoring, with_known
from twinlang.language.outline import Outline, lay_out
from twinlang.language.pruning import Pruned, prune
from twinlang.language.relatives import mistaken_for_siblings
from twinlang.language.resolve import lost_twins, resolve
from twinlang.language.shorthand import Shorthand, write_out
from twinlang.language.source import Span
from twinlang.language.spec import (
    TRANSMITTED,
    UNRELATED,
    Constraint,
    Covariate,
    FactorMoment,
    Parameter,
    Relatedness,
    Sources,
    Spec,
)
from twinlang.language.statements import SECOND_MOMENTS, Assignment
from twinlang.language.transmission import check_transmission, parental_terms


def check(name: str, sources: Sources) -> Spec:
    outline, mistakes = lay_out({file.label: file for file in sources.files}, sources.own)
    outline, shorthand = write_out(outline)
    resolved = resolve(outline)
    pruned = prune(outline, [each.line for each in resolved])
    kept = set(map(id, pruned.lines))
    for each in resolved:
        if id(each.line) in kept or not outline.inherited(each.line):
            mistakes += each.mistakes
    mistakes += [*check_declarations(outline, pruned, mistakes), *lost_twins(outline)]
    mistakes += [
        *check_same(outline),
        *mistaken_for_siblings(outline, pruned),
        *check_transmission(outline, pruned.lines),
    ]
    start = Span(sources.own, 1, 1, 1, next(iter(outline.files[sources.own].text.splitlines()), ""))
    if not mistakes and not outline.declarations("observed"):
        message = "this file has no observed variable. Add `observed P` and its equation, or `use` it from a model."
        mistakes.append(Mistake(start, message))
    refuse([*mistakes, *pruned.mistakes])

    covariates, mistakes = describe_covariates(outline, pruned.lines)
    spare = [each.line for each in resolved if each.line.keyword == "let" and id(each.line) not in kept]
    refuse([*mistakes, *check_contents(outline, [*pruned.lines, *(s for s in spare if not outline.inherited(s))])])
    identical = find_identical(outline, pruned, resolved)
    spec = _assemble(name, sources, outline, pruned, covariates, identical, shorthand, start)
    return with_measures_as_covariates(spec) if spec.pedigree_in_data else spec


def _assemble(
    name: str,
    sources: Sources,
    outline: Outline,
    pruned: Pruned,
    covariates: Mapping[str, Covariate],
    identical: Identical,
    shorthand: Shorthand,
    start: Span,
) -> Spec:
    lines = (*pruned.lines, *identical.lines)
    observed = tuple(d.name for d in outline.declarations("observed"))
    ordinal = {d.name for d in outline.declarations("ordinal")}
    equations = _values(lines, "equation")
    declared = [Parameter(d.name, *d.bounds, d.span) for d in outline.declarations("param") if d.name in pruned.names]
    fixes = [line for line in lines if line.keyword == "fix"]
    fixed = {line.names[0]: line.value for line in fixes if outline.defines(line)}
    factors = {factor: kind for factor, kind in outline.factors.items() if factor in pruned.names}
    kinds = [kind for kind in outline.kinds if kind in factors.values() or kind in identical.kinds]
    own = (sources.own, *sources.added)
    parental = parental_terms(lines)
    no_relatedness = Relatedness(Number(start, Fraction(0)), {})
    return Spec(
        name=name,
        text=_joined([outline.files[label].text for label in own]),
        used={label: file.text for label, file in outline.files.items() if label not in own},
        members=outline.listing("members"),
        groups=outline.listing("groups"),
        orders=tuple(sorted(map(int, outline.listing("moments")))),
        observed=observed,
        ordinal=tuple(variable for variable in observed if variable in ordinal),
        thresholds=with_known({name: shorthand.thresholds[name] for name in observed if name in ordinal}, lines),
        censoring=censoring(lines),
        ascertainment=ascertainment(outline),
        covariates=covariates,
        factors=factors | dict.fromkeys(parental, TRANSMITTED),
        relatedness={
            **{kind: _relatedness(lines, kind) for kind in kinds},
            **({TRANSMITTED: no_relatedness} if parental else {}),
            UNRELATED: no_relatedness,
        },
        identical_kinds=identical.kinds,
        same=identical.same,
        pedigrees=pedigrees(outline),
        pedigree_in_data=leaves_pedigree_open(outline, lines),
        parental=parental,
        assortment={(line.names[0], line.names[1]): line.value for line in lines if line.keyword == "assort"},
        parameters={p.name: p for p in declared if p.name not in fixed},
        fixed={p.name: (p, fixed[p.name]) for p in declared if p.name in fixed},
        definitions=_values(lines, "let"),
        equations={variable: equations[variable] for variable in observed},
        covariances={
            frozenset(line.names): FactorMoment(line.value, standardised=line.keyword == "corr")
            for line in lines
            if line.keyword in SECOND_MOMENTS
        },
        skew=_values(lines, "skew"),
        kurt=_values(lines, "kurt"),
        coskew=_values(lines, "coskew"),
        constraints=tuple(Constraint(s.left[0], s.value, s.span) for s in fixes if not outline.defines(s)),
        derived=_values(lines, "derive"),
        inherited_derived=inherited_derives(outline),
        outdated_derived=shorthand.outdated_derived,
        sets={name: names for name, names in shorthand.sets.items() if pruned.names.intersection(names)},
        untyped=shorthand.untyped,
        sources=sources,
    )


def _values(lines: Sequence[Assignment], keyword: str) -> dict[str, Expression]:
    return {line.names[0]: line.value for line in lines if line.keyword == keyword}


def _relatedness(lines: Sequence[Assignment], kind: str) -> Relatedness:
    values = {frozenset(s.names[1:]): s.value for s in lines if s.keyword == "relatedness" and s.names[0] == kind}
    return Relatedness(values.pop(frozenset(), None), values)


def _joined(texts: Sequence[str]) -> str:
    return texts[0] if len(texts) == 1 else "".join(text.removesuffix("\n") + "\n" for text in texts)
