"""The rows of the benchmark. Each gives both sides the same table."""

import compileall
import json
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
import samples
from timing import SECONDS, Timed, call, interleaved, process, repeated

import twinlang

_R = Path(__file__).parent / "r"


class Line(NamedTuple):
    work: str
    families: int
    ours: Timed
    theirs: Timed
    same: float = 0.01
    """Optima that differ by less are equal. lavaan counts n - 1 families in a group, which moves its chi-square."""


@contextmanager
def _saved(frame: pd.DataFrame) -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        frame.to_csv(path := Path(folder) / "twins.csv", index=False)
        yield path


def _estimates(model: twinlang.Model, frame: pd.DataFrame) -> tuple[float, bool]:
    """What a plain `mxRun` gives."""
    found = model.fit(frame, ci="wald")
    assert len(found.parameters)  # a table is computed when it is read
    return found.estimated.value, found.converged


def _intervals(model: twinlang.Model, frame: pd.DataFrame) -> tuple[float, bool]:
    """What `mxCI` adds."""
    found = model.fit(frame, ci="profile")
    assert len(found.shares) + len(found.correlations)
    return found.estimated.value, found.converged


def _openmx(script: str, path: Path, *arguments: float) -> Timed:
    """Without `arguments`, the time is that of the whole script."""
    total, output = process(["Rscript", "fit.R", script, path, *arguments], _R)
    seconds, value, status = map(float, output.splitlines()[-1].split())
    return Timed(seconds if arguments else total, value, status <= 1)


def _fits(
    work: str,
    source: Callable[[], twinlang.Model],
    sample: Callable[[twinlang.Model, Path | None], pd.DataFrame],
    script: str,
    folder: Path | None,
    intervals: float = 0,
) -> Iterator[Line]:
    """`intervals` is the most that OpenMx is asked for. Its time is scaled up to all the shares and correlations.

    With infinity it is asked for all of those and the parameters' too, which twinlang finds on the way.
    """
    model = source()
    frame = sample(model, folder)
    model.fit(frame, ci="wald")  # compiles the model, and is not timed
    ours = partial(repeated, partial(call, partial(_intervals if intervals else _estimates, model, frame)))
    with _saved(frame) as path:
        theirs = partial(_openmx, script, path, SECONDS, *([intervals] if intervals else []))
        yield Line(work, len(frame), *interleaved(ours, theirs))


def _scan(folder: Path | None) -> Iterator[Line]:
    """Our time is for one of many traits, and the values are those of the first."""
    model, (table, traits) = twinlang.load("ace"), samples.many_traits(5000)

    def scan() -> tuple[float, bool]:
        found = model.scan(table, {"P": "*"}, matrix=traits, jobs=1).table
        return found.minus2ll.iloc[0], found.converged.all()

    model.scan(table, {"P": "0"}, matrix=traits)
    with _saved(table.assign(P1=traits[:, 0, 0], P2=traits[:, 1, 0])) as path:
        ours, theirs = interleaved(partial(call, scan), partial(_openmx, "cholesky.R", path, SECONDS))
    ours = ours._replace(seconds=ours.seconds / traits.shape[-1])
    yield Line("Scan: a trait with its share intervals, against a plain mxRun", len(table), ours, theirs)


def _command(folder: Path | None) -> Iterator[Line]:
    def ours(path: Path) -> Timed:
        seconds, output = process([sys.executable, "-m", "twinlang", "fit", "ace", path, "--json"], path.parent)
        return Timed(seconds, *map(json.loads(output).get, ("minus2ll", "converged")))

    compileall.compile_dir(Path(twinlang.__file__).parent, quiet=1)  # as pip does, and as R's packages are
    frame = samples.ace(twinlang.load("ace"), folder)
    with _saved(frame) as path:
        sides = interleaved(partial(ours, path), partial(_openmx, "cholesky.R", path))
    yield Line("Whole command against whole R script, ACE", len(frame), *sides)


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
    yield Line("AE in pedigrees, against lmekin", families, repeated(partial(call, fit)), Timed(seconds, value))


def _items(folder: Path | None) -> Iterator[Line]:
    """lavaan's intervals are Wald's, and twinlang's default ones are profiles."""
    model, frame = samples.items()

    def fit(ci: str) -> tuple[float, bool]:
        found = model.fit(frame, ci=ci)
        assert len(found.parameters) and found.chi2 is not None
        return found.chi2, found.converged

    fit("wald")
    with _saved(frame) as path:
        _, output = process(["Rscript", "items.R", path], _R)
    seconds, value, status = map(float, output.splitlines()[-1].split())
    for ci, intervals in (("wald", "Wald"), ("auto", "profile")):
        ours, theirs = repeated(partial(call, partial(fit, ci))), Timed(seconds, value, not status)
        yield Line(f"WLSMV, ten items, {intervals} intervals, against lavaan", len(frame), ours, theirs, same=0.5)


def _model(source: str | Path) -> Callable[[], twinlang.Model]:
    return partial(twinlang.load, source)


def _six_traits() -> twinlang.Model:
    return twinlang.parse(twinlang.new("cholesky", samples.TRAITS))


_AGE_SEX, _BINARY, _KINSHIP = (_model(samples.MODELS / f"{name}.twin") for name in ("ace_age_sex", "binary", "kinship"))
_TWO_ORDINAL = _model(samples.MODELS / "two_ordinal.twin")

ROWS: dict[str, Callable[[Path | None], Iterator[Line]]] = {
    "moderation": partial(_fits, "Moderation, chol_gxm", _model("chol_gxm"), samples.moderation, "moderation.R"),
    "cholesky": partial(_fits, "Six-trait Cholesky, with gaps", _six_traits, samples.cholesky, "cholesky.R"),
    "ace": partial(_fits, "ACE", _model("ace"), samples.ace, "cholesky.R"),
    "covariates": partial(_fits, "ACE with age and sex", _AGE_SEX, samples.covariates, "covariates.R"),
    "binary": partial(_fits, "Binary ACE with sex", _BINARY, samples.binary, "binary.R"),
    "ace-intervals": partial(_fits, "ACE, with intervals", _model("ace"), samples.ace, "cholesky.R", intervals=3),
    "binary-intervals": partial(_fits, "Binary ACE, with intervals", _BINARY, samples.binary, "binary.R", intervals=3),
    "cholesky-intervals": partial(
        _fits, "Six-trait Cholesky, with intervals", _six_traits, samples.cholesky, "cholesky.R", intervals=2
    ),
    "scan": _scan,
    "ordinal": partial(_fits, "Two ordinal traits with age", _TWO_ORDINAL, samples.two_ordinal, "ordinal.R"),
    "items": _items,
    "kinship": partial(_fits, "Twin kinships of 18", _KINSHIP, samples.kinships, "kinship.R"),
    "kinship-intervals": partial(
        _fits, "Twin kinships, with intervals", _KINSHIP, samples.kinships, "kinship.R", intervals=inf
    ),
    "pedigrees": _pedigrees,
    "command": _command,
}
