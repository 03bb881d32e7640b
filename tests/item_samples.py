"""Twins' answers to items that share one factor, drawn without twinlang, and the model that made them."""

import numpy as np
import pandas as pd

NAMES = "uvwxyzpqrs"


def item_model(count, ordinal=None):
    names = NAMES[:count]
    lines = ["use twins", f"observed {', '.join(names)}", f"ordinal {', '.join(ordinal or names)}", "param a, c, e"]
    lines += ["latent A ~ additive", "latent C ~ shared", "latent E ~ unique", "let F = a*A + c*C + e*E"]
    lines += ["fix var(F) = 1", "derive r_mz = a^2 + c^2", "derive r_dz = a^2/2 + c^2"]
    for x in names:
        lines += [f"latent A{x} ~ additive", f"latent E{x} ~ unique", f"param mu_{x}, l_{x}, a_{x}, e_{x}"]
        lines += [f"{x} = mu_{x} + l_{x}*F + a_{x}*A{x} + e_{x}*E{x}"]
    return "\n".join(lines) + "\n"


def item_sample(count, pairs, seed=1, ordinal=None, gaps=0.0, slope=0.0):
    """The factor has a2 = .4 and c2 = .25. Items have loadings from .8 down to .5, and three categories."""
    random = np.random.default_rng(seed)
    is_mz = np.arange(pairs) < pairs // 2

    def scores(mz, dz):
        r = np.where(is_mz, mz, dz)
        return np.sqrt(r) * random.standard_normal(pairs) + np.sqrt(1 - r) * random.standard_normal((2, pairs))

    factor, age = scores(0.65, 0.45), random.uniform(-1, 1, pairs)
    columns = {"zyg": np.where(is_mz, "MZ", "DZ"), "age": age}
    for name, loading in zip(NAMES, np.linspace(0.8, 0.5, count), strict=False):
        values = loading * factor + 0.4 * scores(1, 0.5) + np.sqrt(0.84 - loading**2) * scores(0, 0) + slope * age
        values = 1.0 * np.digitize(values, [-0.2, 0.8]) if name in (ordinal or NAMES) else 10 + 3 * values
        values[random.random(values.shape) < gaps] = np.nan
        columns |= {f"{name}1": values[0], f"{name}2": values[1]}
    return pd.DataFrame(columns)
