"""Filling the templates, with users' text kept as text."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from matdl.io.atomic import write_text


def _percent(share: float | None) -> str:
    return "\N{EN DASH}" if share is None else f"{share:.0%}"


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
    environment.filters |= {"percent": _percent, "text": _markdown_text}
    write_text(path, environment.get_template(template).render(values))
