import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import matdl
from matdl.errors import UserError

SAVED = Path(__file__).parent / "format_1"


def test_a_model_saved_in_format_1_predicts_as_it_did():
    table = matdl.load(SAVED).predict(SAVED / "synthetic_images")
    expected = pd.read_csv(SAVED / "expected.csv")
    pd.testing.assert_frame_equal(
        table[expected.columns], expected, check_dtype=False, atol=2e-3, rtol=2e-3
    )


def edit(change):
    def spoil(folder):
        description = json.loads((folder / "model.json").read_text())
        change(description)
        (folder / "model.json").write_text(json.dumps(description))

    return spoil


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda f: (f / "arrays.safetensors").write_bytes(b"x"), "has changed"),
        (lambda f: (f / "arrays.safetensors").unlink(), "damaged"),
        (lambda f: (f / "model.json").write_text("[1"), "damaged"),
        (edit(lambda d: d.update(format_version=99)), "upgrade matdl"),
        (edit(lambda d: d.update(kind="os.system")), "unknown kind"),
        (edit(lambda d: d["facts"].pop("classes")), "damaged"),
        (edit(lambda d: d["facts"]["design"]["o"].update(stages=2)), "does not fit the network"),
        (edit(lambda d: d["facts"]["design"]["o"].update(backbone="local-dir:x")), "no backbone"),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, spoil, words):
    spoil(shutil.copytree(SAVED / "model", tmp_path / "model"))
    with pytest.raises(UserError, match=words):
        matdl.load(tmp_path)
