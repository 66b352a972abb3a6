"""The drop-ins for torch's order statistics give its results and its gradients."""

import math

import pytest
import torch
from torch.utils._pytree import tree_leaves

from topk.compat import torch as drop_in

NAN = math.nan


def scores():
    """Rows with no NaN, with one, and with an infinity."""
    x = torch.randn(3, 11)
    x[1, 4], x[2, 7] = NAN, math.inf
    return x


def signs(x):
    """Many ties, each with the derivative of its own entry."""
    return x.sign() + (x - x.detach())


# Each takes torch or the drop-ins, and the scores.
CALLS = {
    "kthvalue": lambda m, x: m.kthvalue(x, 3),
    "kthvalue, the last": lambda m, x: m.kthvalue(x, 11, 1, True),
    "median": lambda m, x: m.median(x, 1),
    "median, an even count": lambda m, x: m.median(x[:, 1:], axis=-1, keepdims=True),
    "median of all": lambda m, x: m.median(x[0]),
    "median of all, a NaN": lambda m, x: m.median(x[1]),
    "median of all, infinite": lambda m, x: m.median(x[2, 7:8].repeat(2)),
    "median of all, ties": lambda m, x: m.median(signs(x[0])),
    "median of a scalar": lambda m, x: m.median(x[0, 0], 0, True),
    "nanmedian": lambda m, x: m.nanmedian(x, 1),
    "nanmedian of all": lambda m, x: m.nanmedian(x[1]),
    "quantile": lambda m, x: m.quantile(x, 0.33, 1),
    "quantile, beside an infinity": lambda m, x: m.quantile(x, 0.97, 1),
    "quantile of all": lambda m, x: m.quantile(x[:1], 0.33, keepdim=True),
    "nanquantile": lambda m, x: m.nanquantile(x, 0.33, 1),
}


def assert_same(found, expected):
    assert type(found) is type(expected)
    for a, b in zip(tree_leaves(found), tree_leaves(expected), strict=True):
        assert a.is_contiguous()
        torch.testing.assert_close(a, b, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("name", CALLS)
def test_results(run, name):
    x = scores()
    expected = CALLS[name](torch, x)
    assert_same(run(lambda x: CALLS[name](drop_in, x), x), expected)


@pytest.mark.parametrize("name", CALLS)
def test_gradients(device, name):
    x = scores().requires_grad_()
    found, expected = [tree_leaves(CALLS[name](m, x))[0] for m in (drop_in, torch)]
    assert_same(found, expected)
    weights = torch.rand_like(expected)
    torch.testing.assert_close(
        *[torch.autograd.grad(each, x, weights) for each in (found, expected)]
    )


def test_gradients_compile(device):
    def loss(m, x):
        return m.median(x[0]) + m.kthvalue(x, 3).values.sum() + m.quantile(x[0], 0.33)

    x = scores().requires_grad_()
    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    torch.testing.assert_close(
        *[
            torch.autograd.grad(each, x)
            for each in (compiled(drop_in, x), loss(torch, x))
        ]
    )


@pytest.mark.parametrize("way", ["linear", "lower", "higher", "midpoint", "nearest"])
def test_places_round_as_in_float32(device, way):
    x, q = scores(), torch.arange(201) / 200
    found, expected = [m.quantile(x, q, 1, interpolation=way) for m in (drop_in, torch)]
    assert_same(found, expected)


def test_q_has_a_gradient(device):
    x, q = scores()[:2], (torch.arange(201) / 200).requires_grad_()
    found, expected = [m.quantile(x, q, 1).nansum() for m in (drop_in, torch)]
    torch.testing.assert_close(*[torch.autograd.grad(y, q) for y in (found, expected)])


def test_out_is_resized(device):
    x, out = scores(), (torch.empty(0), torch.empty(0, dtype=torch.int64))
    found = drop_in.median(x, 1, out=out)
    assert found.values is out[0] and found.indices is out[1]
    assert_same(found, x.median(1))
    assert drop_in.quantile(x, 0.33, 1, out=out[0]) is out[0]
    assert_same(out[0], x.quantile(0.33, 1))


def test_empty_input(device):
    assert drop_in.median(torch.empty(0)).isnan()
    assert_same(drop_in.median(torch.empty(0, 3), 1), torch.empty(0, 3).median(1))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (RuntimeError, lambda m, x: m.kthvalue(x, 0)),
        (RuntimeError, lambda m, x: m.kthvalue(x, 12)),
        (IndexError, lambda m, x: m.kthvalue(x[:, :0], 1)),
        (IndexError, lambda m, x: m.median(x[:, :0], 1)),
        (IndexError, lambda m, x: m.nanmedian(x, 2)),
        (TypeError, lambda m, x: m.median(x, keepdim=True)),
        (TypeError, lambda m, x: m.median(x.tolist())),
        (RuntimeError, lambda m, x: m.quantile(x, 1.5)),
        (RuntimeError, lambda m, x: m.quantile(x, torch.tensor([0.5, 2]))),
        (RuntimeError, lambda m, x: m.quantile(x, torch.zeros(1, 1))),
        (RuntimeError, lambda m, x: m.quantile(x[:0], 0.5)),
        (RuntimeError, lambda m, x: m.quantile(x.int(), 0.5)),
        (RuntimeError, lambda m, x: m.nanquantile(x, 0.5, interpolation="hazen")),
    ],
)
def test_what_torch_refuses_is_refused_alike(error, call):
    for module in (torch, drop_in):
        with pytest.raises(error):
            call(module, scores())


def test_a_row_may_be_longer_than_torch_allows(gpu):
    x = torch.randperm(2**24 + 3, device="cuda").double()
    assert drop_in.quantile(x, 0.25).item() == 2**22 + 0.5
    assert drop_in.quantile(x.float(), 0.25, interpolation="higher").item() == 2**22 + 1
