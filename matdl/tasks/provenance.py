"""What a run was made with."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from matdl.tasks.settings import Run

PACKAGES = ("matdl", "torch", "pytorch-lightning", "numpy", "scikit-learn")


def run_facts(run: Run, digest: str, hardware: str, *packages: str) -> dict[str, Any]:
    facts = {"experiment": run.name, "seed": run.seed, "data_digest": digest, "hardware": hardware}
    return facts | {"versions": _versions(*packages)}


def _versions(*others: str) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in PACKAGES + others:
        # matdl has no metadata in a checkout that was never installed.
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
