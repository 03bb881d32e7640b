"""Studies: their figures, and that no way of running or stopping one changes them."""

import json
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import twinlang
from twinlang import workers
from twinlang.studies.file import read_design
from twinlang.studies.replicate import sample_of

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

HERE = Path(__file__).parent
TWINS = """seed = 3
replicates = 150
families = 300
fit = ["ace", "ade", "ae"]
intervals = false
[rules]
classical = { if = "r_MZ < 2 * r_DZ", then = "ace", else = "ade" }
first = { lowest_bic = ["ace", "ade"] }
[[cells]]
name = "=AE"
truth = "ae"
set = { mu = 0, a = "-sqrt(0.5)", e = "sqrt(0.5)" }
"""


def run(folder, text=TWINS, **options):
    (folder / "s.toml").write_text(text)
    return twinlang.study(folder / "s.toml", **{"jobs": 1, "plots": False} | options)


def stored(folder):
    return sum(path.read_text().count('"replicate"') for path in folder.glob("s.results/*.jsonl"))


def wait_for_records(folder, count):
    for _ in range(12_000):
        if stored(folder) >= count:
            return
        time.sleep(0.005)
    raise AssertionError("no records came")


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return run(tmp_path_factory.mktemp("whole"))


def test_the_figures_for_a_mean_match_their_closed_forms(tmp_path):
    (tmp_path / "mean.twin").write_text("members one\nobserved X\nlatent F\nparam m\nX = m + F")
    found = run(
        tmp_path,
        """families = 100
replicates = 400
fit = ["mean.twin", "zero"]
alpha = 0.05
models.zero = { model = "mean.twin", fix = { m = 0 } }
cells = [{ truth = "mean.twin", vary = { m = [0, 0.15] } }]
""",
    )
    for row in found.estimates.query("quantity == 'm'").itertuples():
        assert row.bias == pytest.approx(0, abs=0.02) and row.bias_mcse == pytest.approx(0.005, rel=0.15)
        assert row.sd == pytest.approx(0.1, abs=0.015) and row.sd_mcse == pytest.approx(0.1 / np.sqrt(800), rel=0.3)
        assert row.coverage == pytest.approx(0.95, abs=0.035)
    assert found.tests.rejected.tolist() == pytest.approx([0.05, stats.ncx2.sf(3.8415, 1, 2.25)], abs=0.06)
    needed = found.sample_sizes.query("power == 0.9").iloc[-1]
    assert needed.needed == pytest.approx(10.507 / 0.15**2, abs=3 * needed.needed_mcse)


def test_rules_and_choices_follow_from_the_single_fits(whole):
    (cell,) = read_design(whole.folder.with_suffix(".toml")).cells
    pairs = [sample_of(cell, at).values["P"] for at in range(150)]
    ace = np.array([np.corrcoef(each[:, :150])[0, 1] < 2 * np.corrcoef(each[:, 150:])[0, 1] for each in pairs])
    shared, bic = (
        whole.fits.pivot(index="replicate", columns="model", values=v) for v in ("estimate share(P, shared)", "bic")
    )
    estimates = whole.estimates.set_index(["model", "quantity"])
    assert estimates.bias["classical", "share(P, shared)"] == pytest.approx((shared.ace * ace).mean())
    assert estimates.truth["ace", "c"] == 0 and estimates.truth["ace", "a"] == pytest.approx(np.sqrt(0.5))
    chosen = whole.choices.set_index(["rule", "choice"]).chosen
    assert chosen["classical", "ace"] == pytest.approx(ace.mean())
    assert chosen["first", "ade"] == pytest.approx((bic.ade < bic.ace - 0.001).mean())
    assert chosen["lowest BIC", "ae"] == pytest.approx((bic.idxmin(axis=1) == "ae").mean())
    assert whole.bic_pairs.equivocal[1] == pytest.approx(((bic.ace - bic.ae).abs() <= 10).mean())
    assert '\n"\'=AE",' in (whole.folder / "tests.csv").read_text()
    assert set(whole.plots()) == {"bias", "sd", "tests", "choices"}


def test_ties_are_shown_and_failures_counted(tmp_path):
    text = """replicates = 4
fit = ["ace", "same"]
intervals = false
models.same = "ace"
cells = [{ truth = "ace", families = [400, 1], tests = false, set = { mu = 0, a = 1, c = 1, e = 1 } }]
"""
    found = run(tmp_path, text)
    assert found.choices.query("chosen > 0")[["choice", "chosen"]].values.tolist() == [["ace = same", 1.0]]
    assert found.failures.failed.tolist() == [0, 0, 4, 4]
    assert "8 of 16 fits failed" in repr(found) and json.loads(found.to_json())["estimates"][-1]["bias"] is None


