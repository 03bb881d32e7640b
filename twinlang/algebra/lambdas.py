"""The one place where SymPy expressions become Python code."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from sympy import Expr, Symbol, lambdify
from sympy.printing.pycode import PythonCodePrinter

COMPLEX_STEP = 1e-40
"""The imaginary part of f(x + ih), over h, is f'(x) with no cancellation (Squire and Trapp 1998), so h can be tiny."""

Lambda: TypeAlias = Callable[..., list[Any]]

_NUMPY = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "abs": np.abs, "e": np.e}


def lambdified(arguments: Sequence[Symbol], expressions: Sequence[Expr], cse: bool | Callable = False) -> Lambda:
    printer = PythonCodePrinter({"fully_qualified_modules": False, "order": "none"})
    return lambdify(arguments, list(expressions), [_NUMPY], printer, cse=cse, use_imps=False, docstring_limit=0)
