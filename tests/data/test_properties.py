import numpy as np
import pytest

from matdl.data.properties import ClassProperty, read_class_property
from matdl.errors import UserError


def read(tmp_path, text):
    (tmp_path / "p.csv").write_text(text, encoding="utf-8")
    return read_class_property(tmp_path / "p.csv", ["0", "10"])


@pytest.mark.parametrize(
    "text",
    [
        "cycles,Strength (MPa),sd\n0,440.5,47\n10,514,34\n",
        "cycles,Strength (MPa)\n10,514 ± 34\n20,645 ± 60\n0,440.5+/-47\n",
        "Bending tests\n\ncycles;Strength (MPa);SD (MPa)\n0;440,5;47\n10,0;514;34\n",
        "sd,Strength (MPa),Note,cycles\n(MPa),(MPa),,\n47,440.5,old,0\n34,514,,10\n",
        "Operator,Kim\ncycles,Strength (MPa),sd\n0,440.5,47\n10,514,34\n",
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == ClassProperty("Strength (MPa)", [440.5, 514], [47, 34])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("c,v\n0,440\n", "no row for the class 10"),
        ("c,v\n0,440\n10,high\n", "row 3: 'high' is not a number"),
        ("c,v\n0,440 MPa\n10,1.2 GPa\n", "row 2: '440 MPa' is not a number"),
        ("c;v\n0;1,440\n10;2\n", "thousands or decimals"),
        ("c;v\n0;1.440\n10;950\n", "thousands or decimals"),
        ("c,v\n0,440\n0,450\n10,1\n", "repeats the class"),
        ("c,v,hardness\n0,440,3\n10,1,3\n", "one property"),
        ("0,440\n10,514\n", "no header"),
    ],
)
def test_faults_are_named(tmp_path, text, words):
    with pytest.raises(UserError, match=words):
        read(tmp_path, text)


def test_expected_value_and_spread_are_those_of_the_mixture():
    measured = ClassProperty("s", [440, 645], [47, 60])
    rng = np.random.default_rng(0)
    draws = np.r_[rng.normal(440, 47, 30_000), rng.normal(645, 60, 70_000)]
    (mean,), (sd,) = measured.expect(np.array([[0.3, 0.7]]))
    assert (mean, sd) == pytest.approx((draws.mean(), draws.std()), rel=0.005)
