"""``matdl-train``: run an experiment."""

from contextlib import suppress
from typing import Any

from matdl.cli.command import CONF, run_command, run_directory
from matdl.settings import parse


def train(config: dict[str, Any]) -> None:
    folder = run_directory()
    try:
        from matdl.tasks.micrographs.run import classify_micrographs
        from matdl.tasks.micrographs.settings import ClassificationRun

        classify_micrographs(parse(ClassificationRun, config), folder)
    finally:
        # Hydra made the folder, and a refused run leaves it empty.
        with suppress(OSError):
            folder.rmdir()


def main() -> None:
    run_command(CONF / "train.yaml", train)
