"""The error that the command line shows as one line instead of a traceback."""

from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches


class UserError(ValueError):
    """Input that matdl cannot use. The message names the place and the remedy."""


def listed(names: Sequence[str], most: int = 12) -> str:
    more = len(names) - most
    return f"{', '.join(names[:most])} and {more} more" if more > 1 else ", ".join(names)


def suggest(typed: str, known: Iterable[str], key: Callable[[str], str] = str) -> str:
    """The end of a sentence that offers the closest known names, or else all of them."""
    names = {key(name): name for name in known}
    close = get_close_matches(key(typed), names, n=3)
    close = close or [name for name in names if f"_{key(typed)}_" in f"_{name}_"][:3]
    if close:
        return f"did you mean {' or '.join(names[name] for name in close)}?"
    return f"choose from {listed(list(names.values()), 40)}." if names else "add it."
