"""A description as .twin text, and a sample as a table with one row a family."""

import numpy as np
import pandas as pd

from generated.description import GROUP, MEMBER
from generated.implied import GENETIC, SIBLING_RELATEDNESS


def model_text(model, presentation):
    return _Writer(model, presentation).text()


class _Writer:
    def __init__(self, model, presentation):
        self.model = model
        self.presentation = presentation
        self.name = presentation.name
        seed = presentation.statement_seed
        self.rng = None if seed is None else np.random.default_rng(seed)

    def text(self):
        parameters = list(self.parameters())
        others = [*self.family(), *self.variables(), *self.equations(), *self.constraints()]
        # Parameters keep the presentation's order among themselves, since the sign rule refers to it.
        lines = self.ordered([None] * len(parameters) + others)
        return "".join((line or parameters.pop(0)) + "\n" for line in lines)

    def ordered(self, items):
        items = list(items)
        if self.rng is not None:
            self.rng.shuffle(items)
        return items

    def listed(self, names):
        return ", ".join(map(self.name, names))

    def family(self):
        model = self.model
        uses_library = len(model.groups) == 2 and not self.presentation.names
        yield "use twins" if uses_library else f"groups {self.listed(self.ordered(model.groups))}"
        yield f"members {self.listed(model.members)}"
        for kind in model.kinds:
            siblings = fraternal = SIBLING_RELATEDNESS[kind]
            if not uses_library:
                yield f"relatedness {self.name(kind)} = {siblings}"
            if kind == "additive" and model.opposite_sex_relatedness:
                first, second = (f"{self.name('sex')}[{self.name(twin)}]" for twin in model.members)
                fraternal = (
                    f"0.5*({first} == {second}) + {self.name(model.opposite_sex_relatedness)}*({first} != {second})"
                )
            if kind in GENETIC and (fraternal != siblings or not uses_library):
                choices = [f"{self.name(group)}: {1 if same else fraternal}" for group, same in model.groups.items()]
                yield f"relatedness {self.name(kind)}({self.listed(model.members[:2])}) = {{{', '.join(choices)}}}"

    def variables(self):
        for name, trait in self.model.traits.items():
            yield f"observed {self.name(name)}"
            if trait.thresholds:
                yield f"ordinal {self.name(name)}"
            yield from self.outcomes(name, trait)
        for name, covariate in self.model.covariates.items():
            line = f"covariate {self.name(name)}"
            if covariate.lists_levels:
                line += " in " + ", ".join(self.literal(name, level) for level in range(len(covariate.levels)))
            yield line + (" per family" if covariate.per_family else "")
        for name, kind in self.model.factors.items():
            yield f"latent {self.name(name)} ~ {self.name(kind)}"

    def outcomes(self, name, trait):
        written, model = self.name(name), self.model

        def value(number):
            return number if trait.thresholds else float(self.presentation.written_value(name, number))

        if trait.thresholds_by:
            yield f"thresholds {written} by {trait.thresholds_by}"
        for side, limit in (("below", trait.floor), ("above", trait.ceiling)):
            if limit is not None:
                yield f"censored {written} {side} {value(limit)!r}"
        if trait.own_limits:
            yield "covariate seen"
            yield f"censored {written} above if (seen == 0)"
        if model.selection and name == "X":
            members, lowest = model.selection
            if len(members) > 1:
                yield f"selected any({written} >= {value(lowest)!r})"
            else:
                yield f"selected {written}[{self.name(model.members[0])}] >= {value(lowest)!r}"

    def parameters(self):
        for name in self.presentation.parameter_order:
            parameter = self.model.parameters[name]
            if parameter.role == "threshold":
                continue
            bounds = ""
            if parameter.lower is not None and parameter.upper is not None:
                bounds = f" in [{self.number(name, parameter.lower)}, {self.number(name, parameter.upper)}]"
            elif parameter.lower is not None:
                bounds = f" >= {self.number(name, parameter.lower)}"
            elif parameter.upper is not None:
                bounds = f" <= {self.number(name, parameter.upper)}"
            yield f"param {self.name(name)}{bounds}"

    def number(self, parameter, value):
        return repr(self.presentation.in_written_units(self.model.parameters[parameter], value))

    def equations(self):
        for name, trait in self.model.traits.items():
            parts = [self.term(term) for term in trait.mean]
            parts += [f"{self.name(parameter)}*{self.name(cause)}" for cause, parameter in trait.causes.items()]
            parts += [f"({self.sum(path)})*{self.name(factor)}" for factor, path in trait.paths.items()]
            yield f"{self.name(name)} = " + "\n    + ".join(self.ordered(parts))
        between = "corr" if self.model.form == "correlated factors" else "cov"
        for (first, second), terms in self.model.factor_moments.items():
            moment = f"var({self.name(first)})" if first == second else f"{between}({self.listed([first, second])})"
            yield f"{moment} = {self.sum(terms)}"

    def sum(self, terms):
        return " + ".join(self.ordered(map(self.term, terms)))

    def term(self, term):
        text = "1" if term.parameter is None else self.name(term.parameter)
        if term.moderator is not None:
            text += f"*{self.name(term.moderator)}"
        if term.by in (GROUP, MEMBER):
            choices = [f"{self.name(self.model.levels(term.by)[level])}: {text}" for level in term.levels]
            return f"{{{', '.join(choices)}, else: 0}}"
        if term.by is not None:
            (level,) = term.levels
            text += f"*({self.name(term.by)} == {self.literal(term.by, level)})"
        return text

    def literal(self, covariate, level):
        code = self.presentation.level(self.model, covariate, level)
        return f'"{code}"' if isinstance(code, str) else str(code)

    def constraints(self):
        model = self.model
        for name in model.fixed:
            yield f"fix {self.name(name)} = {self.number(name, model.parameters[name].value)}"
        for replaced, kept in model.equal.items():
            yield f"fix {self.name(replaced)} = {self.name(kept)}"
        for constraint in model.fixed_variances:
            arguments = [constraint.trait, constraint.kind] if constraint.kind else [constraint.trait]
            value = constraint.value * self.presentation.scale({constraint.trait: 2})
            yield f"fix var({self.listed(arguments)}) = {value!r}"
        for name, trait in model.heritabilities.items():
            yield f"derive {self.name(name)} = var({self.listed([trait, 'additive'])}) / var({self.name(trait)})"


