import numpy as np
import pandas as pd
from hard_patches import yardstick
from support import refusal, run_main, save, texture

from matdl.cli.fractal import main


def test_a_folders_features_go_to_csv(tmp_path, capsys):
    pixels = texture(1, 0, (50, 90))
    save(tmp_path / "in/x/a.png", pixels)
    save(tmp_path / "in/x/b.png", pixels.astype(np.uint16) * 257)
    arguments = [f"input={tmp_path / 'in'}", f"output={tmp_path / 'f.csv'}"]
    run_main(main, *arguments)
    table = pd.read_csv(tmp_path / "f.csv")
    assert list(zip(table["id"], table["left"], strict=True)) == [
        ("x/a.png", 0),
        ("x/a.png", 35),
        ("x/b.png", 0),
        ("x/b.png", 35),
    ]
    expected = yardstick(np.stack([pixels[:, :50], pixels[:, 35:85]] * 2))
    np.testing.assert_allclose(table.iloc[:, 4:], expected.reshape(4, 300), rtol=1e-9)
    np.testing.assert_allclose(table["manhattan_Q_5"], expected[:, 2, 1, 1])
    assert "already exists" in refusal(capsys, main, *arguments)


def test_whole_images_and_the_study_of_p(tmp_path, images, capsys):
    run_main(
        main, f"input={images}", f"output={tmp_path / 'a.csv'}", "patch_size=null", "largest_box=5"
    )
    assert pd.read_csv(tmp_path / "a.csv").shape == (8, 4 + 30)
    run_main(main, f"input={images}", f"output={tmp_path / 'p.csv'}", "study_p=[1,3]")
    study = pd.read_csv(tmp_path / "p.csv", index_col="p")
    assert f"Largest energy: p = {study['energy'].idxmax()}" in capsys.readouterr().out
