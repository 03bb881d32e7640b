"""The estimators that can be asked for by name. This file imports none, so that help can list them at no cost."""

ESTIMATORS = {
    "ml": "likelihood:MaximumLikelihood",
    "adf": "least_squares:DistributionFree",
    "dwls": "least_squares:DiagonallyWeighted",
    "uls": "least_squares:Unweighted",
}
"""For each `name`, the module of this package and the class in it."""
