"""The models that the page offers: those of docs/course.md, with values that make each lesson's point."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from twinlang.language import library


@dataclass(frozen=True)
class Lesson:
    text: str
    task: str = ""
    values: Mapping[str, float] = field(default_factory=dict)


_FOUR_SOURCES = {"mu": 0.0, "a": 0.6, "c": 0.4, "d": 0.4, "e": 0.55}
_ACE = """use twins
observed P
latent A ~ additive
latent C ~ shared
latent E ~ unique
param mu, a, c, e

P = mu + a*A + c*C + e*E
"""
_ACDE = (
    _ACE.replace("latent E", "latent D ~ dominance\nlatent E").replace("c, e", "c, d, e").replace("e*E", "d*D + e*E")
)
_ADOPTEES = """use acde
groups MZ, DZ, Adopted
relatedness additive = {MZ: 1, DZ: 1/2, Adopted: 0}
relatedness dominance = {MZ: 1, DZ: 1/4, Adopted: 0}
"""
_SKEWED = "use acde\nparam s\nmoments 2, 3\nskew(C) = s\nskew(E) = s\n"

LESSONS = {
    "1. Three sources of variance": Lesson(
        _ACE, "Raise c. Which of the two twin covariances changes more?", {"mu": 0.0, "a": 0.7, "c": 0.4, "e": 0.6}
    ),
    "2. One source too many": Lesson(_ACDE, "Add the line “fix d = 0”, and watch the ridge.", _FOUR_SOURCES),
    "3. More relatives": Lesson(
        _ADOPTEES, "Give the third group the values of DZ twins, 1/2 and 1/4. What is lost?", _FOUR_SOURCES
    ),
    "5. Skewness": Lesson(_SKEWED, "Simulate and fit a few times. How steady is d?", _FOUR_SOURCES | {"s": 1.5}),
    "6. Almost unidentified": Lesson(_SKEWED, "Move s towards 0, and then to 0.", _FOUR_SOURCES | {"s": 0.5}),
    "7. Assortative mating": Lesson(
        "use twins_and_spouses\n",
        "Move r. How does the covariance of DZ twins change?",
        {"mu": 0.0, "a": 0.7, "c": 0.3, "e": 0.6, "r": 0.4},
    ),
    "8. Moderation": Lesson(
        "use gxe\n",
        "Set alpha to 0, then simulate and fit. Does its interval cover 0?",
        {"mu": 0.0, "b": 0.2, "a": 0.7, "c": 0.4, "e": 0.6, "alpha": 0.2, "kappa": 0.0, "epsilon": 0.0},
    ),
    "9. Direction of causation": Lesson(
        "use direction_of_causation\nfix mu_x, mu_y = 0\n",
        "Give Y the same three paths as X, and read the verdict.",
        {"a_x": 0.8, "c_x": 0.2, "e_x": 0.5, "a_y": 0.2, "c_y": 0.7, "e_y": 0.6, "b_xy": 0.3, "b_yx": 0.0},
    ),
}


def from_library() -> dict[str, Lesson]:
    """Without the files that only other models use."""
    texts = {name: library.text(name) for name in library.names()}
    return {name: Lesson(text) for name, text in texts.items() if name not in ("twins", "families")}
