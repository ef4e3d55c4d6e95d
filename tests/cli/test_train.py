import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import defaultdict
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import ROOT, TINY, refusal, run_main, save, texture, write_set

import matdl
from matdl.cli.train import main


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing takes longer than these tiny models' training."""
    monkeypatch.setattr("matdl.report.classification.save_plots", lambda *_: defaultdict(str))


def train(folder, *arguments):
    run_main(main, *TINY, *arguments, f"hydra.run.dir={folder}")
    return metrics_of(folder)


def metrics_of(folder):
    return json.loads((folder / "metrics.json").read_text())


def write_listing(path, images, change=lambda table: table):
    files = sorted(images.glob("*/*/*.png"))
    table = pd.DataFrame({"file": files, "label": [f.parts[-3] for f in files]})
    table["group"] = [file.parts[-2] for file in files]
    table["fold"] = table["group"].str[1]
    change(table).to_csv(path, index=False)
    return path


def test_a_run_writes_its_folder_and_learns_the_structure(run):
    assert {path.name for path in run.iterdir()} == {
        "config.yaml",
        "metrics.json",
        "predictions.csv",
        "report.html",
        "figures",
        "methods.md",
        "model",
    }
    names = (
        "accuracy",
        "confusion",
        "class_maps",
        "property",
        "training",
        "fractal_curves",
        "fractal_images",
    )
    assert {path.name for path in (run / "figures").iterdir()} == {
        f"{name}.{suffix}" for name in names for suffix in ("svg", "png", "csv")
    }
    assert Image.open(run / "figures/accuracy.png").info["dpi"] == pytest.approx((300, 300), 0.001)
    table, metrics = pd.read_csv(run / "predictions.csv"), metrics_of(run)
    assert list(table.columns[:5]) == ["id", "group", "fold", "true", "predicted"]
    assert (table.groupby("group")["fold"].nunique() == 1).all()
    assert list(table["predicted"]) == list(table["true"])
    assert [metrics["models"][name]["correct"] for name in ("o", "f", "fusion")] == [8, 8, 8]
    np.testing.assert_allclose(table["expected Hardness (HV)"], 200 + 100 * table["p_fine"], 1e-5)
    assert metrics["summary"].startswith("With whole specimens held out, the model named 8 of 8")
    assert "synthetic" not in (run / "report.html").read_text()


def test_scrambling_a_folds_labels_leaves_its_predictions(tmp_path, images, no_figures):
    def scramble(table):
        table.loc[table["fold"] == "0", "label"] = ["fine", "fine", "coarse", "fine"]
        return table

    tables = []
    for name, change in (("plain", lambda table: table), ("scrambled", scramble)):
        listing = write_listing(tmp_path / f"{name}.csv", images, change)
        train(tmp_path / name, f"data.path={listing}", "save_model=false")
        tables.append(pd.read_csv(tmp_path / name / "predictions.csv").drop(columns="true"))
    pd.testing.assert_frame_equal(
        *[table[table["fold"] == 0] for table in tables], check_exact=True
    )
    assert not tables[0].equals(tables[1])


def test_fixed_folds_win_and_shared_specimens_are_named(tmp_path, images, no_figures):
    listing = write_listing(
        tmp_path / "a.csv", images, lambda t: t.assign(fold=["x", "y", "", "", "x", "x", "y", "y"])
    )
    metrics = train(tmp_path / "run", f"data.path={listing}", "experiment=uhtc_o_resnet")
    assert metrics["specimens_on_both_sides"] == ["b0"]
    assert "the score on a new specimen is unknown" in metrics["summary"]
    assert list(metrics["models"]) == ["o", "brightness", "majority"]
    assert len(pd.read_csv(tmp_path / "run/predictions.csv")) == 6


