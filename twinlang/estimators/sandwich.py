"""The filling of a sandwich, guarded against directions that only a few families speak about.

A sandwich estimates each variance from the residuals of the families that bear on it. For the mean of a site with three
people, that is three residuals which the mean itself has made small, and the standard error may come out near zero. So
where a direction rests on few families, it may be less certain than normal theory says, but hardly more.
"""

import numpy as np

from twinlang.arrays import Floats

ENOUGH_FAMILIES = 10
"""In effect. A variance from this many is still rough, but seldom a small fraction of the truth."""
SILENT = 1e-4
"""A direction in which the scores vary less than this share of the most is a path at zero, which has no score."""


def guarded(ratio: Floats | float, squares: Floats) -> Floats:
    """`ratio` is a robust variance over the normal-theory one, and the rows of `squares` are the families' parts of
    it."""
    families = squares.sum(-2) ** 2 / (np.vecdot(squares.mT, squares.mT) + 1e-300)  # in effect (Kish 1965)
    return ratio + np.maximum(1 - ratio, 0) * np.maximum(1 - families / ENOUGH_FAMILIES, 0)


def filling(scores: Floats) -> Floats:
    """From the families' weighted scores, as rows, along directions in which the information is the identity.

    Any axis before the rows is for separate fits.
    """
    ratios, axes = np.linalg.eigh(scores.mT @ scores)
    is_silent = ratios < SILENT * ratios.max(-1, keepdims=True, initial=0)
    ratios = np.where(is_silent, ratios, guarded(ratios, ((axes.mT @ scores.mT) ** 2).mT))
    return (axes * ratios[..., None, :]) @ axes.mT


def least_effect(mean_effect: Floats | float) -> Floats:
    """The smallest design effect that is believed of one quantity, given the mean over all directions.

    One quantity's is noisy, and is lowest in the samples whose estimate is furthest off. So an interval is narrower
    than normal theory's only as far as the data have light tails on the whole.
    """
    return np.minimum(mean_effect, 1.0)
