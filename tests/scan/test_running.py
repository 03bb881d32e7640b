"""Where the traits come from, the corrections for many tests, and stopping and resuming."""

import json

import numpy as np
import pandas as pd
import pytest
from scan.traits import draw, long, wide

import twinlang
from twinlang import workers
from twinlang.cli.main import main
from twinlang.scan import running
from twinlang.scan.job import Job

pytestmark = pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")

AE = twinlang.load("ae")
TABLE, VALUES = draw(100, 12, missing=0.05)
DATA = wide(TABLE, VALUES)


def scan(data=DATA, pattern="roi*", **options):
    return AE.scan(data, {"P": pattern}, **{"null_fix": "a = 0", "jobs": 1} | options).table


def numbers(table):
    return pytest.approx(table.select_dtypes("float").to_numpy(), abs=1e-6)


def same(one, other):
    return one.select_dtypes("float").to_numpy() == numbers(other)


@pytest.fixture(scope="module")
def whole():
    return scan()


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(running, "_BATCHED", 3)


def test_every_source_gives_the_same(tmp_path, whole, small_blocks):
    people = long(TABLE, VALUES)
    np.save(tmp_path / "wide.npy", VALUES)
    np.save(tmp_path / "long.npy", np.asfortranarray(VALUES.reshape(200, -1)))
    DATA.filter(like="roi").to_parquet(tmp_path / "wide.parquet")
    DATA.to_csv(tmp_path / "all.csv", index=False, na_rep="gone")
    assert list(whole.index) == [f"roi{at}" for at in range(12)]
    assert same(scan(tmp_path / "all.csv", missing="gone"), whole)
    assert same(scan(TABLE, "*", matrix=tmp_path / "wide.npy"), whole)
    assert same(scan(TABLE, matrix=tmp_path / "wide.parquet"), whole)
    assert same(scan(people, family="fam"), whole)
    assert same(scan(people[["fam", "zyg"]], "*", matrix=tmp_path / "long.npy", family="fam"), whole)
    assert list(scan(pattern="roi1?,ROI3").index) == ["roi3", "roi10", "roi11"]


def test_q_is_benjamini_and_hochbergs(whole):
    ordered = whole.sort_values("p")
    expected = [min(ordered.p.iloc[j] * 12 / (j + 1) for j in range(i, 12)) for i in range(12)]
    assert ordered.q.tolist() == pytest.approx(expected)


def test_familywise_p_is_from_the_largest_statistic_of_shuffled_tables(small_blocks, monkeypatch):
    ace, options = twinlang.load("ace"), {"null_fix": "a = 0", "ci": "wald", "jobs": 1}
    found = ace.scan(DATA, {"P": "roi[0-4]"}, permutations=12, seed=7, **options).table
    largest = []
    for number in range(12):
        shuffled = DATA.assign(zyg=np.random.default_rng([7, number]).permutation(DATA.zyg))
        largest.append(ace.scan(shuffled, {"P": "roi[0-4]"}, **options).table.statistic.max())
    assert found.p_familywise.tolist() == [(1 + sum(own >= s for own in largest)) / 13 for s in found.statistic]
    assert found.p_familywise.nunique() > 2
    monkeypatch.setattr(Job, "_batched_statistics", lambda self, families, values: np.full(values.shape[1], np.nan))
    assert same(ace.scan(DATA, {"P": "roi[0-4]"}, permutations=12, seed=7, **options).table, found)


def test_a_stopped_scan_resumes_unless_something_changed(tmp_path, whole, small_blocks, monkeypatch):
    rows, done, output = Job.rows, [], tmp_path / "out.csv"

    def counted(self, block):
        done.append(block.traits[0].name)
        if len(done) == 4:
            raise KeyboardInterrupt
        return rows(self, block)

    def stop():
        done.clear()
        with pytest.raises(KeyboardInterrupt):
            scan(output=output)

    monkeypatch.setattr(Job, "rows", counted)
    stop()
    assert not output.exists()
    assert same(scan(output=output), whole) and done[4:] == ["roi9"]
    assert [path.name for path in tmp_path.iterdir()] == ["out.csv"]
    assert pd.read_csv(output, index_col="trait").h2_upper.tolist() == pytest.approx(whole.h2_upper.tolist())
    stop()
    scan(DATA.assign(roi4_1=DATA.roi4_1 + 1), output=output)
    assert done[4:] == ["roi3", "roi9"]
    for change in ({"robust": False}, {"data": DATA.assign(zyg=DATA.zyg[::-1].to_numpy())}):
        stop()
        scan(output=output, **change)
        assert len(done) == 8


def test_processes_give_the_same(whole, small_blocks, monkeypatch):
    monkeypatch.setattr(workers, "_run", workers._in_processes)
    assert same(scan(jobs=2), whole)


def test_a_cluster_gives_the_same(whole, small_blocks):
    distributed = pytest.importorskip("distributed")
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster:
        assert same(scan(scheduler=cluster.scheduler_address), whole)


def test_double_entry_is_noticed_and_can_be_undone(whole):
    twice = pd.concat([DATA, wide(TABLE, VALUES[:, ::-1])], ignore_index=True)
    assert scan(twice).reason.str.contains("double-entered").all()
    assert scan(twice, "roi1", double_entry="keep-one").minus2ll.item() == pytest.approx(whole.minus2ll["roi1"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"pattern": "vox*"}, "no trait in the DataFrame matches vox"),
        ({"data": long(TABLE, VALUES)}, "name the family identifier with `family`"),
        ({"bind": {"P": "roi1"}}, "both say what P reads"),
        ({"where": "P > 0"}, "cannot name P"),
        ({"adjust": "height"}, "no columns for height"),
        ({"pattern": "*", "matrix": VALUES[1:]}, "has 99 rows, and the table has 100"),
        ({"pattern": "*", "matrix": VALUES[:, 0]}, "families by 2 members by traits"),
        ({"matrix": __file__}, "neither a Parquet file nor"),
        ({"permutations": 9, "null_fix": None}, "needs a null"),
        ({"permutations": 9, "null_fix": "mu = 50"}, "must expect the same of each"),
    ],
)
def test_what_is_wrong_for_every_trait_stops_the_scan(options, message):
    with pytest.raises(twinlang.TwinlangError, match=message):
        scan(**options)


def test_the_command(tmp_path, capsys, whole, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.assign(roi0_1=1, roi0_2=1).rename(columns=lambda name: name.replace("roi5", "=roi5")).to_csv(
        "d.csv", index=False
    )
    command = ["scan", "ae", "d.csv", "--each", "P=*roi*", "--null-fix", "a=0", "--jobs", "1"]
    assert main([*command, "-o", "t.csv", "--plot", "t.png"]) == 0
    assert "12 traits, of which 11 were fitted" in capsys.readouterr().out
    assert '"\'=roi5"' in (tmp_path / "t.csv").read_text() and (tmp_path / "t.png").read_bytes().startswith(b"\x89PNG")
    assert main([*command, "--json"]) == 0
    first, second, *_ = json.loads(capsys.readouterr().out)["traits"]
    assert first["h2"] is None and "constant" in first["reason"]
    assert second["h2"] == pytest.approx(whole.h2["roi1"])
    assert main([*command, "-o", "d.csv"]) == 2 and "is an input" in capsys.readouterr().err
