from collections import defaultdict

import pytest
from hypothesis import settings
from support import TINY, lab_table, run_main, train_table, write_set

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="session")
def run(tmp_path_factory, images):
    """A finished run on ``images``, with a property table."""
    from matdl.cli.train import main

    folder = tmp_path_factory.mktemp("runs")
    table = folder / "hardness.csv"
    table.write_text("class,Hardness (HV)\nfine,300 ± 10\ncoarse,200 ± 20\n", encoding="utf-8")
    where = [f"data.path={images}", f"data.properties={table}", f"hydra.run.dir={folder / 'run'}"]
    run_main(main, *TINY, *where)
    return folder / "run"


@pytest.fixture(scope="session")
def table_run(tmp_path_factory):
    """A finished run on ``lab_table()``."""
    folder = tmp_path_factory.mktemp("table")
    candidates = "model.candidates=[ridge,gaussian_process_smooth,xgboost]"
    train_table(lab_table(), folder, candidates, "data.group=batch", model="ensemble")
    return folder / "run"


@pytest.fixture
def no_table_figures(monkeypatch):
    """Drawing takes longer than everything else in a tiny run."""
    monkeypatch.setattr("matdl.report.tables.writing.save_plots", lambda *_: defaultdict(str))
