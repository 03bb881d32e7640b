"""What the modules below `Model` know of it, so that they need not import it."""

from typing import Protocol, Self, TypeVar

from twinlang.algebra.structure import Structure
from twinlang.language.spec import Spec


class Extendable(Protocol):
    spec: Spec
    structure: Structure

    def extend(self, *statements: str) -> Self: ...


AnyModel = TypeVar("AnyModel", bound=Extendable)
