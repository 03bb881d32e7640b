"""The `%%twin` cell magic, which `%load_ext twinlang` installs."""

from __future__ import annotations

import keyword
from typing import Any

from twinlang.api.check import Check
from twinlang.api.model import parse
from twinlang.errors import TwinlangError


def load_ipython_extension(shell: Any) -> None:
    from IPython.core.error import UsageError

    def twin(line: str, cell: str) -> Check:
        """`%%twin NAME` compiles the cell as a model, stores it in NAME (default: model), and shows its check."""
        name = line.strip() or "model"
        if not name.isidentifier() or keyword.iskeyword(name):
            raise UsageError(f"`{name}` cannot be a variable's name. Write %%twin NAME, with the model below it.")
        try:
            shell.user_ns[name] = model = parse("\n" + cell, name)  # so that messages count lines as the cell does
            return model.check()
        except TwinlangError as error:
            raise UsageError(str(error)) from None

    shell.register_magic_function(twin, "cell")
