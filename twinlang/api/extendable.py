"""What the modules below `Model` know of it, so that they need not import it."""

from typing import Any, Protocol, Self, TypeVar

from twinlang.algebra.structure import Structure
from twinlang.api.options import Fixes
from twinlang.language.spec import Spec


class Extendable(Protocol):
    spec: Spec
    structure: Structure

    def extend(self, *statements: str) -> Self: ...


class Fittable(Extendable, Protocol):
    @property
    def name(self) -> str: ...

    def fix(self, fixes: Fixes) -> Self: ...

    def fit(self, data: Any, *arguments: Any, **keywords: Any) -> Any: ...


AnyModel = TypeVar("AnyModel", bound=Extendable)
