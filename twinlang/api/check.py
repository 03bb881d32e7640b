"""The answer to whether a model is identified."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from twinlang.api.shown import Shown
from twinlang.report.checks import check_blocks, check_data
from twinlang.report.document import Block
from twinlang.teaching.diagnosis import Diagnosis


class Check(Diagnosis, Shown):
    def blocks(self) -> Iterable[Block]:
        return check_blocks(self)

    def _data(self) -> dict[str, Any]:
        return check_data(self)
