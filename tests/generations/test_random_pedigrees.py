"""On random pedigrees, tracing must give a possible covariance matrix, whatever order the people are listed in."""

import numpy as np
import pytest

import twinlang

VALUES = {"a": 0.7, "d": 0.3, "s": 0.4, "e": 0.5, "m": 0.25, "f": -0.1, "r": 0.5}


def random_pedigree(random):
    """People and lines. Newcomers marry in, have children, adopt, or turn out to be a founder's parents."""
    sex, lines, founders = {"p0": 0}, [], ["p0"]

    def new(is_woman, is_founder=False):
        sex[name := f"p{len(sex)}"] = int(is_woman)
        founders.extend([name] * is_founder)
        return name

    while len(sex) < 12:
        if random.random() < 0.3 and founders:
            child = founders.pop(random.integers(len(founders)))
            lines.append(f"parents {new(0, True)}, {new(1, True)} of {child}, {new(random.integers(2))}")
            continue
        one = str(random.choice(list(sex)))
        couple = ", ".join(sorted([one, new(1 - sex[one], True)], key=sex.get))
        is_woman = random.integers(2)
        children = f"{new(is_woman)}, {new(is_woman)}"
        lines.append(f"parents {couple} of {children}")
        lines += [f"identical {children}"] * (random.random() < 0.4)
        lines += [f"adoptive parents {couple} of {new(0)}"] if random.random() < 0.3 else []
    return list(sex), lines


def covariances(people, lines):
    equation = "param f\nP = a*A + d*D + s*S + e*E + f*father(P) + m*mother(P)"
    text = "\n".join(["use nuclear_twin_family", "groups DZ", f"members {', '.join(people)}", *lines, equation])
    moments = twinlang.parse(text).explain(VALUES).moments["DZ"]
    matrix = np.zeros((len(people), len(people)))
    for i, j in zip(*np.triu_indices(len(people)), strict=True):
        matrix[i, j] = matrix[j, i] = moments[f"P[{i + 1}] P[{j + 1}]"]
    return matrix


@pytest.mark.parametrize("seed", range(2))
def test_the_order_of_people_and_lines_changes_nothing(seed):
    random = np.random.default_rng(seed)
    people, lines = random_pedigree(random)
    order = random.permutation(len(people))
    first, second = covariances(people, lines), covariances([people[at] for at in order], lines[::-1])
    assert second == pytest.approx(first[np.ix_(order, order)], abs=1e-12)
    assert np.linalg.eigvalsh(first)[0] > 0
    for line in (line for line in lines if line.startswith("parents")):
        father, mother = (people.index(name) for name in line.split(" of ")[0].removeprefix("parents ").split(", "))
        assert first[father, mother] == pytest.approx(0.5 * np.sqrt(first[father, father] * first[mother, mother]))
