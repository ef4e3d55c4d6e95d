import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import ROOT, lab_table, refusal, run_main, shared, train_table

import matdl
from matdl.cli.train import main
from matdl.tasks.tables.fitting import TableTask

QUICK = "model.candidates=[ridge,knn]"


def test_a_run_writes_its_folder_and_finds_the_law(table_run):
    metrics = json.loads((table_run / "metrics.json").read_text())
    rows, table = pd.read_csv(table_run / "predictions.csv"), lab_table()
    assert list(rows)[:7] == ["id", "group", "fold", "true", "predicted", "lower", "upper"]
    assert rows["id"].tolist() == list(range(1, 81))
    assert (rows["true"] == table["Strength (MPa)"]).all()
    assert (rows.groupby("group")["fold"].nunique() == 1).all()
    assert metrics["scores"]["mae"] == pytest.approx(
        (rows["true"] - rows["predicted"]).abs().mean()
    )
    assert metrics["scores"]["r2"] > 0.95 > 0 > metrics["naive"]["r2"]
    assert (
        0.8
        < metrics["intervals"]["coverage"]
        == rows["true"].between(rows["lower"], rows["upper"]).mean()
    )
    assert metrics["in_domain_share"] >= 0.85
    assert list(metrics["importance"])[-1] == "noise"
    assert metrics["summary"].startswith("With whole groups of batch held out")
    assert [line["model"] for line in metrics["leaderboard"]][-1] == "Training mean"
    curves = pd.read_csv(table_run / "figures/partial_dependence.csv").query("input == 'load'")
    assert 5 < float(curves["value"][curves["mean"].idxmax()]) < 7
    for name in ("parity", "residuals", "importance", "correlation", "pairs", "pca"):
        assert {p.suffix for p in table_run.glob(f"figures/{name}.*")} == {".svg", ".png", ".csv"}
    assert "cross-conformal" in (table_run / "methods.md").read_text()


