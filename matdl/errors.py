"""The error that the command line shows as one line instead of a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Input that matdl cannot use. The message names the place and the remedy."""


def suggest(typed: str, known: Iterable[str]) -> str:
    """The end of a sentence that offers the closest known names, or else all of them."""
    names = list(known)
    close = get_close_matches(typed, names, n=3)
    return f"did you mean {' or '.join(close)}?" if close else f"choose from {', '.join(names)}."
