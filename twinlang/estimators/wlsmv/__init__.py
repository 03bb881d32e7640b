"""Diagonally weighted least squares for ordinal and continuous items, with a mean- and variance-adjusted test.

`margins` and `pair_correlations` estimate the sample's statistics, `item_statistics` gathers them, `implied_statistics`
gives the model's, and `estimator` sets the one against the other.
"""
