import gzip
import json
import struct
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from support import lab_table, refusal, run_main, save, train_table

import matdl
from matdl.cli import measure, predict, train
from matdl.synthetic.coatings import coating_patches, coating_sections

VALUES = np.uint8([10, 255, 90, 170])
ROLES = ["data.classes={10:mount,255:pore,90:coat,170:substrate}"]
SMALL = [
    "model.pretrained=false",
    "model.stages=2",
    "model.crop=64",
    "model.stride=1",
    "trainer=cpu",
]
SAVED = Path(__file__).parents[1] / "predictors"


def steps(count):
    return [f"model.training.min_steps={count}", f"model.training.max_steps={count}"]


def segment(folder, *arguments, experiment="tbc_porosity"):
    run_main(train.main, f"experiment={experiment}", f"hydra.run.dir={folder}", *arguments)
    return json.loads((folder / "metrics.json").read_text())


def write_sections(folder, sections, change=lambda labels, section: VALUES[labels]):
    for own in sections:
        name = f"S{own.specimen}/{own.field}"
        save(folder / "images" / f"{name}.png", own.pixels)
        save(folder / "masks" / f"{name}_mask.png", change(own.labels, own))
    return folder


@pytest.fixture
def no_figures(monkeypatch):
    monkeypatch.setattr("matdl.report.segmentation.writing.save_plots", lambda *_: defaultdict(str))


@pytest.fixture(scope="module")
def coatings(tmp_path_factory):
    return write_sections(tmp_path_factory.mktemp("coatings"), coating_sections(4, 2, 96, 128))


@pytest.fixture(scope="module")
def trained(tmp_path_factory, coatings):
    folder = tmp_path_factory.mktemp("segmenter")
    where = [f"data.path={coatings}", "data.pixel_size_um=0.5", "folds=2"]
    segment(folder, *SMALL, *ROLES, *steps(200), *where)
    return folder


def test_a_run_beats_its_baselines_on_new_specimens(trained):
    metrics = json.loads((trained / "metrics.json").read_text())
    models = metrics["models"]
    assert metrics["holds_on_new_specimens"]
    assert models["network"]["mean_iou"] > max(0.7, models["otsu"]["mean_iou"] + 0.2)
    assert models["forest"]["mean_iou"] > models["otsu"]["mean_iou"]
    rows = pd.read_csv(trained / "predictions.csv")
    assert (rows.groupby("group")["fold"].nunique() == 1).all()
    labels = coating_sections(4, 2, 96, 128)[0].labels
    assert rows["true"][0] == pytest.approx((labels == 1).sum() / np.isin(labels, (1, 2)).sum())
    assert {file.stem for file in trained.glob("figures/*.svg")} == {
        "iou",
        "porosity",
        "overlays",
        "sizes",
        "training",
    }


def test_prediction_writes_masks_in_the_training_values_and_scores_them(trained, tmp_path):
    new = write_sections(tmp_path / "new", coating_sections(2, 2, 100, 150))
    where = [f"model={trained}", f"input={new}", f"output={tmp_path / 'out'}"]
    run_main(predict.main, *where, "pixel_size_um=0.5")
    mask = np.asarray(Image.open(tmp_path / "out/masks/S1_1.png"))
    assert (mask == np.asarray(Image.open(new / "masks/S1/1_mask.png"))).mean() > 0.85
    rows, objects = (
        pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("measurements", "objects")
    )
    assert rows["porosity"][0] == pytest.approx(
        (mask == 255).sum() / np.isin(mask, (255, 90)).sum()
    )
    assert objects.query("id == 'S1/1.png'")["area"].sum() == (mask == 255).sum() / 4
    assert pd.read_csv(tmp_path / "out/specimens.csv")["fields"].tolist() == [2, 2]
    assert json.loads((tmp_path / "out/metrics.json").read_text())["new_images"]["mean_iou"] > 0.7
    assert len(list(tmp_path.glob("out/overlays/*.png"))) == 4


def test_another_pixel_size_or_depth_gives_the_same_mask(trained):
    model, pixels = matdl.load(trained), coating_sections(1, 1, 100, 150)[0].pixels
    usual = model.segment(pixels).labels
    assert (model.segment(pixels.astype(np.uint16) * 257).labels == usual).all()
    # Neither has the training images' scale, so both are brought to their usual levels.
    twelve_bits, floats = (
        model.segment(own).labels for own in (pixels * np.uint16(16), pixels / 255)
    )
    assert (twelve_bits == floats).mean() > 0.995
    assert (twelve_bits == usual).mean() > 0.85
    closer = model.segment(pixels.repeat(3, 0).repeat(3, 1), pixel_size_um=0.5 / 3).labels
    assert (closer[1::3, 1::3] == usual).mean() > 0.96
    stripes = np.uint8(255) * (np.indices((128, 128)).sum(axis=0) % 4 < 2)
    assert model.predict([pixels, stripes])["in_domain"].tolist() == [True, False]


def test_scrambling_a_folds_masks_leaves_its_predictions(tmp_path, no_figures):
    found = []
    for name in ("plain", "scrambled"):

        def change(labels, section, name=name):
            return VALUES[labels[::-1] if name == "scrambled" and section.specimen == 1 else labels]

        folder = write_sections(tmp_path / name, coating_sections(2, 1, 64, 96), change)
        quick = [*steps(4), "baselines=false", "save_model=false", f"data.path={folder}"]
        segment(tmp_path / f"{name} run".replace(" ", "_"), *SMALL, *quick)
        found.append(pd.read_csv(tmp_path / f"{name}_run/predictions.csv")["confidence"])
    assert (found[0] == found[1]).tolist() == [True, False]


