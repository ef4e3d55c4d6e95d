"""Opening a saved model of any kind."""

from pathlib import Path
from typing import TYPE_CHECKING

from matdl.errors import UserError
from matdl.predictors.store import DESCRIPTION, damaged, read_model

if TYPE_CHECKING:
    from matdl.predictors.micrographs import MicrographClassifier


def load(run: str | Path, device: str = "auto") -> "MicrographClassifier":
    """Open a run folder, or its ``model/`` folder, offline and without running code from it.

    ``device`` is auto, cpu or cuda.
    """
    run = Path(run).expanduser()
    folder = next((f for f in (run, run / "model") if (f / DESCRIPTION).is_file()), None)
    if folder is None:
        raise UserError(f"{run}: holds no saved model; give the folder of a finished run.")
    stored = read_model(folder)
    if stored.kind != "micrograph_classifier":
        raise UserError(f"{folder}: holds an unknown kind of model, {stored.kind}; upgrade matdl.")

    from matdl.networks.devices import choose_device
    from matdl.predictors.micrographs import MicrographClassifier

    place = choose_device(device)
    try:
        return MicrographClassifier.restore(stored, place)
    except UserError as error:
        raise damaged(folder, str(error).rstrip(".")) from error
