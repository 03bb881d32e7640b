"""Follows docs/architecture.md to add an estimator to a copy of the package, and uses it from the command line."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from twinlang.estimators.factory import method_named
from twinlang.estimators.registry import ESTIMATORS

ROOT = Path(__file__).parents[2]


def with_the_pages_estimator(folder):
    for part in ("twinlang", "grammars", "models"):
        shutil.copytree(ROOT / part, folder / part)
    section = (ROOT / "docs" / "architecture.md").read_text("utf-8").partition("## Add an estimator")[2]
    (file, code), (table, line) = re.findall(r"`(\S+\.py)`:\s*```\w*\n(.*?)```", section, re.S)
    (folder / file).write_text(code, "utf-8")
    (folder / table).write_text((folder / table).read_text("utf-8").replace("= {\n", "= {\n" + line), "utf-8")

    def run(*words):
        command, environment = [sys.executable, "-m", "twinlang", *words], os.environ | {"PYTHONPATH": str(folder)}
        return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=True).stdout

    return run


def by_hand(table):
    """The mean and the variances of A, C and E are linear in the moments, so this is generalised least squares."""
    normal_matrix, right_side = np.zeros((4, 4)), np.zeros(4)
    for group, related in (("MZ", 1), ("DZ", 0.5)):
        x, y = table[table.zyg == group].dropna()[["bmi1", "bmi2"]].to_numpy().T
        dx, dy = x - x.mean(), y - y.mean()
        each_family = np.array([x, y, dx * dx, dx * dy, dy * dy])
        spread = np.cov(each_family, bias=True) / len(x)
        weights = np.linalg.inv((spread + np.diag(spread.diagonal())) / 2)
        design = np.array([[1, 0, 0, 0], [1, 0, 0, 0], [0, 1, 1, 1], [0, related, 1, 0], [0, 1, 1, 1]])
        normal_matrix += design.T @ weights @ design
        right_side += design.T @ weights @ each_family.mean(1)
    mean, *variances = np.linalg.solve(normal_matrix, right_side)
    return [mean, *np.sqrt(variances)]


def test_one_file_and_one_line_add_an_estimator(tmp_path):
    run, data = with_the_pages_estimator(tmp_path), ROOT / "examples" / "bmi.csv"
    options = [str(data), "--bind", "P=bmi", "--estimator", "blend"]
    assert "least squares with blended weights" in run("fit", "ace", *options)
    comparison = json.loads(run("compare", "ace", "ae", *options, "--json"))
    estimates = [each["estimate"] for each in comparison["models"][0]["parameters"].values()]
    assert estimates == pytest.approx(by_hand(pd.read_csv(data)), abs=1e-5)
    assert 0 < comparison["tests"][0]["p"] < 0.05


def test_each_estimator_has_the_name_that_it_is_listed_under():
    assert [method_named(name).name for name in ESTIMATORS] == list(ESTIMATORS)
