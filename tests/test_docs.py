"""Runs the `$ twinlang` commands that the pages show, and compares what they print with what the pages say.

A page's commands run in order, in a copy of examples/ and models/. A fenced block below a line that ends in a file's
name and a colon, such as `adoptees.twin`:, is written to that file first. In shown output a line `...` stands for any
number of lines. A command shown with no output need only accept its input. Python blocks run in order too, in one
namespace for each page, and must not fail.
"""

import io
import re
import shlex
import shutil
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import pytest

from twinlang.cli.main import main

ROOT = Path(__file__).parent.parent
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if re.search(r"\$ twinlang|```python", page.read_text("utf-8"))
]
NEEDS_A_CLUSTER = "SLURMCluster"
BLOCK = re.compile(r"(?:`(?P<file>[\w./-]+\.\w+)`:\s*)?^```(?P<language>\w*)\n(?P<body>.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.M)


def matches(shown, printed):
    def lines(text):
        return [line.rstrip() for line in text.strip("\n").splitlines()]

    pattern = "".join(r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line + "\n") for line in lines(shown))
    return re.fullmatch(pattern, "".join(line + "\n" for line in lines(printed))) is not None


def run(words):
    """The exit status, and both streams as a terminal would show them."""
    screen, redirected = io.StringIO(), words[-2:-1] == [">"]
    output = io.StringIO() if redirected else screen
    with redirect_stdout(output), redirect_stderr(screen):
        try:
            status = main(words[1 : -2 if redirected else None])
        except SystemExit as stop:
            status = stop.code
    if redirected:
        Path(words[-1]).write_text(output.getvalue(), "utf-8")
    return status, screen.getvalue()


def faults(text):
    namespace = {}
    for block in BLOCK.finditer(text):
        if block["language"] == "console":
            _, *parts = COMMAND.split(block["body"])
            for command, shown in zip(parts[::2], parts[1::2], strict=True):
                if command.split()[:1] == ["twinlang"]:
                    status, printed = run(shlex.split(command.replace("\\\n", " "), comments=True))
                    if not (matches(shown, printed) if shown.strip() else status != 2):
                        yield f"$ {command}\n--- the page shows\n{shown}--- but it prints\n{printed}"
        elif block["language"] == "python" and not block["file"]:
            code = compile(block["body"], "the page's Python", "exec")
            if NEEDS_A_CLUSTER not in block["body"]:
                exec(code, namespace)
        elif block["file"] and block["language"] in ("twin", "toml", "csv"):
            Path(block["file"]).write_text(block["body"], "utf-8")


@pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_shows_what_its_commands_print(page, tmp_path, monkeypatch):
    for folder in ("examples", "models"):
        if (ROOT / folder).is_dir():
            shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    if found := list(faults(page.read_text("utf-8"))):
        pytest.fail("\n".join(found), pytrace=False)


def test_the_runner_notices_a_wrong_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = "Save `m.twin`:\n\n```twin\nuse ae\n```\n\n```console\n$ twinlang check \\\n  m.twin\n{}```\n"
    assert not list(faults(page.format("m is identified: 3 parameters, rank 3.\n...\n")))
    assert list(faults(page.format("m is identified: 3 parameters, rank 3.\n")))
    assert list(faults(page.format("...\nm is identified: 4 parameters, rank 4.\n...\n")))
    assert list(faults("```console\n$ twinlang check absent.twin\n```\n"))
    with pytest.raises(AttributeError):
        list(faults("```python\nimport twinlang\n```\n\n```python\ntwinlang.absent\n```\n"))
