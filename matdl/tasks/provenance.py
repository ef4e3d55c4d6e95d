"""What a run was made with."""

import platform
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

PACKAGES = ("matdl", "torch", "pytorch-lightning", "timm", "numba", "numpy", "scikit-learn")


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in PACKAGES:
        # matdl has no metadata in a checkout that was never installed.
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
