"""One run of the small CNN, from its settings to its folder."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from matdl.data.labels import in_natural_order
from matdl.data.small_images import SmallImages, read_small_images
from matdl.errors import UserError
from matdl.predictors.small_images import SmallImageClassifier, answer_columns, digests
from matdl.progress import log
from matdl.seeds import derive_seed
from matdl.synthetic.coatings import coating_patches
from matdl.tasks.folds import FoldLoop, Outcome
from matdl.tasks.provenance import run_facts
from matdl.tasks.run_folder import claim
from matdl.tasks.small_images.fitting import SmallImageTask
from matdl.tasks.small_images.settings import SmallImageRun, SmallSource
from matdl.training.ranks import Ranks
from matdl.validation.metrics import class_scores, spread_over_groups
from matdl.validation.splits import (
    Indices,
    Split,
    fixed_splits,
    grouped_splits,
    groups_on_both_sides,
)

MAX_CLASSES = 100


def classify_small_images(run: SmallImageRun, path: Path) -> None:
    started = time.perf_counter()
    data = _load(run.data)
    by_specimen = len(set(data.specimens)) > 1 and all(data.specimens)
    # Without specimens, only copies of one picture stay together.
    groups = data.specimens if by_specimen else digests(data.pixels)
    ranks = Ranks(run.trainer)
    task = SmallImageTask(data, run.model, ranks)
    splits = _splits(data, task.labels, groups, run) if run.folds else []
    config = {"synthetic": data.synthetic, **asdict(run), "data_digest": data.digest}
    with claim(path, config, ranks) as folder:
        kind = "synthetic " if data.synthetic else ""
        log.info(
            "%d %simages in %d classes. Run folder: %s",
            len(data.ids),
            kind,
            len(data.classes),
            folder.path,
        )
        loop = FoldLoop(folder, ranks, run.seed)
        outcomes = loop.run("fold", task, splits)
        histories = {f"fold {outcome.split.name}": outcome.record for outcome in outcomes}
        if run.save_model:
            everything = np.arange(len(data.ids))
            final = [Split("final", everything, everything[:0])]
            histories["final model"] = loop.run(
                "final model", task, final, SmallImageClassifier.save
            )[0].record
        if not ranks.is_first:
            return

        from matdl.report.small_images import write_report

        metrics = {
            "synthetic": data.synthetic,
            "classes": data.classes,
            "images": len(data.ids),
            "notes": [],
        }
        predictions = None
        if outcomes:
            predictions, scores = _evaluate(data, task.labels, groups, outcomes)
            whole = by_specimen and not groups_on_both_sides(splits, groups)
            metrics |= scores | {"holds_on_new_specimens": whole}
        metrics |= run_facts(run, data.digest, ranks.description)
        metrics = write_report(metrics, predictions, histories, config, folder.path)
        folder.finish(metrics | {"seconds": round(time.perf_counter() - started, 1)})
    log.info("%s\nReport: %s", metrics["summary"], folder.path / "report.html")


def _load(source: SmallSource) -> SmallImages:
    if source.path is None:
        pixels, labels, specimens = coating_patches(source.size)
        ids = [f"synthetic {number}" for number in range(1, len(labels) + 1)]
        return SmallImages(ids, pixels, labels, specimens, [""] * len(ids), True)
    data = read_small_images(Path(source.path).expanduser(), source.size, source.group_pattern)
    if "" in data.labels:
        raise UserError(
            f"{source.path}: {data.ids[data.labels.index('')]} has no class; use class folders, a "
            "listing's label column, or IDX files with their labels."
        )
    if not 2 <= len(data.classes) <= MAX_CLASSES:
        raise UserError(f"{source.path}: has {len(data.classes)} classes; give 2 to {MAX_CLASSES}.")
    return data


def _splits(
    data: SmallImages, labels: Indices, groups: list[str], run: SmallImageRun
) -> list[Split]:
    if fixed := in_natural_order(filter(None, data.folds)):
        splits = fixed_splits(data.folds, fixed)
    else:
        splits = grouped_splits(labels, groups, run.folds, derive_seed(run.seed, "folds"))
    if any(len(set(labels[split.train])) < len(data.classes) for split in splits):
        raise UserError(
            f"{run.data.path}: a fold holds every image of a class; give each class two specimens "
            "or images, or use folds=0."
        )
    return splits


def _evaluate(
    data: SmallImages, labels: Indices, groups: list[str], outcomes: Sequence[Outcome]
) -> tuple[pd.DataFrame, dict[str, Any]]:
    lines = np.concatenate([share for outcome in outcomes for share in outcome.scores.values()])
    lines = lines[lines[:, 0].argsort()]
    rows = lines[:, 0].astype(int)
    fold, commonest = np.empty(len(labels), object), np.empty_like(labels)
    for split in (outcome.split for outcome in outcomes):
        fold[split.test], commonest[split.test] = (
            split.name,
            np.bincount(labels[split.train]).argmax(),
        )
    known = pd.DataFrame({"id": data.ids, "group": groups, "fold": fold, "true": data.labels})
    table = known.iloc[rows].assign(**answer_columns(data.classes, lines[:, 2:], lines[:, 1]))
    said = lines[:, 2:].argmax(axis=1)
    return table, {
        "folds": len(outcomes),
        "scores": class_scores(labels[rows], said, data.classes),
        "interval_95": spread_over_groups(said == labels[rows], list(table["group"]))[
            "interval_95"
        ],
        "naive_accuracy": float((commonest[rows] == labels[rows]).mean()),
        "in_domain_share": float(table["in_domain"].mean()),
    }
