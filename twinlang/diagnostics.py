"""What a reader of a result must be told. Code decides by the `Code`, and people read the message."""

from enum import StrEnum
from typing import NamedTuple


class Code(StrEnum):
    DATA = "data"
    NOT_CONVERGED = "not_converged"
    SMALL_SAMPLE = "small_sample"
    AT_BOUND = "at_bound"
    UNDEFINED = "undefined"
    EQUIVALENT_SOLUTION = "equivalent_solution"
    RIVAL_OPTIMUM = "rival_optimum"
    SPIKE = "spike"
    IMPROPER = "improper"
    WEAK_IDENTIFICATION = "weak_identification"
    BOOTSTRAP_FAILURES = "bootstrap_failures"
    OPPOSITE_SIGNS = "opposite_signs"
    DISCORDANT = "discordant"
    MISFIT = "misfit"
    NEARLY_UNIDENTIFIED = "nearly_unidentified"
    SCALE = "scale"
    FLAT = "flat"
    NORMALITY_ASSUMED = "normality_assumed"


class Diagnostic(NamedTuple):
    code: Code
    message: str
