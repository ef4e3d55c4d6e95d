import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import shared

from matdl.errors import UserError
from matdl.io import read_table

LAB_FILES = [
    "charpy-two-row-header.xlsx",
    "tensile-mixed-cells.xlsx",
    "mpea-plus-minus.csv",
    "zwick-tensile-cp1252.csv",
    "mts-semicolon-decimal-comma.csv",
    "setaram-dsc-utf16.txt",
    "nanoindentation-agilent.xls",
]
CLEAN = pd.DataFrame(
    {"alloy": ["A 1", "Na", "B"], "load": [1200.5, 950, np.nan], "strain": [0.125, -2, 3.5]}
)


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    return read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("name", LAB_FILES)
def test_real_lab_files(name):
    expected = json.loads(shared("data/lab-files/expected.json").read_text())[name]
    table = read_table(shared(f"data/lab-files/{name}"))
    assert len(table) == expected["data_rows"]
    for column in expected["columns"]:
        values = table[column["name"]]
        assert (values.count(), values.sum()) == (column["count"], pytest.approx(column["sum"]))
        assert table.attrs["units"].get(column["name"]) == column.get("unit")
        assert table.attrs["other_cells"].get(column["name"]) == column.get("other_cells")


@pytest.mark.parametrize(
    "text",
    [
        "alloy,load,strain\nA 1,1200.5,0.125\nNa,950,-2\nB,,3.5\n",
        "alloy;load;strain\r\nA 1;1.200,5;0,125\r\nNa;950;\N{MINUS SIGN}2\r\nB;n/a;3,5\r\n",
        'alloy,load,strain\nA 1,"1,200.5",1.25E-01\nNa,\uff19\uff15\uff10 ± 3,2-\nB,-,3.5\n',
        "May, 3\n\nalloy\tload\tstrain\n\tkN\t%\nA 1\t1 200.5\t.125\n\nNa\t950\t-2\nB\tNA\t3.5\n",
        "Operator,Kim\nSpeed,2,mm/s\nalloy,load,strain\nA 1,1200.5,0.125\nNa,950,-2\nB,,3.5\n",
        ",,,\n,alloy,load,strain\n,A 1,1200.5,0.125\n,Na,950,-2\n,B,,3.5\n,Mean,1075,0.5\n",
        "alloy,load,strain\nA 1,1200.5 kN,0.125\nNa,950 kN,-2\nB,,3.5\nExported on Monday\n",
        "sep=;\nalloy;load;strain\nA 1;1200,5;0,125\nNa;950;-2\nalloy;load;strain\nB;;3,5\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_every_spelling_gives_the_clean_table(tmp_path, text, encoding):
    pd.testing.assert_frame_equal(read(tmp_path, text, encoding), CLEAN, check_dtype=False)


def test_a_few_bounds_leave_a_column_numeric_and_grades_do_not_make_one(tmp_path):
    table = read(tmp_path, "grade,C\n304,0.1\n316L,<0.02\n316,0.3\nA36,<0.02\n")
    assert table["grade"].tolist() == ["304", "316L", "316", "A36"]
    assert table["C"].count() == 2
    assert table.attrs["other_cells"] == {"C": {"<0.02": 2}}


def test_columns_named_by_numbers_and_a_table_of_words(tmp_path):
    spectra = read(tmp_path, "id,400,410,420,y\n1,.5,.6,.7,3\n2,.4,.3,.2,4\n")
    assert list(spectra) == ["id", "400", "410", "420", "y"]
    assert read(tmp_path, "Title\ncolour;ok\nred;yes\nblue;no\n").shape == (2, 2)


def test_the_sheet_is_chosen_by_name_or_number(tmp_path):
    with pd.ExcelWriter(tmp_path / "b.xlsx") as book:
        CLEAN.head(2).to_excel(book, sheet_name="old", index=False)
        CLEAN.to_excel(book, sheet_name="New data", index=False, startrow=2, startcol=1)
    assert len(read_table(tmp_path / "b.xlsx")) == 2
    for sheet in ("new_data", 2):
        table = read_table(tmp_path / "b.xlsx", sheet)
        pd.testing.assert_frame_equal(table, CLEAN, check_dtype=False)
    with pytest.raises(UserError, match="did you mean New data"):
        read_table(tmp_path / "b.xlsx", "New dta")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a;b\n1,200;3\n950;4\n", "row 2, column a: the comma in 1,200"),
        ("a,b\n5 mm,3\n2 cm,4\n", "row 3, column a: 2 cm and 5 mm differ in unit"),
        ("a,b\n5,3\n(2),4\n7,1\n", "row 3, column a: .2. may be negative"),
        ("a,b,a\n1,2,3\n4,5,6\n", "2 columns are named a"),
        ("1,2\n3,4\n5,6\n", "row of column names"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "row 3: has more cells"),
        ("", "found no table"),
    ],
)
def test_faults_are_named(tmp_path, text, words):
    with pytest.raises(UserError, match=words):
        read(tmp_path, text)


@given(
    st.lists(st.tuples(*[st.integers(-(10**7), 10**7)] * 3), min_size=2, max_size=30),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), ("|", "."), (" ", ".")]),
    st.sampled_from(["", "Results\n", "Lab 3\n\n\n"]),
)
def test_numbers_survive_any_separator_and_title(tmp_path_factory, rows, marks, title):
    table = pd.DataFrame(rows, columns=["x", "y", "z"]) / 100
    text = table.to_csv(sep=marks[0], decimal=marks[1], index=False)
    pd.testing.assert_frame_equal(read(tmp_path_factory.mktemp("t"), title + text), table)
