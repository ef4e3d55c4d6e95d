"""Messages and progress bars, on standard error."""

import logging
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("matdl")


def progress(items: Iterable[Any], description: str, unit: str) -> "tqdm[Any]":
    """A bar that shows when ``log`` shows INFO, and that does not flood a log file."""
    on_screen = sys.stderr.isatty()
    return tqdm(
        items,
        desc=description,
        unit=unit,
        disable=not log.isEnabledFor(logging.INFO),
        leave=not on_screen,
        delay=1 if on_screen else 10,
        mininterval=0.2 if on_screen else 20,
        maxinterval=60,
    )
