"""Our filter beside vLLM's own, in torch.

vLLM's wheel is too large to download for each run, so these tests are skipped unless
it is installed, or unpacked into a folder on `PYTHONPATH`.
"""

import ast
import inspect
import math
from unittest import mock

import engines
import pytest
import torch

from topk.compat.vllm import apply_top_k_top_p

MODULE = "vllm.v1.sample.ops.topk_topp_sampler"
COLUMNS = 700
TOP_KS = [1, 2, 40, 129, 300, COLUMNS - 1, COLUMNS]
TOP_PS = [0.0, 1e-6, 0.3, 0.7, 0.95, 1.0]


@pytest.fixture(scope="module")
def source():
    return engines.installed("vllm")


@pytest.fixture(scope="module")
def theirs(source):
    """Filters a copy, in float64 so that vLLM's rounding decides no token."""
    rest = mock.MagicMock(HAS_TRITON=False)
    rest.current_platform.is_cpu.return_value = False
    with pytest.MonkeyPatch.context() as patch:
        module = engines.run_alone(source, MODULE, rest, patch)
    return lambda x, k, p: module.apply_top_k_top_p(x.double(), k, p).to(x.dtype)


def test_the_signature_is_vllms(source):
    (ours,) = ast.parse(inspect.getsource(apply_top_k_top_p)).body
    body = engines.parse(source, MODULE).body
    (original,) = (node for node in body if getattr(node, "name", "") == ours.name)
    assert engines.parameters(ours) == engines.parameters(original)


@pytest.mark.parametrize("filters", ["k", "p", "kp"])
def test_it_keeps_what_vllm_keeps(theirs, device, filters):
    k, p = torch.cartesian_prod(torch.tensor(TOP_KS).float(), torch.tensor(TOP_PS)).T
    k, p = k.int() if "k" in filters else None, p if "p" in filters else None
    rows = len(TOP_KS) * len(TOP_PS)
    # Each row is a shuffled ramp, so it has no ties.
    ramps = torch.rand(rows, COLUMNS).argsort() / COLUMNS
    is_allowed = torch.rand(rows, COLUMNS) < 0.05
    masked = (8 * ramps).where(is_allowed, -math.inf)
    empty = torch.full_like(ramps, -math.inf)
    for logits in (ramps, 40 * ramps - 1000, 20 * ramps**8 + ramps, masked, empty):
        expected = theirs(logits, k, p)
        assert torch.equal(apply_top_k_top_p(logits.clone(), k, p), expected)


def test_top_k_keeps_tokens_whose_probability_underflows(theirs, device):
    logits = torch.tensor([[-200, 0, -3e38, -1e4, -math.inf, -50]]).repeat(6, 1)
    k = torch.arange(1, 7, dtype=torch.int32)
    expected = theirs(logits, k, None)
    assert expected.isfinite().sum(1).tolist() == [1, 2, 3, 4, 5, 5]
    assert torch.equal(apply_top_k_top_p(logits, k, None), expected)


def test_only_vllms_torch_path_keeps_ties_with_the_kth_logit(theirs, device):
    logits, k = torch.tensor([[1.0, 2, 0, 1, 1]]), torch.tensor([2], dtype=torch.int32)
    assert theirs(logits, k, None).isfinite().tolist() == [[1, 1, 0, 1, 1]]
    assert apply_top_k_top_p(logits, k, None).isfinite().tolist() == [[1, 1, 0, 0, 0]]
