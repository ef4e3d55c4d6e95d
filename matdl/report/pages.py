"""Filling the templates, with users' text kept as text."""

import json
import re
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from matdl.io.atomic import write_text

NOTHING_HELD_OUT = "nothing was held out (folds=0), so the score on a new specimen is unknown."
UNITS = {
    "specimen": "whole specimens",
    "micrograph": "whole micrographs",
    "block": "blocks of a micrograph",
}


def _percent(share: float | None) -> str:
    return "\N{EN DASH}" if share is None else f"{share:.0%}"


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Plain values, with None for NaN."""
    return list(json.loads(table.to_json(orient="records", double_precision=15)))


def opening(text: str, synthetic: bool) -> str:
    """A report's first sentence."""
    return f"On synthetic data, {text}" if synthetic else text[0].upper() + text[1:]


def figure(value: Any) -> str:
    """Three significant digits, or all those before the point."""
    if value is None or isinstance(value, str | int):
        return "\N{EN DASH}" if value is None else str(value)
    return f"{value:,.0f}" if 100 <= abs(value) < 1e7 else f"{value:.3g}"


def _heading(key: str, names: dict[str, str]) -> str:
    kind, _, rest = key.partition("_")
    if rest in names and key not in names:
        return f"{'SD of' if kind == 'sd' else kind.capitalize()} {names[rest]}"
    return names.get(key, key.replace("_", " ").capitalize())


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>&$|~])", r"\\\1", " ".join(text.split()))


def write_page(path: Path, template: str, **values: Any) -> None:
    environment = Environment(
        loader=PackageLoader("matdl.report"),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "percent": _percent,
        "text": _markdown_text,
        "figure": figure,
        "heading": _heading,
    }
    write_text(path, environment.get_template(template).render(values))
