"""``matdl-predict``: apply a saved model."""

from dataclasses import dataclass
from typing import Any

from matdl.cli.command import COMMANDS, run_command
from matdl.predictors.loading import load
from matdl.progress import log
from matdl.settings import Settings, parse

SHOWN_ROWS = 20


@dataclass(frozen=True)
class Request(Settings):
    model: str
    input: str
    output: str
    device: str


def predict(config: dict[str, Any]) -> None:
    request = parse(Request, config)
    model = load(request.model, request.device)
    table = model.predict(request.input, request.output)
    shown = table[["id", "predicted", "in_domain"]].head(SHOWN_ROWS)
    sure = [f"{table.at[row, f'p_{name}']:.0%}" for row, name in enumerate(shown["predicted"])]
    shown.insert(2, "probability", sure)
    print(shown.to_string(index=False))
    if len(table) > SHOWN_ROWS:
        print(f"... and {len(table) - SHOWN_ROWS} more")
    if model.description.synthetic:
        log.warning("This model was trained on synthetic data.")
    if strangers := (~table["in_domain"]).sum():
        log.warning(
            "%d of %d images are unlike the training images: do not trust their classes.",
            strangers,
            len(table),
        )
    log.info("Predictions and class maps: %s", request.output)


def main() -> None:
    run_command(COMMANDS / "predict.yaml", predict)
