"""A network and its domain check as named arrays, and back."""

from dataclasses import asdict

import numpy as np
import torch

from matdl.errors import UserError
from matdl.predictors.store import Arrays
from matdl.validation.domain import DomainCheck


def as_arrays(network: torch.nn.Module, domain: DomainCheck) -> Arrays:
    arrays = {f"network.{name}": own.cpu().numpy() for name, own in network.state_dict().items()}
    return arrays | {f"domain.{name}": array for name, array in asdict(domain).items()}


def fill(network: torch.nn.Module, width: int, arrays: Arrays) -> DomainCheck:
    """Load the network's weights, and return the domain check of its ``width`` features."""
    shapes = {f"network.{name}": tuple(t.shape) for name, t in network.state_dict().items()}
    shapes |= {"domain.centre": (width,), "domain.whitening": (width, width)}
    for name in sorted({*shapes, *arrays}):
        array = arrays.get(name)
        if array is None or array.shape != shapes.get(name) or not np.isfinite(array).all():
            raise UserError(f"the array {name} does not fit the network")
    network.load_state_dict({n: torch.tensor(arrays[f"network.{n}"]) for n in network.state_dict()})
    return DomainCheck(arrays["domain.centre"], arrays["domain.whitening"])
