"""Seeds that depend on a step's name rather than on the steps before it."""

from hashlib import sha256


def derive_seed(seed: int, name: str) -> int:
    return int.from_bytes(sha256(f"{seed}/{name}".encode()).digest()[:4]) >> 1
