"""The one fold loop. It knows samples only by number, and neither X nor y."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, Protocol, TypeVar

from matdl.predictors.store import Arrays
from matdl.progress import log, progress
from matdl.seeds import derive_seed
from matdl.tasks.run_folder import RunFolder
from matdl.training.ranks import Ranks
from matdl.validation.splits import Indices, Split

Predictor = TypeVar("Predictor")


@dataclass(frozen=True)
class Fitted(Generic[Predictor]):
    predictor: Predictor
    # What the fit itself has to report, such as its training curves.
    record: Arrays


class Task(Protocol[Predictor]):
    def fit(self, train: Indices, seed: int) -> Fitted[Predictor]:
        """Learn from these samples and no others. Every rank calls it."""

    def score(self, predictor: Predictor, sample: int) -> Arrays:
        """Predict one held-out sample. One rank calls it."""


@dataclass(frozen=True)
class Outcome:
    """A fit's record, and the scores of its test samples by sample number."""

    split: Split
    record: Arrays
    scores: dict[int, Arrays]


class FoldLoop:
    """Every rank walks the same fits. A fit that the folder already holds is not run again."""

    def __init__(self, folder: RunFolder, ranks: Ranks, seed: int) -> None:
        self.folder, self.ranks, self.seed = folder, ranks, seed

    def run(
        self,
        name: str,
        task: Task[Predictor],
        splits: Sequence[Split],
        save: Callable[[Predictor, Path], None] | None = None,
        quiet: bool = False,
    ) -> list[Outcome]:
        """Fit and score each split. With ``save``, the predictor becomes the run's model."""
        outcomes = []
        for number, split in enumerate(self.ranks.from_first(lambda: splits), 1):
            fit_name = f"{name}-{number}"
            result = self.ranks.from_first(partial(self.folder.finished_fit, fit_name))
            if not quiet:
                log.info(
                    "%s%s: %s",
                    name.capitalize(),
                    f" {number} of {len(splits)}" if len(splits) > 1 else "",
                    f"training on {len(split.train)} samples" if result is None else "already done",
                )
            if result is None:
                result = self._fit_and_score(fit_name, task, split, save)
            outcomes.append(_unflatten(split, result))
        return outcomes

    def _fit_and_score(
        self,
        name: str,
        task: Task[Predictor],
        split: Split,
        save: Callable[[Predictor, Path], None] | None,
    ) -> Arrays:
        fitted = task.fit(split.train, derive_seed(self.seed, name))
        samples = progress(self.ranks.mine(split.test.tolist()), "Scoring", "sample")
        scores = self.ranks.gather([task.score(fitted.predictor, sample) for sample in samples])
        result = {f"fit/{key}": value for key, value in fitted.record.items()}
        for sample, score in zip(split.test, scores, strict=True):
            result |= {f"{sample}/{key}": value for key, value in score.items()}
        if self.ranks.is_first:
            if save:
                # Left by a run that died between saving its model and recording the fit.
                shutil.rmtree(self.folder.model, ignore_errors=True)
                save(fitted.predictor, self.folder.model)
            self.folder.keep_fit(name, result)
        return result


def _unflatten(split: Split, result: Arrays) -> Outcome:
    outcome = Outcome(split, {}, {sample: {} for sample in split.test.tolist()})
    for path, value in sorted(result.items()):
        owner, key = path.split("/", 1)
        (outcome.record if owner == "fit" else outcome.scores[int(owner)])[key] = value
    return outcome
