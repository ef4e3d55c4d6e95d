"""Opening a saved model of any kind."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from matdl.errors import UserError
from matdl.predictors.store import DESCRIPTION, Stored, damaged, read_model

if TYPE_CHECKING:
    from matdl.predictors.micrographs import MicrographClassifier
    from matdl.predictors.tables.model import TableModel

    Model: TypeAlias = MicrographClassifier | TableModel


def load(run: str | Path, device: str = "auto") -> "Model":
    """Open a run folder, or its ``model/`` folder, offline and without running code from it.

    ``device`` is auto, cpu or cuda. Tables are always predicted on the CPU.
    """
    run = Path(run).expanduser()
    folder = next((f for f in (run, run / "model") if (f / DESCRIPTION).is_file()), None)
    if folder is None:
        raise UserError(f"{run}: holds no saved model; give the folder of a finished run.")
    stored = read_model(folder)
    restore: Callable[[Stored], Model]
    if stored.kind == "table":
        from matdl.predictors.tables.model import TableModel

        restore = TableModel.restore
    elif stored.kind == "micrograph_classifier":
        from matdl.networks.devices import choose_device
        from matdl.predictors.micrographs import MicrographClassifier

        restore = partial(MicrographClassifier.restore, device=choose_device(device))
    else:
        raise UserError(f"{folder}: holds an unknown kind of model, {stored.kind}; upgrade matdl.")
    try:
        return restore(stored)
    except UserError as error:
        raise damaged(folder, str(error).rstrip(".")) from error
