"""Plots of micrographs and their fractal features."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from matdl.data.tone import to_display
from matdl.fractal import curves
from matdl.predictors.class_maps import class_colours, tinted
from matdl.report.figures import WIDTH, Plot, shortened
from matdl.report.results import ClassificationResults, ClassSample, Evaluation

CURVE_TITLES = (
    "C: clusters",
    "Q: percolating share",
    "M: largest cluster",
    "Λ: lacunarity",
    "D: mean 1 / mass",
)
LINE_STYLES = ("-", "--", ":", "-.")
MAPS, MAP_COLUMNS, IMAGE_COLUMNS = 9, 3, 8


def _class_legend(figure: Figure, handles: Sequence[Artist], classes: Sequence[str]) -> None:
    names = [shortened(name, 20) for name in classes]
    figure.legend(handles, names, loc="outside lower center", ncols=min(5, len(classes)))


def _legend_height(classes: Sequence[str]) -> float:
    return 0.2 * -(-len(classes) // 5)


def _blank(axes: Axes) -> None:
    axes.set(xticks=[], yticks=[], frame_on=False)


def fractal_curves_plot(samples: Sequence[ClassSample], classes: Sequence[str]) -> Plot:
    figure = Figure((WIDTH, 5.2 + _legend_height(classes)))
    grid = figure.subplots(3, 5, sharex=True)
    colours = class_colours(len(classes))
    rows = []
    for label, (name, sample) in enumerate(zip(classes, samples, strict=True)):
        means = sample.features.mean(axis=0)
        sides = curves.box_sides(2 * means.shape[2] + 1)
        for d, c in np.ndindex(3, 5):
            grid[d, c].plot(
                sides, means[d, c], LINE_STYLES[label % 4], color=colours[label], linewidth=1.2
            )
            rows += [
                (name, curves.DISTANCES[d], curves.CURVES[c], side, value)
                for side, value in zip(sides, means[d, c], strict=True)
            ]
    for top, bottom, title in zip(grid[0], grid[-1], CURVE_TITLES, strict=True):
        top.set_title(title)
        bottom.set_xlabel("Box side (pixels)")
    for axes, distance in zip(grid[:, 0], curves.DISTANCES, strict=True):
        axes.set_ylabel(distance.capitalize())
    _class_legend(figure, grid[0, 0].lines, classes)
    columns = ["class", "distance", "curve", "box_side", "mean"]
    return Plot("fractal_curves", figure, pd.DataFrame(rows, columns=columns))


def fractal_images_plot(samples: Sequence[ClassSample], classes: Sequence[str]) -> Plot:
    limits = curves.curve_limits(np.concatenate([sample.features for sample in samples]))
    columns = min(IMAGE_COLUMNS, len(classes))
    bands, cell = -(-len(classes) // columns), min(1.7, WIDTH / columns)
    figure = Figure((cell * columns + 0.3, (2 * cell + 0.3) * bands))
    grid = figure.subplots(2 * bands, columns, squeeze=False)
    for axes in grid.flat:
        _blank(axes)
    rows = []
    for label, (name, sample) in enumerate(zip(classes, samples, strict=True)):
        band, column = divmod(label, columns)
        upper, lower = grid[2 * band : 2 * band + 2, column]
        patch = to_display(np.moveaxis(sample.patch, 0, 2))
        upper.imshow(patch, cmap="gray", interpolation="none")
        upper.set_title(shortened(name, 16))
        image = np.moveaxis(curves.feature_image(sample.features, *limits)[sample.typical], 0, 2)
        lower.imshow(image, interpolation="none")
        rows += [(name, y, x, *image[y, x]) for y, x in np.ndindex(image.shape[:2])]
    grid[0, 0].set_ylabel("Patch")
    grid[1, 0].set_ylabel("Fractal image")
    numbers = pd.DataFrame(rows, columns=["class", "row", "column", *curves.DISTANCES])
    return Plot("fractal_images", figure, numbers)


def class_maps_plot(results: ClassificationResults, evaluation: Evaluation) -> Plot:
    """The three worst micrographs, then each class's median one, then the next worst."""
    classes, design, table = (
        results.data.classes,
        results.description.design,
        evaluation.predictions,
    )
    true = table["true"].map(classes.index).to_numpy(int)
    worst_first = np.argsort(evaluation.probabilities[np.arange(len(true)), true])
    own_rows = [worst_first[true[worst_first] == label] for label in np.unique(true)]
    medians = [own[len(own) // 2] for own in own_rows]
    chosen = list(dict.fromkeys([*worst_first[:3], *medians, *worst_first]))[:MAPS]

    bands = -(-len(chosen) // MAP_COLUMNS)
    height, width = results.data.items[0].pixels.shape[:2]
    cell = WIDTH / MAP_COLUMNS * np.clip(height / width, 0.4, 1.2) + 0.45
    figure = Figure((WIDTH, cell * bands + 0.2 + _legend_height(classes)))
    grid = figure.subplots(bands, MAP_COLUMNS, squeeze=False)
    for axes in grid.flat:
        _blank(axes)
    rows = []
    for axes, row in zip(grid.flat, chosen, strict=False):
        item = results.data.items[evaluation.maps[row][0][0].micrograph]
        shown = to_display(item.pixels)
        for region, patch_classes in evaluation.maps[row]:
            picture = tinted(
                shown[region.window], patch_classes, design.patch_size, design.stride, len(classes)
            )
            down, across = region.window
            axes.imshow(picture, extent=(across.start, across.stop, down.stop, down.start))
            rows += [
                (
                    item.id,
                    region.top + y * design.stride,
                    region.left + x * design.stride,
                    classes[c],
                )
                for (y, x), c in np.ndenumerate(patch_classes)
            ]
        axes.set(xlim=(0, shown.shape[1]), ylim=(shown.shape[0], 0))
        named, sure = table["predicted"].iloc[row], evaluation.probabilities[row].max()
        verdict = "right" if named == item.label else f"named {shortened(named, 14)}"
        axes.set_title(
            f"{shortened(item.id, 38)}\n{shortened(item.label, 14)}: {verdict} ({sure:.0%})",
            size=8.5,
        )
    _class_legend(figure, [Patch(color=colour) for colour in class_colours(len(classes))], classes)
    numbers = pd.DataFrame(rows, columns=["id", "top", "left", "predicted"])
    return Plot("class_maps", figure, numbers)
