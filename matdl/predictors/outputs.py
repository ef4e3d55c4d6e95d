"""The folder that predictions are written to."""

from pathlib import Path

from matdl.errors import UserError

PREDICTIONS, METRICS, SUGGESTIONS = "predictions.csv", "metrics.json", "suggestions.csv"


def refuse_if_used(output: Path | None) -> None:
    results = (PREDICTIONS, METRICS, SUGGESTIONS, "config.yaml")
    if output and any((output / name).exists() for name in results):
        raise UserError(f"{output}: already holds results; choose another output folder.")
