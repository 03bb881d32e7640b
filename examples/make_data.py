"""Writes the example data sets beside this file. All of them are simulated."""

from pathlib import Path

import numpy as np
import pandas as pd

import twinlang

HERE = Path(__file__).parent


def save(name: str, frame: pd.DataFrame, **stems: str) -> None:
    names = {f"{old}{twin}": f"{new}{twin}" for old, new in stems.items() for twin in (1, 2)}
    frame.rename(columns=names).round(3).to_csv(HERE / name, index=False, lineterminator="\n")


def pairs(mz: int, dz: int) -> dict[str, int]:
    return {"MZ": mz, "DZ": dz}


# A heritable trait with a little shared environment, and a few missing values.
values = {"mu": 24, "a": 2.5, "c": 1.4, "e": 1.9}
save("bmi.csv", twinlang.load("ace").simulate(values, pairs(400, 400), seed=1, missing=0.03), P="bmi")

# The same with two categories: one person in ten is affected.
values = {"mu": 0, "a": 0.6**0.5, "c": 0.1**0.5, "e": 0.3**0.5, "P_t1": 1.28}
save("diagnosis.csv", twinlang.load("ace").extend("ordinal P").simulate(values, pairs(1500, 1500), seed=1), P="case")

# The design of the birthweight analysis of Van Hulle et al.: a curved main effect, and no moderation at all.
values = {"mu_m": 0, "a_m": 0.42, "c_m": 0.83, "e_m": 0.38, "mu_p": 0, "beta1": -0.07, "beta2": 0.08}
values |= {"a_u": 0.59, "c_u": 0.46, "e_u": 0.64}
save("birthweight.csv", twinlang.load("nlmain").simulate(values, pairs(541, 888), seed=1), M="weight", P="anxiety")

# All four sources at once, with C and E skewed: model 1 of Ozaki et al.
values = {"a": 0.3**0.5, "c": 0.25**0.5, "d": 0.2**0.5, "e": 0.25**0.5, "s": 2}
save("skewed.csv", twinlang.load("acde_skew_ce").simulate(values, pairs(3000, 3000), seed=1))

# Normal factors and no dominance. All the skewness comes from a moderator, which is then left out of the file.
values = {"mu_m": 0, "a_m": 0.8, "c_m": 0.3, "e_m": 0.5, "mu_p": 0, "a_c": 0.5, "c_c": 0, "e_c": 0.3}
values |= {"a_u": 0.6, "c_u": 0, "e_u": 0.5, "alpha_c": 0.25, "epsilon_c": 0.15}
values |= dict.fromkeys(("kappa_c", "alpha_u", "kappa_u", "epsilon_u"), 0)
save("hidden_moderator.csv", twinlang.load("chol_gxm").simulate(values, pairs(3000, 3000), seed=1)[["zyg", "P1", "P2"]])

# A registry's file: five groups in one label, the woman first in opposite-sex pairs, and one age a pair.
# The men are heavier and vary less, and the heritability is the same in both sexes.
values = {"mu_female": 20.5, "mu_male": 22, "P_age": 0.07, "a": 1.8, "d": 1.6, "e": 1.5, "k": 0.85}
sizes = {"MZFF": 600, "MZMM": 300, "DZFF": 400, "DZMM": 200, "DZOS": 450}
zygosity = pd.Series(list(sizes)).repeat(list(sizes.values())).reset_index(drop=True)
people = pd.DataFrame({"zyg": zygosity.str[:2], "age": np.random.default_rng(1).integers(18, 70, len(zygosity))})
people["sex1"] = np.where(zygosity.str.endswith("MM"), "male", "female")
people["sex2"] = np.where(zygosity.str.endswith("FF"), "female", "male")
model = twinlang.load("ade_sex_scalar").adjust("age")
frame = model.simulate(values, pairs(900, 1050), seed=1, covariates_from=people, missing=0.03)
frame["zygosity"] = frame.zyg + (frame.sex1.str[0] + frame.sex2.str[0]).str.upper().replace("FM", "OS")
frame = frame.assign(fam=frame.index + 1, age=frame.age1.astype(int)).round(1)
save("registry.csv", frame[["fam", "age", "zygosity", "P1", "P2"]], P="bmi")

# Six symptom scales from an independent pathway model that is nearly a common pathway.
traits = ["worry", "panic", "phobia", "sadness", "fatigue", "insomnia"]
values = {}
for trait, genetic, unique in zip(
    traits, (0.6, 0.5, 0.45, 0.6, 0.4, 0.35), (0.5, 0.5, 0.3, 0.45, 0.4, 0.4), strict=True
):
    values |= {f"mu_{trait}": 5, f"ac_{trait}": genetic, f"ec_{trait}": unique, f"as_{trait}": 0.4, f"es_{trait}": 0.55}
model = twinlang.parse(twinlang.new("independent-pathway", traits, sources="AE"))
save("symptoms.csv", model.simulate(values, pairs(300, 300), seed=1).round(2))

# The thickness of twelve brain regions, which falls with age. The first four are not heritable. The last is masked.
frame = pd.DataFrame({"zyg": ["MZ"] * 200 + ["DZ"] * 200, "age": np.random.default_rng(1).integers(20, 60, 400)})
for number, h2 in enumerate([0, 0, 0, 0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.6, 0.7], 1):
    values = {"mu": 3, "a": 0.2 * h2**0.5, "c": 0.2 * 0.1**0.5, "e": 0.2 * (0.9 - h2) ** 0.5}
    drawn = twinlang.load("ace").simulate(values, pairs(200, 200), seed=number)
    frame[[f"roi{number}_1", f"roi{number}_2"]] = drawn[["P1", "P2"]].sub(0.01 * frame.age, axis=0).round(3)
save("regions.csv", frame.assign(roi12_1=0, roi12_2=0))
