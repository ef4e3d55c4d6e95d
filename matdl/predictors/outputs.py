"""The folder that predictions are written to."""

import re
from collections import Counter
from pathlib import Path

from matdl.errors import UserError

PREDICTIONS, METRICS, SUGGESTIONS = "predictions.csv", "metrics.json", "suggestions.csv"


def refuse_if_used(output: Path | None, *others: str) -> None:
    results = (PREDICTIONS, METRICS, SUGGESTIONS, "measurements.csv", "config.yaml", *others)
    if output and any((output / name).exists() for name in results):
        raise UserError(f"{output}: already holds results; choose another output folder.")


def flat_names(ids: list[str]) -> list[str]:
    """Flat names, which cannot leave the folder, and which differ even where case is ignored."""
    stems = [re.sub(r"[/\\:]+", "_", str(Path(i).with_suffix(""))).lstrip("._") for i in ids]
    stems = [stem[-100:] for stem in stems]
    counts = Counter(stem.casefold() for stem in stems)
    return [
        f"{stem}.png" if counts[stem.casefold()] == 1 else f"{stem} (row {number}).png"
        for number, stem in enumerate(stems, 1)
    ]
