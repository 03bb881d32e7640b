"""The rows of the benchmark. Each gives both sides the same table."""

import compileall
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
import samples
import scipy_adf
from timing import SECONDS, Timed, call, process, repeated

import twinlang

_R = Path(__file__).parent / "r"


class Line(NamedTuple):
    work: str
    families: int
    target: int
    ours: Timed
    theirs: Timed
    same: float = 0.01
    """Optima that differ by less are equal. lavaan counts n - 1 families in a group, which moves its chi-square."""


@contextmanager
def _saved(frame: pd.DataFrame) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder) / "twins.csv", index=False)
        yield path


def _twinlang(model: twinlang.Model, frame: pd.DataFrame) -> tuple[Timed, int]:
    """The first fit compiles the model, and is not timed. Also gives the number of starts."""

    def fit() -> tuple[float, bool]:
        found = model.fit(frame)
        assert len(found.parameters)  # reading the table computes the standard errors and intervals
        return found.estimated.value, found.converged

    starts = model.fit(frame).starts
    return repeated(partial(call, fit)), starts


def _openmx(script: str, path: Path, whole: bool = False) -> Timed:
    total, output = process(["Rscript", "fit.R", script, path, *[SECONDS] * (not whole)], _R)
    seconds, value, status = map(float, output.splitlines()[-1].split())
    return Timed(total if whole else seconds, value, status <= 1)


def _fits(
    work: str,
    target: int,
    source: Callable[[], twinlang.Model],
    sample: Callable[[twinlang.Model, Path | None], pd.DataFrame],
    script: str,
    folder: Path | None,
) -> Iterator[Line]:
    model = source()
    frame = sample(model, folder)
    with _saved(frame) as path:
        yield Line(work, len(frame), target, _twinlang(model, frame)[0], _openmx(script, path))


def _command(folder: Path | None) -> Iterator[Line]:
    def ours(path: Path) -> Timed:
        seconds, output = process([sys.executable, "-m", "twinlang", "fit", "ace", path, "--json"], path.parent)
        return Timed(seconds, *map(json.loads(output).get, ("minus2ll", "converged")))

    compileall.compile_dir(Path(twinlang.__file__).parent, quiet=1)  # as pip does, and as R's packages are
    frame = samples.ace(twinlang.load("ace"), folder)
    with _saved(frame) as path:
        sides = repeated(partial(ours, path)), repeated(partial(_openmx, "cholesky.R", path, whole=True))
    yield Line("Whole command against whole R script, ACE", len(frame), 2, *sides)


def _adf(folder: Path | None) -> Iterator[Line]:
    def scipy(frame: pd.DataFrame, name: str, starts: int) -> Timed:
        return call(lambda: (scipy_adf.chi_square(frame, name, starts), True))

    for number, name in enumerate(scipy_adf.SKEWED, 1):
        model = twinlang.load(name)
        frame = samples.skewed(model)
        ours, starts = _twinlang(model, frame)
        theirs = repeated(partial(scipy, frame, name, starts))
        yield Line(f"ADF model {number} against SciPy, {starts} starts", len(frame), 10, ours, theirs)


def _pedigrees(folder: Path | None) -> Iterator[Line]:
    """coxme and OpenMx are not always built for one version of R, so COXME_RSCRIPT may name another Rscript."""
    model, frame = twinlang.load("pedigree_ace").adjust("age").fix("c = 0"), samples.pedigrees(folder)
    options = {"pedigree": "id,father,mother", "genuine": 23}  # one woman in minnbreast.csv has 23 children

    def fit() -> tuple[float, bool]:
        found = model.fit(frame, **options)
        assert str(found)  # with every interval, and the count of pairs
        return found.estimated.value, found.converged

    families = model.fit(frame, **options).n_families
    with _saved(frame) as path:
        _, output = process([os.environ.get("COXME_RSCRIPT", "Rscript"), "lmekin.R", path, SECONDS], _R)
    seconds, value, _ = map(float, output.splitlines()[-1].split())
    yield Line("AE in pedigrees, against lmekin", families, 5, repeated(partial(call, fit)), Timed(seconds, value))


def _items(folder: Path | None) -> Iterator[Line]:
    model, frame = samples.items()

    def fit() -> tuple[float, bool]:
        found = model.fit(frame)
        assert len(found.parameters) and found.chi2 is not None
        return found.chi2, found.converged

    fit()
    with _saved(frame) as path:
        _, output = process(["Rscript", "items.R", path], _R)
    seconds, value, status = map(float, output.splitlines()[-1].split())
    ours = repeated(partial(call, fit))
    yield Line("WLSMV, ten items, against lavaan", len(frame), 3, ours, Timed(seconds, value, not status), same=0.5)


def _model(source: str | Path) -> Callable[[], twinlang.Model]:
    return partial(twinlang.load, source)


def _six_traits() -> twinlang.Model:
    return twinlang.parse(twinlang.new("cholesky", samples.TRAITS))


_AGE_SEX, _BINARY, _KINSHIP = (_model(samples.MODELS / f"{name}.twin") for name in ("ace_age_sex", "binary", "kinship"))
_TWO_ORDINAL = _model(samples.MODELS / "two_ordinal.twin")

ROWS: dict[str, Callable[[Path | None], Iterator[Line]]] = {
    "moderation": partial(_fits, "Moderation, model (3)", 500, _model("chol_gxm"), samples.moderation, "moderation.R"),
    "cholesky": partial(_fits, "Six-trait Cholesky, with gaps", 50, _six_traits, samples.cholesky, "cholesky.R"),
    "ace": partial(_fits, "ACE", 10, _model("ace"), samples.ace, "cholesky.R"),
    "covariates": partial(_fits, "ACE with age and sex", 100, _AGE_SEX, samples.covariates, "covariates.R"),
    "binary": partial(_fits, "Binary ACE with sex", 3, _BINARY, samples.binary, "binary.R"),
    "ordinal": partial(_fits, "Two ordinal traits with age", 10, _TWO_ORDINAL, samples.two_ordinal, "ordinal.R"),
    "items": _items,
    "kinship": partial(_fits, "Twin kinships of 18", 100, _KINSHIP, samples.kinships, "kinship.R"),
    "pedigrees": _pedigrees,
    "command": _command,
    "adf": _adf,
}
