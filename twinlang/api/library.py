"""The models that come with twinlang, and those that it can write."""

from collections.abc import Sequence

from twinlang.api.public import public
from twinlang.language import library, templates


def models() -> dict[str, str]:
    """Each library model's name and what it is for. `load(name).text` is the model."""
    return {name: library.summary(name) for name in library.names()}


@public
def new(
    kind: str,
    traits: Sequence[str] | str,
    *,
    sources: str = "ACE",
    ordinal: Sequence[str] | str = (),
    adjust: Sequence[str] | str = (),
) -> str:
    """The text of a model of these traits, to save or to `parse`.

    kind: the structure, such as "cholesky", "growth" or "sex-quantitative".
    sources: "ACE", "ADE" or "AE".
    ordinal: the traits that hold ordered categories.
    adjust: the covariates to add to every mean.
    """
    return templates.new_model(kind, _names(traits), sources, _names(ordinal), _names(adjust))


def _names(names: Sequence[str] | str) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
