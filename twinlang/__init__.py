"""A language and compiler for twin and family models.

Each name loads its libraries when it is first used, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from twinlang.errors import (
    DataError,
    ModelError,
    NotConvergedError,
    NotIdentifiedError,
    TwinlangError,
    TwinlangWarning,
)

if TYPE_CHECKING:
    from twinlang.api.comparison import Comparison, compare
    from twinlang.api.description import describe
    from twinlang.api.fit import Fit
    from twinlang.api.library import models, new
    from twinlang.api.model import Model, load, parse, power
    from twinlang.api.notebook import load_ipython_extension
    from twinlang.api.study import study

__version__ = "0.2.0"

__all__ = [
    "Comparison",
    "DataError",
    "Fit",
    "Model",
    "ModelError",
    "NotConvergedError",
    "NotIdentifiedError",
    "TwinlangError",
    "TwinlangWarning",
    "compare",
    "describe",
    "load",
    "load_ipython_extension",
    "models",
    "new",
    "parse",
    "power",
    "study",
]

_HOMES = {
    "comparison": ("Comparison", "compare"),
    "description": ("describe",),
    "fit": ("Fit",),
    "library": ("models", "new"),
    "model": ("Model", "load", "parse", "power"),
    "notebook": ("load_ipython_extension",),
    "study": ("study",),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"twinlang.api.{home}"), name)
    raise AttributeError(f"module 'twinlang' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
