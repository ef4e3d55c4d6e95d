"""Plots of how a classifier trained and scored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from numpy.typing import NDArray

from matdl.data.properties import ClassProperty
from matdl.predictors.class_maps import PALETTE, class_colours
from matdl.report.figures import WIDTH, Plot, shortened
from matdl.report.results import MODEL_NAMES, Evaluation

CURVE_POINTS = 50


def accuracy_plot(models: dict[str, Any], outputs: Sequence[str]) -> Plot:
    names = [outputs[-1], *(name for name in models if name != outputs[-1])]
    figure = Figure((WIDTH, 1.1 + 0.38 * len(names)))
    axes = figure.subplots()
    rows = []
    for y, name in enumerate(names):
        scores = models[name]
        low, high = scores["interval_95"]
        axes.barh(y, scores["accuracy"], 0.6, color="#8ec1e0" if name in outputs else "#d0d0d0")
        (line,) = axes.plot([low, high], [y, y], color="black", marker="|", linewidth=1)
        own = np.array(list(scores["by_group"].values()))
        # Spread across the bar, so that groups with equal scores can be counted.
        lanes = y + np.linspace(-0.25, 0.25, len(own))
        dots = axes.scatter(own, lanes, 9, color=PALETTE[4], zorder=3, clip_on=False)
        rows.append((MODEL_NAMES[name], scores["correct"], scores["total"], low, high))
    labels = [f"{name}: {correct} of {total}" for name, correct, total, *_ in rows]
    axes.set_yticks(range(len(names)), labels)
    axes.set(
        xlim=(0, 1), ylim=(len(names) - 0.5, -0.5), xlabel="Held-out micrographs named rightly"
    )
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend([line, dots], ["95% interval", "one group"], loc="outside lower right", ncols=2)
    columns = ["model", "correct", "total", "lower_95", "upper_95"]
    return Plot("accuracy", figure, pd.DataFrame(rows, columns=columns))


def confusion_plot(shown: dict[str, list[list[int]]], classes: Sequence[str], unit: str) -> Plot:
    side = max(3.4, min(16, 0.35 * len(classes) + 2))
    figure = Figure((max(side * len(shown) * 0.88, side + 0.8), side))
    ticks = [shortened(name, 18) for name in classes]
    rows = []
    for axes, name in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        counts = np.array(shown[name])
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1, interpolation="none")
        for (i, j), count in np.ndenumerate(counts):
            rows.append((name, classes[i], classes[j], count))
            if count:
                colour = "white" if shares[i, j] > 0.55 else "black"
                axes.text(j, i, str(count), ha="center", va="center", color=colour)
        axes.set_xticks(range(len(classes)), ticks, rotation=40, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(classes)), ticks)
        axes.set(title=name, xlabel="Predicted", ylabel="True")
        axes.label_outer()
    columns = ["model", "true", "predicted", unit]
    return Plot("confusion", figure, pd.DataFrame(rows, columns=columns))


def training_plot(
    histories: dict[str, dict[str, NDArray[np.float32]]], branches: Sequence[str]
) -> Plot:
    figure = Figure((WIDTH, 0.6 + 2 * len(branches)))
    grid = figure.subplots(len(branches), 2, squeeze=False)
    rows = []
    for (loss_axes, accuracy_axes), branch in zip(grid, branches, strict=True):
        for (fit, history), colour in zip(
            histories.items(), class_colours(len(histories)), strict=True
        ):
            steps = np.arange(len(history[branch]))
            runs = np.array_split(steps, min(CURVE_POINTS, len(steps)))
            ends = [run[-1] + 1 for run in runs]
            loss, accuracy = np.array([history[branch][run].mean(axis=0) for run in runs]).T
            loss_axes.plot(ends, loss, color=colour)
            accuracy_axes.plot(ends, accuracy, color=colour)
            points = zip(ends, loss, accuracy, strict=True)
            rows += [(MODEL_NAMES[branch], fit, *point) for point in points]
        loss_axes.set(title=MODEL_NAMES[branch], xlabel="Step", ylabel="Cross-entropy")
        accuracy_axes.set(
            title=MODEL_NAMES[branch], xlabel="Step", ylabel="Accuracy", ylim=(0, 1.02)
        )
        accuracy_axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(grid[0, 0].lines, map(shortened, histories), loc="outside lower center", ncols=6)
    columns = ["model", "fit", "step", "loss", "accuracy"]
    return Plot("training", figure, pd.DataFrame(rows, columns=columns))


def property_plot(evaluation: Evaluation, measured: ClassProperty, classes: Sequence[str]) -> Plot:
    true = evaluation.predictions["true"].map(list(classes).index).to_numpy(int)
    expected, spread = measured.expect(evaluation.probabilities)
    figure = Figure((WIDTH, 3.4))
    axes = figure.subplots()
    for label, (mean, sd) in enumerate(zip(measured.mean, measured.sd, strict=True)):
        band = axes.fill_between(
            [label - 0.42, label + 0.42], mean - sd, mean + sd, color="#e2e2e2"
        )
        line = axes.hlines(mean, label - 0.42, label + 0.42, color="black")
        if (own := true == label).any():
            places = label + np.linspace(-0.42, 0.42, own.sum() + 2)[1:-1]
            dots = axes.errorbar(
                places, expected[own], spread[own], fmt="o", ms=3, lw=0.8, color=PALETTE[0]
            )
    axes.set_xticks(range(len(classes)), [shortened(name, 18) for name in classes])
    axes.set(xlabel="True class", ylabel=shortened(measured.name, 40))
    handles: list[Any] = [(band, line), dots]
    figure.legend(
        handles,
        ["the class's mean ± SD", "expected for a held-out micrograph ± SD"],
        loc="outside lower center",
        ncols=2,
    )
    numbers = evaluation.predictions[["id", "true"]].assign(
        class_mean=np.array(measured.mean)[true], expected=expected, sd=spread
    )
    return Plot("property", figure, numbers)
