"""The benchmark's data, with one row a family: simulated, or from a folder of public files."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

import twinlang

MODELS = Path(__file__).parent / "models"
TRAITS = ("gff", "fc", "qol", "hap", "sat", "AD")
PUBLIC_FILES = (
    "australian_twins.csv",
    "gff.csv",
    "twinbmi.csv",
    "danish_stutter.csv",
    "twin_kinships.csv",
    "minnbreast.csv",
)
SEED = 1


def _with_gaps(frame: pd.DataFrame, single: float, scattered: float = 0.0) -> pd.DataFrame:
    """A share `single` of the families lose twin 2, and a share `scattered` of all values is lost."""
    rng, values = np.random.default_rng(SEED), frame.drop(columns="zyg").astype(float)
    absent = np.outer(rng.random(len(frame)) < single, values.columns.str.endswith("2"))
    return values.mask(absent | (rng.random(values.shape) < scattered)).assign(zyg=frame.zyg)


def _wide(people: pd.DataFrame, member: str, **columns: pd.Series) -> pd.DataFrame:
    table = people.assign(**columns).pivot(index=["tvparnr", "zyg"], columns=member, values=list(columns))
    return table.set_axis(["".join(map(str, key)) for key in table.columns], axis=1).astype(float).reset_index("zyg")


def _observed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.dropna(how="all", subset=frame.columns.drop("zyg")).dropna(subset="zyg")


def ace(model: twinlang.Model, folder: Path | None) -> pd.DataFrame:
    if folder is None:
        values = {"mu": 21.4, "a": 0.7, "c": 0.3, "e": 0.4}
        return _with_gaps(model.simulate(values, {"MZ": 566, "DZ": 349}, SEED), 0.06)
    table = pd.read_csv(folder / "australian_twins.csv")
    return _observed(pd.DataFrame({"zyg": table.zyg.map({1: "MZ", 3: "DZ"}), "P1": table.bmi1, "P2": table.bmi2}))


def covariates(model: twinlang.Model, folder: Path | None) -> pd.DataFrame:
    if folder is None:
        values = {"mu": 18.6, "b_age": 0.12, "b_male": 1.4, "a": 2.5, "c": 1.0, "e": 2.0}
        given = {"age": "uniform(32, 60) per family", "male": "choice(0, 1) per family"}
        return _with_gaps(model.simulate(values, {"MZ": 2182, "DZ": 4735}, SEED, covariates=given), 0.38)
    people = pd.read_csv(folder / "twinbmi.csv")
    return _wide(people, "num", P=people.bmi, age=people.age, male=people.gender == "male")


def binary(model: twinlang.Model, folder: Path | None) -> pd.DataFrame:
    if folder is None:
        values = {"P_t1": 1.8, "b_male": 0.4, "a": 0.6**0.5, "c": 0.15**0.5, "e": 0.5}
        given = {"male": "choice(0, 1) per family"}
        return _with_gaps(model.simulate(values, {"MZ": 5522, "DZ": 8453}, SEED, covariates=given), 0.48)
    people = pd.read_csv(folder / "danish_stutter.csv").query("zyg != 'os'")
    people = people.assign(zyg=people.zyg.str.upper())
    return _wide(people, "nr", P=people.stutter == "yes", male=people.sex == "male")


def cholesky(model: twinlang.Model, folder: Path | None) -> pd.DataFrame:
    if folder is None:
        diagonal = {"a": 0.55, "c": 0.35, "e": 0.65}
        values = {
            name: 0.0 if name.startswith("mu") else diagonal[name[0]] * (1 if name[1] == name[2] else 0.3)
            for name in model.parameters
        }
        return _with_gaps(model.simulate(values, {"MZ": 1171, "DZ": 1936}, SEED), 0.14, 0.01)
    table = pd.read_csv(folder / "gff.csv")
    columns = {f"{trait}{twin}": table[f"{trait}_T{twin}"] for twin in (1, 2) for trait in TRAITS}
    return _observed(pd.DataFrame({"zyg": table.zyg_2grp, **columns}))


def two_ordinal(model: twinlang.Model, folder: Path | None) -> pd.DataFrame:
    if folder is None:
        values = {"b_x": 0.02, "b_y": -0.01, "a11": 0.6, "a21": 0.4, "a22": 0.4, "c11": 0.3, "c21": 0.2, "c22": 0.2}
        values |= {"e21": 0.3, "x_t1": -0.1, "x_t2": 0.8, "y_t1": -0.6, "y_t2": 0.3}
        given = {"age": "choice(13, 14, 15, 16, 17, 18, 19, 20)"}
        frame = model.simulate(values, {"MZ": 1171, "DZ": 1936}, SEED, covariates=given, missing=0.2)
        return frame.dropna(how="all", subset=["x1", "x2", "y1", "y2"])
    table = pd.read_csv(folder / "gff.csv")
    columns = {}
    for name, trait in (("x", "gff"), ("y", "sat")):
        both = table[[f"{trait}_T1", f"{trait}_T2"]]
        cuts = [-np.inf, *both.stack().quantile([1 / 3, 2 / 3]), np.inf]
        columns |= {f"{name}{twin}": pd.cut(both.iloc[:, twin - 1], cuts, labels=False) for twin in (1, 2)}
    return _observed(pd.DataFrame({"zyg": table.zyg_2grp, **columns})).assign(age=table.age_T1).dropna(subset="age")


def items() -> tuple[twinlang.Model, pd.DataFrame]:
    """Always simulated: ten items of three categories, with a common factor."""
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    from item_samples import item_model, item_sample

    return twinlang.parse(item_model(10)), item_sample(10, 5000, SEED).drop(columns="age")


def moderation(model: twinlang.Model, folder: Path | None) -> pd.DataFrame:
    """Always simulated."""
    values = {"mu_m": 0.0, "a_m": 0.671, "c_m": 0.316, "e_m": 0.671, "mu_p": 0.0}
    values |= {"a_c": 0.5, "c_c": 0.2, "e_c": 0.1, "alpha_c": 0.25, "kappa_c": 0.1, "epsilon_c": 0.025}
    values |= {"a_u": 0.806, "c_u": 0.447, "e_u": 0.94, "alpha_u": 0.2, "kappa_u": 0.1, "epsilon_u": 0.1}
    return model.simulate(values, {"MZ": 1000, "DZ": 1000}, SEED)


def many_traits(count: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Always simulated: the zygosities of 1,000 pairs, and pairs by twins by traits. Many true shares are zero."""
    rng, is_mz = np.random.default_rng(SEED), np.arange(1000) < 500
    a2, c2 = (rng.choice(shares, count) for shares in ([0.6, 0.3, 0.1, 0], [0.3, 0.1, 0, 0]))
    common = (np.where(is_mz, 1, 0.5)[:, None] * a2 + c2)[:, None]
    values = np.sqrt(common) * rng.normal(size=(1000, 1, count)) + np.sqrt(1 - common) * rng.normal(
        size=(1000, 2, count)
    )
    return pd.DataFrame({"zyg": np.where(is_mz, "MZ", "DZ")}), values


