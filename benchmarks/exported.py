"""Run exported library and generated models in OpenMx, and compare -2LL at our estimates and at its optimum."""

import argparse
import subprocess
import sys
import tempfile
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))  # for the package `generated`, and not the benchmark of that name

from generated import writing  # noqa: E402
from generated.additions import random_model  # noqa: E402
from generated.presentation import CHANGES, present  # noqa: E402
from generated.sample import draw  # noqa: E402

import twinlang  # noqa: E402
from twinlang.algebra.compiled import Compiled  # noqa: E402
from twinlang.export.refusals import require_expressible  # noqa: E402
from twinlang.identification.generic import generic_problem  # noqa: E402
from twinlang.language import library  # noqa: E402

SAME_VALUE = 1e-4
"""At the same estimates, two normal likelihoods differ only by rounding."""
SAME_OPTIMUM = 0.01
"""No test or criterion could tell two optima this close apart. It also covers OpenMx's integrals for ordinal data."""

_SEX = 'covariate sex in "female", "male"\n'
VARIANTS = {
    "binary": ("ace", "ordinal P", {"P_t1": 0.5}),
    "thresholds by sex": ("ace", _SEX + "ordinal P\nthresholds P by sex", {"P_t1_female": 0, "P_t1_male": 0.6}),
    "written thresholds": ("ace", "ordinal P\nparam t3\nthresholds P = 0, 1, t3", {"t3": 1.6, "mu": 0.7}),
    "ordinal beside continuous": ("chol", "ordinal P", {"P_t1": -0.3, "P_t2": 0.6}),
    "free means": ("sibling_interaction", "moments 2\nfix mu0 = 0", {}),
}
"""Statements that neither the library nor the generator has: a library model, further lines, and true values."""


class Case(NamedTuple):
    name: str
    source: str
    model: Any
    data: Any
    options: dict[str, Any]


def simulated(model: Any, families: int, given: dict[str, float]) -> Any:
    """At values that obey the model's constraints."""
    problem = generic_problem(Compiled.of(model.structure, True))
    theta = next(problem.start_values.scattered(1, reach=0.15))
    values = {name: value for name, value in zip(problem.model.names, theta, strict=True) if name in model.parameters}
    return model.simulate(values | given, dict.fromkeys(model.spec.groups, families), seed=1, missing=0.05)


def library_cases(families: int, refused: dict[str, list[str]]) -> Iterator[Case]:
    for name in library.names():
        try:
            model = twinlang.load(name)
            require_expressible(model.structure)
        except twinlang.ModelError as error:
            refused[str(error).partition("OpenMx: ")[2] or "only a part for other files to use"].append(name)
            continue
        if model.check().identified:
            yield Case(name, "library", model, simulated(model, families, {}), {})
        else:
            refused["not identified"].append(name)
    for name, (base, lines, values) in VARIANTS.items():
        model = twinlang.load(base).extend(lines)
        yield Case(name, "variants", model, simulated(model, families, values), {})
    for option in ("weight", "frequency"):
        model = twinlang.load("gxe")
        data = simulated(model, families, {})
        yield Case(option, "variants", model, data.assign(w=1 + np.arange(len(data)) % 3), {option: "w"})


def generated_cases(seeds: Iterable[int]) -> Iterator[Case]:
    """Every other model is written with other names, order, units and codes."""
    for seed in seeds:
        rng = np.random.default_rng(seed)
        model = random_model(rng)
        sample, presentation = draw(model, rng), present(model, list(CHANGES) * (seed % 2), seed)
        parsed = twinlang.parse(writing.model_text(model, presentation))
        yield Case(f"seed {seed}", "generated", parsed, writing.table(model, sample, presentation), {})


def verdicts(ours: float, is_ordinal: bool, at_ours: float, optimum: float, again: float) -> list[str]:
    found = []
    if not abs(at_ours - ours) <= (SAME_OPTIMUM if is_ordinal else SAME_VALUE):
        found.append("DIFFERS at our estimates")
    if np.fmin(optimum, again) < ours - SAME_OPTIMUM:
        found.append("DIFFERS: OpenMx finds a better optimum")
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=200, help="how many generated models")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--skip", type=int, nargs="*", default=[], metavar="SEED", help="seeds that take too long")
    parser.add_argument("--families", type=int, default=100, help="in each group of a library model; 0 leaves them out")
    parser.add_argument("--again", action="store_true", help="also start OpenMx a tenth away from our estimates")
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--folder", type=Path, help="where to keep the scripts")
    args = parser.parse_args()
    warnings.simplefilter("ignore", twinlang.TwinlangWarning)
    refused: dict[str, list[str]] = defaultdict(list)
    cases = [*(library_cases(args.families, refused) if args.families else ())]
    cases += generated_cases(islice((seed for seed in count(args.first) if seed not in args.skip), args.models))

    with tempfile.TemporaryDirectory() as temporary:
        folder, fitted = args.folder or Path(temporary), {}
        for case in cases:
            try:
                fit = case.model.fit(case.data, **case.options)
                fit.export(folder / case.name)
                fitted[case.name] = (case.source, fit.minus2ll, bool(fit.spec.ordinal))
            except twinlang.TwinlangError as error:
                refused[str(error)].append(case.name)
        (folder / "folders.txt").write_text("".join(f"{folder / name}\n" for name in fitted))
        command = [args.rscript, HERE / "exported.R", folder / "folders.txt", "again" if args.again else "once"]
        counts: Counter[tuple[str, str]] = Counter()
        largest = {False: 0.0, True: 0.0}
        print("model\ttwinlang\tOpenMx there\tits optimum\tfrom elsewhere\tseconds in R")
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as running:
            for line in running.stdout:
                name, *numbers, error, seconds = line.rstrip("\n").split("\t")
                source, ours, is_ordinal = fitted[name]
                theirs = [float(number.replace("NA", "nan")) for number in numbers]
                found = [f"DIFFERS: {error[:200]}"] if error else verdicts(ours, is_ordinal, *theirs)
                gaps = [f"{value - ours:+.1e}" for value in theirs]
                print(name, f"{ours:.3f}", *gaps, seconds, *found, sep="\t", flush=True)
                largest[is_ordinal] = np.fmax(largest[is_ordinal], abs(theirs[0] - ours))
                counts[source, "differ" if found else "agree"] += 1
                if theirs[1] > theirs[0] + SAME_OPTIMUM:
                    counts[source, "where OpenMx's optimiser stops at a worse point than it was given"] += 1
                if abs(theirs[2] - ours) <= SAME_OPTIMUM:
                    counts[source, "reached from elsewhere"] += 1

    for reason, names in refused.items():
        print(f"Not exported, {len(names)} ({', '.join(names)}): {reason}")
    for (source, outcome), models in sorted(counts.items()):
        print(f"{source}: {models} {outcome}")
    print(
        f"Largest gap at our estimates: {largest[False]:.1e} for continuous traits, {largest[True]:.1e} with ordinal."
    )
    return int(sum(models for (_, outcome), models in counts.items() if outcome == "agree") < len(fitted))


if __name__ == "__main__":
    sys.exit(main())
