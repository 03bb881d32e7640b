"""Each NAME.twin in tests/bad_models is refused with exactly the message in NAME.txt."""

from pathlib import Path

import pytest

from twinlang import ModelError, load
from twinlang.api.flags import command_line

FOLDER = Path(__file__).parents[1] / "bad_models"


def outcome(path):
    try:
        with command_line():
            load(path).check()
    except ModelError as error:
        return f"{error}\n"
    return "accepted"


@pytest.mark.parametrize("name", sorted(path.stem for path in FOLDER.glob("*.twin")))
def test_message(name, monkeypatch):
    monkeypatch.chdir(FOLDER)
    assert outcome(Path(f"{name}.twin")) == (FOLDER / f"{name}.txt").read_text(encoding="utf-8")
