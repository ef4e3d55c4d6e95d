"""``matdl-train``: run an experiment."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from matdl.cli.command import CONF, run_command, run_directory
from matdl.errors import UserError
from matdl.settings import parse


def _micrographs(config: dict[str, Any], folder: Path) -> None:
    from matdl.tasks.micrographs.run import classify_micrographs
    from matdl.tasks.micrographs.settings import ClassificationRun

    classify_micrographs(parse(ClassificationRun, config), folder)


def _table(config: dict[str, Any], folder: Path) -> None:
    from matdl.tasks.tables.run import learn_table
    from matdl.tasks.tables.settings import TableRun

    learn_table(parse(TableRun, config), folder)


def _segmentation(config: dict[str, Any], folder: Path) -> None:
    from matdl.tasks.segmentation.run import segment_micrographs
    from matdl.tasks.segmentation.settings import SegmentationRun

    segment_micrographs(parse(SegmentationRun, config), folder)


def _small_images(config: dict[str, Any], folder: Path) -> None:
    from matdl.tasks.small_images.run import classify_small_images
    from matdl.tasks.small_images.settings import SmallImageRun

    classify_small_images(parse(SmallImageRun, config), folder)


# Each imports its own stack, which is slow to load. Beside it, a key that only its models have.
TASKS = {
    "micrographs": (_micrographs, "branches"),
    "table": (_table, "name"),
    "segmentation": (_segmentation, "method"),
    "small_images": (_small_images, "set_aside"),
}


def train(config: dict[str, Any]) -> None:
    folder = run_directory()
    try:
        job, key = TASKS[config.pop("task")]
        if key not in config["model"]:
            raise UserError(
                f"That model is not one for experiment={config['name']}; "
                "change one of them (see --help)."
            )
        job(config, folder)
    finally:
        # Hydra made the folder, and a refused run leaves it empty.
        with suppress(OSError):
            folder.rmdir()


def main() -> None:
    run_command(CONF / "train.yaml", train)
