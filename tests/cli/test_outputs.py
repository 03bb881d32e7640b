"""No output destroys a file, and trouble with one place costs no other output."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from cases import ACE, sample

import twinlang
from twinlang.cli.main import main
from twinlang.files import save_file, save_folder
from twinlang.spreadsheet import data_csv, table_csv

SIMULATE = ["simulate", "m.twin", "--set", "mu=0,a=1,c=1,e=1", "--families", "20"]
FIT = ["fit", "ace", "twins.csv", "--ci", "wald"]

posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell and devices")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))
    sample("use ace", ACE).to_csv("twins.csv", index=False)
    Path("proj").mkdir()
    files = {"m.twin": 'use "base.csv"\n', "base.csv": "use ace\n", "mine.twin": "use ade\n", "notes": "my notes\n"}
    files |= {
        "proj/shares.csv": "firm,price\nA,1\n",
        "proj/summary.md": "# The paper\n",
        "proj/summary.tex": "We find\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    Path("shares.csv").write_bytes(Path("twins.csv").read_bytes())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["fit", "ace", "~/shares.csv", "--tables", "."], "is an input"),
        (["fit", "ace", "shares.csv", "--tables", "~"], "is an input"),
        ([*SIMULATE, "-o", "base.csv"], "is an input"),
        ([*SIMULATE, "--covariates-from", "~/twins.csv", "-o", "twins.csv"], "is an input"),
        ([*SIMULATE, "-o", "notes"], "not a .csv file"),
        ([*SIMULATE, "-o", "new.xlsx"], "End the name in .csv"),
        (["compare", "--report", "mine.twin", "ace", "ae", "twins.csv"], "End the name in .html"),
        ([*FIT, "--report", "notes"], "not a .html file"),
        ([*FIT, "--tables", "proj"], "not an earlier version"),
        ([*FIT, "--tables", "proj", "--table-format", "markdown"], "not an earlier version"),
        ([*FIT, "--tables", "proj", "--table-format", "latex"], "not an earlier version"),
        (["diagram", "ace", "--format", "dot", "-o", "notes"], "not a .dot file"),
        ([*FIT, "--report", "x" * 300], "too long"),
        ([*FIT, "--tables", "x" * 300], "too long"),
        (["study", "x" * 300], "too long"),
        (["check", "x" * 300 + "/m.twin"], "no file"),
        (["fit", "ace", "x" * 300], "too long"),
    ],
)
def test_a_refused_output_changes_nothing(arguments, words, capsys):
    before = contents()
    assert main(arguments) == 2
    assert words in capsys.readouterr().err
    assert contents() == before


@pytest.mark.parametrize("form", ["csv", "markdown", "latex"])
def test_an_earlier_output_is_replaced(form):
    options = ["--tables", "out", "--table-format", form]
    assert main([*FIT, *options]) == 0
    first = contents()
    assert main(["compare", "ae", "ade", "twins.csv", "--ci", "wald", *options]) == 0
    assert main(["fit", "ae", "twins.csv", "--estimator", "adf", *options]) == 0
    assert main([*FIT, *options]) == 0
    assert first.items() <= contents().items()


def test_an_earlier_output_is_known_without_an_ending():
    for arguments in ([*SIMULATE, "-o", "sim.txt"], ["diagram", "ae", "--format", "dot", "-o", "x" * 250]):
        assert (main(arguments), main(arguments)) == (0, 0)


@posix
def test_a_replaced_file_keeps_its_permissions_and_its_link():
    Path("real.html").write_text("old")
    os.chmod("real.html", 0o640)
    os.symlink("real.html", "link.html")
    save_file("~/link.html", "new", "html")
    assert (Path("real.html").read_text(), stat.S_IMODE(os.stat("real.html").st_mode)) == ("new", 0o640)


def test_a_full_disk_leaves_every_earlier_file(monkeypatch):
    save_folder("out", {"a.png": "old", "b.png": "old"})
    before, room = contents(), [1]

    def sync(_):
        if not room:
            raise OSError(28, "No space left on device")
        room.pop()

    monkeypatch.setattr(os, "fsync", sync)
    with pytest.raises(twinlang.TwinlangError, match="No space left"):
        save_folder("out", {"a.png": "new", "b.png": "new"})
    assert contents() == before


@posix
@pytest.mark.parametrize(
    ("ending", "status", "words"), [("| true", 0, ""), (">/dev/full", 2, "No space"), (">&-", 2, "it is closed")]
)
def test_tables_are_written_whatever_becomes_of_standard_output(ending, status, words):
    if "full" in ending and not os.path.exists("/dev/full"):
        pytest.skip("no such device")
    command = f"'{sys.executable}' -m twinlang {' '.join(FIT)} --json --tables out {ending}"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert done.returncode == status and words in done.stderr and "Traceback" not in done.stderr
    assert "additive" in Path("out/shares.csv").read_text()


@pytest.mark.parametrize("label", ["=1+1", " @x", "＝A1", "-1+cmd"])
def test_results_and_data_share_one_rule_for_formulas(label):
    assert f'"\'{label}"' in table_csv(pd.DataFrame({"x": [label]}))
    with pytest.raises(twinlang.TwinlangError, match="formula"):
        data_csv(pd.DataFrame({"x": [label]}))
    assert data_csv(pd.DataFrame({"x": ["+", "-1"]})) == "x\n+\n-1\n"
