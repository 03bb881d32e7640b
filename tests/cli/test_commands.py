import json
import pickle
import subprocess
import sys

import pytest
from cases import ACE, fit, sample

import twinlang
from twinlang.cli.main import COMMANDS, main


@pytest.fixture
def data(tmp_path):
    sample("use ace", ACE).to_csv(path := tmp_path / "twins.csv", index=False)
    return str(path)


def strict(constant):
    raise AssertionError(f"{constant} is not JSON")


def test_fit_prints_what_the_api_returns(data, capsys):
    assert main(["fit", "ace", "--start", "a=0.5", "e=0.5", data, "--fix", "c=0,mu=1", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out, parse_constant=strict)
    assert printed == fit("use ace", data, fix={"c": 0, "mu": 1}, start={"a": 0.5, "e": 0.5}).to_dict() | {
        "name": "ace"
    }
    assert printed["data"]["rows"] == printed["data"]["rows_used"] == 600


def test_a_fix_goes_to_the_models_that_have_the_parameter(data, capsys):
    assert main(["compare", "ace", "ade", data, "--fix", "d=0", "--json"]) == 0
    assert [each["n_parameters"] for each in json.loads(capsys.readouterr().out)["models"]] == [4, 3]
    assert main(["compare", "ace", "ae", data, "--fix", "c=0.3", "--json"]) == 0
    shared = [each["shares"]["P"]["shared"]["estimate"] for each in json.loads(capsys.readouterr().out)["models"]]
    assert shared[0] > shared[1] == 0


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["fit", "acde"], 1, "not identified"),
        (["fit", "acee"], 2, "ace"),
        (["fit", "ace", "--start", "aa=1"], 2, "not a free parameter"),
        (["fit", "ace", "--start", "a=x"], 2, "NAME=NUMBER"),
        (["fit", "ace", "--fix", "e=0"], 2, "no variance of their own"),
        (["fit", "ace", "--replicates", "1"], 2, "whole number"),
        (["fit", "acde_skew_ce", "--estimator", "ml"], 2, "normal factors"),
        (["compare", "ace"], 2, "at least two"),
    ],
)
def test_errors_name_the_cause(arguments, status, words, data, capsys):
    assert main([*arguments, data]) == status
    captured = capsys.readouterr()
    assert words in captured.err
    assert captured.out == ""


def test_new_does_not_overwrite(tmp_path):
    arguments = ["new", "cholesky", "x", "y", "-o", str(tmp_path / "m.twin")]
    assert (main(arguments), main(arguments)) == (0, 2)
    assert twinlang.load(tmp_path / "m.twin").check().parameters == 11


def test_a_script_hears_the_warnings():
    frame = sample("use ace", ACE | {"a": 1.2}, 500)
    with pytest.warns(twinlang.TwinlangWarning, match="swap"):
        twinlang.load("ace").fit(frame.assign(zyg=frame.zyg.map({"MZ": "DZ", "DZ": "MZ"})))


def test_help_lists_every_command_and_loads_no_large_library():
    script = "import sys, atexit; atexit.register(lambda: print('numpy' in sys.modules)); import twinlang.__main__"
    printed = subprocess.run(
        [sys.executable, "-c", script, "--help"], capture_output=True, text=True, check=True
    ).stdout
    assert all(name in printed for name in COMMANDS)
    assert printed.endswith("False\n")


def test_a_fit_s_own_estimates_serve_as_values_and_it_pickles(data):
    found = fit("use ace", data)
    again = fit("use ace", data, start=found.parameters.estimate, fix=None)
    assert again.minus2ll == pytest.approx(found.minus2ll)
    assert fit("use ace", data, fix=found.parameters.estimate).minus2ll == pytest.approx(found.minus2ll)
    assert pickle.loads(pickle.dumps(found)).shares.estimate.tolist() == pytest.approx(found.shares.estimate.tolist())


def test_a_wrong_mean_is_what_power_and_bias_are_asked_about():
    ace, values = twinlang.load("ace"), ACE | {"mu": 0.3}
    assert ace.power(ace.fix({"mu": 0}), values).power > 0.99
    assert ace.fix({"mu": 0}).bias(ace, values).to_dict()["bias"]["P"]["shared"] == pytest.approx(0.09, abs=1e-4)


def test_a_model_of_skewness_has_no_limit_on_normal_data():
    with pytest.raises(twinlang.NotIdentifiedError, match="no limit"):
        twinlang.load("acde_skew_ce").bias("acde")
