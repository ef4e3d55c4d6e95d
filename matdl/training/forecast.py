"""Saying early how long a run's training will take."""

import time
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from matdl.progress import log

# The first steps are slow: memory is allocated and kernels are chosen.
FIRST_TIMED_STEP, LAST_TIMED_STEP = 1, 3


class Forecast(Callback):
    """Times a few steps of the run's first fit, once, and scales by the planned work.

    Work is counted in pixels through a network: ``planned`` in all, ``per_step`` in a timed step.
    """

    def __init__(self) -> None:
        self.planned = self.per_step = 0
        self.seconds: float | None = None
        self._start = 0.0

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if self.seconds is not None or batch_idx not in (FIRST_TIMED_STEP, LAST_TIMED_STEP):
            return
        if pl_module.device.type == "cuda":
            torch.cuda.synchronize(pl_module.device)
        if batch_idx == FIRST_TIMED_STEP:
            self._start = time.perf_counter()
            return
        step = (time.perf_counter() - self._start) / (LAST_TIMED_STEP - FIRST_TIMED_STEP)
        self.seconds = step * self.planned / self.per_step
        log.info("Expected training time: about %s.", in_words(self.seconds))


def in_words(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 2):.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 6000 else f"{seconds / 3600:.1f} hours"
