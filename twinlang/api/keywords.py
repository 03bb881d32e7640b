"""The keywords that several calls share, each with its type and its one description.

Editors read these classes through `Unpack`, `public` puts them in `help()` and checks their types, and the command line
takes its help from them. To add an option, add its two lines here. Write an example with the flag, as in
--group MZ=1,2: Python's help shows it as a keyword.
"""

import ast
import inspect
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict

if TYPE_CHECKING:
    from twinlang.data.sources import Data
else:
    Data = Any  # so that pandas is not loaded. Whatever opens the table checks it.

Codes: TypeAlias = str | float | Sequence[str | float] | set[str | float]
"""One name or code, several in a list, or several in one text with commas between."""


class TableKeywords(TypedDict, total=False):
    """How to read any table."""

    bind: Mapping[str, Codes]
    """A variable's columns: a stem, as in --bind P=bmi for bmi1 and bmi2, or a column for each member."""
    group_column: str
    """The column of group labels (default: zyg, zygosity or group)."""
    groups: Mapping[str, Codes]
    """The codes that make a group, as in --group MZ=1,2; other rows are left out."""
    where: str
    """Keep only these rows, as in --where 'sex == "female" and age >= 18'."""
    define: str | Sequence[str] | Mapping[str, str]
    """New columns, or a set of them from a stem, as in --define 'lbmi = log(bmi)'."""
    levels: Mapping[str, Codes]
    """A variable's categories in order, as in --levels P=no,yes; a | joins two into one."""
    sheet: str | int
    """The sheet of a workbook, the data frame of an .RData file, or the file in a zip."""
    decimal: Literal["point", "comma", ".", ","]
    """The decimal mark, where a number such as 1,234 can be read in two ways."""


class DataKeywords(TableKeywords, total=False):
    """How to read the data of a fit. They are the fields of `DataOptions`, which checks them."""

    family: str
    """The family identifier, for data with one row a person."""
    member_column: str
    """The column that says which member a row is."""
    members: Mapping[str, Codes]
    """The codes that mark a member, as in --member sib=200."""
    pedigree: str | Sequence[str]
    """Each person's column and their parents', as in --pedigree id,father,mother."""
    identical: str
    """In a pedigree, the column whose value identical twins share."""
    weight: str
    """The column of each family's sampling weight."""
    frequency: str
    """The column that says how many families each row stands for."""
    group_probability: Mapping[str, str]
    """The column of each family's chance of being in a group, as in --group-probability MZ=pMZ; one takes the rest."""
    missing: Codes | Mapping[str, Codes]
    """Missing codes, as in --missing=-99, or --missing age=0 for one variable."""
    missing_in: Mapping[str, Codes]
    """Missing codes by variable, for use beside codes that hold for all."""
    genuine: Codes
    """Real values that look like missing codes, as in --genuine=-9."""
    double_entry: Literal["keep-one", "genuine"]
    """Keep one row of each pair entered twice, or keep mirrored rows."""
    columns: str | Sequence[str]
    """The names of the columns of a file with no header."""


class InferenceKeywords(TypedDict, total=False):
    """Which standard errors and intervals to give. They are the fields of `Inference`."""

    ci: Literal["auto", "wald", "profile", "bootstrap"]
    """The method of the 95% intervals (default: auto, the profile where that is affordable)."""
    robust: bool
    """Allow for non-normality (the default), or assume normality."""
    replicates: int
    """The samples for --ci bootstrap (default: 1000)."""
    seed: int
    """For any bootstrap (default: 0)."""
    jobs: int
    """The processes for any bootstrap (default: every core)."""


class FitKeywords(DataKeywords, InferenceKeywords, total=False):
    pass


class CovariateKeywords(TypedDict, total=False):
    covariates: Mapping[str, str | float]
    """How each covariate is distributed, as in --covariate 'age=normal(40, 10) per family'."""


class PopulationKeywords(CovariateKeywords, TableKeywords, total=False):
    """How families are drawn. Those of `TableKeywords` say how to read `covariates_from`."""

    covariates_from: Data
    """A wide table of real families, from which the other covariates are drawn."""
    missing: float | Mapping[str, float]
    """The chance that a value is missing: one for every trait, or as in --missing-rate 'P[sib]=0.6'."""
    limits: Mapping[str, str | float]
    """How each person's own limit of a censored trait is distributed, as in --limit 'P=uniform(10, 18)'."""


class SimulateKeywords(PopulationKeywords, total=False):
    sample: str
    """Keep each family with this chance, as in --sample '1 if P1 > 1 else 0.25', and add the column weight."""
    group_accuracy: float
    """Give pMZ in place of zygosity, where the likelier zygosity is right this often, as in 0.9."""
    tabulate: bool
    """Give one row for each distinct family, with its frequency n."""


class PowerKeywords(PopulationKeywords, total=False):
    adjust: str | Sequence[str] | Mapping[str, Sequence[str | float] | None]
    """Covariates to add to every mean of both models."""
    alpha: float
    """The test's level (default: 0.05)."""
    power: float | Sequence[float]
    """The powers to find the families for (default: 0.7, 0.8 and 0.9)."""
    estimator: str
    """One that gives a chi-square test (default: ml, or adf with skewness)."""
    simulate: int
    """Also fit this many samples, and count the rejections."""
    seed: int
    """For whatever is drawn (default: 0)."""
    jobs: int
    """The processes for --simulate (default: every core)."""


def descriptions(keywords: type) -> dict[str, str]:
    """By keyword, for one of the classes above, its own first."""
    return _descriptions_by_class()[keywords.__name__]


@cache
def _descriptions_by_class() -> dict[str, dict[str, str]]:
    """Python drops the text below an attribute, so it is read from this file."""
    found: dict[str, dict[str, str]] = {}
    for node in ast.parse(inspect.getsource(sys.modules[__name__])).body:
        if isinstance(node, ast.ClassDef):
            found[node.name] = {
                ast.unparse(keyword.target): " ".join(ast.literal_eval(text.value).split())
                for keyword, text in pairwise(node.body)
                if isinstance(keyword, ast.AnnAssign) and isinstance(text, ast.Expr)
            }
            for base in node.bases:
                found[node.name] |= found.get(ast.unparse(base), {})
    return found