def test_one_colour_micrograph_a_class_with_awkward_names(tmp_path):
    classes = ["<script>alert(1)", "=1+1", "_$x^{$"]
    for number, name in enumerate(classes):
        colour = np.dstack([texture(1 + number, [number, channel]) for channel in range(3)])
        save(tmp_path / "set" / name / "${x}.png", colour)
    run = tmp_path / "run"
    metrics = train(run, f"data.path={tmp_path / 'set'}", "experiment=uhtc_f_resnet")
    assert set(metrics["held_out"].values()) == {"block"}
    assert "data.group_pattern" in metrics["summary"]
    assert list(pd.read_csv(run / "predictions.csv")["true"]) == [classes[0], "'=1+1", classes[2]]
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed((run / "report.html").read_text())
    assert not {"script", "link"} & {tag for tag, _ in tags}
    assert all(own["src"].startswith("data:") for tag, own in tags if tag == "img")
    assert matdl.load(run).predict(texture(1, 9))["predicted"][0] in classes


def test_every_output_of_a_synthetic_run_says_so(tmp_path):
    run = tmp_path / "run"
    size = [f"data.synthetic.{s}" for s in ("specimens=2", "fields=1", "height=48", "width=48")]
    assert train(run, *size, "protocol=paper")["synthetic"]
    matdl.load(run).predict(run / "synthetic_images", run / "new")
    texts = [f for f in run.rglob("*.*") if f.suffix not in (".png", ".safetensors")]
    assert len(texts) > 20
    assert [f for f in texts if "synthetic" not in f.read_text().lower()] == []


def test_the_papers_recipe_takes_a_few_steps_and_says_how_long(tmp_path, capsys, no_figures):
    write_set(tmp_path / "set", specimens=0)
    few = [f"model.training.{b}.{s}" for b in "of" for s in ("batch_size=2", "max_steps=4")]
    run_main(
        main,
        "experiment=uhtc_fusion_paper",
        f"data.path={tmp_path / 'set'}",
        "model.pretrained=false",
        "model.training.bank.views_per_patch=1",
        "save_model=false",
        *few,
        f"hydra.run.dir={tmp_path / 'run'}",
    )
    assert "Expected training time: about" in capsys.readouterr().err
    metrics = metrics_of(tmp_path / "run")
    paper = metrics["paper_protocol"]
    held_out = sum(paper[part]["fusion"]["total"] for part in ("validation", "test"))
    assert (paper["training_patches"], held_out) == (4, 4)
    assert metrics["summary"].startswith("With whole micrographs held out")
    assert "optimistic" in metrics["summary"]


def test_no_folds_and_another_seed(tmp_path, images, run, no_figures):
    metrics = train(tmp_path / "run", f"data.path={images}", "folds=0", "seed=1")
    assert metrics["summary"].startswith("Nothing was held out")
    assert not (tmp_path / "run/predictions.csv").exists()
    weights = "model/arrays.safetensors"
    assert (tmp_path / "run" / weights).read_bytes() != (run / weights).read_bytes()


def test_small_micrographs_get_smaller_patches(tmp_path, images, no_figures):
    sizes = ["model.patch_size=144", "model.stride=72", "model.fractal.shrink=3"]
    train(tmp_path, f"data.path={images}", "folds=0", "experiment=uhtc_f_resnet", *sizes)
    design = matdl.load(tmp_path).design
    assert (design.patch_size, design.stride, design.fractal.shrink) == (48, 24, 1)


def test_a_killed_run_resumes_to_the_same_result(tmp_path, images, run, capsys, no_figures):
    folder = tmp_path / "run"
    arguments = [*TINY, f"data.path={images}", f"data.properties={run.parent / 'hardness.csv'}"]
    arguments.append(f"hydra.run.dir={folder}")
    with subprocess.Popen([sys.executable, ROOT / "train.py", *arguments]) as process:
        while not (folder / ".finished_fits/fold-1.safetensors").exists():
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(signal.SIGSTOP)
        try:
            assert "another run is using it" in refusal(capsys, main, *arguments)
        finally:
            process.kill()
    assert "another seed" in refusal(capsys, main, *arguments, "seed=5")
    run_main(main, *arguments)
    assert "Fold 1 of 2: already done" in capsys.readouterr().err
    for name in ("predictions.csv", "model/arrays.safetensors"):
        assert (folder / name).read_bytes() == (run / name).read_bytes()


