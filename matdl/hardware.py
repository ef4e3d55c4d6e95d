"""What a run computes on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, TypeVar

from matdl.settings import Limits, Settings

Item = TypeVar("Item")
Result = TypeVar("Result")

Accelerator = Literal["auto", "cpu", "cuda"]
Precision = Literal["32-true", "bf16-mixed", "16-mixed"]


@dataclass(frozen=True)
class Hardware(Settings):
    accelerator: Accelerator
    devices: Annotated[int, Limits(ge=1)]
    precision: Precision | Literal["auto"]


class OneRank:
    """A run in one process, which needs no torch. ``training.ranks.Ranks`` extends it to many."""

    index, count, is_first = 0, 1, True

    def from_first(self, compute: Callable[[], Result]) -> Result:
        return compute()

    def mine(self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.index :: self.count]

    def gather(self, results: list[Result]) -> list[Result]:
        return results
