"""A number that is typed as arithmetic, such as `sqrt(0.4)` or `1/3`, in the notation of a model file."""

import math

from twinlang.errors import ModelError
from twinlang.language.constants import constant
from twinlang.language.parser import parse
from twinlang.language.statements import Assignment


def number_from(text: str) -> float | None:
    """None unless the text is a finite number."""
    try:
        statements = parse(f"x = {text}", "") if "#" not in text else []
    except ModelError:
        return None
    if len(statements) != 1 or not isinstance(statements[0], Assignment):
        return None
    value = constant(statements[0].value, {})
    return value if value is not None and math.isfinite(value) else None
