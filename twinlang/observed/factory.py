"""Which kind of `Observed` holds the families that were read."""

from twinlang.data.families import Families
from twinlang.data.pedigree_people import PedigreePeople
from twinlang.observed.interface import Observed
from twinlang.observed.pedigrees import PedigreeData
from twinlang.observed.raw import RawData


def as_observed(data: Families | Observed) -> Observed:
    if isinstance(data, PedigreePeople):
        return PedigreeData(data)
    return RawData(data) if isinstance(data, Families) else data
