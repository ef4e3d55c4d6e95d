"""Which samples each fit trains on, and which it is scored on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]


@dataclass(frozen=True)
class Split:
    name: str
    train: Indices
    test: Indices


def fixed_splits(folds: Sequence[str], order: Sequence[str]) -> list[Split]:
    """One split for each name in ``order``. A sample whose fold is not in it always trains."""
    names = np.array(folds, dtype=object)
    return [Split(f, np.flatnonzero(names != f), np.flatnonzero(names == f)) for f in order]


def grouped_splits(
    labels: Sequence[int], groups: Sequence[str], folds: int, seed: int
) -> list[Split]:
    """Deal whole groups into at most ``folds`` folds, spreading each class over them.

    scikit-learn's StratifiedGroupKFold balances sample counts, and can put both specimens of a
    class in one fold. Here a class whose groups are its own always stays on the training side.
    """
    _, group_of = np.unique(np.array(groups, dtype=object), return_inverse=True)
    counts = np.zeros((group_of.max() + 1, max(labels) + 1), dtype=int)
    np.add.at(counts, (group_of, np.asarray(labels)), 1)
    has = counts > 0
    groups_of_class = has.sum(axis=0)
    folds = min(folds, int(groups_of_class.max()))
    dealt = np.zeros((folds, has.shape[1]), dtype=int)
    sizes = np.zeros(folds, dtype=int)
    fold_of = np.zeros(len(has), dtype=int)
    shuffled = np.random.default_rng(seed).permutation(len(has))
    # The groups of the scarcest classes choose first.
    for group in sorted(shuffled, key=lambda g: groups_of_class[has[g]].min()):
        shares = dealt[:, has[group]] / groups_of_class[has[group]]
        fold = np.lexsort((sizes, shares.sum(axis=1), shares.max(axis=1)))[0]
        fold_of[group] = fold + 1
        dealt[fold] += has[group]
        sizes[fold] += counts[group].sum()
    names = [str(fold) for fold in fold_of[group_of]]
    return fixed_splits(names, [str(fold) for fold in np.unique(fold_of)])


def random_thirds(
    labels: Sequence[int], ratio: tuple[int, int, int], seed: int
) -> tuple[Indices, Indices, Indices]:
    """Training, validation and test samples, drawn within each class and ignoring groups."""
    rng = np.random.default_rng(seed)
    part = np.zeros(len(labels), dtype=int)
    for label in np.unique(labels):
        members = rng.permutation(np.flatnonzero(np.asarray(labels) == label))
        edges = np.cumsum(ratio) * len(members) / sum(ratio)
        part[members] = np.searchsorted(edges, np.arange(len(members)) + 0.5)
    return np.flatnonzero(part == 0), np.flatnonzero(part == 1), np.flatnonzero(part == 2)


def groups_on_both_sides(splits: Sequence[Split], groups: Sequence[str]) -> set[str]:
    names = np.array(groups, dtype=object)
    return {name for s in splits for name in set(names[s.train]) & set(names[s.test])}
