"""Saving a plot as SVG, 300-dpi PNG and CSV, in one style."""

from base64 import b64encode
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from matdl.io.atomic import whole
from matdl.io.tables import write_csv

WIDTH = 9.0  # inches
STYLE: Any = {
    # Users' names may hold dollar signs.
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "svg.hashsalt": "matdl",
}


@dataclass(frozen=True)
class Plot:
    name: str
    figure: Figure
    numbers: pd.DataFrame


def style() -> AbstractContextManager[None]:
    return matplotlib.rc_context(STYLE)


def shortened(text: str, length: int = 28) -> str:
    """Keep both ends of a long name: they are where names differ."""
    return text if len(text) <= length else f"{text[: length // 3]}…{text[-2 * length // 3 + 1 :]}"


def write_table(path: Path, table: pd.DataFrame, synthetic: bool) -> None:
    write_csv(path, table.assign(data="synthetic") if synthetic else table)


def save_plot(plot: Plot, folder: Path, synthetic: bool) -> str:
    """Write the three files, and return the SVG as a data URL."""
    if synthetic:
        plot.figure.suptitle("Synthetic data", x=0.995, ha="right", color="#9a3b00", size=9)
    with whole(folder / f"{plot.name}.png") as draft:
        plot.figure.savefig(draft, dpi=300, bbox_inches="tight", pil_kwargs={"compress_level": 3})
    # The layout is the slow part of drawing, and it is now done.
    plot.figure.set_layout_engine("none")
    with whole(folder / f"{plot.name}.svg") as draft:
        plot.figure.savefig(draft, dpi=130, bbox_inches="tight", metadata={"Date": None})
        svg = draft.read_bytes()
    write_table(folder / f"{plot.name}.csv", plot.numbers, synthetic)
    return "data:image/svg+xml;base64," + b64encode(svg).decode()
