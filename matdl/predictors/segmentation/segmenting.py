"""Segmenting and measuring many images, one at a time, and writing the results."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from matdl.data.catalogue import Entry
from matdl.data.labelled_images import Labels, mask_for, pixel_sizes, shape_at
from matdl.data.mask_pairs import paired
from matdl.data.measurements import Measurements
from matdl.io.atomic import whole, write_json
from matdl.io.images import OVERLAYS, Pixels, pixel_digest
from matdl.io.masks import write_mask
from matdl.io.tables import write_csv
from matdl.measure.shapes import scale_of
from matdl.predictors.class_maps import with_legend
from matdl.predictors.inputs import Input, Inputs, list_inputs
from matdl.predictors.outputs import METRICS, PREDICTIONS, flat_names, refuse_if_used
from matdl.predictors.segmentation.model import Segmentation, SegmentationModel
from matdl.predictors.segmentation.overlays import colours_of, overlay, thumbnail, with_scale_bar
from matdl.progress import log, progress
from matdl.validation.overlap import overlap_scores, pixel_confusion, porosity_scores

MASKS = "masks"


def segment_all(
    model: SegmentationModel,
    inputs: Inputs,
    output: Path | None,
    pixel_size_um: float | None,
    group_pattern: str | None,
) -> pd.DataFrame:
    scale_of(pixel_size_um)
    about = model.description
    items = list_inputs(inputs, lambda path: paired(path, group_pattern=group_pattern))
    refuse_if_used(output, MASKS)
    sizes = pixel_sizes(
        [item.entry or Entry(item.id, Path(item.id)) for item in items], pixel_size_um
    )
    # Reading is quick beside segmenting, so a bad file stops the work before it starts.
    for item, size in zip(progress(items, "Checking", "image"), sizes, strict=True):
        shape_at(item.name, (pixels := item.read()).shape, size, about.pixel_size_um)
        _truth(model, item, pixels)
    if about.pixel_size_um and not sizes[0]:
        log.warning(
            f"The model was trained at {about.pixel_size_um:g} µm a pixel. Without pixel_size_um "
            "these images are taken at that magnification, and measured in pixels."
        )
    if note := about.classes.porosity_note():
        log.warning(note)

    measured = Measurements(
        about.classes, {"trained_on": "synthetic data"} if about.synthetic else {}
    )
    confusions: dict[bool, list[Any]] = {False: [], True: []}
    for item, size, name in zip(
        progress(items, "Segmenting", "image"), sizes, _names(items), strict=True
    ):
        pixels = item.read()
        result = model.segment(pixels, size)
        seen = pixel_digest(pixels) in about.training_images
        verdict = {
            "confidence": 1 - result.doubt[::2, ::2].mean() / 255,
            "in_domain": result.distance <= 1,
        }
        verdict |= {"domain_distance": result.distance, "seen_in_training": seen}
        measured.add(
            item.id, item.entry.specimen if item.entry else "", result.labels, size, **verdict
        )
        if (truth := _truth(model, item, pixels)) is not None:
            confusions[seen].append(pixel_confusion(truth, result.labels, len(model.classes)))
        if output:
            write_mask(output / MASKS / name, about.classes.mask(result.labels))
            _write_overlay(output / OVERLAYS / name, model, pixels, result, size)
    table = measured.images
    if any(confusions.values()):
        table.attrs["metrics"] = _scores(model, table, confusions)
    if output:
        measured.write(output)
        if table.attrs:
            write_json(output / METRICS, table.attrs["metrics"])
        verdicts = [
            "id",
            "porosity",
            "confidence",
            "in_domain",
            "domain_distance",
            "seen_in_training",
            "trained_on",
        ]
        write_csv(output / PREDICTIONS, table.filter(verdicts))
    return table


def _names(items: list[Input]) -> list[str]:
    """Each file's stem, with its folders where stems would clash."""
    counts = Counter(Path(item.id).stem.casefold() for item in items)
    short = [
        replace(i, id=Path(i.id).name) if counts[Path(i.id).stem.casefold()] == 1 else i
        for i in items
    ]
    return flat_names([item.id for item in short])


def _truth(model: SegmentationModel, item: Input, pixels: Pixels) -> Labels | None:
    if not item.entry or not item.entry.mask:
        return None
    return model.description.classes.numbers(mask_for(item.entry, pixels), str(item.entry.mask))


def _write_overlay(
    path: Path, model: SegmentationModel, pixels: Pixels, result: Segmentation, size: float | None
) -> None:
    remarks = ["Predicted classes"] + ["unlike the training images"] * (result.distance > 1)
    remarks += ["model trained on synthetic data"] * model.description.synthetic
    classes = model.description.classes
    picture = overlay(thumbnail(pixels), result.labels, classes)
    picture = with_scale_bar(picture, size and size * pixels.shape[1])
    with whole(path) as draft:
        with_legend(picture, "; ".join(remarks), classes.names, colours_of(classes)).save(
            draft, compress_level=1
        )


def _scores(
    model: SegmentationModel, table: pd.DataFrame, confusions: dict[bool, list[Any]]
) -> dict[str, Any]:
    classes = model.description.classes
    metrics: dict[str, Any] = {
        "trained_on_synthetic_data": model.description.synthetic,
        "seen_in_training": list(table["id"][table["seen_in_training"]]),
    }
    # Training images would flatter the score, so they are counted apart.
    for key, seen in (("new_images", False), ("training_images", True)):
        if each := confusions[seen]:
            metrics[key] = overlap_scores(np.sum(each, axis=0), classes.names)
            metrics[key]["porosity"] = porosity_scores(
                np.array(each), classes.pore, classes.material
            )
            ious = [
                f"{n} {own['iou']:.3f}"
                for n, own in metrics[key]["per_class"].items()
                if own["iou"] is not None
            ]
            log.info(
                "IoU on %d labelled %s: %s.", len(each), key.replace("_", " "), ", ".join(ious)
            )
    return metrics
