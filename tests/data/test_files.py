"""A file, however it was saved, gives the values that were put in it or a message."""

import gzip
import io
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from data.samples import ORDINAL, assert_holds, cut, lengthen, read, refusal, twins

from twinlang.data.numerals import column_numbers
from twinlang.data.options import DataOptions
from twinlang.data.sources import open_table
from twinlang.data.survey import group_labels, variables

FRAME = twins()
CSV = FRAME.to_csv(index=False)
HEADER, BODY = CSV.split("\n", 1)


def text(**style):
    return FRAME.to_csv(**{"index": False} | style)


FORMS = {
    "commas": CSV,
    "semicolons": text(sep=";", decimal=","),
    "semicolons and points": text(sep=";"),
    "separator line": "sep=;\n" + text(sep=";", decimal=","),
    "quoted decimal commas": text(decimal=","),
    "tabs": text(sep="\t", na_rep="."),
    "tabs and decimal commas": text(sep="\t", decimal=","),
    "bars": text(sep="|", na_rep="n/a"),
    "aligned": FRAME.to_string(index=False, na_rep="."),
    "aligned under a title": "Twin data wave one\n\n# a comment\n" + FRAME.to_string(index=False),
    "spaces and decimal commas": text(sep=" ", decimal=",", na_rep="NA"),
    "R write.table": text(sep=" ", index=True, index_label=False, na_rep="NA", quoting=2),
    "R short header": text(index=True, index_label=False),
    "unnamed index": text(index=True),
    "index named #": text(index=True, index_label="#"),
    "title rows": "Register export,,,\nWave,1,,\n,,,\n" + CSV,
    "bare title": "Twins, all waves; final\n\n" + CSV,
    "description row": f"{HEADER}\nFamily number,Zygosity,Score of twin 1,Score of twin 2\n{BODY}",
    "empty rows": CSV.replace("\n", "\n,,,\n\n"),
    "note at the foot": CSV + "\nSource: the register\n",
    "repeated header": CSV.replace("\n31,", f"\n{HEADER}\n31,"),
    "comma after each row": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "empty columns": CSV.replace("\n", ",,,,,,\n"),
    "stray spaces and case": CSV.replace(",", " , ").swapcase(),
    "dashes": text(na_rep="-"),
    "Stata's gaps": text(na_rep=".b"),
    "old Mac": CSV.replace("\n", "\r"),
    "line break in a note": FRAME.assign(note="one,\ntwo").to_csv(index=False),
    "UTF-16": text(sep="\t").encode("utf-16"),
    "Windows": FRAME.assign(Größe="Zoë").to_csv(index=False, lineterminator="\r\n").encode("cp1252"),
    "gzip": gzip.compress(CSV.encode("utf-8-sig")),
}


