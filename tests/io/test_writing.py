import csv

import pandas as pd
import pytest

from matdl.io.atomic import whole
from matdl.io.tables import write_csv


def test_text_never_becomes_a_formula(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1", "@x", "-20", "-A1", "plain"], "n": [-1.5] * 5})
    write_csv(tmp_path / "a.csv", table)
    rows = list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row[0] for row in rows] == ["'=name", "'=1+1", "'@x", "-20", "'-A1", "plain"]
    assert rows[1][1] == "-1.5"


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    def write_half(path):
        with whole(path) as draft:
            draft.write_text("ne")
            raise OSError("disk full")

    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_half(tmp_path / "a.txt")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
