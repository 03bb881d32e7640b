"""Times whole `twinlang fit --pedigree` commands on simulated registers, and gives their peak memory.

Small pedigrees have three generations, 5 to 14 people and a fifth of the trait missing. The rows are shuffled. The
last lines are for one connected pedigree of the largest size that is supported, and for one that is too large.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import print_table

from twinlang.pedigree.lineage import MAX_PEOPLE

ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Register:
    """People are numbered from 1. Number 0 is an unknown parent."""

    def __init__(self) -> None:
        self.random = np.random.default_rng(1)
        self.father, self.mother, self.genes = np.zeros(1, int), np.zeros(1, int), np.zeros(1)

    def children(self, father: np.ndarray, mother: np.ndarray) -> np.ndarray:
        segregation = self.random.normal(size=len(father)) * np.where(father > 0, np.sqrt(0.5), 1.0)
        self.genes = np.append(self.genes, (self.genes[father] + self.genes[mother]) / 2 + segregation)
        self.father, self.mother = np.append(self.father, father), np.append(self.mother, mother)
        return np.arange(len(self.genes) - len(father), len(self.genes))

    def founders(self, count: int) -> np.ndarray:
        return self.children(np.zeros(count, int), np.zeros(count, int))

    def families_of(self, fathers: np.ndarray, most: int) -> np.ndarray:
        """Each marries a founder, and has from one to `most` children."""
        counts = self.random.integers(1, most + 1, len(fathers))
        return self.children(fathers.repeat(counts), self.founders(len(fathers)).repeat(counts))

    def table(self, people: int, missing: float) -> pd.DataFrame:
        size = len(self.genes)
        age, home, unique = self.random.normal(size=(3, size))
        shared = np.where(self.mother > 0, home[self.mother], self.random.normal(size=size))
        trait = np.where(
            self.random.random(size) < missing, np.nan, 0.3 * age + 0.7 * self.genes + 0.4 * shared + 0.6 * unique
        )
        columns = {"id": np.arange(size), "father": self.father, "mother": self.mother, "age": age, "P": trait}
        return pd.DataFrame(columns).iloc[1 : people + 1].round(3).sample(frac=1, random_state=1)


def small_pedigrees(people: int) -> pd.DataFrame:
    register = Register()
    grandfathers = register.founders(people * 103 // 1000)
    middle = register.families_of(grandfathers, 4)
    is_eldest = np.diff(register.father[middle], prepend=0) > 0
    register.families_of(middle[is_eldest | np.roll(is_eldest, 1)], 3)
    return register.table(len(register.genes), missing=0.2)


def one_pedigree(people: int) -> pd.DataFrame:
    register = Register()
    fathers = register.founders(1)
    while len(register.genes) <= 2 * people:
        fathers = register.families_of(fathers, 5)
    return register.table(people, missing=0.0)


def command(table: pd.DataFrame, *options: str) -> list[str]:
    with TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "register.csv", index=False)
        fit = ["fit", "pedigree_ace", str(path), "--pedigree", "id,father,mother", "--adjust", "age", *options]
        silent = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_WRONLY, 0) for stream in (1, 2)]
        process = os.posix_spawn(
            sys.executable, [sys.executable, "-m", "twinlang", *fit], os.environ | ONE_THREAD, file_actions=silent
        )
        _, status, used = os.wait4(process, 0)
    outcome = "refused" if os.waitstatus_to_exitcode(status) else "fitted"
    return [f"{len(table):,}", f"{used.ru_utime + used.ru_stime:.1f}", f"{used.ru_maxrss / 1024:,.0f}", outcome]


def main() -> None:
    rows = [["Small pedigrees, ACE", *command(small_pedigrees(people))] for people in (10**4, 10**5, 10**6)]
    rows.append(["One pedigree, AE", *command(one_pedigree(MAX_PEOPLE), "--fix", "c=0")])
    rows += [["One pedigree, ACE", *command(one_pedigree(people))] for people in (MAX_PEOPLE, 100_000)]
    print_table(["Register", "People", "CPU s", "Peak MB", "Outcome"], rows)


if __name__ == "__main__":
    main()
