"""The models that come with twinlang, and those that it can write."""

from collections.abc import Sequence

from twinlang.language import library, templates


def models() -> dict[str, str]:
    """Each library model's name and what it is for. `load(name).text` is the model."""
    return {name: library.summary(name) for name in library.names()}


def new(kind: str, traits: Sequence[str]) -> str:
    """The text of a multivariate model, to save or to `parse`."""
    return templates.new_model(kind, [traits] if isinstance(traits, str) else traits)
