"""Measuring masks that were made without a model."""

from pathlib import Path

import pandas as pd

from matdl.data.catalogue import catalogue
from matdl.data.labelled_images import pixel_sizes
from matdl.data.mask_classes import ClassChoices, MaskClasses
from matdl.data.mask_pairs import MASK_ENDING, MASK_FOLDERS, subfolder
from matdl.data.measurements import Measurements
from matdl.io.masks import read_mask
from matdl.measure.shapes import scale_of
from matdl.predictors.outputs import refuse_if_used
from matdl.progress import log, progress


def measure_masks(
    path: Path,
    output: Path,
    choices: ClassChoices,
    pixel_size_um: float | None,
    group_pattern: str | None,
) -> pd.DataFrame:
    """``path`` is a mask, a folder of them or with ``masks/`` in it, or a listing."""
    scale_of(pixel_size_um)
    refuse_if_used(output)
    source = subfolder(path, MASK_FOLDERS) or path
    entries = catalogue(source, group_pattern=group_pattern, specimen_folders=True)
    if source.is_dir():
        # Where some files are named as masks, the others are their images.
        entries = [entry for entry in entries if MASK_ENDING.search(entry.path.stem)] or entries
    sizes = pixel_sizes(entries, pixel_size_um)
    files = [entry.mask or entry.path for entry in entries]
    masks = map(read_mask, progress(files, "Checking", "mask"))
    contents = {
        str(file): (own.values, own.colours) for file, own in zip(files, masks, strict=True)
    }
    classes = MaskClasses.of(contents, choices, prefix="")
    log.info("Classes: %s.", classes.description)
    if note := classes.porosity_note(prefix=""):
        log.warning(note)
    measured = Measurements(classes)
    for entry, file, size in zip(progress(entries, "Measuring", "mask"), files, sizes, strict=True):
        specimen = entry.specimen or MASK_ENDING.sub("", entry.path.stem)
        measured.add(entry.id, specimen, classes.numbers(read_mask(file), str(file)), size)
    measured.write(output)
    return measured.images