def table(model, sample, presentation):
    groups = [presentation.name(group) for group in model.groups]
    columns = {"zygosity": [groups[number] for number in sample.design[GROUP][:, 0]]}
    if model.has_uncertain_groups:
        columns = {"chance": sample.chance_of_first_group}
    if model.weighting:
        columns[model.weighting] = sample.weights
    variables = {name: sample.traits[:, :, t] for t, name in enumerate(model.traits)}
    if any(trait.own_limits for trait in model.traits.values()):
        variables["seen"] = 1.0 * (sample.sides == 0).all(axis=2)
    rng = np.random.default_rng(presentation.placeholder_seed)
    for name, covariate in model.covariates.items():
        variables[name] = _with_placeholders(covariate, sample.design[name], sample.absent(), rng)
    for name, values in variables.items():
        stem = presentation.name(name)
        if name in model.covariates and model.covariates[name].per_family:
            columns[stem] = _column(model, name, values[:, 0], presentation)
            continue
        for m, member in enumerate(model.members):
            suffix = str(m + 1) if model.numbered_columns else "_" + presentation.name(member)
            columns[stem + suffix] = _column(model, name, values[:, m], presentation)
    frame = pd.DataFrame(columns)
    if presentation.row_seed is not None:
        frame = frame.sample(frac=1, random_state=presentation.row_seed, ignore_index=True)
    return frame


def _with_placeholders(covariate, values, absent, rng):
    """OpenMx drops a family for one missing covariate, so its users fill in those of absent members."""
    if covariate.per_family:
        return values
    if covariate.shared_by != "nobody" and covariate.levels:
        choices = [np.nan, values]  # identical twins stay of one sex
    elif covariate.levels:
        choices = [np.nan, values, 0, len(covariate.levels) - 1]
    else:
        choices = [np.nan, values, 0, 3]  # 3 lies beyond the real values
    return np.where(absent, choices[rng.integers(len(choices))], values)


def _column(model, name, values, presentation):
    if name in model.covariates and model.covariates[name].levels:
        return [None if np.isnan(level) else presentation.level(model, name, int(level)) for level in values]
    if name in presentation.codes:
        return [None if np.isnan(category) else presentation.codes[name][int(category)] for category in values]
    return presentation.written_value(name, values)


def options(model, presentation):
    """How to read the table."""
    weighting = {model.weighting: model.weighting} if model.weighting else {}
    first = presentation.name(next(iter(model.groups)))
    return weighting | ({"group_probability": {first: "chance"}} if model.has_uncertain_groups else {})
