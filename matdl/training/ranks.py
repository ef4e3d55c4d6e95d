"""The processes of a run. One ``Ranks`` starts them, and alone says who is first."""

import logging
from collections.abc import Callable
from typing import Any

import torch
from lightning_fabric import Fabric
from pytorch_lightning import Callback, Trainer

from matdl.errors import UserError
from matdl.hardware import Hardware, OneRank, Result
from matdl.networks.devices import choose_device, training_precision
from matdl.progress import log
from matdl.training.solo import SILENT, quieten_lightning


class Ranks(OneRank):
    """With several devices, this starts the running command again for each further rank."""

    def __init__(self, hardware: Hardware) -> None:
        quieten_lightning()
        kind = choose_device(hardware.accelerator).type
        if kind == "cuda" and hardware.devices > torch.cuda.device_count():
            raise UserError(
                f"trainer.devices is {hardware.devices}, but torch finds "
                f"{torch.cuda.device_count()} GPUs; lower it."
            )
        self._placement: dict[str, Any] = {
            "accelerator": kind,
            "devices": hardware.devices,
            "strategy": "ddp" if hardware.devices > 1 else "auto",
        }
        self._fabric = Fabric(**self._placement)
        self._fabric.launch()
        self.device = self._fabric.device
        self.index, self.count = self._fabric.global_rank, self._fabric.world_size
        self.is_first = self.index == 0
        self.precision = (
            training_precision(self.device) if hardware.precision == "auto" else hardware.precision
        )
        self.description = f"{self.count} x {self.device.type}, {self.precision}"
        if not self.is_first:
            log.setLevel(logging.ERROR)

    def from_first(self, compute: Callable[[], Result]) -> Result:
        """Run ``compute`` on the first rank alone, and give every rank its result or its error."""
        outcome: Any = None
        if self.is_first:
            try:
                outcome = compute()
            except UserError as error:
                outcome = error
        result: Result = self._fabric.strategy.broadcast(outcome, src=0)
        if isinstance(result, UserError):
            raise result
        return result

    def gather(self, results: list[Result]) -> list[Result]:
        """Every rank's results for ``mine(items)``, in the order of the items, each once."""
        if self.count == 1:
            return results
        shares: list[Any] = [None] * self.count
        torch.distributed.all_gather_object(shares, results)
        total = sum(map(len, shares))
        return [shares[i % self.count][i // self.count] for i in range(total)]

    def align(self, module: torch.nn.Module) -> None:
        """Give every rank the first's buffers: BatchNorm's differ after the last step."""
        if self.count > 1:
            for buffer in module.buffers():
                torch.distributed.broadcast(buffer, src=0)

    def trainer(self, callbacks: list[Callback]) -> Trainer:
        """A new Trainer for one pass over a schedule of batches. It writes nothing."""
        return Trainer(
            **self._placement,
            precision=self.precision,
            callbacks=callbacks,
            use_distributed_sampler=False,
            **SILENT,
        )