def kinships(model: twinlang.Model, folder: Path | None) -> pd.DataFrame:
    if folder is None:
        values = {"mu": 0, "a": 0.5, "d": 0.3, "s": 0.3, "e": 0.5, "m": 0.15, "r": 0.2}
        frame = model.simulate(values, {"MZ": 5000, "DZ": 9000}, SEED).set_index("zyg")
        chances = np.array([0.8] * 2 + [0.2] * 2 + [0.1] * 4 + [0.3] * 2 + [0.12] * 8)
        frame = frame.where(np.random.default_rng(SEED).random(frame.shape) < chances)
        return _observed(frame.set_axis([f"P_{member}" for member in model.spec.members], axis=1).reset_index())
    table = pd.read_csv(folder / "twin_kinships.csv")
    return table.assign(zyg=table.zyg.str[:2])


def pedigrees(folder: Path | None) -> pd.DataFrame:
    """One row a person, with the columns id, father, mother, sex, family, age and P."""
    if folder is not None:
        names = {"fatherid": "father", "motherid": "mother", "famid": "family", "yob": "age", "parity": "P"}
        return pd.read_csv(folder / "minnbreast.csv").rename(columns=names)[["id", "sex", *names.values()]]
    model, count = twinlang.load(MODELS / "kinship.twin"), 1500
    wide = model.simulate({"mu": 0, "a": 0.6, "d": 0, "s": 0, "e": 0.8, "m": 0, "r": 0}, {"DZ": count}, SEED)
    pedigree, first, parts = model.spec.pedigrees["DZ"], 1 + 18 * np.arange(count), []
    mothers = {mother for _, mother in pedigree.couples}
    for person in range(len(pedigree.people)):
        father, mother = (
            (first + parent for parent in pedigree.parents[person]) if person in pedigree.parents else (0, 0)
        )
        own = {"id": first + person, "sex": "F" if person in mothers else "M", "father": father, "mother": mother}
        parts.append(pd.DataFrame(own | {"family": first, "P": wide[f"P{person + 1}"]}))
    people = pd.concat(parts, ignore_index=True)
    return people.assign(age=np.random.default_rng(SEED).uniform(20, 80, len(people)))
