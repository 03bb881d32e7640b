"""What goes wrong around a study gets a message, loses no record and leaves no process."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

import twinlang
from twinlang.studies import cluster as cluster_module
from twinlang.workers import _in_processes

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

STUDY = """replicates = 4
families = 100
fit = ["ae"]
intervals = false
[[cells]]
name = "AE"
truth = "ae"
set = { mu = 0, a = 0.7, e = 0.7 }
"""
RESULTS = Path("s.results")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("s.toml").write_text(STUDY)


def run(path="s.toml", **options):
    return twinlang.study(path, **{"jobs": 1, "plots": False} | options)


def test_a_study_writes_only_into_a_folder_of_its_own():
    run()
    Path("proj").mkdir()
    Path("proj/tests.csv").write_text("pupil,mark\n")
    with pytest.raises(twinlang.TwinlangError, match="not an earlier version"):
        run(RESULTS, output="proj")
    Path("proj/study.json").write_text('{"format": 1, "title": "mine"}')
    for path in (RESULTS, "s.toml"):
        with pytest.raises(twinlang.TwinlangError, match="holds other files"):
            run(path, output="proj")
    assert Path("proj/tests.csv").read_text() == "pupil,mark\n" and len(os.listdir("proj")) == 2
    for _ in range(2):
        run(RESULTS, output="copy")
    assert Path("copy/estimates.csv").read_text() == (RESULTS / "estimates.csv").read_text()


@pytest.mark.parametrize("manifest", ["", "[]", '{"format": 1}', '{"format": 1, "scoring": {}, "replicates": 3}'])
def test_a_damaged_manifest_costs_no_record(manifest):
    whole = run().to_dict()
    (RESULTS / "study.json").write_text(manifest)
    with pytest.raises(twinlang.TwinlangError, match="Run the study file, which .* keeps every record"):
        run(RESULTS)
    assert run().to_dict() == whole and len(list(RESULTS.glob("*.jsonl"))) == 1


def damaged(value):
    """Each copy of a JSON value in which one part is absent or of another type."""
    yield from ("x", [[]])
    if isinstance(value, dict):
        for key, part in value.items():
            yield {other: kept for other, kept in value.items() if other != key}
            yield from (value | {key: changed} for changed in damaged(part))
    elif isinstance(value, list) and value:
        yield from ([changed, *value[1:]] for changed in damaged(value[0]))


def test_a_damaged_record_runs_again():
    whole = run().to_dict()
    (path,) = RESULTS.glob("*.jsonl")
    *sound, last = path.read_text().splitlines()
    for line in damaged(json.loads(last)):
        path.write_text("\n".join([*sound, json.dumps(line)]))
        assert run().to_dict() == whole
        for other in set(RESULTS.glob("*.jsonl")) - {path}:
            other.unlink()


def test_a_damaged_plan_is_made_again():
    whole = run().to_dict()
    (path,) = RESULTS.glob("*.jsonl")
    path.write_text(path.read_text().replace('"quantities"', '"quantitie"').replace('"twinlang"', '"twin"'))
    assert run().to_dict()["estimates"] == whole["estimates"]


def test_an_unreadable_folder_is_named(monkeypatch):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    RESULTS.mkdir()
    monkeypatch.setattr(Path, "iterdir", refuse)
    with pytest.raises(twinlang.TwinlangError, match="s.results for results: Permission denied"):
        run()


def test_a_full_disk_is_reported_and_the_study_resumes():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, limits[1]))
    try:
        with pytest.raises(twinlang.TwinlangError, match="run the study again"):
            run(replicates=30)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    resumed = run(replicates=30).to_dict()
    shutil.rmtree(RESULTS)
    assert resumed == run(replicates=30).to_dict()


def test_a_killed_worker_is_reported():
    with pytest.raises(twinlang.TwinlangError, match="fewer --jobs"):
        list(_in_processes(os._exit, [1, 1], 2))


@pytest.mark.skipif(os.name != "posix", reason="workers watch their parent only there")
def test_a_killed_run_leaves_no_process():
    psutil = pytest.importorskip("psutil")
    script = """import time
from twinlang.workers import _in_processes
for _ in _in_processes(time.sleep, [0, 60, 60], 2):
    print(flush=True)"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdout.readline()
        children = psutil.Process(process.pid).children(recursive=True)
        process.kill()

    def running(child):
        try:
            return child.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(running, children)) and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(children) >= 2 and not any(map(running, children))


def test_a_cluster_with_no_worker_or_no_twinlang_is_reported(monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(cluster_module, "_SECONDS_FOR_FIRST_WORKER", 0)
    loopback = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with distributed.LocalCluster(n_workers=0, threads_per_worker=1, dashboard_address=None, **loopback) as cluster:
        with pytest.raises(twinlang.TwinlangError, match="has no worker"):
            run(scheduler=cluster.scheduler_address)
        cluster.scale(1)
        with distributed.Client(cluster, set_as_default=False) as client:
            client.wait_for_workers(1)
            client.run(exec, "import sys; sys.modules['twinlang'] = None")
        with pytest.raises(twinlang.TwinlangError, match="cannot load twinlang"):
            run(scheduler=cluster.scheduler_address)


def test_a_scheduler_needs_no_twinlang():
    cloudpickle = pytest.importorskip("cloudpickle")
    script = "import sys, pickle; sys.modules['twinlang'] = None; print(pickle.load(sys.stdin.buffer)('1', b''))"
    sent = cloudpickle.dumps(cluster_module._sendable_runner())
    assert b"cannot load" in subprocess.run([sys.executable, "-c", script], input=sent, capture_output=True).stdout
