import numpy as np
import pytest
from PIL import Image
from support import save, shared

from matdl.data.labelled_images import load_labelled
from matdl.data.mask_classes import UNLABELLED, ClassChoices, MaskClasses
from matdl.data.mask_pairs import paired
from matdl.errors import UserError
from matdl.io.masks import read_mask, write_mask

LABELS = (np.arange(40 * 48).reshape(40, 48) // 700).astype(np.uint8)
COLOURS = np.array([[0, 0, 0], [0, 0, 255], [255, 0, 0]], np.uint8)


def with_palette(indices, colours):
    picture = Image.fromarray(indices)
    picture.putpalette(colours.tobytes())
    return picture


STYLES = {
    "indices": lambda: Image.fromarray(LABELS),
    "greys": lambda: Image.fromarray(np.uint8([0, 128, 255])[LABELS]),
    "16 bits": lambda: Image.fromarray(np.uint16([0, 300, 65535])[LABELS]),
    "palette": lambda: with_palette(LABELS, COLOURS[::-1]),
    "colour": lambda: Image.fromarray(COLOURS[LABELS]),
}


def write_pair(folder, name, mask, mask_name=None):
    save(
        folder / "images" / f"{name}.png",
        np.random.default_rng(len(name)).integers(255, size=(40, 48), dtype=np.uint8),
    )
    (folder / "masks").mkdir(exist_ok=True)
    mask.save(folder / "masks" / (mask_name or f"{name}.png"))


def load(folder, **choices):
    return load_labelled(paired(folder), ClassChoices(**choices), None)


@pytest.mark.parametrize("name", ["a.png", "A_mask.tif", "a-Label.PNG"])
@pytest.mark.parametrize("style", STYLES)
def test_every_style_gives_the_same_classes_and_is_written_back_alike(tmp_path, style, name):
    write_pair(tmp_path, "a", STYLES[style](), name)
    data = load(tmp_path)
    assert (data.items[0].labels == LABELS).all()
    write_mask(tmp_path / "out.png", data.classes.mask(LABELS))
    written, original = Image.open(tmp_path / "out.png"), STYLES[style]()
    assert (np.asarray(written) == np.asarray(original)).all()
    assert (np.asarray(written.convert("RGB")) == np.asarray(original.convert("RGB"))).all()


def test_palettes_that_number_their_colours_differently_are_matched_by_colour(tmp_path):
    write_pair(tmp_path, "a", with_palette(LABELS, COLOURS))
    write_pair(tmp_path, "bb", with_palette(2 - LABELS, COLOURS[::-1]))
    data = load(tmp_path, pore="red", material="#0000FF")
    assert all((item.labels == LABELS).all() for item in data.items)
    assert (data.classes.pore, data.classes.material) == ([2], [1])


def test_scribbles_on_a_transparent_layer_beside_their_images(tmp_path):
    save(tmp_path / "a.png", LABELS * 50)
    save(tmp_path / "a_mask.png", np.dstack([COLOURS[LABELS], np.uint8(255) * (LABELS > 0)]))
    (item,) = load(tmp_path, unlabelled="transparent").items
    assert (item.labels == np.uint8([UNLABELLED, 0, 1])[LABELS]).all()


@pytest.mark.parametrize(
    ("choices", "pore", "material"),
    [
        ({}, [], []),
        ({"pore": "1"}, [1], []),
        ({"pore": "1", "material": ["0", "2"]}, [1], [0, 2]),
        ({"classes": ["Resin", "Pores", "YSZ"]}, [1], [2]),
        ({"classes": ["mount", "micro-cracks", "non_pore"]}, [1], [2]),
        ({"classes": {0: "clay", 1: "pore", 2: "silt"}}, [1], []),
    ],
)
def test_roles_are_never_guessed(choices, pore, material):
    classes = MaskClasses.of({"a": (["0", "1", "2"], None)}, ClassChoices(**choices))
    assert (classes.pore, classes.material) == (pore, material)


@pytest.mark.parametrize(
    ("mask", "name", "words"),
    [
        (LABELS, "other.png", "bb.png: has no mask"),
        (LABELS[:-1], "bb.png", "bb.png: is 48 x 39 pixels, but its image"),
        (np.uint8(255) * (LABELS > 0), "bb.jpg", "bb.jpg: has .* different values"),
        (np.uint8(255) * (LABELS > 0), "bb.png", "holds 0 and 1, but .*bb.png holds 0 and 255"),
    ],
)
def test_faults_name_the_file(tmp_path, mask, name, words):
    write_pair(tmp_path, "a", Image.fromarray(LABELS.clip(0, 1)))
    write_pair(tmp_path, "bb", Image.fromarray(mask), name)
    with pytest.raises(UserError, match=words):
        load(tmp_path)


def test_images_of_another_pixel_size_are_rescaled(tmp_path):
    for name in ("a", "bb", "ccc"):
        write_pair(tmp_path, name, STYLES["indices"]())
    lines = [
        f"images/{n}.png;masks/{n}.png;{size}"
        for n, size in (("a", "0,5"), ("bb", "0,5"), ("ccc", "1"))
    ]
    (tmp_path / "list.csv").write_text("\n".join(["File;Mask;Pixel size um", *lines]))
    data = load(tmp_path / "list.csv")
    assert data.pixel_size_um == 0.5
    assert (data.items[2].labels == LABELS.repeat(2, 0).repeat(2, 1)).all()


def test_a_real_palette_mask():
    mask = read_mask(shared("data/instrument-files/mask-palette.png"))
    assert (mask.values, np.count_nonzero(mask.places)) == (["0", "255"], 424903)
