"""CPU time and peak memory of whole commands, on small and large inputs. Any arguments pick rows by their words."""

import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import print_table
from mechanisms import mechanism

import twinlang

ACE = {"mu": 0, "a": 0.7, "c": 0.3, "e": 0.6}
TWO_MODERATORS = """use chol_gxm
covariate age
param b_age, alpha_age, epsilon_age
P = mu_p + b_age*age + (a_c + alpha_c*M)*Am + (c_c + kappa_c*M)*Cm + (e_c + epsilon_c*M)*Em
    + (a_u + alpha_u*M + alpha_age*age)*Au + (c_u + kappa_u*M)*Cu + (e_u + epsilon_u*M + epsilon_age*age)*Eu
"""


def cholesky(traits: int, lines: str = "") -> tuple[str, dict[str, float]]:
    text = twinlang.new("cholesky", [f"t{chr(97 + index)}" for index in range(traits)]) + lines
    paths = twinlang.parse(text).structure.loadings[0, 0]
    symbols, first = twinlang.parse(text).structure.symbols, {}
    values = dict.fromkeys(twinlang.parse(text).parameters, 0.0)
    for (variable, factor), path in paths.items():
        values[symbols.atom(path).name] = 0.55 if first.setdefault(factor, variable) == variable else 0.15
    return text, values


def rows() -> Iterator[tuple[str, str, dict[str, float], int, float, list[str]]]:
    """A label, the model, its values, the number of families, the share of values missing, and the command."""
    gxm = mechanism("3A")[1]
    for families in (100, 10_000, 1_000_000):
        yield f"ACE, {families:,} families", "use ace", ACE, families, 0, ["fit"]
    for families in (1000, 10_000, 100_000):
        yield f"chol_gxm, {families:,} families", "use chol_gxm", gxm, families, 0, ["fit"]
    for traits, missing in ((3, 0), (6, 0), (6, 0.3), (12, 0), (12, 0.3)):
        yield f"Cholesky, {traits} traits, {missing:.0%} missing", *cholesky(traits), 3000, missing, ["fit"]
    five = "\nmembers twin1, twin2, sib1, sib2, sib3"
    yield "ACE, 5 members, 30% missing", "use ace" + five, ACE, 3000, 0.3, ["fit"]
    yield "Cholesky, 3 traits, 5 members, 30% missing", *cholesky(3, five), 3000, 0.3, ["fit"]
    yield "two moderators", TWO_MODERATORS, gxm | {"b_age": 0.2, "alpha_age": 0.1, "epsilon_age": 0.1}, 3000, 0, ["fit"]
    text, values = cholesky(3, "\nparam s\nskew(E1) = s\nskew(E2) = s\nskew(E3) = s\nmoments 1, 2, 3")
    yield "third moments, 3 traits", text, values | {"s": 1.5}, 6000, 0, ["fit"]
    liabilities = mechanism("2A")[1] | {"a_c": 0.4, "c_c": 0, "e_c": 0.2, "a_u": 0.6, "c_u": 0.2, "e_u": 0.4**0.5}
    cuts = {"M_t1": 0, "M_t2": 1, "P_t1": 0, "P_t2": 1}
    yield "two ordinal traits, 10% missing", "use chol\nordinal M, P", liabilities | cuts, 3000, 0.1, ["fit"]
    yield "bootstrap of 1,000, ACE", "use ace", ACE, 3000, 0, ["fit", "--ci", "bootstrap", "--jobs", "1"]
    for command in ("check", "explain"):
        yield f"{command}, chol_gxm", "use chol_gxm", {}, 0, 0, [command]
        yield f"{command}, Cholesky of 12", cholesky(12)[0], {}, 0, 0, [command]
    yield "--help", "use ace", {}, 0, 0, ["fit", "--help"]


def measure(
    folder: Path, text: str, values: dict[str, float], families: int, missing: float, command: list[str]
) -> tuple[float, float]:
    """CPU seconds and peak megabytes."""
    (folder / "model.twin").write_text(text, encoding="utf-8")
    arguments = [command[0], "model.twin", *["data.csv"] * bool(families), *command[1:]]
    if families:
        settings = ",".join(f"{name}={value!r}" for name, value in values.items())
        draw = [
            "model.twin",
            "--set",
            settings,
            "--families",
            str(families),
            "--missing-rate",
            str(missing),
            "--seed",
            "1",
        ]
        subprocess.run(
            [sys.executable, "-m", "twinlang", "simulate", *draw, "-o", "data.csv"],
            cwd=folder,
            check=True,
            capture_output=True,
        )
    process = subprocess.Popen(
        [sys.executable, "-m", "twinlang", *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"twinlang {' '.join(arguments)} failed for\n{text}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


if __name__ == "__main__":
    warnings.simplefilter("ignore", twinlang.TwinlangWarning)
    table, smallest = [], 0.0
    for number, (label, *work) in enumerate(rows()):
        if number == 0 or any(word in label for word in sys.argv[1:] or [""]):
            with TemporaryDirectory() as folder:
                seconds, megabytes = measure(Path(folder), *work)
            smallest = smallest or seconds
            table.append([label, f"{seconds:.2f}", f"{seconds / smallest:.1f}", f"{megabytes:.0f}"])
            print(*table[-1], file=sys.stderr)
    print_table(["work", "CPU s", "times the first row", "peak MB"], table)
