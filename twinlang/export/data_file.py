"""The families of a fit as a table of numbers, one row each, as OpenMx takes them."""

import numpy as np
import pandas as pd

from twinlang.algebra.atoms import Column, Datum, data_behind
from twinlang.arrays import Floats
from twinlang.data.families import Families
from twinlang.export.vocabulary import Vocabulary
from twinlang.language.spec import Spec
from twinlang.observed.units import Units


def data_table(spec: Spec, families: Families, units: Units, vocabulary: Vocabulary) -> pd.DataFrame:
    """With the inputs that the vocabulary has been asked for. Groups count from 1, and categories from 0."""
    table = {"group": families.group + 1}
    for member in range(len(spec.members)):
        table |= {vocabulary.value(Column(name, member)): families.values[name][member] for name in spec.observed}
    data = {datum: _filled(families, datum) for given in vocabulary.inputs for datum in data_behind(given)}
    inputs = units.inputs(vocabulary.inputs, data)
    table |= {name: inputs[given] for given, name in vocabulary.inputs.items()}
    if families.weights is not None:
        table["weight"] = families.weights
    return pd.DataFrame(table)


def _filled(families: Families, datum: Datum) -> Floats:
    """OpenMx allows no gap in a definition variable. What depends on one is already missing, so any value serves."""
    everyone = families.values[datum.name]
    own = everyone[datum.member]
    return np.where(np.isnan(own), np.nanquantile(everyone, 0.5, method="lower"), own)
