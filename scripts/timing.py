"""Timing a function, or one of matdl's commands."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def command(script: str, **settings: object) -> str:
    """Run one of matdl's commands, and return its time and peak memory in words."""
    arguments = [
        f"{key}='{v}'" if isinstance(v, Path) else f"{key}={v}" for key, v in settings.items()
    ]
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, ROOT / script, *arguments], stdout=sys.stderr)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{script} failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{time.perf_counter() - start:.1f} s, {peak / 1e9:.2f} GB"


def train(data: Path, folder: Path, **settings: object) -> str:
    return command("train.py", **{"data.path": data, "hydra.run.dir": folder}, **settings)