def test_a_killed_run_with_a_torn_line_resumes_and_extends(tmp_path, whole):
    (tmp_path / "s.toml").write_text(TWINS)
    command = [sys.executable, "-m", "twinlang", "study", "s.toml", "--jobs", "1", "--replicates", "5000"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            wait_for_records(tmp_path, 10)
        finally:
            process.kill()
    (path,) = tmp_path.glob("s.results/*.jsonl")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:12])[:-30])
    assert "Only 9 of 5,000" in twinlang.study(tmp_path / "s.results").warnings[0]
    assert run(tmp_path, replicates=20).replicates == 20
    assert run(tmp_path, TWINS + "# a comment\n").to_dict() == whole.to_dict()
    assert stored(tmp_path) == 151


def test_two_runs_on_one_folder_count_each_replicate_once(tmp_path):
    first = run(tmp_path, replicates=5).to_dict()
    (path,) = tmp_path.glob("s.results/*.jsonl")
    path.with_name("records-other.jsonl").write_text(path.read_text())
    assert run(tmp_path, replicates=5).to_dict() == first


def test_any_number_of_jobs_gives_the_same(tmp_path, whole, monkeypatch):
    monkeypatch.setattr(workers, "_WORTH_STARTING", 0)
    assert run(tmp_path, jobs=2).to_dict() == whole.to_dict()


def test_a_cluster_that_loses_a_worker_gives_the_same(tmp_path, whole):
    distributed = pytest.importorskip("distributed")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        victim, seen = cluster.workers[0].pid, []

        def kill():
            wait_for_records(tmp_path, 10)
            os.kill(victim, 9)
            seen.append(stored(tmp_path))

        killer = threading.Thread(target=kill)
        killer.start()
        found = run(tmp_path, scheduler=cluster.scheduler_address)
        killer.join()
    assert seen[0] < 150 and found.to_dict() == whole.to_dict()


def test_a_changed_study_or_model_is_not_mixed_in(tmp_path):
    model, text = tmp_path / "own.twin", TWINS.replace('truth = "ae"', 'truth = "own.twin"')
    model.write_text("use ae\n")
    run(tmp_path, text, replicates=1)
    for changed in (text.replace("seed = 3", "seed = 4"), text.replace("mu = 0", "mu = 1"), text.replace("300", "400")):
        with pytest.raises(twinlang.TwinlangError, match="will not be mixed"):
            run(tmp_path, changed, replicates=1)
    model.write_text("use ae\nskew(E) = 1\n")
    with pytest.raises(twinlang.TwinlangError, match="will not be mixed"):
        run(tmp_path, text, replicates=1)
    with pytest.raises(twinlang.TwinlangError, match="holds other files"):
        run(tmp_path, output=tmp_path)
    assert stored(tmp_path) == 1


def test_a_study_of_library_models_keeps_the_mark_that_format_1_gave_it(tmp_path):
    """Otherwise it could not be resumed. The mark covers the library's statements, so those must not change."""
    text = """seed = 3\nreplicates = 2\nfamilies = 100\nfit = ["ace", "ade", "ae"]\nintervals = false
    [[cells]]\nname = "AE"\ntruth = "ae"\nset = { mu = 0, a = 0.7, e = 0.7 }"""
    run(tmp_path, text)
    assert list(json.loads((tmp_path / "s.results" / "study.json").read_text())["replicates"]) == ["63fb4ef6275638fa"]


def test_results_in_format_1_open():
    found = twinlang.study(HERE / "format_1")
    lines = map(json.loads, next((HERE / "format_1").glob("*.jsonl")).read_text().splitlines())
    means = [line["fits"]["ae"]["estimates"][0] for line in lines if "fits" in line]
    assert found.estimates.query("model == 'ae' and quantity == 'mu'")["mean"].item() == pytest.approx(np.mean(means))
    assert set(found.choices.rule) == {"lowest BIC", "classical", "first"} and len(found.tests) == 6


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("replicates", "replicate", "no key `replicate`"),
        ("150", '"many"', "takes a number"),
        ("150", "1000000000", "replicates in all"),
        ("seed = 3", "seed 3", "not valid TOML"),
        ('"ade", "ae"]', '"ade", "chol"]', "observed variables differ"),
        ('"ade", "ae"]', '"ade", "acde"]', "not identified"),
        ("mu = 0, ", "", "cell =AE: No value is given for mu"),
        ("sqrt(0.5)", "half", "is no number"),
        ("r_DZ", "r_OS", "needs families in"),
        ('["ace", "ade"]', '["ace", "e"]', "no cell fits"),
        ("truth", 'vary = "grid"\ntruth', "no `grid` under"),
    ],
)
def test_a_bad_file_is_explained_and_leaves_nothing(tmp_path, old, new, message):
    with pytest.raises(twinlang.TwinlangError, match=message):
        run(tmp_path, TWINS.replace(old, new))
    assert not (tmp_path / "s.results").exists()


@pytest.mark.parametrize(("name", "cells"), [("ace_power", 4), ("van_hulle_2013", 44), ("ozaki_2011", 217)])
def test_the_examples_are_sound(name, cells):
    assert len(read_design(HERE.parents[1] / "examples" / "studies" / f"{name}.toml").cells) == cells
