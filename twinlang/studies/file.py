"""From a study's TOML file to its design. Everything is checked here, before any replicate runs."""

from __future__ import annotations

import json
import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from hashlib import sha256
from itertools import product
from pathlib import Path
from typing import Any

from twinlang.algebra.structure import Structure
from twinlang.errors import ModelError, TwinlangError
from twinlang.estimators.factory import choose_method, default_method
from twinlang.language import library
from twinlang.language.load import extend_spec, load_spec, parse_spec
from twinlang.simulation.settings import family_counts, is_number, probability, whole_number
from twinlang.studies.design import Candidate, Cell, Design, Scoring
from twinlang.studies.population import READING, Population, population
from twinlang.studies.rules import check_rule, read_rule
from twinlang.studies.sections import Section, look_up, read_toml, within

MAX_CELLS = 10_000
MAX_REPLICATES = 5_000_000

_INHERITED = (
    *("truth", "families", "fit", "replicates", "intervals", "tests"),
    *("covariates", "covariates_from", "missing"),
)
_CELL = ("name", "set", "vary", *_INHERITED)
_SCORING = ("title", "alpha", "power", "power_alpha", "equivocal", "quantities", "rules")
_TOP = (*_INHERITED, "seed", "cells", "models", "values", "grids", *_SCORING)
_READING = ("file", *READING)

_Choice = tuple[str, Mapping[str, Any]]
"""A label, and the values that it stands for."""


def read_design(path: Path, replicates: int | None = None) -> Design:
    with within(str(path)):
        top = Section(read_toml(path), _TOP)
        reader = _Reader(top, path.parent, replicates)
        cells: list[Cell] = []
        for number, table in enumerate(top.items("cells", dict), 1):
            with within(f"cell {table.get('name', number)}"):
                cells += reader.cells(table, MAX_CELLS - len(cells))
        for (name, size), count in Counter((cell.name, cell.size) for cell in cells).items():
            if count > 1:
                raise TwinlangError(f"two cells are named {name} and have {size}. Give each a name of its own.")
        if sum(cell.replicates for cell in cells) > MAX_REPLICATES:
            raise TwinlangError(f"a study may have {MAX_REPLICATES:,} replicates in all. Lower them, or split it.")
        return Design(_scoring(top, path.stem, cells), tuple(cells))


def _scoring(top: Section, stem: str, cells: Sequence[Cell]) -> Scoring:
    rules = []
    for name, table in top.get("rules", dict, default={}).items():
        with within(f"rule {name}"):
            rules.append(check_rule(read_rule(name, table), cells))
    usual = Scoring(stem)
    if not 0 <= (band := top.get("equivocal", int, float, default=usual.equivocal)) < math.inf:
        raise TwinlangError("`equivocal` is a difference in BIC, 0 or more.")
    return Scoring(
        top.get("title", str, default=stem),
        tuple(probability("alpha", each) for each in top.items("alpha", float, int, default=usual.alpha)),
        tuple(probability("power", each) for each in top.items("power", float, int, default=usual.power)),
        probability("power_alpha", top.get("power_alpha", float, int, default=usual.power_alpha)),
        band,
        top.items("quantities", str, default=()),
        tuple(rules),
    )


