"""Whether a model is identified, and why, in full. `short_check` takes its parts from here."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from sympy import Expr

from twinlang.data.wording import counted
from twinlang.identification.counts import Statistic
from twinlang.identification.rank import about_discordance, relying_on_discordance
from twinlang.language.outcomes import threshold_name, threshold_number
from twinlang.language.spec import Spec
from twinlang.report.document import WIDTH, Block, CodeBlock, Heading, Paragraph, Table
from twinlang.report.formulas import FormulaList, FormulaTable, as_text
from twinlang.teaching.diagnosis import Diagnosis
from twinlang.teaching.expectations import moment_name
from twinlang.teaching.proposals import Cure, listed
from twinlang.teaching.rivals import Directions, Rivals
from twinlang.teaching.solution import SolvedParameters
from twinlang.teaching.solving import MAX_UNKNOWNS
from twinlang.teaching.special import Special

_MOST_ROWS = 30
_MOST_COLUMNS = 8
_MOST_DIRECTIONS = 3


def some(names: Sequence[str], most: int = _MOST_ROWS, word: str = "and") -> str:
    return listed(names if len(names) <= most else [*names[:most], f"{len(names) - most} more"], word)


def _rest(items: Sequence[object], shown: int = _MOST_ROWS) -> Iterator[Block]:
    if len(items) > shown:
        yield Paragraph(f"--json also gives the other {len(items) - shown}.")


def verdict_blocks(check: Diagnosis) -> Iterator[Block]:
    name, numbers = check.model.spec.name, f"{counted(check.parameters, 'parameter')}, rank {check.rank}"
    if check.identified:
        yield Paragraph(f"{name} is identified: {numbers}.")
    else:
        yield Paragraph(f"{name} is not identified: {numbers}. No data could determine {some(check.unidentified)}.")
    rule = check.model.spec.ascertainment
    if (
        rule
        and rule.trait in check.model.categories
        and any(threshold_number(rule.trait, n) for n in check.unidentified)
    ):
        lowest = threshold_name(rule.trait, rule.threshold)
        yield Paragraph(
            f"A sample of probands' families does not show how common {rule.trait} is. Fix {lowest} to the normal "
            f"quantile of the known prevalence: for 2% above it, `fix {lowest} = 2.054`."
        )
    if names := relying_on_discordance(check.model):
        yield Paragraph(about_discordance(names))
    if constraints := len(check.model.names) - check.parameters:
        yield Paragraph(f"The parameters are counted after {counted(constraints, 'equality constraint')}.")


def _basis_blocks(check: Diagnosis) -> Iterator[Block]:
    if any(count > 2 for count in check.model.categories.values()):
        yield Paragraph("An ordinal trait is taken to have the fewest categories that it can. A fit checks again.")
    elif check.model.spec.ordinal:
        yield Paragraph("An ordinal trait is taken to have two categories, and so one threshold. A fit checks again.")
    if not check.counts:
        yield Paragraph(
            "With covariates, moderators, thresholds or products of factors, the data say more than a list of moments "
            "does. So there are no equations to count, and the rank is that of the " + f"{check.model.layout.subject}."
        )


def _sharing(statistics: Sequence[Statistic], spec: Spec) -> str:
    by_group, groups = defaultdict(list), defaultdict(list)
    for each in statistics:
        by_group[each.group].append(moment_name(each.columns))
    for group, names in by_group.items():
        groups[", ".join(names)].append(group)
    return "; ".join(f"{', '.join(each)}: " * (len(spec.groups) > 1) + names for names, each in groups.items())


def _equation_blocks(check: Diagnosis) -> Iterator[Block]:
    if shown := check.distinct_equations[:_MOST_ROWS]:
        yield Heading("Distinct equations")
        yield FormulaList([(each.name, each.formula) for each in shown])
        yield from _rest(check.distinct_equations)
        yield Heading("The sample statistics that share each")
        rows = [[e.name.name, str(len(e.statistics)), _sharing(e.statistics, check.model.spec)] for e in shown]
        yield Table(["", "", ""], rows, "lrl")


def _count_blocks(check: Diagnosis) -> Iterator[Block]:
    if not (counts := check.counts):
        return
    rows = [
        (check.statistics, "statistics: sample moments of the listed orders"),
        (check.equations, "equations: distinct expectations that are not constant"),
        (check.parameters, "parameters"),
        (check.rank, "rank: how many things the equations determine"),
        (check.df, "equations - parameters"),
        (check.fit_df, "df of the fit: statistics - parameters"),
        (check.fit_df_standardized, "df of the fit to standardized data, where a variable's variances count as one"),
    ]
    yield Heading("Counts")
    yield Table(["", ""], [[str(number), text] for number, text in rows], "rl")
    varying = sum(map(len, counts.equations))
    repeats, constant = varying - len(counts.equations), len(counts.statistics) - varying
    reasons = [f"{repeats} repeat an equation"] * (repeats > 0) + [f"{constant} have a constant expectation"] * (
        constant > 0
    )
    if reasons:
        yield Paragraph(
            f"The df of the fit exceed equations - parameters by {repeats + constant}: of the statistics, "
            f"{listed(reasons)}. Those can show that the model is wrong, but cannot determine another parameter."
        )
    if not check.identified and len(counts.equations) >= check.parameters:
        yield Paragraph("There are enough equations, but some follow from others, so counting alone would mislead.")


def rival_table(rivals: Rivals, short: bool = False) -> Iterator[Block]:
    """The `short` table has a column for each parameter, or only for those that differ if there are many."""
    most, names = _MOST_COLUMNS if short else _MOST_ROWS, list(rivals.first)
    if len(names) > most:
        names = [name for name in names if abs(rivals.first[name] - rivals.second[name]) > 1e-9][:most]
    rows = [[name, *(f"{round(each[name], 4) + 0.0:g}" for each in (rivals.first, rivals.second))] for name in names]
    if short:
        header, *sets = zip(["", "first", "second"], *rows, strict=True)
        yield Table(header, sets, "l" * len(header))
    else:
        yield Table(["", "first", "second"], rows, "lll")
        yield from _rest(list(rivals.first), len(names))


def rotation_blocks(check: Diagnosis) -> Iterator[Block]:
    for factors in check.rotations:
        yield Paragraph(
            f"{listed(factors)} act on the same variables, so any rotation of them into each other fits as well."
        )


def _direction_blocks(directions: Directions, after_rivals: bool) -> Iterator[Block]:
    steps = directions.steps
    yield Heading(
        "The direction that the data cannot see" if len(steps) == 1 else "Directions that the data cannot see"
    )
    if directions.everywhere:
        yield Paragraph("Nothing observable changes when these change together, in any multiple:")
    else:
        start = "the first set" if after_rivals else ", ".join(f"{n} = {x:.3g}" for n, x in directions.at.items())
        yield Paragraph(f"The ridge is curved. From {start}, a small step along it changes these in proportion:")
    shown = steps[:_MOST_DIRECTIONS]
    keys = list(dict.fromkeys(key for step in shown for key in step))
    rows: list[list[Any]] = [[key, *(_short(step[key]) if key in step else "" for step in shown)] for key in keys]
    yield FormulaTable(["", *(["change"] if len(shown) == 1 else [f"change {n + 1}" for n in range(len(shown))])], rows)
    yield from _rest(steps, _MOST_DIRECTIONS)


def _short(number: Expr) -> str:
    return f"{float(number):+.4g}" if number.is_Float else f"{'+' * bool(number > 0)}{number}"


def _estimable_blocks(check: Diagnosis) -> Iterator[Block]:
    yield Heading("What the data still determine")
    formulas = sorted(check.estimable, key=lambda each: len(each.free_symbols) == 1)
    if formulas:
        yield FormulaList([("", each) for each in formulas[:_MOST_ROWS]])
    yield from _rest(formulas)
    if len(formulas) < check.rank:
        yield Paragraph(f"They determine {check.rank} things. The search for formulas gave up after {len(formulas)}.")
    for answer, words in ((True, "determine"), (False, "do not determine")):
        if names := [name for name, each in check.derived_estimable.items() if each is answer]:
            yield Paragraph(f"Of the derived quantities, the data {words} {some(names)}.")


def use_line(spec: Spec) -> str:
    """Where the lines of a cure go."""
    own = spec.sources.own
    if not own.endswith(".twin"):
        return "Add the lines of one, in place of any on the same subject (in Python, with Model.extend):"
    use = f"use {PurePath(own).stem}" if own.startswith("<library>") else f'use "{PurePath(own).name}"'
    same = ", to use with the same options," if spec.sources.added else ""
    return f"Put one in a new file{same} below the line `{use}`:"


def cure_code(cure: Cure) -> CodeBlock:
    beside = f"{cure.lines[0]}  # {cure.title}."
    return CodeBlock(
        beside if len(cure.lines) == 1 and len(beside) < WIDTH - 4 else "\n".join([f"# {cure.title}.", *cure.lines])
    )


def _cure_blocks(check: Diagnosis) -> Iterator[Block]:
    yield Heading("Cures")
    if found := check.cures.found:
        yield Paragraph(f"Each was compiled, and has full rank. {use_line(check.model.spec)}")
    else:
        yield Paragraph("None of the cures that were tried gives full rank. The model may need several at once.")
    yield from map(cure_code, found)
    if any(cure.kind == "fix" for cure in found):
        yield Paragraph("A fix is an assumption. `twinlang bias` shows what a wrong one costs.")
    if check.cures.cut_short:
        yield Paragraph("The model is large or slow, so further members and third moments were not tried.")


def _unidentified_blocks(check: Diagnosis) -> Iterator[Block]:
    yield Heading(f"Two sets of values with the same {'moments' if check.counts else 'distribution'}")
    yield from rival_table(check.rivals) if check.rivals else [Paragraph("The search for a second set gave up.")]
    if check.directions:
        yield from _direction_blocks(check.directions, check.rivals is not None)
    yield from rotation_blocks(check)
    yield from _estimable_blocks(check)
    yield from _cure_blocks(check)


def _solution_blocks(check: Diagnosis, solution: SolvedParameters) -> Iterator[Block]:
    yield Heading("The parameters in terms of the moments" if check.counts else "Uniqueness")
    if solution.steps:
        yield FormulaList([(step.symbol**step.power, step.value) for step in solution.steps])
    if check.counts and solution.unsolved:
        large = f", which has more than {MAX_UNKNOWNS} parameters" * (len(solution.unsolved) > MAX_UNKNOWNS)
        subject = f"at {listed(solution.unsolved)}" if solution.steps else f"on this model{large}"
        yield Paragraph(f"The search for formulas gave up {subject}.")
    if solution.steps and check.df:
        yield Paragraph("There are more equations than parameters, so other formulas hold too. A fit weighs them all.")
    apart = ", apart from the signs below" if check.sign_symmetries else ""
    if solution.rivals:
        yield Paragraph("The solution is not unique. These two sets give the same moments, and a bound must choose:")
        yield from rival_table(solution.rivals)
    elif solution.unique:
        yield Paragraph(f"The solution is unique{apart}.")
    else:
        yield Paragraph(
            f"No nearby values give the same data. Whether distant ones do{apart and apart + ','} was not settled."
        )


def _sign_blocks(check: Diagnosis) -> Iterator[Block]:
    if not (symmetries := check.sign_symmetries):
        return
    yield Heading("Signs")
    yield Paragraph(
        "The data stay the same when all the parameters on one line change sign. A fit makes the first non-negative."
    )
    yield Table([""], [[", ".join(names)] for names in symmetries[:_MOST_ROWS]], "l")
    yield from _rest(symmetries)


def special_condition(special: Special) -> str:
    return special.words or f"{as_text(special.zero)} = 0"


def _special_blocks(check: Diagnosis) -> Iterator[Block]:
    found, untried = check.special_values.found, check.special_values.untried
    yield Heading("Special values")
    if failures := [each for each in found if each.undetermined]:
        yield Paragraph("The rank drops at these values, and near them the estimates are poor:")
        rows = [[special_condition(each), some(each.undetermined)] for each in failures[:_MOST_ROWS]]
        yield Table(["where", "the data lose hold of"], rows, "ll")
        yield from _rest(failures)
    if flat := [f"{each.zero} = 0" for each in found if not each.undetermined]:
        yield Paragraph(
            f"At {some(flat, word='or')}, taken one at a time, the rank drops only because a square has no slope at "
            "zero. The values are still determined there, but a standard error misleads."
        )
    if untried:
        yield Paragraph(f"The search gave up before trying {counted(len(untried), 'parameter')} at zero.")
    elif not found:
        yield Paragraph("Each parameter that may be zero was tried there, and none lowers the rank.")
    yield Paragraph("This list is partial: several zeros at once are not tried. --set checks values of your own.")


def detailed_blocks(check: Diagnosis) -> Iterator[Block]:
    yield from verdict_blocks(check)
    yield from _basis_blocks(check)
    yield from _equation_blocks(check)
    yield from _count_blocks(check)
    if not check.identified:
        yield from _unidentified_blocks(check)
    elif check.solution:
        yield from _solution_blocks(check, check.solution)
        yield from _sign_blocks(check)
        yield from _special_blocks(check)
