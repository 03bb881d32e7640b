"""Prints the tables of docs/papers.md, from the result folders of van_hulle_2013.toml and ozaki_2011.toml."""

import sys

import numpy as np
import pandas as pd

import twinlang

SIZES = (2000, 500)

# Van Hulle et al., Table 2: percent rejected at .10, .05 and .01, for each size.
LEVELS = [
    ("5A", "corr_gxm", "chol_gxm", "10.9, 5.9, 1.2", "5.1, 2.8, 0.9"),
    ("5B", "corr_gxm", "chol_gxm", "5.7, 2.6, 0.5", "3.4, 1.4, 0.8"),
    ("5C", "corr_gxm", "chol_gxm", "26.9, 20.2, 10.0", "8.9, 4.6, 1.9"),
    ("5D", "corr_gxm", "chol_gxm", "6.5, 2.7, 0.8", "3.5, 2.3, 1.6"),
    ("4A", "nlmain_gxm", "chol_gxm", "5.1, 2.6, 0.7", "4.3, 1.8, 0.1"),
    ("4B", "nlmain_gxm", "chol_gxm", "5.5, 2.9, 1.0", "4.3, 1.9, 0.2"),
    ("4*A", "nlmain", "chol_gxm", "6.6, 3.5, 0.7", "4.4, 1.7, 0.5"),
    ("4*B", "nlmain", "chol_gxm", "6.6, 3.5, .07", "4.4, 1.7, 0.5"),
    ("2A", "chol", "chol_gxm", "5.8, 3.5, 0.7", "4.1, 1.7, 0.2"),
    ("2B", "chol", "chol_gxm", "6.9, 2.9, 0.6", "4.6, 1.8, 0.4"),
    ("2A", "chol", "corr_gxm", "11.7, 5.7, 1.4", "9.8, 4.7, 1.1"),
    ("2B", "chol", "corr_gxm", "11.9, 6.4, 1.6", "11.6, 5.9, 1.0"),
    ("4*A", "nlmain", "nlmain_gxm", "9.4, 2.7, 1.1", "6.5, 1.7, 0.4"),
    ("4*B", "nlmain", "nlmain_gxm", "9.4, 4.8, 1.1", "6.5, 2.8, 0.4"),
    ("4+", "linmain", "nlmain", "9.6, 4.7, 1.1", "11.1, 5.3, 1.1"),
    ("4+", "linmain", "chol", "8.4, 3.8, 0.9", "8.4, 4.6, 0.9"),
]
# Table 3: pairs for 70% and 90% power, in each of the cells.
GXM = ("3A", "3B", "3C", "3D")
POWERS = [
    (GXM, "chol", "chol_gxm", ("25, 40", "20, 31", "25, 38", "18, 28")),
    (GXM, "nlmain", "chol_gxm", ("30, 46", "22, 33", "26, 40", "22, 33")),
    (GXM, "nlmain_gxm", "chol_gxm", ("570, 910", "545, 720", "250, 395", "280, 440")),
    (("4A", "4B"), "nlmain", "nlmain_gxm", ("40, 65", "150, 165")),
    (("4*A", "4*B"), "linmain", "nlmain", ("150, 255", "1680, 1930")),
    (("5A", "5B", "5C", "5D"), "chol", "corr_gxm", ("",) * 4),
    ([f"{cell}, AxM alone" for cell in GXM], "chol", "chol_axm", ("150-180", "480-540") * 2),
]
# Table 4: percent in which the first model wins by 10 and in which neither does; then the true model's percent of wins.
PAIRS = [
    ("2A", "chol_gxm", "nlmain_gxm", "33.4, 60.0", "0, 25.6"),
    ("2B", "chol_gxm", "nlmain_gxm", "99.0, 1.0", "8.4, 67.7"),
    ("3A", "chol_gxm", "nlmain_gxm", "25.7, 63.8", "0.3, 21.6"),
    ("3B", "chol_gxm", "nlmain_gxm", "52.8, 41.3", "0.6, 31.3"),
    ("3C", "chol_gxm", "nlmain_gxm", "99.0, 1.0", "8.7, 68.8"),
    ("3D", "chol_gxm", "nlmain_gxm", "95.4, 2.8", "5.0, 61.1"),
    ("4*A", "chol_gxm", "chol", "95.8, 4.2", "2.1, 33.2"),
    ("4*B", "chol_gxm", "chol", "0.7, 14.7", "0, 1.0"),
    ("4*A", "nlmain_gxm", "chol", "100, 0", "42.9, 56.2"),
    ("4*B", "nlmain_gxm", "chol", "36.8, 61.5", "1.0, 76.7"),
    *((cell, "corr_gxm", "chol_gxm", "", "") for cell in ("5A", "5B", "5C", "5D")),
]
BEST = {
    "chol": {"2A": (99.8, 96.4), "2B": (100, 36.8)},
    "chol_gxm": {"3A": (57.6, 2.3), "3B": (81.0, 5.1), "3C": (100, 33.2), "3D": (97.9, 23.3)},
    "nlmain_gxm": {"4A": (100, 100), "4B": (100, 100)},
    "nlmain": {"4*A": (100, 100), "4*B": (100, 99.4)},
}
# Ozaki et al., from the text: mean bias and SD in points, and the percent of patterns where nnSEM's bias is smaller.
OZAKI = {
    ("four", "A"): ("-7.9", "14.8", "85"),
    ("four", "C"): ("mostly within 5", "under 9", "89"),
    ("four", "D"): ("mostly within 10", "", "92"),
    ("four", "E"): ("within 5", "under 5", ""),
    ("four", "A + D"): ("-4", "under 10", "81"),
    ("three", "A"): ("-19.5", "10.8", "0"),
    ("three", "C"): ("6.1", "5.7", "0"),
    ("three", "D"): ("12.0", "", "0"),
    ("three", "E"): ("within 5", "under 5", ""),
    ("three", "A + D"): ("-7.5", "under 9", "0"),
}
SOURCES = {"additive": "A", "shared": "C", "dominance": "D", "unique": "E", "H2": "A + D"}


