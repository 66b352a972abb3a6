"""CUB's DeviceTopK as a peer, through CubPeer.cu.

It needs nvcc, and the headers of nvidia-cuda-cccl 13.3: those that come with
CUDA 13.0 have no DeviceTopK.
"""

import ctypes
import functools
import importlib.metadata
import os
import shutil
import subprocess
from pathlib import Path

import torch
from peers import Launch, Missing, Unsupported

_SOURCE = Path(__file__).with_name("CubPeer.cu")
_PACKAGE = "nvidia-cuda-cccl"


def _headers() -> Path:
    for package in importlib.metadata.distributions(name=_PACKAGE):
        folder = Path(str(package.locate_file("nvidia/cu13/include/cccl")))
        if (folder / "cub" / "device" / "device_topk.cuh").exists():
            return folder
    raise Missing(_PACKAGE)


@functools.cache
def _library() -> ctypes.CDLL:
    headers = _headers()
    if shutil.which("nvcc") is None:
        raise Missing("nvcc")
    build = os.environ.get("TOPK_BUILD_DIR", Path(__file__).parents[1] / "build")
    major, minor = torch.cuda.get_device_capability()
    target = f"sm_{major}{minor}"
    path = Path(build) / "lib" / f"libtopk-bench-cub-{target}.so"
    if not path.exists() or path.stat().st_mtime < _SOURCE.stat().st_mtime:
        flags = ["-std=c++17", "-O3", "-shared", "-Xcompiler=-fPIC", f"-arch={target}"]
        subprocess.run(["nvcc", *flags, "-I", headers, _SOURCE, "-o", path], check=True)
    library = ctypes.CDLL(str(path))
    library.topk_bench_cub.restype = ctypes.c_char_p
    return library


def _address(tensor: torch.Tensor) -> ctypes.c_void_p:
    return ctypes.c_void_p(tensor.data_ptr())


def device_topk(scores: torch.Tensor, k: int) -> Launch:
    """Prepares a launch that writes the values and the indices, both unsorted."""
    rows, columns = scores.shape
    if rows != 1 or scores.dtype not in (torch.float32, torch.bfloat16):
        raise Unsupported("needs one row of float32 or bfloat16")
    library = _library()
    values = scores.new_empty(1, k)
    indices = scores.new_full((1, k), -1, dtype=torch.int32)
    size = ctypes.c_size_t()

    def call(storage: ctypes.c_void_p | None) -> None:
        if error := library.topk_bench_cub(
            storage,
            ctypes.byref(size),
            ctypes.c_bool(scores.dtype == torch.bfloat16),
            *map(_address, (scores, values, indices)),
            columns,
            k,
            ctypes.c_void_p(torch.cuda.current_stream().cuda_stream),
        ):
            raise RuntimeError(error.decode())

    # Given no storage, CUB only says how much it needs.
    call(None)
    storage = scores.new_empty(size.value, dtype=torch.uint8)

    def launch() -> torch.Tensor:
        call(_address(storage))
        return indices

    return launch