def test_scribbles_on_one_image_are_enough(tmp_path, no_figures):
    def scribbles(labels, _):
        return np.where(np.arange(labels.shape[1]) % 16 < 2, VALUES[labels], 0)

    (section,) = coating_sections(1, 1, 96, 256)
    folder = write_sections(tmp_path / "data", [section], scribbles)
    where = [f"data.path={folder}", "data.unlabelled=0", "folds=2", "baselines=false"]
    metrics = segment(tmp_path / "run", *SMALL, *ROLES, *steps(80), *where)
    assert (metrics["held_out"], metrics["models"]["network"]["porosity"]) == ("block", None)
    model = matdl.load(tmp_path / "run")
    said = np.array(model.description.classes.values, int)[model.segment(section.pixels).labels]
    assert (said == VALUES[section.labels]).mean() > 0.85


def test_the_patch_method_with_the_small_cnn_says_synthetic_everywhere(tmp_path):
    size = "data.synthetic={specimens:2,fields:1,height:64,width:64}"
    small = ["model.backbone=small_cnn", "model.crop=12", "model.training.batch_size=32", "folds=2"]
    metrics = segment(tmp_path, size, *small, *steps(150), experiment="tbc_porosity_patch")
    assert metrics["models"]["network"]["porosity"]["accuracy_in_true_layer"] > 0.6
    for file in tmp_path.rglob("*.*"):
        if file.suffix not in (".png", ".safetensors"):
            assert "synthetic" in file.read_text().lower(), file


def test_masks_are_measured_alone_and_joined_to_a_table(
    tmp_path, coatings, capsys, no_table_figures
):
    run_main(measure.main, f"input={coatings}", "pore=255", f"output={tmp_path / 'unclear'}")
    assert "porosity" not in pd.read_csv(tmp_path / "unclear/measurements.csv")
    run_main(
        measure.main, f"input={coatings}", "pore=255", "material=90", f"output={tmp_path / 'out'}"
    )
    porosity = pd.read_csv(tmp_path / "out/specimens.csv").set_index("specimen")["porosity"]
    assert porosity.tolist() == pytest.approx([0.05, 0.1, 0.15, 0.2], abs=0.03)
    table = lab_table(4, 10).assign(batch=np.repeat(["s1", "S2", "S3", "S9"], 10))
    join = f"data.join={tmp_path / 'out/measurements.csv'}"
    metrics = train_table(table, tmp_path / "table", join, "folds=0", model="ridge")
    assert metrics["measured"] == ["porosity"]
    notes = capsys.readouterr().err
    assert "not measured, and count as missing: S9." in notes
    assert "not in the table: S4." in notes
    model = matdl.load(tmp_path / "table/run")
    answers = model.predict(tmp_path / "table/lab.csv", join=tmp_path / "out/measurements.csv")
    assert answers["porosity"][0] == pytest.approx(porosity["S1"])
    joined = pd.read_csv(tmp_path / "table/run/statistics.csv").set_index("column").loc["porosity"]
    assert (joined["missing"], joined["mean"]) == (10, pytest.approx(porosity[:3].mean()))


@pytest.mark.parametrize(
    ("argument", "words"),
    [
        ("data.pore=7", "There is no class 7"),
        ("data.classes=[a,b]", "has 2 names, but the masks hold 10, 90, 170, 255"),
        ("data.classes={10:a,90:b}", "holds the value 170"),
        ("model.crop=50", "multiple of 32"),
        ("model=ridge", "not one for experiment=tbc_porosity"),
    ],
)
def test_bad_settings_get_one_line(tmp_path, coatings, capsys, argument, words):
    where = [f"data.path={coatings}", f"hydra.run.dir={tmp_path / 'run'}"]
    assert words in refusal(capsys, train.main, "experiment=tbc_porosity", *where, argument)
    assert not (tmp_path / "run").exists()


def test_the_small_cnn_learns_from_idx_files(tmp_path, capsys):
    pixels, names, _ = coating_patches(12)
    labels = np.unique(names, return_inverse=True)[1].astype(np.uint8)
    for part, rows in (("train", np.s_[:2000]), ("t10k", np.s_[2000:])):
        for kind, own in (("images-idx3", pixels[rows]), ("labels-idx1", labels[rows])):
            head = struct.pack(f">4B{own.ndim}I", 0, 0, 8, own.ndim, *own.shape)
            (tmp_path / f"{part}-{kind}-ubyte.gz").write_bytes(gzip.compress(head + own.tobytes()))
    where = [f"data.path={tmp_path}", "data.size=12"]
    metrics = segment(tmp_path / "run", *where, *steps(200), experiment="small_cnn")
    assert metrics["scores"]["total"] == 400
    assert metrics["scores"]["accuracy"] > 0.6 > metrics["naive_accuracy"]
    table = matdl.load(tmp_path / "run").predict(tmp_path)
    assert table["seen_in_training"].mean() == pytest.approx(0.8, abs=0.02)
    assert table.attrs["metrics"]["new_images"]["accuracy"] > 0.6
    (tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(b"short")
    assert "as an IDX file" in refusal(
        capsys, predict.main, f"model={tmp_path / 'run'}", f"input={tmp_path}"
    )


@pytest.mark.parametrize("name", ["segmenter", "patch", "small_cnn"])
def test_models_saved_in_format_1_predict_as_they_did(name):
    folder = SAVED / "format_1_images"
    table = matdl.load(folder / name).predict(folder / "synthetic_section.png")
    expected = pd.read_csv(folder / f"{name}.csv")
    # The tolerance is that of bf16, which only some processors use.
    np.testing.assert_allclose(table[expected.columns].to_numpy(float), expected, atol=0.02)
