import json
import subprocess
import sys

from support import ROOT


def test_the_gpu_check_needs_only_the_numerical_stack():
    program = """
import sys
sys.modules.update(dict.fromkeys(["hydra", "omegaconf", "wandb", "pydantic", "imagecodecs"]))
sys.modules.update(dict.fromkeys(["xgboost", "optuna"]))
import gpu_check
sys.exit(gpu_check.main(["--device", "cpu", "--quick"]))
"""
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=ROOT / "scripts", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count(" trains: ") == len(list((ROOT / "conf/model").glob("fusion*"))) + 2


def test_the_benchmark_measures_a_ratio(capsys):
    import benchmark

    benchmark.main(["fractal", "--patches", "2"])
    assert capsys.readouterr().out.count("x the yardstick") == 2


def test_the_notebook_runs():
    import matplotlib

    matplotlib.use("agg")
    notebook = json.loads((ROOT / "notebooks/fractal_features.ipynb").read_text())
    names = {}
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert names["values"].shape[1:] == (3, 5, 20)