class _Reader:
    def __init__(self, top: Section, folder: Path, replicates: int | None) -> None:
        self._top, self._folder, self._replicates = top, folder, replicates
        self._seed = whole_number("The seed", top.get("seed", int, default=0), 0)
        self._models: dict[str, Candidate] = {}

    def cells(self, table: Mapping[str, Any], room: int) -> Iterator[Cell]:
        cell = Section({key: value for key, value in self._top.table.items() if key in _INHERITED} | dict(table), _CELL)
        truth = self._model(cell.get("truth", str))
        names = cell.items("fit", str, default=(truth.name,))
        candidates = tuple(map(self._model, dict.fromkeys(names)))
        sizes = [family_counts(truth.structure.spec, each) for each in cell.items("families", int, dict)]
        axes = [self._axis(each) for each in cell.items("vary", str, list, dict, default=())]
        if len(sizes) * math.prod(map(len, axes)) > room:
            raise TwinlangError(f"a study may have {MAX_CELLS:,} cells. Vary less, or split it.")
        asked = cell.get("replicates", int, default=1000) if self._replicates is None else self._replicates
        replicates, tests = whole_number("The number of replicates", asked, 1), cell.get("tests", bool, default=True)
        intervals, options = _intervals(cell), self._options(cell)
        named = self._top.get("values", dict, default={})
        sets = [
            look_up(each, named, "values") if isinstance(each, str) else each
            for each in cell.items("set", str, dict, default=())
        ]
        for choices in product(*axes):
            name = " / ".join([cell.get("name", str, default=truth.name), *(label for label, _ in choices)])
            values = _numbers([*sets, *(values for _, values in choices)])
            source = population(truth.structure, values, [each.structure for each in candidates], **options)
            for counts in sizes:
                said = [
                    name,
                    counts,
                    self._seed,
                    intervals,
                    tests,
                    values,
                    options.get("covariates"),
                    options.get("missing"),
                ]
                mark = _fingerprint(said, source, candidates)
                yield Cell(name, source, counts, candidates, self._seed, intervals, tests, replicates, mark)

    def _model(self, name: str) -> Candidate:
        if name not in self._models:
            with within(f"model {name}"):
                table = self._top.get("models", dict, default={}).get(name, name)
                model = Section(
                    {"model": table} if isinstance(table, str) else table, ("model", "fix", "lines", "estimator")
                )
                source = model.get("model", str, default=name)
                beside = self._folder / source
                spec = load_spec(beside if beside.suffix or beside.is_file() else source)
                fixes = (f"fix {left} = {right}" for left, right in model.get("fix", dict, default={}).items())
                lines = (*model.items("lines", str, default=()), *fixes)
                structure = Structure(extend_spec(spec, lines) if lines else spec)
                estimator = choose_method(
                    structure, model.get("estimator", str, default=default_method(structure).name)
                )
                self._models[name] = Candidate(name, structure, estimator)
        return self._models[name]

    def _axis(self, axis: Any) -> list[_Choice]:
        """A grid's name, several of them joined, or `{c = [0.2, 0.4]}`."""
        if isinstance(axis, dict):
            if len(axis) != 1:
                raise TwinlangError(
                    "each table in `vary` holds one parameter, as in vary = [{a = [1, 2]}, {c = [0, 1]}]."
                )
            (name,) = axis
            return [(f"{name}={value}", {name: value}) for value in Section(axis, [name]).items(name, int, float, str)]
        grids = self._top.get("grids", dict, default={})
        chosen = [look_up(name, grids, "grids") for name in Section({"vary": axis}, ["vary"]).items("vary", str)]
        if not all(isinstance(grid, dict) and grid for grid in chosen):
            raise TwinlangError("a grid is a table of named values, as in low = {c = 0.2}.")
        return [choice for grid in chosen for choice in grid.items()]

    def _options(self, cell: Section) -> dict[str, Any]:
        options = {
            "covariates": cell.get("covariates", dict, default=None),
            "missing": cell.get("missing", dict, float, int, default=None),
        }
        if (table := cell.get("covariates_from", str, dict, default=None)) is not None:
            reading = Section({"file": table} if isinstance(table, str) else table, _READING)
            options["covariates_from"] = self._folder / reading.get("file", str)
            options |= {key: value for key, value in reading.table.items() if key != "file"}
        return options


def _intervals(cell: Section) -> str | None:
    asked = cell.get("intervals", bool, str, default=True)
    if asked not in (True, False, "auto", "wald", "profile"):
        raise TwinlangError(f'`intervals` is true, false, "wald" or "profile", not {asked!r}.')
    return "auto" if asked is True else asked or None


def _numbers(sets: Sequence[Any]) -> dict[str, float]:
    """A later value replaces an earlier one."""
    for each in sets:
        if not isinstance(each, dict):
            raise TwinlangError(f"values are a table such as {{a = 0.7}}, not {each!r}.")
    merged = {name: value for each in sets for name, value in each.items()}
    return {n: _constant(n, v) if isinstance(v, str) else float(v) if is_number(v) else v for n, v in merged.items()}


@lru_cache(maxsize=1024)
def _constant(name: str, text: str) -> float:
    """`sqrt(0.45)`, read as a model file would read it."""
    model = f"observed _X\nlatent _F\n_X = _F\nderive _value = {' '.join(text.split())}"
    try:
        return float(Structure(parse_spec(model, "value")).derived["_value"])
    except ModelError:
        raise TwinlangError(
            f'{name} = "{text}" is no number. Write a number, or arithmetic such as "sqrt(0.45)".'
        ) from None


def _statements(structure: Structure) -> list[str]:
    """A model's lines, with those that it uses, less comments and blank lines.

    The library's `same` line changes no result, and format 1 was written without it.
    """
    texts = {**structure.spec.used, "": structure.spec.text}
    twins = library.label("twins")
    lines = (
        line
        for label, text in texts.items()
        for line in text.splitlines()
        if not (label == twins and line.startswith("same "))
    )
    return [kept for line in lines if (kept := re.sub(r"""("[^"]*"|'[^']*')|#.*""", r"\1", line).rstrip())]


def _fingerprint(said: list[Any], source: Population, candidates: Sequence[Candidate]) -> str:
    models = {each.name: [each.method.name, _statements(each.structure)] for each in candidates}
    digest = sha256(json.dumps([said, _statements(source.model.structure), models], sort_keys=True).encode())
    if (pool := source.covariates.pool) is not None:
        digest.update(repr(dict(pool.levels)).encode())
        for array in (pool.group, *pool.values.values()):
            digest.update(array.astype("<f8").tobytes())
    return digest.hexdigest()[:16]
