import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse.csgraph import connected_components
from support import lab_table, shared

from matdl.data.table import table_for
from matdl.data.table_groups import find_series
from matdl.data.table_roles import Choices, assign_roles
from matdl.io.sheet import Sheet


def table_of(frame, target="strength", **choices):
    choices = Choices(target, **choices)
    roles = assign_roles(Sheet.of_frame(frame), choices)
    return table_for(roles.targets[0], roles, choices, False)


def same_partition(first, second):
    return (pd.factorize(np.array(first))[0] == pd.factorize(np.array(second))[0]).all()


@given(st.integers(0, 10**6), st.integers(4, 14), st.integers(2, 5))
def test_series_are_those_that_comparing_every_pair_gives(seed, columns, levels):
    cells = np.random.default_rng(seed).integers(levels, size=(40, columns))
    differences = (cells[:, None] != cells).sum(axis=2)
    for most in (2, 1, 0):
        count, expected = connected_components(differences <= most)
        if count >= 3 and np.bincount(expected).max() <= 20:
            break
    assert same_partition(find_series(pd.DataFrame(cells).add_prefix("x")).labels, expected)


def test_a_full_factorial_falls_back_to_identical_rows():
    grid = pd.MultiIndex.from_product([range(3)] * 4).to_frame(index=False).add_prefix("x")
    groups = find_series(pd.concat([grid, grid]))
    assert (groups.kind, len(set(groups.labels))) == ("identical", 81)


def test_an_identifier_is_found_by_name_or_by_what_it_settles():
    frame = lab_table()
    named = table_of(frame.assign(batch=frame["batch"].str[1:]))
    acting = table_of(frame.rename(columns={"batch": "Charge"}).drop(columns=["noise", "cooling"]))
    for table, column in ((named, "batch"), (acting, "Charge")):
        assert (table.groups.kind, table.groups.columns) == ("identifier", [column])
        assert column not in table.inputs
    # A free choice among many categories is an input, and so is a batch's size.
    free = table_of(
        frame.drop(columns="batch").assign(
            solvent=list("abcdefgh") * 10, batch_size=[1, 2, 4, 8] * 20
        )
    )
    assert {"solvent", "batch_size"} <= set(free.inputs)


def test_labels_that_differ_in_case_are_one_group():
    frame = lab_table()
    frame.loc[1, "batch"] = " b0"
    assert table_of(frame, group="batch").group_numbers.max() == 19


def test_row_numbers_names_and_dates_are_no_inputs_and_leaks_are_named():
    frame = lab_table().sort_values("Strength (MPa)")
    frame = frame.assign(
        k=np.arange(5, 85),
        shuffled=frame.index + 1,
        name=[f"s{n}" for n in frame.index],
        tested=["2024-03-01", "02.04.2024"] * 40,
        hardness=frame["Strength (MPa)"] ** 2,
    )
    table = table_of(frame)
    assert set(table.not_inputs) == {"k", "shuffled", "name", "tested"}
    assert list(table.leaks) == ["hardness"]


def test_rows_are_excluded_by_number_or_by_mark_and_keep_their_ids():
    frame = lab_table().assign(outlier=["", "x", "no", "0"] + [""] * 76)
    frame.loc[4, "Strength (MPa)"] = np.nan
    table = table_of(frame, exclude_rows=["outlier", "3"])
    assert table.ids[:3].tolist() == [1, 4, 6]
    assert table.without_target == 1
    assert "outlier" not in table.inputs


def test_codes_are_classes_unless_told_otherwise():
    frame = lab_table().assign(grade=[0, 1, 2, 1] * 20)
    assert table_of(frame, "grade").classes == ["0", "1", "2"]
    assert table_of(frame, "grade", task="regression").classes == []


def test_real_leaks_and_groups():
    alloys = pd.read_csv(shared("data/tables/mpea-phase/data.csv"))
    table = table_of(alloys, "phase_class")
    assert set(table.leaks) == {"microstructure", "E_calc_GPa"}
    assert table.groups.columns == ["reference_id"]
    creep = pd.read_csv(shared("data/tables/creep-ni-superalloy/data.csv"))
    found = table_of(creep.drop(columns=["alloy", "fold"]), "creep_rupture_life").groups
    assert (creep.assign(found=found.labels).groupby("alloy")["found"].nunique() == 1).all()


def test_a_word_among_values_is_missing_and_a_slipped_decimal_is_named():
    frame = lab_table().astype({"Strength (MPa)": object})
    frame["test at"] = ["RT", 400, 600, 800] * 20
    frame.loc[:49, "Strength (MPa)"] = "tbd"
    frame.loc[60, "load"] = 5500
    table = table_of(frame)
    assert (table.classes, len(table.y), table.inputs["test at"].isna().sum()) == ([], 30, 7)
    assert "5500 in load (id 61)" in " ".join(table.notes)
