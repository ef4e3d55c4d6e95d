"""Choosing models' settings on inner folds."""

import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from sklearn.model_selection import ParameterGrid

from matdl.settings import Limits, Settings
from matdl.tabular.catalogue import Space, model_named
from matdl.tabular.members import Member

# Yields settings to try, and is sent the loss of each.
Proposals = Generator[dict[str, Any], float, None]


@dataclass(frozen=True)
class Search(Settings):
    """Each model gets up to ``trials``, and none starts after ``seconds`` of a fit's search."""

    method: Literal["none", "grid", "tpe", "evolution", "random"] = "none"
    trials: Annotated[int, Limits(ge=1)] = 30
    seconds: Annotated[float, Limits(gt=0)] = 20
    space: dict[str, Annotated[list[Any], Limits(min_length=1)]] | None = None

    def tune(
        self, members: dict[str, Member], losses: Callable[[list[Member]], list[float]], seed: int
    ) -> tuple[dict[str, Member], dict[str, int]]:
        """The best of each member, its given settings included, and how many were tried."""
        if self.method == "none":
            return members, {}
        deadline = time.monotonic() + self.seconds
        searches = {label: self._proposals(member, seed) for label, member in members.items()}
        trying = {label: next(search) for label, search in searches.items()}
        tried: dict[str, list[tuple[float, Member]]] = {label: [] for label in members}
        while trying and (time.monotonic() < deadline or not any(tried.values())):
            trials = {
                label: replace(members[label], settings=members[label].settings | settings)
                for label, settings in trying.items()
            }
            for (label, trial), loss in zip(
                trials.items(), losses([*trials.values()]), strict=True
            ):
                tried[label].append((loss if np.isfinite(loss) else np.inf, trial))
                try:
                    trying[label] = searches[label].send(tried[label][-1][0])
                except StopIteration:
                    del trying[label]
        best = {label: min(own, key=lambda trial: trial[0])[1] for label, own in tried.items()}
        return best, {label: len(own) for label, own in tried.items()}

    def _proposals(self, member: Member, seed: int) -> Proposals:
        yield {}
        usual = model_named(member.model).space
        space = self.space or {key: own for key, own in usual.items() if key not in member.settings}
        if not space:
            return
        if self.method != "grid":
            yield from self._by_optuna(space, seed)
            return
        # In random order, so that a search that is cut short has looked everywhere.
        grid = ParameterGrid(space)
        for index in np.random.default_rng(seed).permutation(len(grid))[: self.trials - 1]:
            yield grid[index]

    def _by_optuna(self, space: Space, seed: int) -> Proposals:
        import optuna

        optuna.logging.set_verbosity(optuna.logging.WARNING)
        few = max(2, min(10, self.trials // 4))
        samplers = {
            "tpe": lambda: optuna.samplers.TPESampler(n_startup_trials=few, seed=seed),
            "evolution": lambda: optuna.samplers.NSGAIISampler(population_size=few, seed=seed),
            "random": lambda: optuna.samplers.RandomSampler(seed),
        }
        study = optuna.create_study(sampler=samplers[self.method]())
        for _ in range(self.trials - 1):
            trial = study.ask()
            loss = yield {key: _draw(trial, key, values) for key, values in space.items()}
            study.tell(trial, loss)


def _draw(trial: Any, key: str, values: list[Any]) -> Any:
    """Numbers stand for the range between them, which is logarithmic if it is wide."""
    if not all(type(value) in (int, float) for value in values):
        return values[trial.suggest_categorical(key, range(len(values)))]
    low, high = min(values), max(values)
    draw = trial.suggest_int if all(type(value) is int for value in values) else trial.suggest_float
    return draw(key, low, high, log=0 < 8 * low <= high)
