import time

import twinlang
from twinlang.cli import activity


def test_long_work_is_announced_once(monkeypatch, capsys):
    monkeypatch.setattr(activity, "_PATIENCE", 0.01)
    text, heard = twinlang.new("cholesky", list("uvwxyz")), ""
    with activity.announcing_long_work():
        deadline = time.process_time() + 20
        while "deriving" not in heard and time.process_time() < deadline:
            twinlang.parse(text).check()
            heard += capsys.readouterr().err
    assert heard.count("Still deriving the model's moments...") == 1


def test_a_progress_bar_is_left_to_speak():
    assert activity.activity_in(["twinlang.search.multistart", "twinlang.workers"]) is None
    assert activity.activity_in(["twinlang.search.multistart", "twinlang.inference.nesting"]).startswith(
        "finding which"
    )
