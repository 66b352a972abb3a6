"""Runs each test on the CPU and on the GPU, and in each way of calling."""

import os

import pytest
import torch

import topk


def pytest_configure():
    os.environ.pop("TOPK_DEVICE", None)


def require_gpu():
    if torch.cuda.is_available():
        return
    if os.environ.get("TOPK_REQUIRE_GPU") == "1":
        pytest.fail("torch finds no GPU")
    pytest.skip("torch finds no GPU")


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    """Makes the device torch's default, and gives its name."""
    if request.param == "cuda":
        require_gpu()
    torch.manual_seed(0)
    torch.set_default_device(request.param)
    yield request.param
    torch.set_default_device(None)


@pytest.fixture(params=["cuda"])
def gpu():
    require_gpu()
    torch.manual_seed(0)


@pytest.fixture
def thaw():
    yield
    topk.unfreeze()


def _eagerly(function, *tensors):
    return function(*tensors)


def _compiled(function, *tensors):
    torch.compiler.reset()
    # On the host, Inductor would spend most of the suite's time in a C++ compiler.
    backend = "inductor" if tensors[0].is_cuda else "aot_eager"
    return torch.compile(function, fullgraph=True, backend=backend)(*tensors)


def _replayed(function, *tensors):
    """Captures on other inputs, so that only the replay can give the answer."""
    inputs = [tensor.clone() for tensor in tensors]
    for tensor in tensors:
        (tensor[:1] if 0 in tensor.stride() else tensor).zero_()
    function(*tensors)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = function(*tensors)
    for tensor, original in zip(tensors, inputs, strict=True):
        rows = slice(1 if 0 in tensor.stride() else None)
        tensor[rows] = original[rows]
    graph.replay()
    return result


@pytest.fixture(params=[_eagerly, _compiled, _replayed], ids=lambda f: f.__name__[1:])
def run(request, device):
    """`run(function, *tensors)` calls the function in one of the three ways."""
    if request.param is _replayed and device != "cuda":
        pytest.skip("graphs need a GPU")
    return request.param
