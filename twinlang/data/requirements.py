"""What a model asks of the data."""

from collections.abc import Mapping
from dataclasses import dataclass

from twinlang.language.spec import Covariate


@dataclass(frozen=True)
class Requirements:
    members: tuple[str, ...]
    groups: tuple[str, ...]
    traits: tuple[str, ...]
    ordinal: tuple[str, ...]
    covariates: tuple[Covariate, ...]
    """Those that still matter after `fix`."""
    alike: tuple[int, ...]
    """A label for each member. The model is the same when members with one label trade places."""
    closeness: Mapping[str, tuple[float, ...]]
    """For each group, the first two members' relatedness, for each kind where that is a plain number in every group."""
    moderated: tuple[str, ...] = ()
    """The traits whose paths change with a moderator, or that hold products of factors."""
    censored: tuple[str, ...] = ()
    unused: tuple[str, ...] = ()
    """Variables that the model declares and no longer reads after `fix`. Options may name them, to no effect."""
    has_pedigree_in_data: bool = False
    """Whether the data must say who is related to whom."""
