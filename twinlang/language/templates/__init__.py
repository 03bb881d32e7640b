"""Writing the standard twin models for a list of traits."""

import re
import textwrap
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from twinlang.errors import ModelError
from twinlang.language.adjustment import adjust_line
from twinlang.language.mistakes import did_you_mean, listed
from twinlang.language.parser import pattern
from twinlang.language.templates import correlated, covariation, longitudinal
from twinlang.language.templates.draft import WIDTH, Draft

MOST_TRAITS = 32
LONGEST_TRAIT = 64
SOURCE_SETS = ("ACE", "ADE", "AE")
_OPPOSITE_SEX = "Opposite-sex pairs belong in the group DZ."


@dataclass(frozen=True)
class _Template:
    write: Callable[[Draft], None]
    fewest_traits: int
    title: str
    notes: str
    most_traits: int = MOST_TRAITS


_TEMPLATES = {
    "cholesky": _Template(
        covariation.cholesky,
        2,
        "Cholesky {} model",
        "Each factor acts on one trait and on all later ones. The order of the traits changes the paths, "
        "but not the fit, the variance shares or the correlations.",
    ),
    "direct": _Template(
        covariation.direct,
        2,
        "Direct {} model",
        "The parameters are the variances and covariances of each source. They have no bounds, so a variance "
        "may come out negative.",
    ),
    "common-pathway": _Template(
        covariation.common_pathway,
        3,
        "Common pathway {} model",
        "Assumes that the traits covary only through one latent trait, which has a factor of each kind.",
    ),
    "independent-pathway": _Template(
        covariation.independent_pathway,
        3,
        "Independent pathway {} model",
        "Assumes that the traits covary only through one factor of each kind, which acts on each trait directly.",
    ),
    "simplex": _Template(
        longitudinal.simplex,
        3,
        "Simplex {} model",
        "For one measure on several occasions, in order of time. Assumes that an occasion depends on earlier ones "
        "only through the one before it, and that measurement error has the same variance throughout.",
    ),
    "growth": _Template(
        longitudinal.growth,
        3,
        "Latent growth {} model",
        "For one measure on several occasions, at the times 0, 1, 2, ...: edit them if they are uneven. Assumes that "
        "each person follows a straight line, and that what is left at each occasion is unique to it.",
    ),
    "growth-by-age": _Template(
        longitudinal.growth_by_age,
        3,
        "Latent growth {} model, with individual ages,",
        "For one measure on several occasions, each with the person's age then. The level is that at age 0, so centre "
        "the ages. Assumes that each person follows a straight line, and that what is left is unique to an occasion.",
    ),
    "cross-lagged": _Template(
        longitudinal.cross_lagged,
        4,
        "Cross-lagged {} model",
        "For two measures at several waves, listed wave by wave. Assumes that a wave depends on earlier ones only "
        "through the two traits of the one before it: no stable factor, and no measurement error.",
    ),
    "correlated-factors": _Template(
        correlated.correlated_factors,
        2,
        "Correlated factors {} model",
        "Each trait has a factor of each kind, and those of one kind correlate.",
    ),
    "sex-scalar": _Template(
        correlated.sex_scalar,
        1,
        "Scalar sex limitation {} model",
        "The sexes differ in each trait's mean and standard deviation, and in nothing else. " + _OPPOSITE_SEX,
    ),
    "sex-quantitative": _Template(
        correlated.sex_quantitative,
        1,
        "Quantitative sex limitation {} model",
        "The same factors act in both sexes, with the same correlations, and with paths for each sex. " + _OPPOSITE_SEX,
    ),
    "sex-qualitative": _Template(
        correlated.sex_qualitative,
        1,
        "Qualitative sex limitation {} model",
        "Each sex has its own paths and its own additive factors. The other factors are common. " + _OPPOSITE_SEX,
        most_traits=16,
    ),
    "saturated": _Template(
        covariation.saturated,
        1,
        "Saturated model",
        "Every mean, variance and covariance is free in each group. Assumes only that a pair is jointly normal.",
        most_traits=16,
    ),
}

KINDS = tuple(_TEMPLATES)


def new_model(
    kind: str, traits: Sequence[str], sources: str = "ACE", ordinal: Sequence[str] = (), covariates: Sequence[str] = ()
) -> str:
    """The text of a .twin file. The means are adjusted for the `covariates`."""
    if kind not in _TEMPLATES:
        raise ModelError(f"`{kind}` is not a kind of model.{did_you_mean(kind, KINDS)} The kinds are {listed(KINDS)}.")
    if sources.upper() not in SOURCE_SETS:
        raise ModelError(f"the sources are one of {', '.join(SOURCE_SETS)}, not `{sources}`.")
    template = _TEMPLATES[kind]
    traits, ordinal, covariates = (
        [unicodedata.normalize("NFC", name) for name in names] for names in (traits, ordinal, covariates)
    )
    _check_traits(kind, traits, ordinal)
    _check_names([*traits, *covariates])
    draft = Draft(traits, sources, [*covariates, "sex"] if kind.startswith("sex") else covariates)
    if ordinal:
        draft.write(f"ordinal {', '.join(dict.fromkeys(ordinal))}")
    if covariates:
        draft.write(adjust_line(traits, covariates))
    template.write(draft)
    count = f"{len(traits)} trait{'s' if len(traits) > 1 else ''}"
    heading = [f"{template.title.format(sources.upper())} of {count}.", *textwrap.wrap(template.notes, WIDTH)]
    return "".join(f"# {line}\n" for line in heading) + draft.text()


def _check_traits(kind: str, traits: Sequence[str], ordinal: Sequence[str]) -> None:
    template = _TEMPLATES[kind]
    if not template.fewest_traits <= len(traits) <= template.most_traits:
        raise ModelError(
            f"the {kind} model needs from {template.fewest_traits} to {template.most_traits} traits, not {len(traits)}."
            + (" For one trait, use the library's `ace`." if len(traits) == 1 else "")
        )
    if kind == "cross-lagged" and len(traits) % 2:
        raise ModelError("the cross-lagged model needs two traits at each wave. List them as in X1 Y1 X2 Y2.")
    if kind.startswith("sex") and "sex" in traits:
        raise ModelError("`sex` is this model's covariate, so it cannot name a trait. Choose another name.")
    if kind.startswith("growth") and ordinal:
        raise ModelError(
            "each ordinal trait's liability has mean 0 and variance 1, which leaves no growth to model. "
            "Use the simplex or cholesky model."
        )
    for name in ordinal:
        if name not in traits:
            raise ModelError(f"the ordinal `{name}` is not among the traits.{did_you_mean(name, traits)}")


def _check_names(traits: Sequence[str]) -> None:
    for index, trait in enumerate(traits):
        if not re.fullmatch(pattern("NAME"), trait) or len(trait) > LONGEST_TRAIT:
            raise ModelError(
                f"{trait!r} cannot name a trait or covariate. Use up to {LONGEST_TRAIT} letters, digits and `_`, "
                "with no digit first, and give each as a word of its own. `--bind` reads a column of another name."
            )
        if trait in traits[:index]:
            raise ModelError(f"`{trait}` is listed twice. Give each name once.")