@pytest.fixture
def save(tmp_path):
    def write(content):
        (tmp_path / "twins.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "twins.txt"

    return write


@pytest.mark.parametrize("form", FORMS)
def test_text_forms(form, save):
    families = read(save(FORMS[form]))
    assert_holds(families, FRAME)
    assert not families.warnings


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("", "is empty"),
        (HEADER, "no rows of data"),
        (BODY, "--columns"),
        (CSV + "61,MZ,23,5,24.1\n", "line 62: 5 cells"),
        (text(sep=" "), "line 5: 3 cells"),
        (CSV.replace("\n31,", '\n31,"'), "line 32: a quotation mark"),
        (CSV + "61,MZ,2x.5,20\n", 'line 62: P1 is "2x.5"'),
        (CSV + "61,MZ,2_5,20\n", 'line 62: P1 is "2_5"'),
        (CSV + "61,MZ,20,Inf\n", "line 62: P2 is infinite"),
        (CSV + "61,MZ,20,8.988e307\n", "too large"),
        (CSV.replace("fam", "P1"), "have the same name"),
        ('zyg,P1,P2\nMZ,"1,234",987\nDZ,"2,100",950\n', "--decimal"),
        ("zyg\tP1\tP2\nMZ\t1.234\t1.100\nDZ\t987\t1.050\n", "--decimal"),
        (gzip.compress(CSV.encode())[:-20], "Cannot read"),
        (b"PK\x03\x04 and no more", "Excel"),
        (b"$FL2 and no more", "SPSS"),
        (bytes(range(256)), "no format that is known"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_bad_files(content, says, save):
    assert says in refusal(save(content))


def test_only_local_files_are_read(tmp_path):
    assert "Only local files" in refusal("file://" + str(tmp_path / "twins.csv"))
    assert "Cannot read" in refusal(tmp_path)
    assert "DataFrame" in refusal([1, 2])


def test_headerless(save):
    path = save(text(sep=" ", na_rep=".", header=False))
    assert_holds(read(path, columns="fam,zyg,P1,P2"), FRAME)
    assert "has 4" in refusal(path, columns="zyg,P1,P2")


def test_short_rows_are_padded_with_a_warning(save):
    families = read(save(CSV.replace(",\n", "\n")))
    assert_holds(families, FRAME)
    assert "line 5" in families.warnings[0]


def test_a_first_row_of_text_is_not_taken_for_a_description(save):
    assert 'line 2: P1 is "refused"' in refusal(
        save("zyg,P1,P2\nMZ,refused,refused\n" + text(columns=["zyg", "P1", "P2"], header=False))
    )


def test_a_table_of_words(save):
    frame = cut(FRAME, 25)
    path = save("My twins\n" + frame.drop(columns="fam").replace({0: "no", 1: "yes"}).to_csv(index=False))
    assert_holds(read(path, ORDINAL, levels={"P": "no,yes"}), frame)


@pytest.mark.parametrize(
    ("texts", "declared", "usual", "numbers"),
    [
        (["1,234", "2,5"], None, ".", [1.234, 2.5]),
        (["1,234", "2.5"], None, ".", [1234, 2.5]),
        (["1.234", "1.234,5"], None, ",", [1234, 1234.5]),
        (["1,234", "12"], None, ",", [1.234, 12]),
        (["1.234", "12"], None, ",", [np.nan, 12]),
        (["1,234", "12"], None, ".", [np.nan, 12]),
        (["1.234", "987"], None, ".", [np.nan, 987]),
        (["1.234", "0.5", "987"], None, ".", [1.234, 0.5, 987]),
        (["1.234", "999"], None, ".", [1.234, 999]),
        (["1,234"], ".", ",", [1234]),
        (["1 234,5", "−2", "1e3", "1,2,3"], None, ".", [1234.5, -2, 1000, np.nan]),
    ],
)
def test_decimal_marks(texts, declared, usual, numbers):
    np.testing.assert_array_equal(column_numbers(texts, declared, usual), numbers)


def test_long_identifiers_keep_every_digit(save):
    frame = lengthen(FRAME)
    frame["fam"] = [str(10**22 + number) for number in frame["fam"]]
    assert_holds(read(save(frame.to_csv(index=False)), family="fam", member_column="num"), FRAME)


def test_workbook(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["Our twins"]}).to_excel(book, sheet_name="Notes", index=False)
        FRAME.to_excel(book, sheet_name="Wave 1", index=False, startrow=2, startcol=1)
    assert_holds(read(path), FRAME)
    with pd.ExcelWriter(path, mode="a") as book:
        twins(seed=1).to_excel(book, sheet_name="Wave 2", index=False)
    assert "--sheet" in refusal(path)
    assert_holds(read(path, sheet="wave 2"), twins(seed=1))
    assert "Wave 1" in refusal(path, sheet="Wave 3")


@pytest.mark.parametrize("kind", ["sav", "dta"])
def test_value_labels_and_declared_missing_codes(kind, tmp_path):
    frame, path = cut(FRAME, 23, 27), tmp_path / f"twins.{kind}"
    coded = frame.assign(zyg=np.where(frame["zyg"] == "MZ", 2, 1))
    scale = {0: "low", 1: "middle", 2: "high"}
    labels = {"zyg": {1: "DZ", 2: "MZ"}, "P1": scale, "P2": scale}
    if kind == "sav":
        ranges = {"P1": [3], "P2": [3]}
        pyreadstat.write_sav(coded.fillna(3), str(path), variable_value_labels=labels, missing_ranges=ranges)
    else:
        coded.to_stata(path, value_labels=labels, write_index=False)
    for options in ({}, {"groups": {"MZ": 2, "DZ": "dz"}}):
        families = read(path, ORDINAL, **options)
        assert_holds(families, frame)
        assert families.levels["P"] == ("low", "middle", "high")


def test_standard_input_is_surveyed_and_read_from_one_reading(monkeypatch):
    frame = FRAME.assign(sex_T1="f", sex_T2="m", age=30)
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(frame.to_csv(index=False).encode())))
    table = open_table("-", DataOptions())
    assert group_labels(table, DataOptions()) == ("zyg", ["DZ", "MZ"])
    assert list(variables(table, DataOptions())) == ["P", "sex"]
    assert_holds(read(table), FRAME)


def test_variables_of_long_data():
    options = DataOptions(family="fam", member_column="num")
    assert list(variables(open_table(lengthen(FRAME), options), options)) == ["P"]


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.astype(object),
        lambda frame: frame.astype(str),
        lambda frame: frame.astype("category"),
        lambda frame: frame.set_index(["fam", "zyg"]),
        lambda frame: lengthen(frame).pivot(index=["fam", "zyg"], columns="num", values=["P"]),
    ],
)
def test_dataframes_of_any_type_are_read_and_left_alone(change):
    frame = change(FRAME)
    before = frame.copy()
    families = read(frame, missing=-99)
    assert_holds(families, FRAME)
    families.values["P"][:] = 0
    pd.testing.assert_frame_equal(frame, before)
