"""``matdl-predict``: apply a saved model."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from matdl.cli.command import COMMANDS, run_command
from matdl.predictors.loading import load
from matdl.predictors.tables.model import TableModel
from matdl.progress import log
from matdl.settings import Settings, parse

SHOWN_ROWS = 20


@dataclass(frozen=True)
class Request(Settings):
    model: str
    input: str
    output: str
    device: str
    sheet: str | None


def predict(config: dict[str, Any]) -> None:
    request = parse(Request, config)
    model = load(request.model, request.device)
    if isinstance(model, TableModel):
        table = model.predict(request.input, request.output, request.sheet)
        suffixes = [f"_{name}" for name in model.targets] if len(model.targets) > 1 else [""]
        synthetic, items = model.synthetic, "rows"
    else:
        table = model.predict(request.input, request.output)
        suffixes, synthetic, items = [""], model.description.synthetic, "images"
    print(
        _digest(table.head(SHOWN_ROWS), suffixes).to_string(
            index=False, float_format="{:.5g}".format
        )
    )
    if len(table) > SHOWN_ROWS:
        print(f"... and {len(table) - SHOWN_ROWS} more")
    if synthetic:
        log.warning("This model was trained on synthetic data.")
    if strangers := (~table[[f"in_domain{end}" for end in suffixes]].all(axis=1)).sum():
        log.warning(
            f"{strangers} of {len(table)} {items} are unlike the training {items}: "
            "do not trust their predictions."
        )
    log.info("Results: %s", request.output)


def _digest(table: pd.DataFrame, suffixes: list[str]) -> pd.DataFrame:
    shown = {"id": table["id"]}
    for end in suffixes:
        shown[f"predicted{end}"] = said = table[f"predicted{end}"]
        if pd.api.types.is_float_dtype(said):
            shown |= {name + end: table[name + end] for name in ("lower", "upper")}
        else:
            shares = [table.at[row, f"p_{name}{end}"] for row, name in said.items()]
            shown[f"probability{end}"] = [f"{share:.0%}" for share in shares]
        shown[f"in_domain{end}"] = table[f"in_domain{end}"]
    if "warning" in table and table["warning"].any():
        shown["warning"] = table["warning"]
    return pd.DataFrame(shown)


def main() -> None:
    run_command(COMMANDS / "predict.yaml", predict)
