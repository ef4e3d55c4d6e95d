"""The CUDA source that CuPy generates: compiled for an H100, and run on the CPU."""

import ctypes
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hard_patches import hard_patches, yardstick
from numpy.testing import assert_allclose
from support import skip_unless

from matdl.errors import UserError
from matdl.fractal import cuda
from matdl.fractal.curves import curves_from_sums

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="CuPy is installed on Linux only")

DRIVER = """
extern "C" int launch(int blocks, int lanes, void** data, long long* rows, long long* row_length,
                      int* integers) {{
  gridDim.x = blocks;
  out_of_bounds = 0;
  for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
    for (threadIdx.x = 0; threadIdx.x < lanes; threadIdx.x++) sum_boxes({arguments});
  return out_of_bounds;
}}
"""


@pytest.fixture(scope="module")
def generated():
    """The kernel, transpiled for the arguments that a real launch passes, and their types."""
    from cupyx.jit import _compile, _cuda_types

    from matdl.fractal.cuda_kernel import sum_boxes

    types = []

    def note_types(blocks, tensors, integers):
        types.extend(_cuda_types.CArray(t.numpy().dtype, t.ndim, True, True) for t in tensors)
        types.extend(_cuda_types.int32 for _ in integers)

    cuda.launch_in_batches(torch.zeros(1, 3, 3, 1, dtype=torch.uint8), 3, 3, 1, note_types)
    attributes = ['extern "C"', "__global__"]
    return _compile.transpile(sum_boxes._func, attributes, "cuda", types, _cuda_types.void), types


@pytest.fixture(scope="module")
def kernel_features(generated, tmp_path_factory):
    from matdl.fractal.cuda_kernel import LANES

    skip_unless(shutil.which("g++"), "g++ is not installed")
    result, types = generated
    arrays = [kind for kind in types if hasattr(kind, "child_type")]
    arguments = [
        f"{{({kind.child_type}*)data[{i}], rows[{i}], row_length[{i}]}}"
        for i, kind in enumerate(arrays)
    ] + [f"integers[{i}]" for i in range(len(types) - len(arrays))]
    code = [line for line in result.code.splitlines() if not line.startswith("#include")]
    source = "\n".join(code) + DRIVER.format(arguments=", ".join(arguments))
    library = tmp_path_factory.mktemp("kernel") / "kernel.so"
    header = Path(__file__).with_name("cuda_on_host.h")
    command = ["g++", "-O2", "-shared", "-fPIC", "-include", header, "-xc++", "-", "-o", library]
    subprocess.run(command, input=source, text=True, check=True)
    compiled = ctypes.CDLL(str(library))

    def c_array(kind, values):
        return (kind * len(values))(*values)

    def launch(blocks, tensors, integers):
        assert all(tensor.is_contiguous() for tensor in tensors)
        for scratch in (t for t in tensors if t.dtype == torch.uint16):
            scratch.numpy()[:] = 0xBEEF
        out_of_bounds = compiled.launch(
            blocks,
            LANES,
            c_array(ctypes.c_void_p, [t.data_ptr() for t in tensors]),
            c_array(ctypes.c_longlong, [len(t) for t in tensors]),
            c_array(ctypes.c_longlong, [t[0].numel() for t in tensors]),
            c_array(ctypes.c_int, integers),
        )
        assert not out_of_bounds

    def features(patches, p, box, blocks=5):
        stack = torch.from_numpy(patches.reshape(*patches.shape[:3], -1))
        sums = cuda.launch_in_batches(stack, p, box, blocks, launch)
        return curves_from_sums(sums, *patches.shape[1:3]).numpy()

    return features


def test_compiles_for_sm_90(generated, monkeypatch):
    from cupy._core import core
    from cupy.cuda import compiler

    result, _ = generated
    # The real one asks the driver for the current device.
    monkeypatch.setattr(
        compiler, "_get_arch_for_options_for_nvrtc", lambda arch: (f"-arch=sm_{arch}", "cubin")
    )
    options = core.assemble_cupy_compiler_options(result.options)
    if hasattr(core, "add_cupy_include_dirs"):  # CuPy 14.3 adds its headers in a later step
        options = core.add_cupy_include_dirs(core.add_runtime_include_dirs(options))
    source = '#include "cupy/carray.cuh"\n' + result.code
    binary, _ = compiler.compile_using_nvrtc(source, options, arch="90")
    assert binary[:4] == b"\x7fELF"
    assert b"sum_boxes" in binary
    assert b"sm_90" in binary


def test_matches_the_authors_program(kernel_features, reference):
    patches, p, box, expected = reference
    assert_allclose(kernel_features(patches, p, box), expected, rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("height", "width", "box", "blocks"),
    # 63, 64 and 65 boxes straddle a block's width; many blocks cut each side into parts.
    [(3, 65, 3, 1), (3, 66, 3, 2), (67, 3, 3, 3), (23, 31, 13, 200), (42, 45, 41, 7)],
)
def test_matches_the_yardstick(kernel_features, monkeypatch, height, width, box, blocks, colour):
    monkeypatch.setattr(cuda, "JOBS_PER_LAUNCH", 250)
    patches = hard_patches(height, width, colour)
    expected = yardstick(patches, 3, box)
    assert_allclose(kernel_features(patches, 3, box, blocks), expected, rtol=1e-11, atol=1e-12)


def test_a_missing_cupy_is_an_error_with_its_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "cupy", None)
    cuda._working_cupy.cache_clear()
    with pytest.raises(UserError, match="pip install cupy-cuda"):
        cuda._working_cupy()
