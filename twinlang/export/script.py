"""A whole OpenMx script, and the table that it reads."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
from sympy import Expr, Matrix

from twinlang import __version__
from twinlang.algebra.atoms import Column, Datum, Match
from twinlang.algebra.compiled import Compiled
from twinlang.algebra.quantities import same_function
from twinlang.export.data_file import data_table
from twinlang.export.groups import group_lines
from twinlang.export.matrices import group_matrices
from twinlang.export.r_code import comment, paragraph, string, strings, wrapped
from twinlang.export.refusals import require_exportable
from twinlang.export.vocabulary import TOP, Vocabulary
from twinlang.fitting.estimate import Estimated

SCRIPT, DATA = "model.R", "model_data.csv"

_INDEPENDENT = 1e-7
"""A constraint's gradient is new if this share of it lies outside the earlier ones. Repeats leave about 1e-15."""

_FIND_DATA = f"""\
# The data lie beside this script. Failing that, they are looked for in the working directory.
script <- c(unlist(lapply(rev(sys.frames()), function(frame) frame$ofile)),
            gsub("~+~", " ", sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)), fixed = TRUE))
places <- file.path(c(dirname(script), "."), "{DATA}")
families <- read.csv(c(places[file.exists(places)], "{DATA}")[1], colClasses = "numeric")"""

_RUN = """\
# First OpenMx only evaluates twinlang's estimates: without constraints, whose derivatives leave them a little moved.
unconstrained <- mxModel(model, as.list(names(model$constraints)), remove = TRUE)
evaluated <- mxRun(unconstrained, useOptimizer = FALSE, silent = TRUE)

# Then it looks for the optimum, starting there. To start elsewhere, use mxTryHard(model), or change the start values.
fit <- mxRun(model)
print(summary(fit))
digits <- function(x) formatC(as.vector(x), digits = 5, format = "g")
print(with(parameters, data.frame(name, twinlang = digits(start), OpenMx = digits(coef(fit)[label]))))"""


def openmx_files(estimated: Estimated) -> dict[str, str]:
    """By file name."""
    require_exportable(estimated.problem.estimator)
    script = _Script(estimated)
    text = "\n".join(script.lines()) + "\n"
    estimator = estimated.problem.estimator
    table = data_table(estimator.model.spec, estimator.observed.families, estimator.units, script.vocabulary)
    return {SCRIPT: text, DATA: table.to_csv(index=False, na_rep="NA", lineterminator="\n")}


def _number(value: float) -> str:
    return repr(float(value)) if np.isfinite(value) else "NA"


