"""Files of other programs give the same values as a clean CSV, or a message."""

import bz2
import io
import lzma
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest
from data.samples import SEX, assert_holds, lengthen, read, refusal, required, twins

from twinlang.data.dates import Calendar
from twinlang.data.options import DataOptions
from twinlang.data.sources import open_table
from twinlang.errors import DataError
from twinlang.report.document import render
from twinlang.report.fits import account_blocks

pytestmark = pytest.mark.filterwarnings("error")

FRAME = twins()
SAVED = Path(__file__).parent / "saved"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(frame, kind):
    path = f"twins.{kind}"
    {
        "csv": lambda: frame.to_csv(path, index=False),
        "csv.zip": lambda: frame.to_csv(path, index=False),
        "csv.bz2": lambda: Path(path).write_bytes(bz2.compress(frame.to_csv().encode())),
        "csv.xz": lambda: Path(path).write_bytes(lzma.compress(frame.to_csv().encode())),
        "xlsx": lambda: frame.to_excel(path, index=False, engine="openpyxl"),
        "sav": lambda: pyreadstat.write_sav(frame, path),
        "dta": lambda: frame.to_stata(path, write_index=False),
        "xpt": lambda: pyreadstat.write_xport(frame, path),
        "parquet": lambda: frame.to_parquet(path),
        "frame": lambda: None,
    }[kind]()
    return frame if kind == "frame" else path


@pytest.mark.parametrize("kind", ["csv.zip", "csv.bz2", "csv.xz", "xlsx", "sav", "dta", "xpt", "parquet"])
def test_formats(kind, capfd):
    path = Path(saved(FRAME, kind))
    assert_holds(read(path), FRAME)
    assert capfd.readouterr() == ("", "")
    path.write_bytes(path.read_bytes()[:150])
    assert "Cannot read" in refusal(path)


@pytest.mark.parametrize("kind", ["frame", "dta", "parquet", "sav"])
def test_single_precision(kind):
    frame = FRAME.assign(bw=np.where(FRAME["fam"] % 2, 2.3, 2.2))
    single = frame.fillna(-9.99).astype(dict.fromkeys(["P1", "P2", "bw"], "float32"))
    for where in ("bw >= 2.3", "bw == 2.3", "bw > 2.2"):
        families = read(saved(single, kind), missing=-9.99, where=where)
        assert_holds(families, frame[frame["bw"] == 2.3])
        assert not families.warnings


def test_an_old_workbook_with_bytes_to_spare_is_read_in_silence(capfd):
    Path("twins.xls").write_bytes((SAVED / "twins.xls").read_bytes() + b"\0" * 7)
    assert_holds(read("twins.xls"), FRAME)
    assert capfd.readouterr() == ("", "")


def test_exact_fractions_are_not_taken_for_single_precision():
    frame = FRAME.assign(P1=1e6 + (FRAME["P1"] * 16).round() / 16, P2=1e6 + (FRAME["P2"] * 16).round() / 16)
    assert_holds(read(frame), frame)


def test_a_missing_code_that_matches_nothing_is_warned_of():
    coded = FRAME.fillna(-99)
    assert "--missing=-9 matches no value" in read(coded, missing="-99,-9,NA").warnings[0]
    assert "P2=77 matches no value in P2" in read(coded, missing=-99, missing_in={"P2": 77}).warnings[0]


BORN = FRAME.assign(dob=pd.Timestamp("1969-12-02") + pd.to_timedelta(FRAME["fam"] - 1, "D"))
BORN.loc[40, "dob"] = pd.NaT


def assert_dates_compare(data):
    for where, kept in (
        ('dob >= "1970-01-01"', BORN["dob"] >= "1970-01-01"),
        ("dob <= 1969-12-25", BORN["dob"] <= "1969-12-25"),
        ('dob != "1970-01-01"', (BORN["dob"] != "1970-01-01") & BORN["dob"].notna()),
    ):
        assert_holds(read(data, where=where), BORN[kept])
    for where in ("dob >= 1970", "dob != 1970", "dob > P1"):
        assert "compares a date with a number" in refusal(data, where=where)
    assert "a date, where a number is needed" in refusal(data, bind={"P": "dob,P2"})