@pytest.mark.parametrize("target", ["strength", "cooling"])
def test_scrambling_a_folds_targets_leaves_its_predictions(tmp_path, no_table_figures, target):
    table = lab_table().assign(fold=np.arange(80) // 4 % 3)
    table.loc[::7, "load"] = np.nan
    scrambled, held = table.copy(), table["fold"] == 0
    column = "cooling" if target == "cooling" else "Strength (MPa)"
    scrambled.loc[held, column] = table.loc[held, column].to_numpy()[::-1]
    everything = [QUICK, "augment.ratio=1", "search.method=grid", "search.trials=3", "degree=2"]
    answers = []
    for name, own in (("a", table), ("b", scrambled)):
        train_table(own, tmp_path / name, *everything, model="ensemble", target=target)
        answers.append(pd.read_csv(tmp_path / name / "run/predictions.csv").drop(columns="true"))
    pd.testing.assert_frame_equal(answers[0][held], answers[1][held])
    assert not answers[0][~held].equals(answers[1][~held])


def test_found_series_keep_creep_from_scoring_as_a_random_split(tmp_path, no_table_figures):
    creep = pd.read_csv(shared("data/tables/creep-ni-superalloy/data.csv"))
    metrics = train_table(
        creep.drop(columns=["alloy", "fold"]),
        tmp_path,
        "data.log_target=true",
        "save_model=false",
        "model.n_estimators=40",
        model="extra_trees",
        target="creep_rupture_life",
    )
    assert metrics["groups"]["kind"] == "series"
    assert metrics["scores"]["r2"] < 0.48 < 0.6 < metrics["random_split"]["r2"]


def test_several_targets_of_both_kinds_with_awkward_names(tmp_path):
    table = lab_table().rename(columns={"noise": "<script>$x$", "load": "=1+1"})
    table["grade"] = np.where(table["Strength (MPa)"] > 95, "@high", "<b>low")
    table.loc[0, "grade"] = None
    metrics = train_table(table, tmp_path, "folds=2", model="ridge", target="[strength,grade]")
    assert [own["rows"] for own in metrics["targets"].values()] == [80, 79]
    assert all("grade" not in own["inputs"] for own in metrics["targets"].values())
    for page in (tmp_path / "run").rglob("report.html"):
        assert "<script" not in page.read_text()
        assert "<b>" not in page.read_text()
    for file in (tmp_path / "run").rglob("*.csv"):
        cells = pd.read_csv(file, header=None, dtype=str).stack().dropna()
        assert not cells.str.match("[=@]").any()
    answers = matdl.load(tmp_path / "run").predict(table)
    assert (answers["predicted_grade"] == table["grade"]).mean() > 0.8
    np.testing.assert_allclose(answers["p_@high_grade"] + answers["p_<b>low_grade"], 1)
    assert answers["lower_Strength (MPa)"].lt(answers["predicted_Strength (MPa)"]).all()


def preset(tmp_path, name, *arguments):
    run_main(main, f"experiment={name}", f"hydra.run.dir={tmp_path}", "folds=2", *arguments)
    return json.loads((tmp_path / "metrics.json").read_text())


def test_the_erosion_preset(tmp_path):
    small = ["model=ridge", "study.holdout.repeats=2", "study.holdout.models=[decision_tree]"]
    metrics = preset(
        tmp_path, "tbc_erosion", *small, "study.hidden_sizes=[2,[3,2]]", "protocol=paper"
    )
    assert metrics["rows"] == 245
    assert "Bayesian MLP" in [line["model"] for line in metrics["leaderboard"]]
    studies = {name: pd.DataFrame(lines) for name, lines in metrics["studies"].items()}
    assert studies["subsets"].groupby("subset")["rows"].first().to_dict() == {
        "APS": 142,
        "EB-PVD": 103,
    }
    columnar = studies["subsets"].query("subset == 'EB-PVD' and model == 'Ridge'").set_index("fit")
    assert columnar["mae"]["alone"] < columnar["mae"]["joint"]
    assert studies["hidden_sizes"]["hidden"].tolist() == ["2", "3-2"]
    assert (studies["hidden_sizes"]["effective_weights"] < studies["hidden_sizes"]["weights"]).all()
    assert studies["holdout"]["training_r2"][0] > studies["holdout"]["r2"][0]
    assert "optimistic" in metrics["summary"]
    for file in tmp_path.rglob("*.*"):
        if file.suffix not in (".png", ".safetensors"):
            assert "synthetic" in file.read_text().lower(), file


def test_the_charpy_preset_shows_what_the_papers_protocol_hides(tmp_path):
    small = [
        "model=ridge",
        "leaderboard.models=[knn]",
        "study.stages.trials=1",
        "study.stages.ratio=2",
    ]
    metrics = preset(tmp_path, "charpy_toughness", *small, "protocol=paper")
    assert (metrics["rows"], metrics["measured"]) == (122, ["Porosity (%)"])
    stages = pd.DataFrame(metrics["studies"]["stages"]).set_index(["model", "protocol", "stage"])[
        "r2"
    ]
    assert list(stages["MLP"]["grouped"].index) == [
        "plain",
        "augmented",
        "tuned",
        "with measurements",
    ]
    assert stages["k-NN"]["paper"]["augmented"] > 0.9 > 0.5 > stages["k-NN"]["grouped"]["augmented"]
    table = pd.read_csv(tmp_path / "synthetic_table.csv")
    model = matdl.load(tmp_path)
    with_pores, without = model.predict(table), model.predict(table.drop(columns="Porosity (%)"))
    assert with_pores.eval("upper - lower").mean() < without.eval("upper - lower").mean()
    assert "Porosity (%)" not in model.suggest("maximise")


def test_a_broken_run_resumes_to_the_same_result(tmp_path, monkeypatch, no_table_figures, capsys):
    train_table(lab_table(), tmp_path / "whole", QUICK, model="ensemble")
    fit, calls = TableTask.fit, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return fit(*arguments)

    monkeypatch.setattr(TableTask, "fit", interrupted)
    with pytest.raises(SystemExit):
        train_table(lab_table(), tmp_path / "broken", QUICK, model="ensemble")
    train_table(lab_table(), tmp_path / "broken", QUICK, model="ensemble")
    assert "Fold 2 of 5: already done" in capsys.readouterr().err
    for name in ("predictions.csv", "model/model.json"):
        assert (
            len({(tmp_path / own / "run" / name).read_text() for own in ("whole", "broken")}) == 1
        )


@pytest.mark.parametrize(
    ("change", "arguments", "words"),
    [
        ({}, ["data.target=strenght"], "did you mean Strength (MPa)?"),
        ({}, ["data.target=null"], "say what to predict"),
        ({}, ["data.ignore=[nois]"], "did you mean noise?"),
        ({"Strength (MPa)": 3.5}, [], "is constant"),
        ({"batch": ["a", "b"] * 40}, ["data.group=batch"], "too few groups"),
        ({"batch": [*"abc" * 26, "", "a"]}, ["data.group=batch"], "row 80: has no batch"),
        ({}, ["data.target=noise", "data.log_target=true"], "column noise: -"),
        ({}, ["data.sheet=a"], "not a workbook"),
        ({}, ["trainer=ddp"], "use trainer=auto"),
        ({}, ["model=fusion"], "not one for experiment=table"),
        ({}, ["leaderboard.rank_by=rsme"], "did you mean rmse"),
        ({}, ["leaderboard.models=[xgbost]"], "did you mean xgboost"),
        ({}, ["model=ridge", "model.alpah=1"], "did you mean model.alpha"),
        ({}, ["model=ridge", "+model.depth=1"], "ridge has no setting depth"),
        ({}, ["model=ridge", "model.alpha=-1"], "ridge cannot use"),
        ({}, ["model=mlp", "model.activation=tahn"], "did you mean tanh"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_folder(tmp_path, capsys, change, arguments, words):
    lab_table().assign(**change).to_csv(tmp_path / "t.csv", index=False)
    where = [f"data.path={tmp_path / 't.csv'}", f"hydra.run.dir={tmp_path / 'run'}"]
    line = refusal(capsys, main, "experiment=table", "data.target=strength", *where, *arguments)
    assert words in line
    assert not (tmp_path / "run").exists()


def test_trees_train_and_any_model_predicts_without_torch(tmp_path, table_run):
    program = f"""
import sys
from matdl.cli import predict, train
table = r"{table_run.parent / "lab.csv"}"
sys.argv[1:] = [r"model={table_run}", f"input={{table}}", r"output={tmp_path / "new"}"]
predict.main()
assert not {{"sklearn", "scipy", "xgboost", "numba", "matplotlib"}} & set(sys.modules)
sys.argv[1:] = ["experiment=table", f"data.path={{table}}", "data.target=strength", "folds=0"]
sys.argv += ["model=decision_tree", r"hydra.run.dir={tmp_path / "run"}"]
train.main()
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
