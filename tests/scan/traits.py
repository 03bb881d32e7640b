"""Traits drawn without twinlang, with every mixture of shares, zeros included."""

import numpy as np
import pandas as pd


def draw(families, traits, members=2, missing=0.0, skewed=False, seed=0):
    """A table of zygosities and covariates, and an array of families by members by traits."""
    random = np.random.default_rng(seed)
    is_mz = np.arange(families) < 0.45 * families
    a2, c2 = random.choice([0, 0.2, 0.6], traits), random.choice([0, 0.25], traits)
    shape = (families, members, traits)
    genes = (random.normal(size=(families, 1, traits)) + random.normal(size=shape)) / np.sqrt(2)
    genes[is_mz, 1] = genes[is_mz, 0]
    values = np.sqrt(a2) * genes + np.sqrt(c2) * random.normal(size=(families, 1, traits))
    values += np.sqrt(1 - a2 - c2) * random.normal(size=shape)
    values = 50 + 3 * (np.exp(0.4 * values) if skewed else values)
    values[random.random(shape) < missing] = np.nan
    table = {"zyg": np.where(is_mz, "MZ", "DZ"), "age": random.uniform(20, 60, families)}
    table["sex"] = random.choice(["female", "male"], families)
    table |= {f"x{member + 1}": random.normal(size=families) for member in range(members)}
    table["x1"][random.random(families) < missing] = np.nan
    return pd.DataFrame(table), values


def wide(table, values):
    _, members, traits = values.shape
    return table.assign(**{f"roi{t}_{m + 1}": values[:, m, t] for t in range(traits) for m in range(members)})


def long(table, values):
    families, members, traits = values.shape
    people = table.loc[table.index.repeat(members), ["zyg", "age", "sex"]].reset_index(names="fam")
    people["id"] = 1 + np.arange(len(people))
    return people.join(pd.DataFrame(values.reshape(-1, traits)).add_prefix("roi"))
