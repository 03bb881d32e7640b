"""The data-generating mechanisms of Van Hulle et al., read as in examples/studies/van_hulle_2013.toml."""

from math import sqrt

MODERATOR = {"mu_m": 0, "a_m": sqrt(0.45), "c_m": sqrt(0.1), "e_m": sqrt(0.45), "mu_p": 0}


def mechanism(name: str) -> tuple[str, dict[str, float]]:
    """The library model and its parameters, for a name from 2A to 3D or from 5A to 5D."""
    number, letter = name
    a_c, e_c = (0.5, 0.1) if letter in ("A" if number == "2" else "AB") else (0.1, 0.5)
    a_slope, e_slope = (0.5, 0.25) if letter in "AC" else (0.25, 0.5)
    total = sqrt(0.9)
    if number == "5":
        paths = {"a_p": total, "c_p": sqrt(0.1), "e_p": total, "r_a": a_c / total, "r_c": 0.01, "r_e": e_c / total}
        slopes = {"alpha_p": a_slope * total, "kappa_p": 0.01, "epsilon_p": e_slope * total}
        return "corr_gxm", MODERATOR | paths | slopes
    a_u, e_u = sqrt(0.9 - a_c**2), sqrt(0.9 - e_c**2)
    paths = {"a_c": a_c, "c_c": 0.01, "e_c": e_c, "a_u": a_u, "c_u": sqrt(0.2), "e_u": e_u}
    if number == "2":
        return "chol", MODERATOR | paths
    slopes = {
        "alpha_c": a_slope * a_c,
        "alpha_u": a_slope * a_u,
        "epsilon_c": e_slope * e_c,
        "epsilon_u": e_slope * e_u,
    }
    return "chol_gxm", MODERATOR | paths | slopes | {"kappa_c": 0.01, "kappa_u": 0.01}
