"""Sums over gliding boxes on a CUDA tensor, without a copy to the host or a wait for the GPU."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch

from matdl.errors import UserError
from matdl.fractal.boxes import SUMS
from matdl.fractal.tables import grey_reach, minkowski_reach

BLOCKS_PER_MULTIPROCESSOR = 16
SCRATCH_BYTES = 1 << 30
# Bounds the per-thread sums at about 200 MB.
JOBS_PER_LAUNCH = 1 << 16

# Runs the kernel on so many blocks, with these tensors and then these integers as arguments.
Launch = Callable[[int, list[torch.Tensor], list[int]], None]


def box_sums(patches: torch.Tensor, p: float, largest_box: int) -> torch.Tensor:
    """(N, H, W, C) patches to (N, distance, side, SUMS), on torch's current stream."""
    cupy = _working_cupy()
    processors = torch.cuda.get_device_properties(patches.device).multi_processor_count
    stream = cupy.cuda.Stream.from_external(torch.cuda.current_stream(patches.device))
    with torch.cuda.device(patches.device), cupy.cuda.Device(patches.device.index), stream:
        blocks = processors * BLOCKS_PER_MULTIPROCESSOR
        return launch_in_batches(patches, p, largest_box, blocks, partial(_launch, cupy))


def launch_in_batches(
    patches: torch.Tensor, p: float, largest_box: int, blocks: int, launch: Launch
) -> torch.Tensor:
    """Lay out the kernel's memory, through torch's allocator, and collect its sums."""
    from matdl.fractal.cuda_kernel import LANES

    count, height, width, channels = patches.shape
    scales, device = largest_box // 2, patches.device
    cells = (largest_box + 1) * (largest_box + 2) * LANES
    blocks = max(1, min(blocks, SCRATCH_BYTES // (4 * cells)))
    scratch = [torch.empty(blocks, cells, dtype=torch.uint16, device=device) for _ in range(2)]
    # A small batch is cut finer, so that every block still has several jobs.
    parts = min(-(-height * width // LANES), -(-8 * blocks // (3 * scales * count)))
    tables = _tables(p, largest_box, device)
    results = []
    for batch in patches.split(max(1, JOBS_PER_LAUNCH // (3 * scales * parts))):
        jobs = scales * len(batch) * 3 * parts
        sums = torch.zeros(jobs, LANES * SUMS, dtype=torch.float64, device=device)
        launch(
            min(blocks, jobs),
            [batch.contiguous().view(-1), *tables, *scratch, sums],
            [len(batch), height, width, channels, scales, parts],
        )
        results.append(sums.view(scales, len(batch), 3, -1, SUMS).sum(3).permute(1, 2, 0, 3))
    return torch.cat(results)


def _launch(cupy: Any, blocks: int, tensors: list[torch.Tensor], integers: list[int]) -> None:
    from matdl.fractal.cuda_kernel import LANES, sum_boxes

    arguments = (*map(cupy.from_dlpack, tensors), *map(np.int32, integers))
    sum_boxes((blocks,), (LANES,), arguments)


@lru_cache(maxsize=16)
def _tables(p: float, largest_box: int, device: torch.device) -> list[torch.Tensor]:
    tables = (grey_reach(p, largest_box), *minkowski_reach(p, largest_box))
    return [torch.tensor(table.ravel(), device=device) for table in tables]


@lru_cache(maxsize=1)
def _working_cupy() -> Any:
    major = (torch.version.cuda or "13").split(".")[0]
    remedy = (
        f"uninstall any other CuPy and run `pip install cupy-cuda{major}x`, "
        "or use trainer=cpu (device=cpu to predict)"
    )
    try:
        import cupy

        built_for = cupy.cuda.runtime.runtimeGetVersion() // 1000
    except (ImportError, RuntimeError) as error:
        raise UserError(f"Fractal features on a GPU need a working CuPy: {remedy}.") from error
    if str(built_for) != major:
        raise UserError(f"CuPy is built for CUDA {built_for} and torch for CUDA {major}: {remedy}.")
    return cupy
