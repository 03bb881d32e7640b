import pytest
from IPython.core.error import UsageError
from IPython.core.interactiveshell import InteractiveShell


@pytest.fixture
def shell(tmp_path):
    shell = InteractiveShell(ipython_dir=str(tmp_path))
    shell.run_line_magic("load_ext", "twinlang")
    return shell


def test_the_magic_keeps_the_model_and_shows_its_check(shell):
    check = shell.run_cell_magic("twin", "mine", "use ace\nfix c = 0\n")
    assert shell.user_ns["mine"].parameters == ["mu", "a", "e"] and "mine is identified" in check._repr_html_()
    shell.run_cell_magic("twin", "", "use acde\n")
    assert not shell.user_ns["model"].check().identified


def test_a_mistake_is_a_message_with_the_cells_own_line_number(shell):
    with pytest.raises(UsageError, match="mine:3:5"):
        shell.run_cell_magic("twin", "mine", "use ace\nfix cc = 0\n")
    with pytest.raises(UsageError, match="variable's name"):
        shell.run_cell_magic("twin", "two words", "use ace\n")
    assert "mine" not in shell.user_ns