@pytest.mark.parametrize("hours", [0, 14])
@pytest.mark.parametrize("kind", ["frame", "csv", "xlsx", "sav", "dta", "xpt", "parquet"])
def test_a_date_is_a_date_in_every_format(kind, hours):
    assert_dates_compare(saved(BORN.assign(dob=BORN["dob"] + pd.Timedelta(hours=hours)), kind))


@pytest.mark.parametrize("style", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d%b%Y", "%d-%b-%Y", "%Y/%m/%d %H:%M"])
def test_dates_as_people_write_them(style):
    assert_dates_compare(saved(BORN.assign(dob=BORN["dob"].dt.strftime(style)), "csv"))


def test_stata_s_days_and_months():
    BORN.to_stata("days.dta", convert_dates={"dob": "td"}, write_index=False)
    assert_dates_compare("days.dta")
    BORN.to_stata("months.dta", convert_dates={"dob": "tm"}, write_index=False)
    assert_holds(read("months.dta", where='dob == "1970-01-01"'), BORN[BORN["dob"] >= "1970-01-01"])
    weeks = Calendar("1960", "Y", 1 / 52).dates(np.array([-1, 521, np.nan, 1e300]))
    assert weeks.astype("M8[D]").astype(str).tolist() == ["1959-12-24", "1970-01-08", "NaT", "NaT"]


def test_dates_that_can_be_read_in_two_ways_are_refused():
    where = 'dob > "1970-01-01"'
    assert "day or the month" in refusal(FRAME.assign(dob="01/02/1970"), where=where)
    assert "not a whole date" in refusal(FRAME.assign(dob="31/01/70"), where=where)
    assert "neither a number nor a date" in refusal(BORN, where='dob > "01/02/1970"')


def test_value_labels_of_text_variables():
    frame = FRAME.assign(zyg=FRAME["zyg"].str[0], sex=np.where(FRAME["fam"] % 3, "f", "m"), site="1")
    labels = {"zyg": {"M": "MZ", "D": "DZ"}, "sex": {"f": "female", "m": "male"}, "site": {"1": "Oslo"}}
    pyreadstat.write_sav(frame, "twins.sav", variable_value_labels=labels)
    assert_holds(read("twins.sav", where='site == "Oslo"'), FRAME)
    assert_holds(read("twins.sav", groups={"MZ": "M", "DZ": "DZ"}, where='sex == "m"'), FRAME[frame["sex"] == "m"])
    by_code = type(SEX)(**vars(SEX) | {"levels": ("m",)})
    for covariate, levels in ((SEX, ("female", "male")), (by_code, ("f", "m"))):
        families = read("twins.sav", required(covariates=(covariate,)))
        assert families.levels["sex"] == levels
        np.testing.assert_array_equal(families.values["sex"][0], frame["sex"] == "m")


def workbook(frame):
    return openpyxl.load_workbook(saved(frame, "xlsx"))


def rewritten(path, old, new):
    """The workbook with a piece of its XML changed."""
    source, stream = ZipFile(io.BytesIO(Path(path).read_bytes())), io.BytesIO()
    with ZipFile(stream, "w") as target:
        for name in source.namelist():
            target.writestr(
                name, source.read(name).replace(b"<v />", b"<v/>").replace(b"<v></v>", b"<v/>").replace(old, new)
            )
    Path("changed.xlsx").write_bytes(stream.getvalue())
    return "changed.xlsx"


def test_a_formula_counts_only_if_its_value_is_stored():
    book = workbook(FRAME)
    book.active["F3"] = "=C3+D3"
    book.save("unused.xlsx")
    assert_holds(read("unused.xlsx"), FRAME)
    book.active["D5"] = "=20+1"
    book.save("used.xlsx")
    assert "row 5: P2 holds a formula" in refusal("used.xlsx")
    assert "holds a formula" in refusal(rewritten("used.xlsx", b"<v/>", b"<v>0</v>"))
    assert read(rewritten("used.xlsx", b"<v/>", b"<v>21</v>")).values["P"][1, 3] == 21
    assert_holds(read(rewritten("used.xlsx", b"><f>20+1</f>", b' t="str"><f>""</f>')), FRAME)


def test_a_merged_cell_belongs_to_all_its_rows():
    book = workbook(lengthen(FRAME).sort_values(["fam", "num"])[["fam", "zyg", "num", "P"]])
    sheet = book.active
    for row in range(2, 122, 2):
        for column in "AB":
            sheet.merge_cells(f"{column}{row}:{column}{row + 1}")
    sheet["A123"] = "Source: the register"
    sheet.merge_cells("A123:D123")
    book.save("merged.xlsx")
    assert_holds(read("merged.xlsx", family="fam", member_column="num"), FRAME)


def test_a_hidden_sheet_is_read_only_by_name_and_the_sheet_is_named():
    visible = twins(seed=1)
    with pd.ExcelWriter("book.xlsx", engine="openpyxl") as book:
        visible.rename(columns={"zyg": "kind"}).to_excel(book, sheet_name="Final", index=False)
        FRAME.to_excel(book, sheet_name="Draft", index=False)
        book.sheets["Draft"].sheet_state = "hidden"
    assert "no column named zyg" in refusal("book.xlsx")
    families = read("book.xlsx", group_column="kind")
    assert_holds(families, visible)
    assert "rows in book.xlsx, sheet Final" in render(account_blocks(families.account))
    assert_holds(read("book.xlsx", sheet="draft"), FRAME)


def test_a_zip_file_with_notes_or_several_tables():
    with ZipFile("twins.zip", "w") as archive:
        for name, text in (("README.txt", "Ours"), ("__MACOSX/._a.csv", "\0"), ("d/", ""), ("d/a.csv", FRAME.to_csv())):
            archive.writestr(name, text)
    assert_holds(read("twins.zip"), FRAME)
    with ZipFile("twins.zip", "a") as archive:
        archive.write(saved(twins(seed=1), "sav"))
    assert "d/a.csv, twins.sav. Choose one with --sheet" in refusal("twins.zip")
    assert_holds(read("twins.zip", sheet="twins.sav"), twins(seed=1))


def texts(table, name):
    position = table.names.index(name)
    column = table.read([position]).cells[position].column(None)
    return [column.label(row) if filled else None for row, filled in enumerate(column.filled())]


@pytest.mark.parametrize(("file", "sheet"), [("twins.rds", None), ("workspace.RData", "twins")])
def test_r_s_types(file, sheet):
    table = open_table(SAVED / file, DataOptions(sheet=sheet))
    assert {name: texts(table, name) for name in table.names[1:-1]} == {
        "zyg": ["MZ", "DZ", None, "MZ"],
        "mood": ["low", "high", "low", None],
        "count": ["1", None, "3", "4"],
        "smokes": ["True", None, "False", "True"],
        "name": ["Zoë", None, "b", "c"],
        "x": ["1.5", None, "2", "3"],
        "numerals": ["10", "20", "10", "5"],
        "dob": ["1969-12-31", None, "1980-02-29", "1970-01-01"],
        "seen": ["1970-01-01 00:10:00", None, "1980-01-01", "2000-07-01 23:30:00"],
        "scaled": ["-0.5", "-0.5", "-0.5", "1.5"],
        "labelled": ["female", "male", None, "female"],
    }
    mood = table.read([2]).cells[2].column(None)
    assert mood.ordered and mood.words == ("low", "high")
    with pytest.raises(DataError, match="items is a list or a matrix"):
        texts(table, "items")


def test_r_files_that_need_a_choice_or_hold_no_table():
    assert "twins, other. Choose one with --sheet" in refusal(SAVED / "workspace.RData")
    assert "have the same name" in refusal(SAVED / "workspace.RData", sheet="other", bind={"P": "y,z"})
    assert "holds no data frame" in refusal(SAVED / "vector.rds")


def test_parquet_names_its_extra(monkeypatch):
    path = saved(FRAME, "parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "pip install pyarrow" in refusal(path)


def test_a_known_format_that_is_not_read_is_named():
    FRAME.to_pickle("twins.pkl")
    FRAME.to_json("twins.json")
    FRAME.to_html("twins.xls")
    pyreadstat.write_por(FRAME.rename(columns=str.upper), "twins.por")
    Path("twins.feather").write_bytes(b"ARROW1\0\0")
    with ZipFile("twins.ods", "w") as archive:
        archive.writestr("META-INF/manifest.xml", "")
    kinds = {"pkl": "pickle", "json": "JSON", "xls": "HTML", "por": "portable", "feather": "Feather", "ods": "OpenDoc"}
    assert [kind for ending, kind in kinds.items() if kind not in refusal(f"twins.{ending}")] == []