def test_two_ranks_share_one_folder_and_score_each_micrograph_once(tmp_path):
    write_set(tmp_path / "set", fields=1, classes=("fine", "medium", "coarse"))
    arguments = [*TINY, "trainer.devices=2", "data.path=set"]
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    command = [sys.executable, ROOT / "train.py", *arguments]
    subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=300)
    (folder,) = (tmp_path / "outputs").iterdir()
    table = pd.read_csv(folder / "predictions.csv")
    assert len(table) == table["id"].nunique() == 6
    assert (table["predicted"] == table["true"]).sum() >= 4
    assert metrics_of(folder)["hardware"].startswith("2 x cpu")
    assert matdl.load(folder).predict(texture(1, 9))["predicted"][0] == "fine"


def test_a_finished_run_and_other_peoples_files_are_left_alone(tmp_path, images, run, capsys):
    before = (run / "metrics.json").read_bytes()
    arguments = [*TINY, f"data.path={images}"]
    assert "never overwritten" in refusal(capsys, main, *arguments, f"hydra.run.dir={run}")
    assert (run / "metrics.json").read_bytes() == before
    (tmp_path / "model").mkdir()
    assert "already holds model" in refusal(capsys, main, *arguments, f"hydra.run.dir={tmp_path}")


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda d: (d / "fine/a0/0.png").write_text("text"), "a0/0.png: cannot be read"),
        (lambda d: save(d / "fine/a0/0.png", texture(1, 0, (23, 90))), "0.png: is 90 x 23 pixels"),
        (lambda d: save(d / "fine/a0/0.png", np.zeros((50, 50), np.uint8)), "0.png: is blank"),
        (lambda d: shutil.rmtree(d / "fine"), "single class coarse"),
        (lambda d: Image.open(d / "fine/a0/0.png").save(d / "coarse/b0/x.tif"), "two labels"),
        (lambda d: save(d / "loose.png", texture(1, 77)), "loose.png: has no class"),
        (lambda d: save(d / "fine/x.png", texture(1, 77)), "x.png: has no specimen"),
        (shutil.rmtree, "no such file or folder"),
    ],
)
def test_bad_images_get_one_line_and_leave_no_folder(tmp_path, capsys, spoil, words):
    spoil(write_set(tmp_path / "set"))
    arguments = [f"data.path={tmp_path / 'set'}", f"hydra.run.dir={tmp_path / 'run'}"]
    assert words in refusal(capsys, main, *TINY, *arguments)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("experiment=uhtc_fuson", "did you mean uhtc_fusion"),
        ("data.pth=x", "did you mean data.path"),
        ("folds=1", "folds=1"),
        ("folds=many", "folds is 'many'"),
        ("model.stride=0", "model.stride is 0"),
        ("model.fractal.p=-1", "p must be above 0"),
        ("model.o.backbone=resnet19", "no backbone resnet19"),
        ("model.pretrained=gone.safetensors", "gone.safetensors: no such file"),
        ("data.path=gefüge (1)", "two quotes"),
    ],
)
def test_bad_settings_get_one_line(tmp_path, images, capsys, argument, words):
    arguments = [*TINY, f"data.path={images}", argument, f"hydra.run.dir={tmp_path / 'run'}"]
    assert words in refusal(capsys, main, *arguments)


def test_help_lists_every_experiment(capsys):
    with pytest.raises(SystemExit):
        run_main(main, "--help")
    listed = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line}
    assert {path.stem for path in (ROOT / "conf/experiment").iterdir()} <= listed
