"""Identifiers in several columns that name the same people, such as each row's own and those of its parents."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from twinlang.arrays import Ints
from twinlang.data.column import Cells
from twinlang.data.families import label_key
from twinlang.data.numerals import BLANKS
from twinlang.data.options import DataOptions, code_text
from twinlang.pedigree.kinship import UNKNOWN

_WHOLE_AS_DECIMAL = re.compile(r"\d+[.,]00?|\d([.,]\d+)?e\+\d\d")
"""A column with gaps is often saved as decimals, so that the father 100000 becomes 100000,0 or 1e+05."""
_TEXT = np.dtypes.StringDType()


def joint_identities(columns: Sequence[Cells], options: DataOptions) -> tuple[Ints, int]:
    """A row for each column, with one number for one identifier in all of them; and the number of the identifier 0."""
    arrays = [np.asarray(column.values) for column in columns]
    if _can_join_as_numbers(arrays):
        ranks = Cells("", np.concatenate([*arrays, np.zeros(1, arrays[0].dtype)])).identities()
    else:
        texts = np.concatenate([*map(_spelled_alike, arrays), np.array(["0"], _TEXT)])
        is_blank = texts == ""
        texts[is_blank] = "0"  # so that a column of whole numbers is read as such, which is far quicker
        ranks = np.where(is_blank, UNKNOWN, Cells("", texts).identities())
    identities = ranks[:-1].reshape(len(columns), -1)
    for row, column in zip(identities, columns, strict=True):
        codes = _missing_codes(column.name, options)
        if codes:
            row[column.column(options.decimal).matches(codes)] = UNKNOWN
    return identities, int(ranks[-1])


def _can_join_as_numbers(arrays: Sequence[NDArray]) -> bool:
    """Without the loss of any digit."""
    kinds = {array.dtype.kind for array in arrays}
    if not kinds <= set("fiu"):
        return False
    return len(kinds) == 1 or not any((np.abs(array) >= 2**53).any() for array in arrays)


def _spelled_alike(cells: NDArray) -> NDArray:
    """As text, with whole numbers as plain digits and missing values empty."""
    is_plain = np.strings.isdigit(cells) if cells.dtype.kind == "T" else np.zeros(len(cells), dtype=bool)
    index, distinct = pd.factorize(cells[~is_plain].astype(object))
    result = np.zeros(len(cells), _TEXT)
    result[is_plain] = cells[is_plain]
    result[~is_plain] = np.array([*(_spelling(code_text(cell)) for cell in distinct), ""], _TEXT)[index]
    return result


def _spelling(text: str) -> str:
    if _WHOLE_AS_DECIMAL.fullmatch(text):
        return str(int(Decimal(text.replace(",", "."))))
    return "" if label_key(text) in BLANKS else text


def _missing_codes(column: str, options: DataOptions) -> list[str]:
    """99 may well be a person, so of the general codes only the negative ones apply."""
    own = [codes for name, codes in options.missing_in.items() if label_key(name) == label_key(column)]
    return [*(code for codes in own for code in codes), *(code for code in options.missing if code.startswith("-"))]
