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


# Each imports its own stack, which is slow to load.
TASKS = {"micrographs": _micrographs, "table": _table}


def train(config: dict[str, Any]) -> None:
    folder = run_directory()
    try:
        task = config.pop("task")
        if (task == "table") != ("name" in config["model"]):
            raise UserError(
                f"That model is not one for experiment={config['name']}; "
                "change one of them (see --help)."
            )
        TASKS[task](config, folder)
    finally:
        # Hydra made the folder, and a refused run leaves it empty.
        with suppress(OSError):
            folder.rmdir()


def main() -> None:
    run_command(CONF / "train.yaml", train)