class _Script:
    def __init__(self, estimated: Estimated) -> None:
        self._estimated, self._estimator = estimated, estimated.problem.estimator
        fitted = estimated.problem.model
        self._structure = fitted.structure.as_written
        self._model, self._spec = Compiled.of(self._structure, True, fitted.categories), fitted.spec
        self._families = self._estimator.observed.families
        self.vocabulary = Vocabulary(self._structure)
        self._groups = {
            index: self.vocabulary.names("g", name)
            for index, name in enumerate(self._spec.groups)
            if self._estimator.group_sizes[index]
        }

    def lines(self) -> Iterator[str]:
        """The formulas are written first, because they show which inputs and steps are needed."""
        groups = [line for index in self._groups for line in self._group(index)]
        reported = self._reported()
        shared = [*self._constraints(), *self._reported_lines(reported), *self._equilibrium()]
        yield from self._heading()
        yield from ("", "library(OpenMx)", "", *self._data(), "", *self._parameters(), *groups)
        yield from ("", "model <- mxModel(", f'  "{TOP}",', *wrapped(", ".join(self._groups.values()) + ",", "  "))
        yield '  with(parameters, mxMatrix("Full", 1, length(label), free = TRUE, values = start, labels = label,'
        yield '                            lbound = lower, ubound = upper, name = "parameters")),'
        yield from shared
        yield from (*wrapped(f"mxFitFunctionMultigroup({strings(list(self._groups.values()))})", "  "), ")")
        yield 'model <- mxOption(model, "Nudge zero starts", "No")'
        if any("mxConstraint" in line for line in shared):
            yield from paragraph("By default OpenMx may miss a constraint by 0.05, and so fit better than is possible.")
            yield 'model <- mxOption(model, "Feasibility tolerance", 1e-7)'
        if self._spec.ordinal:
            yield from paragraph("OpenMx's default precision for ordinal data would show in the first decimal.")
            yield 'model <- mxOption(model, "mvnRelEps", 1e-5)'
        yield from ("", _RUN)
        if reported:
            yield "print(data.frame(OpenMx = digits(mxEval(reported, fit, compute = TRUE)), name = c("
            yield from (f"  {string(name)}{',' * (at < len(reported))}" for at, name in enumerate(reported, 1))
            yield "))[2:1])"
        yield f'cat("\\nAt twinlang\'s estimates, twinlang has {self._estimated.value:.3f} and OpenMx has",'
        yield '    sprintf("%.3f", evaluated$output$fit), "\\nAt the optimum of OpenMx:\\n")'
        yield "if (fit$output$fit > evaluated$output$fit + 0.01) {"
        yield '  cat("(Its optimiser stopped at a worse point than it was given. Try mxTryHard(model).)\\n")'
        yield "}"
        yield 'cat(sprintf("-2LL %.3f\\n", fit$output$fit))'

    def _heading(self) -> Iterator[str]:
        spec = self._spec
        yield f"# An OpenMx script from twinlang {__version__}. Run it with: Rscript {SCRIPT}"
        yield from paragraph(f"It fits {spec.name} to {self._families.account.source}, by maximum likelihood:")
        for label, text in {"": spec.text, **spec.used}.items():
            yield from ["#", *paragraph(f"That uses {label}:"), "#"] if label else ["#"]
            yield from comment("\n".join(f"    {line}" for line in text.splitlines()))

    def _data(self) -> Iterator[str]:
        spec, vocabulary = self._spec, self.vocabulary
        groups = ", ".join(f"{index + 1} is {spec.groups[index]}" for index in self._groups)
        note = f"One row a family. In the column group, {groups}. The y_ columns are the observed values."
        if vocabulary.inputs:
            note += (
                " The x_ columns are definition variables, with 1 or 0 for a comparison. Where one was missing it "
                "holds a placeholder, and the values that depend on it are NA."
            )
        if self._families.weights is not None:
            note += (
                " The weights have mean 1. OpenMx takes them as counts, so its standard errors are not design-based."
            )
        yield from (*paragraph(note), _FIND_DATA)
        members = range(len(spec.members))
        observed = [vocabulary.value(Column(name, member)) for member in members for name in spec.observed]
        yield from wrapped(f"observed <- {strings(observed)}", "")
        for name in spec.ordinal:
            levels = self._families.levels[name]
            yield from paragraph(f"The categories of {name}, counted from 0, are {', '.join(levels)}.")
            yield from wrapped(f"ordinal <- {strings([vocabulary.value(Column(name, each)) for each in members])}", "")
            yield f"families[ordinal] <- mxFactor(families[ordinal], levels = 0:{len(levels) - 1})"

    def _parameters(self) -> Iterator[str]:
        model, vocabulary, estimates = self._model, self.vocabulary, self._estimated.declared
        rows = [
            (name, vocabulary.parameter(name), start, lower, upper)
            for name, start, lower, upper in zip(model.names, estimates, model.lower, model.upper, strict=True)
        ]
        if unknowns := [step for step in vocabulary.steps if vocabulary.is_unknown(step)]:
            values = zip(unknowns, model.formulas(unknowns)(estimates, {}), strict=True)
            rows += [(step.label, vocabulary.step(step), value, np.nan, np.nan) for step, value in values]
        yield from paragraph("The free parameters, with twinlang's estimates as start values.")
        yield "parameter <- function(name, label, start, lower = NA, upper = NA) {"
        yield from ("  data.frame(name, label, start, lower, upper)", "}")
        yield "parameters <- rbind("
        for at, (name, label, start, lower, upper) in enumerate(rows, 1):
            bounds = f", {_number(lower)}, {_number(upper)}" if np.isfinite([lower, upper]).any() else ""
            yield f'  parameter({string(name)}, "{label}", {_number(start)}{bounds}){"," * (at < len(rows))}'
        yield ")"

    def _group(self, index: int) -> list[str]:
        family, model = self._structure.families[index], self._model
        weight = "" if self._families.weights is None else ', weight = "weight"'
        data = f'mxData(families[families$group == {index + 1}, ], type = "raw"{weight})'
        matrices = group_matrices(family, model.shifts[index])
        return ["", *group_lines(self._groups[index], data, matrices, model.thresholds[index], self.vocabulary)]

    def _constraints(self) -> Iterator[str]:
        """Without those that follow from the others, which OpenMx's optimisers cannot take."""
        problem, constraints = self._estimated.problem, self._model.constraints
        if not len(constraints):
            return
        theta = next(islice(problem.start_values.scattered(0, self._estimated.theta, 0.1), 1), self._estimated.theta)
        declared = problem.model.declared(theta, {})
        gradients = constraints.slopes(declared, problem.model.declared.slopes(theta, problem.space.basis, {}), {})
        note = "The constraints." + " They include those that scale each liability." * bool(self._spec.ordinal)
        yield from ("", *paragraph(note, "  "))
        kept = np.zeros((0, len(theta)))
        for gap, gradient in zip(constraints.expressions, gradients, strict=True):
            new = gradient - kept.T @ (kept @ gradient)
            if np.linalg.norm(new) > _INDEPENDENT * np.linalg.norm(gradient):
                kept = np.vstack([kept, new / np.linalg.norm(new)])
                number, rest = gap.as_coeff_Add()
                yield from self._equality(f"constraint{len(kept)}", rest, -number)

    def _equality(self, name: str, left: Expr, right: Expr) -> list[str]:
        formula = self.vocabulary.printer.formula
        return wrapped(f'mxConstraint(name = "{name}", {formula(left)} == {formula(right)}),', "  ")

    def _reported(self) -> dict[str, Expr]:
        """The derived quantities, and the shares of variance that are the same for everyone."""
        structure, reported = self._structure, dict(self._structure.derived)
        first = structure.decompositions[0, 0]
        for variable, by_kind in first.variances.items():
            totals: Sequence[Expr | None] = [each.totals.get(variable) for each in structure.decompositions.values()]
            if not structure.symbols.find([first.totals[variable]], Datum, Match) and None not in totals:
                for kind, variance in by_kind.items():
                    shares = [
                        each.variances[variable][kind] / each.totals[variable]
                        for each in structure.decompositions.values()
                    ]
                    if variance != 0 and all(same_function(shares[0], share) for share in shares[1:]):
                        reported[f"{kind} share of {variable}"] = shares[0]
        return reported

    def _reported_lines(self, reported: dict[str, Expr]) -> list[str]:
        if not reported:
            return []
        note = paragraph("Derived quantities and shares of variance. Their names are at the end of the script.", "  ")
        return ["", *note, *self.vocabulary.printer.matrix("reported", Matrix(list(reported.values())), "  ")]

    def _equilibrium(self) -> Iterator[str]:
        """Writing a step may add to the list the steps that it needs."""
        vocabulary = self.vocabulary
        if vocabulary.steps:
            note = (
                "The equilibrium. Each q_ is a covariance within a person: a parameter that one more generation must "
                "leave unchanged. The k_ are steps in tracing the covariances of relatives from them."
            )
            yield from ("", *paragraph(note, "  "))
        for step in vocabulary.steps:
            if vocabulary.is_unknown(step):
                yield from self._equality(f"stable_{vocabulary.step(step)}", step, step.definition)
            else:
                yield from vocabulary.printer.matrix(vocabulary.step(step), Matrix([step.definition]), "  ")
