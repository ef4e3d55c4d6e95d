"""``matdl-suggest``: the settings to try next, from a saved model of a table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from matdl.cli.command import COMMANDS, run_command
from matdl.errors import UserError
from matdl.io.tables import write_csv
from matdl.predictors.loading import load
from matdl.predictors.outputs import SUGGESTIONS, refuse_if_used
from matdl.predictors.tables.model import TableModel
from matdl.progress import log
from matdl.settings import Limits, Settings, parse


@dataclass(frozen=True)
class Request(Settings):
    model: str
    aim: str
    bounds: dict[str, Any] | None
    fixed: dict[str, Any] | None
    count: int
    target: str | None
    in_domain: bool
    seed: Annotated[int, Limits(ge=0)]
    output: str


def suggest(config: dict[str, Any]) -> None:
    # As text, since Hydra reads a class such as 1 or true as a number or a truth value.
    request = parse(Request, config | {"aim": str(config["aim"])})
    output = Path(request.output).expanduser()
    refuse_if_used(output)
    model = load(request.model)
    if not isinstance(model, TableModel):
        raise UserError(
            f"{request.model}: is not a model of a table; give a run of experiment=table."
        )
    table = model.suggest(
        request.aim,
        request.bounds,
        request.fixed,
        request.count,
        request.target,
        request.in_domain,
        request.seed,
    )
    write_csv(output / SUGGESTIONS, table)
    shown = table.set_index("rank").head(8).map(lambda c: f"{c:.5g}" if isinstance(c, float) else c)
    print(shown.replace("nan", "").T.to_string())
    log.info("Results: %s", output / SUGGESTIONS)


def main() -> None:
    run_command(COMMANDS / "suggest.yaml", suggest)
