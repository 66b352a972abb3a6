"""Under each of torch's modes, a call computes the right thing or raises."""

import io

import pytest
import torch
from oracle import ints
from torch._dynamo.testing import CompileCounterWithBackend
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

import topk
from topk.compat import flashinfer, vllm


def step(x):
    """A call of each kind: a selection, and a program with scalars."""
    values, indices = topk.select(x, 3)
    weights, _ = vllm.grouped_topk(x, x, 2, True, routed_scaling_factor=2.5)
    return values, indices, weights, topk.sample(x, top_p=0.9, seeds=1, offsets=2)


class Step(torch.nn.Module):
    def forward(self, x):
        return step(x)


def exported(x, **options):
    batch = {"x": {0: torch.export.Dim("rows", min=2, max=99)}}
    saved = io.BytesIO()
    program = torch.export.export(Step(), (x,), dynamic_shapes=batch, **options)
    torch.export.save(program, saved)
    return torch.export.load(saved).module()


TRACERS = {
    "make_fx": lambda x: make_fx(step)(x),
    "make_fx, symbolic": lambda x: make_fx(step, tracing_mode="symbolic")(x),
    "make_fx, before dispatch": lambda x: make_fx(step, pre_dispatch=True)(x),
    "export": exported,
    "export, strict": lambda x: exported(x, strict=True),
    "compile": lambda x: torch.compile(step, fullgraph=True, backend="aot_eager"),
}


def gradient(function, x):
    values, _, weights, _ = function(x)
    return torch.autograd.grad(values.sum() + weights[:, 0].sum(), x)[0]


@pytest.mark.parametrize("tracer", TRACERS)
def test_a_trace_holds_the_launch_and_keeps_its_gradient(device, tracer):
    torch.compiler.reset()
    traced = TRACERS[tracer](torch.randn(4, 24))
    x = torch.randn(4, 24)
    torch.testing.assert_close(traced(x), step(x), rtol=0, atol=0)
    x.requires_grad_()
    torch.testing.assert_close(gradient(traced, x), gradient(step, x))


def test_an_exported_batch_stays_symbolic(device):
    x = torch.randn(7, 24)
    torch.testing.assert_close(exported(torch.randn(4, 24))(x), step(x), rtol=0, atol=0)


def test_fake_and_meta_tensors_get_shapes_and_launch_nothing(device):
    x = torch.randn(4, 24)
    expected, before = [(y.shape, y.dtype) for y in step(x)], topk.counters()
    with FakeTensorMode(allow_non_fake_inputs=True) as mode:
        results = [step(mode.from_tensor(x)), step(x)]
    for result in (*results, step(x.to("meta"))):
        assert [(y.shape, y.dtype) for y in result] == expected
    assert topk.counters() == before


def test_an_out_that_negates_lazily_is_refused(device):
    out = torch._neg_view(torch.zeros(2))
    with pytest.raises(RuntimeError):
        topk.select(torch.tensor([1.0, 9, 3, 7]), 2, out=(out, ints(0, 0)))
    assert out.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("temperature", [0.1 * i for i in range(1, 13)] + [0.0]),
        ("top_p", [0.08 * i for i in range(1, 13)] + [1.0]),
        ("top_k", [*range(2, 14), 1, 0, -1]),
        ("temperature", [[0.1 * i, 0.2 * i, 1.0, 0.5] for i in range(1, 13)]),
        ("offsets", range(12)),
        ("seeds", range(12)),
    ],
)
def test_a_scalar_that_changes_compiles_twice_at_most(device, name, values):
    def call(x, value):
        return topk.sample(x, **{"seeds": 1, "offsets": 2, name: value})

    torch.compiler.reset()
    backend = CompileCounterWithBackend("inductor" if device == "cuda" else "aot_eager")
    compiled, x = (
        torch.compile(call, fullgraph=True, backend=backend),
        torch.randn(4, 24),
    )
    for value in values:
        assert torch.equal(compiled(x, value), call(x, value))
    assert backend.frame_count <= 2


@pytest.mark.parametrize(
    "mask", [flashinfer.top_k_mask_logits, flashinfer.top_k_renorm_probs]
)
def test_a_masks_k_that_changes_compiles_twice_at_most(device, mask):
    torch.compiler.reset()
    backend = CompileCounterWithBackend("inductor" if device == "cuda" else "aot_eager")
    compiled, x = (
        torch.compile(mask, fullgraph=True, backend=backend),
        torch.rand(4, 24),
    )
    for k in range(2, 14):
        assert torch.equal(compiled(x, k), mask(x, k))
    assert backend.frame_count <= 2
