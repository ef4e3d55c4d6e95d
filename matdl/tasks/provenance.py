"""What a run was made with."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

PACKAGES = ("matdl", "torch", "pytorch-lightning", "numpy", "scikit-learn")


def versions(*others: str) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in PACKAGES + others:
        # matdl has no metadata in a checkout that was never installed.
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
