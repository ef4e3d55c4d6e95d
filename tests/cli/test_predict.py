import json
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
from PIL import Image
from support import refusal, run_main, save, texture

import matdl
from matdl.cli.predict import main


def test_a_folder_of_any_sizes_and_depths(tmp_path, run):
    save(tmp_path / "in/a.png", texture(1, 50, (24, 24)))
    save(tmp_path / "in/a.tif", texture(4, 51, (130, 75)).astype(np.uint16) * 16)
    save(tmp_path / "in/blank.png", np.full((60, 60), 9, np.uint8))
    save(tmp_path / "in/stripes.bmp", np.tile(np.uint8([0, 255]), (60, 30)))
    run_main(main, f"model={run}", f"input={tmp_path / 'in'}", f"output={tmp_path / 'out'}")
    table = pd.read_csv(tmp_path / "out/predictions.csv")
    assert list(table["id"]) == ["a.png", "a.tif", "blank.png", "stripes.bmp"]
    assert list(table["predicted"][:2]) == ["fine", "coarse"]
    assert list(table["in_domain"][1:]) == [True, False, False]
    np.testing.assert_allclose(table["p_fine"] + table["p_coarse"], 1, atol=1e-5)
    assert len(list((tmp_path / "out/class_maps").iterdir())) == 4
    through_python = matdl.load(run / "model").predict(tmp_path / "in")
    pd.testing.assert_frame_equal(through_python, table, check_dtype=False)


def test_the_class_map_shows_where_each_class_is(tmp_path, run):
    halves = np.hstack([texture(1, 60, (96, 96)), texture(4, 60, (96, 96))])
    matdl.load(run).predict(halves, tmp_path)
    red, _, blue = np.moveaxis(np.array(Image.open(tmp_path / "class_maps/0.png"), int), 2, 0)
    # The first class, coarse, is blue, and the second orange.
    assert (red > blue)[:96, :96].mean() > 0.8
    assert (red < blue)[:96, 96:192].mean() > 0.8


def test_labels_are_scored_with_training_images_apart(tmp_path, run, images):
    shutil.copytree(images / "fine/a0", tmp_path / "in/Fine")
    save(tmp_path / "in/coarse/new.png", texture(4, 70))
    save(tmp_path / "in/coarse/mislabelled.png", texture(1, 71))
    matdl.load(run).predict(tmp_path / "in", tmp_path / "out")
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert metrics["seen_in_training"] == ["Fine/0.png", "Fine/1.png"]
    assert (metrics["new_images"]["correct"], metrics["new_images"]["total"]) == (1, 2)


def test_memory_does_not_grow_with_the_number_of_images(tmp_path, run):
    model = matdl.load(run)
    file = save(tmp_path / "a.png", texture(1, 0, (240, 240)))
    peaks = []
    for count in (2, 2, 30):
        tracemalloc.start()
        model.predict([file] * count)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 5 * 240 * 240


def test_prediction_never_imports_lightning(tmp_path, run, images):
    program = """
import sys
from matdl.cli.predict import main
main()
assert not {"pytorch_lightning", "lightning_fabric", "sklearn"} & set(sys.modules)
"""
    arguments = [f"model={run}", f"input={images / 'fine/a0/0.png'}"]
    subprocess.run([sys.executable, "-c", program, *arguments], cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("outputs/*/predictions.csv"))) == 1


def test_bad_input_gets_one_line_before_anything_is_written(tmp_path, run, images, capsys):
    save(tmp_path / "in/a.png", texture(1, 0))
    save(tmp_path / "in/z.png", texture(1, 0, (10, 99)))
    output = f"output={tmp_path / 'out'}"
    assert "z.png: is 99 x 10" in refusal(
        capsys, main, f"model={run}", f"input={tmp_path}/in", output
    )
    assert "no saved model" in refusal(capsys, main, f"model={images}", f"input={images}", output)
    assert "input is not set" in refusal(capsys, main, f"model={run}", output)
    assert "already holds" in refusal(
        capsys, main, f"model={run}", f"input={images}", f"output={run}"
    )
    assert not (tmp_path / "out").exists()
