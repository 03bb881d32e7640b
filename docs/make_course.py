"""Writes course.ipynb and the pictures in images/course from course.md. Run it after changing that page.

The page holds the notebook's code in comments that open with `python`, and its own words in those that open with
`notebook`. A picture is the value of the code before it.
"""

import contextlib
import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
_ONLY_ON_THE_PAGE = re.compile(r"<!-- page -->.*?<!-- end -->\n|^```console\n.*?^```\n", re.M | re.S)
_CODE = re.compile(
    r"<!-- python\n(?P<python>.*?)\n-->\n(?:!\[[^\n]*\]\((?P<picture>[^\n]*)\)\n)?"
    r"|(?<=\.twin`:\n\n)```twin\n(?P<model>.*?)\n```\n",
    re.S,
)


def parts() -> Iterator[tuple[str, str, str | None]]:
    """Each cell's type and source, and the file of the picture that it draws."""
    page = _ONLY_ON_THE_PAGE.sub("", (HERE / "course.md").read_text("utf-8"))
    page = re.sub(r"<!-- notebook\n(.*?)-->\n", r"\1", page, flags=re.S)
    end = 0
    for match in _CODE.finditer(page):
        if words := page[end : match.start()].strip("\n"):
            yield "markdown", words, None
        source = match["python"] or f"%%writefile {words.split('`')[-2]}\n{match['model']}"
        yield "code", source, match["picture"]
        end = match.end()
    yield "markdown", page[end:].strip("\n"), None


def notebook() -> str:
    cells = [
        {"cell_type": kind, "id": str(number), "metadata": {}, "source": source.splitlines(keepends=True)}
        | ({"execution_count": None, "outputs": []} if kind == "code" else {})
        for number, (kind, source, _) in enumerate(parts())
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    whole = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4, "nbformat_minor": 5}
    return json.dumps(whole, indent=1, ensure_ascii=False) + "\n"


def draw_pictures() -> None:
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    (HERE / "images" / "course").mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(HERE.parent / "examples", Path(folder, "examples"))
        shell = InteractiveShell.instance(ipython_dir=folder, config=Config(HistoryManager={"enabled": False}))
        with contextlib.chdir(Path(folder, "examples")):
            for kind, source, picture in parts():
                if kind == "code":
                    outcome = shell.run_cell(source)
                    outcome.raise_error()
                    if picture:
                        outcome.result.save(HERE / picture)


if __name__ == "__main__":
    (HERE / "course.ipynb").write_text(notebook(), "utf-8")
    draw_pictures()
