"""Plots of how a classifier trained and scored."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from matdl.data.properties import ClassProperty
from matdl.predictors.class_maps import PALETTE
from matdl.report.figures import WIDTH, Plot, shortened
from matdl.report.results import MODEL_NAMES, Evaluation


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
