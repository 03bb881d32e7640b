"""Random valid models with matching data, and checks of twinlang's fit that share no code with twinlang.

    description   what a model is, in plain Python
    core          a random model without covariates or constraints
    additions     what may be added to it; a new kind of model starts here
    outcomes      further additions: thresholds, censoring, selection and weights
    implied       the means and covariances that a description implies
    sample        data drawn from a description
    density       -2LL, family by family
    signs         which parameters can change sign without changing the fit
    presentation  choices that must not matter: names, order, units, codes
    writing       the .twin text and the table, under such choices
    reading       a fit's numbers, with those choices undone
    correctness   checks of one fit
    invariance    checks that two fits agree
    trial         all of this for one seed

`benchmarks/generated.py` runs many seeds.
"""
