import pytest
from hypothesis import settings
from support import TINY, run_main, write_set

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
