"""Running a small Lightning module on one device, whatever job it is part of."""

import logging
import warnings
from typing import Any

from lightning_fabric.plugins.environments import LightningEnvironment
from pytorch_lightning import LightningModule, Trainer

from matdl.networks.devices import choose_device

# A Trainer that writes and shows nothing.
SILENT: dict[str, Any] = {
    "max_epochs": 1,
    "logger": False,
    "enable_checkpointing": False,
    "enable_model_summary": False,
    "enable_progress_bar": False,
}


def quieten_lightning() -> None:
    for name in ("pytorch_lightning", "lightning_fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)


def run_steps(module: LightningModule, steps: int, device: str) -> None:
    """Call ``training_step`` so many times. The module holds its data, and ends on the CPU."""
    quieten_lightning()
    with warnings.catch_warnings():
        # Advice on unused GPUs, data loaders and optimisers, none of which applies.
        warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
        trainer = Trainer(
            accelerator=choose_device(device).type,
            devices=1,
            # Or a SLURM job's variables would make it wait for other ranks.
            plugins=[LightningEnvironment()],
            **SILENT,
        )
        trainer.fit(module, range(steps))