def show(header: list[str], rows: list[list[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(str(cell).replace("*", r"\*").replace("4+", "4†") for cell in row) + " |")
    print()


def pick(table: pd.DataFrame, **wanted: object) -> pd.DataFrame:
    return table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)]


def percents(rows: pd.DataFrame, *columns: str) -> str:
    return ", ".join(f"{100 * r[c]:.1f} ± {100 * r[f'{c}_mcse']:.1f}" for _, r in rows.iterrows() for c in columns)


def versus(one: str, other: str) -> str:
    return f"`{one}` : `{other}`"


def by_size(ours: list[str], published: list[object]) -> list[object]:
    return [cell for pair in zip(ours, published, strict=True) for cell in pair]


def bic_pair(table: pd.DataFrame, one: str, other: str) -> str:
    ahead, behind = pick(table, first=one, second=other), pick(table, first=other, second=one)
    return percents(ahead, "first_wins", "equivocal") + percents(behind, "second_wins", "equivocal")


def van_hulle(study) -> None:
    sizes, rows = ["2,000 pairs", "paper", "500 pairs", "paper"], []
    for cell, null, larger, *published in LEVELS:
        found = [pick(study.tests, cell=cell, null=null, alternative=larger, families=size) for size in SIZES]
        rows.append([cell, versus(larger, null), *by_size([percents(each, "rejected") for each in found], published)])
    show(["truth", "test", *sizes], rows)

    rows = []
    for cells, null, larger, figures in POWERS:
        for cell, published in zip(cells, figures, strict=True):
            found = pick(study.sample_sizes, cell=cell, null=null, alternative=larger, families=2000).itertuples()
            ours = ", ".join(f"{each.needed:.0f} ± {each.needed_mcse:.1f}" for each in found)
            rows.append([cell, versus(larger, null), ours, published])
    show(["truth", "test", "pairs", "paper"], rows)

    rows = []
    for cell, one, other, *published in PAIRS:
        ours = [bic_pair(pick(study.bic_pairs, cell=cell, families=size), one, other) for size in SIZES]
        rows.append([cell, versus(one, other), *by_size(ours, published)])
    show(["truth", "models", *sizes], rows)

    rows = []
    for model, cells in BEST.items():
        for cell, published in cells.items():
            found = [pick(study.choices, cell=cell, rule="best_of_four", choice=model, families=size) for size in SIZES]
            rows.append([cell, *by_size([percents(each, "chosen") for each in found], published)])
    show(["truth", *sizes], rows)

    tests, rows = study.tests, []
    nulls = tests[tests.cell.str.match("2") & tests.null.str.match("chol") & (tests.alternative != "corr_gxm")]
    for (cell, size, larger, null), found in nulls.groupby(["cell", "families", "alternative", "null"]):
        first = found.iloc[0]
        mean = f"{first.statistic:.2f} ± {first.statistic_mcse:.2f}"
        rows.append([cell, size, versus(larger, null), first.df, mean, percents(found, "rejected")])
    show(["truth", "pairs", "test", "df", "mean statistic", "percent rejected"], rows)


