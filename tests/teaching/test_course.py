"""The course as a notebook. tests/test_docs.py runs it as a page."""

import json
import runpy
import shutil
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell

from twinlang.classroom.lessons import LESSONS

DOCS = Path(__file__).parents[2] / "docs"
MAKER = runpy.run_path(str(DOCS / "make_course.py"))


def test_the_notebook_the_pictures_and_the_lessons_of_play_follow_the_page():
    assert (DOCS / "course.ipynb").read_text("utf-8") == MAKER["notebook"](), "Run python docs/make_course.py"
    assert all((DOCS / picture).exists() for _, _, picture in MAKER["parts"]() if picture)
    assert all(f"\n## {title}\n" in (DOCS / "course.md").read_text("utf-8") for title in LESSONS)


def test_the_notebook_runs_and_shows_every_result(tmp_path, monkeypatch):
    shutil.copytree(DOCS.parent / "examples", tmp_path / "examples")
    (tmp_path / "docs").mkdir()
    monkeypatch.chdir(tmp_path / "docs")
    shell, shown = InteractiveShell(ipython_dir=str(tmp_path)), []
    for cell in json.loads((DOCS / "course.ipynb").read_text("utf-8"))["cells"]:
        if cell["cell_type"] == "code":
            outcome = shell.run_cell("".join(cell["source"]))
            outcome.raise_error()
            if outcome.result is not None:
                shown.append(getattr(outcome.result, "_repr_svg_", None) or outcome.result._repr_html_)
    page = "".join(show() for show in shown)
    assert page.count("<svg") == 5 and "<math>" in page and "four is not identified" in page and "0.1426" in page
