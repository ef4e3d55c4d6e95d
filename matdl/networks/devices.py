"""Choosing a device and a precision from the hardware."""

import torch

from matdl.errors import UserError
from matdl.hardware import Precision


def choose_device(wanted: str = "auto") -> torch.device:
    """CUDA if there is one, else the CPU. Apple's MPS lacks the float64 that the features use."""
    if wanted == "auto":
        wanted = "cuda" if torch.cuda.is_available() else "cpu"
    if wanted not in ("cpu", "cuda"):
        raise UserError(f"There is no device {wanted}; choose auto, cpu or cuda.")
    if wanted == "cuda" and not torch.cuda.is_available():
        raise UserError("torch finds no CUDA GPU; check the driver, or run on the CPU.")
    return torch.device(wanted)


def training_precision(device: torch.device) -> Precision:
    """bf16 only where the hardware has it: emulating it is slower than fp32."""
    if device.type == "cuda":
        return "bf16-mixed" if torch.cuda.get_device_capability(device)[0] >= 8 else "16-mixed"
    return "bf16-mixed" if torch.cpu._is_avx512_bf16_supported() else "32-true"
