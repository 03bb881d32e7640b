"""Every argument of every public call, given every kind of wrong value, ends in a result or a TwinlangError.

The tests try a few values for each argument. `python tests/api/test_ill_typed.py` tries them all.
"""

import inspect
import os
import random
import sys
import tempfile
import traceback
import warnings
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import twinlang

VALUES = {"mu": 0, "a": 0.7, "c": 0.4, "e": 0.6}
ODD = [
    *(None, True, 0, -1, 2, 2.5, float("nan"), float("inf"), 10**400, 1j, Fraction(1, 2), np.int64(2), np.float32(0.5)),
    *("", "x", "a=1", "\0", b"x", Path("x"), object(), len, int, ...),
    *([], [None], [2], ["x"], [["x"]], [{}], ("x", 2), {"x"}, range(2)),
    *({}, {2: 2}, {None: None}, {"a": None}, {"a": "x"}, {"a": [2]}, {"a": float("nan")}, {"a": 1j}, {"a": 10**400}),
    *({"MZ": "x"}, {"MZ": -1}, {"MZ": float("inf")}, {"P": {}}, {"P": 2}, {"P": object()}),
    *(np.array(2), np.array([0.5, 0.6]), np.eye(2), pd.Series([1, 2]), pd.Series({"a": 0.5}), pd.DataFrame(), pd.NA),
    pd.DataFrame({"a": [1]}),
]


@cache
def calls():
    """Each with arguments that work."""
    model, moderated = twinlang.load("ace"), twinlang.load("ace").adjust("age")
    data = model.simulate(VALUES, 60, seed=1)
    fit, description = model.fit(data, ci="wald"), twinlang.describe(data, "P")
    drawn = {"values": VALUES, "families": 20}
    return {
        "load": (twinlang.load, {"source": "ace"}),
        "parse": (twinlang.parse, {"text": "use ace"}),
        "new": (twinlang.new, {"kind": "cholesky", "traits": ["X", "Y"]}),
        "study": (twinlang.study, {"path": "absent.toml"}),
        "compare": (twinlang.compare, {"models": [model, model.fix("c = 0")], "data": data, "ci": "wald", "jobs": 1}),
        "describe": (twinlang.describe, {"data": data, "traits": "P"}),
        "power": (twinlang.power, {"model": model, "null": model.fix("c = 0"), "jobs": 1, **drawn}),
        "Model.extend": (lambda statements: model.extend(statements), {"statements": "fix c = 0"}),
        "Model.fix": (model.fix, {"fixes": None}),
        "Model.adjust": (model.adjust, {"covariates": None}),
        "Model.check": (model.check, {"values": VALUES}),
        "Model.explain": (model.explain, {}),
        "Model.bias": (model.fix("c = 0").bias, {"truth": model, "values": VALUES}),
        "Model.diagram": (model.diagram, {}),
        "Model.simulate": (model.simulate, drawn),
        "Model.simulate with a table": (
            moderated.simulate,
            drawn | {"values": dict.fromkeys(moderated.parameters, 0.5), "covariates_from": data.assign(age=data.P1)},
        ),
        "Model.fit": (model.fit, {"data": data, "ci": "wald"}),
        "Model.fit to correlations": (
            model.fit,
            {"correlations": {"MZ": 0.8, "DZ": 0.5}, "families": {"MZ": 99, "DZ": 99}, "ci": "wald"},
        ),
        "Model.scan": (model.scan, {"data": data, "each": {"P": "P"}, "ci": "wald", "jobs": 1}),
        "Check.ridge": (model.check().ridge, {}),
        "Description.summary": (description.summary, {}),
        "Diagram.save": (model.diagram().save, {"path": "diagram.dot"}),
        "Diagram.to_bytes": (model.diagram().to_bytes, {"format": "dot"}),
        "Fit.diagram": (fit.diagram, {}),
        "Fit.export": (fit.export, {"folder": "exported"}),
        "Fit.report": (fit.report, {"path": "fit.html"}),
        "Fit.save_plots": (fit.save_plots, {"folder": "plots"}),
        "Fit.save_scores": (fit.save_scores, {"path": "scores.csv"}),
        "Fit.save_tables": (fit.save_tables, {"folder": "tables"}),
    }


def tracebacks(choose):
    for label, (call, good) in calls().items():
        for name in inspect.signature(call).parameters:
            for value in choose(ODD):
                try:
                    repr(call(**good | {name: value}))
                except twinlang.TwinlangError:
                    pass
                except Exception as error:
                    place = traceback.extract_tb(error.__traceback__)[-1]
                    yield f"{label}({name}={value!r:.30}): {error!r:.100} in {place.name}"


@pytest.mark.filterwarnings("ignore::twinlang.TwinlangWarning")
def test_no_ill_typed_argument_gives_a_traceback(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generator = random.Random(1)
    assert list(tracebacks(lambda values: generator.sample(values, 3))) == []


def test_every_public_name_is_tried():
    functions = {name for name in twinlang.__all__ if inspect.isfunction(getattr(twinlang, name))}
    methods = {f"Model.{name}" for name, each in vars(twinlang.Model).items() if inspect.isfunction(each)}
    untried = {name for name in functions | methods if "._" not in name} - set(calls())
    assert untried == {"models", "load_ipython_extension", "Model.power"}  # the last is all that `power` does


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.explain(moment=2), "`moment` takes a text, not 2."),
        (lambda model: model.diagram("a=1"), "`values` takes a dict of numbers by name, not 'a=1'."),
        (lambda model: model.bias("ade", n=10), "There is no option `n`."),
        (lambda model: model.simulate(VALUES, sead=1), "There is no option `sead`. Did you mean"),
    ],
)
def test_the_message_names_the_argument(call, message):
    with pytest.raises(twinlang.TwinlangError, match=message):
        call(twinlang.load("ace"))


def test_what_numpy_and_pandas_hold_serves_as_well():
    model = twinlang.load("ace")
    plain = model.simulate(VALUES, {"MZ": 20, "DZ": 30}, seed=1)
    assert plain.equals(model.simulate(pd.Series(VALUES), pd.Series({"MZ": 2e1, "DZ": 3e1}), seed=np.int64(1)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", twinlang.TwinlangWarning)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        found = [print(each, flush=True) for each in tracebacks(list)]
    sys.exit(bool(found))
