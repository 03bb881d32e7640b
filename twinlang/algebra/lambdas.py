"""The one place where SymPy expressions become Python code."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
from sympy import Expr, Integer, Symbol, lambdify
from sympy.printing.pycode import PythonCodePrinter

COMPLEX_STEP = 1e-40
"""The imaginary part of f(x + ih), over h, is f'(x) with no cancellation (Squire and Trapp 1998), so h can be tiny."""

Lambda: TypeAlias = Callable[..., list[Any]]

_NUMPY = {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "abs": np.abs, "e": np.e}


class _Printer(PythonCodePrinter):
    def _print_Integer(self, number: Integer) -> str:
        """NumPy's functions refuse a whole number beyond 64 bits, such as the 1e20 of log(1e20)."""
        return str(number.p) if abs(number.p) < 2**63 else f"({number.evalf(17)})"


def lambdified(arguments: Sequence[Symbol], expressions: Sequence[Expr], cse: bool | Callable = False) -> Lambda:
    printer = _Printer({"fully_qualified_modules": False, "order": "none"})
    return lambdify(arguments, list(expressions), [_NUMPY], printer, cse=cse, use_imps=False, docstring_limit=0)
