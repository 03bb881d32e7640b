import pandas as pd
import pytest

from twinlang.data.names import Names
from twinlang.data.options import DataOptions
from twinlang.data.sources import open_table


def names_of(columns):
    return Names(open_table(pd.DataFrame(columns=columns), DataOptions()))


@pytest.mark.parametrize("pattern", ["P{}", "P_{}", "P{:02}", "P.T{}", "t{}_P"])
def test_a_stem_finds_members_beyond_the_ninth(pattern):
    columns = [pattern.format(k) for k in range(1, 15)]
    names = names_of(sorted(columns))
    found = names.suffixed("P", [f"m{k}" for k in range(1, 15)])
    assert [names.names[i] for i in found] == columns


def test_two_digits_that_continue_no_count_are_not_members():
    assert names_of(["bmi1", "bmi2", "bmi12", "bmi16"]).numbered("bmi") == [0, 1]