def mean_of(rows: pd.DataFrame, column: str) -> str:
    return f"{100 * rows[column].mean():.1f} ± {100 * np.linalg.norm(rows[f'{column}_mcse']) / len(rows):.1f}"


def ozaki(study) -> None:
    table = study.estimates.assign(
        source=study.estimates.quantity.str.extract(f"({'|'.join(SOURCES)})")[0].map(SOURCES),
        design=study.estimates.cell.str.extract("(four|three)")[0],
        pattern=study.estimates.cell.str.extract(r"(A\d+ C\d+ D\d+ E\d+)")[0],
        fits=study.estimates.cell.str.extract(r"([TF])\d")[0],
    )
    equal, rows = table[table["size"] == "MZ=600 DZ=600"], []
    for (design, source), (bias, sd, smaller) in OZAKI.items():
        new, old = (pick(equal, design=design, source=source, model=rule) for rule in ("nnSEM", "SEM"))
        sizes = [each.groupby(["pattern", "fits"]).bias.mean().abs() for each in (new, old)]
        ours = [mean_of(new, "bias"), mean_of(new, "sd"), f"{100 * (sizes[0] < sizes[1]).mean():.0f}"]
        rows.append([design, source, *by_size(ours, [bias, sd, smaller]), mean_of(old, "bias"), mean_of(old, "sd")])
    show(["sources", "share", "bias", "paper", "SD", "paper", "beats SEM", "paper", "SEM bias", "SEM SD"], rows)

    def summary(rows: pd.DataFrame) -> list[str]:
        each = [pick(rows, source=source) for source in ("A", "C", "D", "A + D")]
        return [f"{mean_of(some, 'bias')}; {100 * some.sd.mean():.1f}" for some in each]

    four, unequal = pick(table, design="four"), table[table["size"] != "MZ=600 DZ=600"]
    rows = [[f"{fits} patterns", *summary(pick(equal, design="four", model="nnSEM", fits=fits))] for fits in "TF"]
    rows.append(["ties averaged", *summary(pick(equal, design="four", model="nnSEM_averaged"))])
    for size, some in pick(four[four.pattern.isin(unequal.pattern)], model="nnSEM").groupby("size"):
        rows.append([f"five patterns, {size}", *summary(some)])
    show(["four sources", "A", "C", "D", "A + D"], rows)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("Name the two result folders: Van Hulle's, then Ozaki's.")
    van_hulle(twinlang.study(sys.argv[1]))
    ozaki(twinlang.study(sys.argv[2]))
