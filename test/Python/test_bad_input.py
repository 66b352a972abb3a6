"""A bad argument is refused by its name, before any launch."""

import numpy
import pytest
import torch
from oracle import ints

import topk
from topk.compat import flashinfer, sglang, vllm


def select(k=4, **arguments):
    return lambda x: topk.select(x, k, **{n: f(x) for n, f in arguments.items()})


def given(**arguments):
    return lambda x: topk.select(x, **{"k": 4, **arguments})


def out(*shape, dtype=torch.int32):
    return torch.empty(shape, dtype=dtype)


def sample(**arguments):
    return lambda x: topk.sample(x, **arguments)


def route(**arguments):
    defaults = {"topk": 2, "renormalize": True, "num_expert_group": 4, "topk_group": 2}
    return lambda x: vllm.grouped_topk(x, x, **defaults | arguments)


TYPE_ERRORS = [
    ("scores", lambda x: topk.select(x.tolist(), 4)),
    ("scores", lambda x: topk.select(x.to(torch.complex64), 4)),
    ("scores", lambda x: topk.select(x.to_sparse(), 4)),
    ("k", given(k=2.0)),
    ("k", given(k=True)),
    ("next_n", given(next_n="2")),
    ("lengths", select(lengths=lambda x: x[:, 0])),
    ("lengths must be an array like scores, not list", given(lengths=[1, 2])),
    ("starts", given(starts=numpy.zeros(2, "int32"))),
    ("row_k", select(row_k=lambda x: x[:, 0].bool())),
    ("index_map", given(index_map={})),
    ("out", select(out=lambda x: out(2, 4))),
    ("out.indices", select(out=lambda x: (None, out(2, 4, dtype=x.dtype)))),
    ("out.values", select(out=lambda x: (out(2, 4), out(2, 4)))),
    (
        "lengths",
        select(starts=lambda x: ints(0, 0), lengths=lambda x: numpy.ones(2, "int64")),
    ),
    ("out.indices", given(out=(None, [1]), raw_indices=True)),
    ("k", lambda x: topk.select(x, torch.tensor(True))),
    ("dim", lambda x: topk.compat.torch.topk(x, 4, None)),
    ("dim", lambda x: topk.compat.torch.topk(x, 4, True)),
    ("largest", lambda x: topk.compat.torch.topk(x, 4, largest=None)),
    ("sorted", lambda x: topk.compat.torch.topk(x, 4, sorted="no")),
    (
        "numRows",
        lambda x: vllm.top_k_per_row_decode(
            x, 1, ints(1, 1), out(2, 4), True, 16, 1, 4
        ),
    ),
    (
        "stride0",
        lambda x: vllm.top_k_per_row_decode(x, 1, ints(1, 1), out(2, 4), 2, 16.5, 1, 4),
    ),
    (
        "logits",
        lambda x: vllm.top_k_per_row_decode(
            x.cpu().numpy(), 1, ints(1, 1), out(2, 4), 2, 16, 1, 4
        ),
    ),
    ("axis", lambda x: topk.compat.torch.topk(x, 4, dim=1, axis=1)),
    ("score", lambda x: sglang.fast_topk(x.bool(), ints(1, 1), 4)),
    ("lengths", lambda x: sglang.fast_topk(x, None, 4)),
    ("top_k", lambda x: flashinfer.top_k_mask_logits(x, x[:, 0])),
    ("input", lambda x: topk.compat.torch.topk(x.bool(), 4)),
    ("logits", lambda x: topk.sample(x.int())),
    ("logits", lambda x: topk.sample([1.0])),
    ("top_k", sample(top_k=2.0)),
    ("top_k", sample(top_k=True)),
    ("top_k", lambda x: topk.sample(x, top_k=x[:, 0])),
    ("top_p", lambda x: topk.sample(x, top_p=ints(1, 1).bool())),
    ("min_p", sample(min_p=[[0.1], [0.2]])),
    ("top_k", sample(top_k=[1, 2.5])),
    ("temperature", sample(temperature="hot")),
    ("seeds", sample(seeds=numpy.zeros(2, "int64"), offsets=0)),
    ("out", lambda x: topk.sample(x, out=out(2).short())),
    ("generator", sample(generator=numpy.random.default_rng())),
    ("out must be an array like logits, not list", sample(out=[0, 0])),
    ("indices", lambda x: topk.merge(x, x, 4)),
    ("indices", lambda x: topk.merge(x, None, 4)),
    ("out.values", lambda x: topk.merge(x, out(2, 16), 4, out=(None, out(2, 4)))),
    ("scores", lambda x: topk.select_blocks(x.bool(), 2, 4)),
    ("lengths", lambda x: topk.select_blocks(x, 2, 4, lengths=[1, 2])),
    ("recent", lambda x: topk.select_blocks(x, 2, 4, recent=0.5)),
    ("gating_output", lambda x: route()(x.int())),
    ("routed_scaling_factor", route(routed_scaling_factor=None)),
    ("is_padding", lambda x: route(is_padding=ints(0, 1))(x)),
]

VALUE_ERRORS = [
    ("scores", lambda x: topk.select(x[0, 0], 1)),
    ("k", given(k=0)),
    ("k", given(k=-1)),
    ("k", given(k=2**31)),
    ("order", given(order="best")),
    ("ties", given(ties=None)),
    ("nan", given(nan="last")),
    ("index_dtype", given(index_dtype="int8")),
    ("pad_index", given(pad_index=2**70)),
    ("next_n", given(next_n=0)),
    ("next_n", given(next_n=3)),
    ("divisor", given(divisor=-1)),
    ("page_size", given(index_map=topk.IndexMap(page_size=4))),
    ("table", select(index_map=lambda x: topk.IndexMap(table=out(1, 16)))),
    ("lengths", select(lengths=lambda x: ints(1, 2, 3))),
    ("ends", select(ends=lambda x: ints(1))),
    ("lengths", select(lengths=lambda x: ints(1, 2), ends=lambda x: ints(1, 2))),
    ("out.indices", select(out=lambda x: (None, out(2, 3)))),
    ("out.indices", select(out=lambda x: (None, out(1, 4)))),
    ("out.indices", select(out=lambda x: (None, out(2, 8)[:, ::2]))),
    ("out.indices", select(out=lambda x: (None, out(4).expand(2, 4)))),
    ("out.values overlaps scores", select(out=lambda x: (x[:, 3:7], out(2, 4)))),
    ("lengths", lambda x: topk.select(x.view(2, 4, 4), 4, lengths=out(4, 2))),
    ("row_k", lambda x: topk.select(x.view(2, 4, 4), 4, row_k=out(4, 2))),
    (
        "out.indices",
        lambda x: topk.select(x.view(2, 4, 4), 4, out=(None, out(4, 2, 4))),
    ),
    ("topk", lambda x: sglang.fast_topk(x, ints(1, 1), 0)),
    ("row_starts", lambda x: sglang.fast_topk(x, ints(1, 1), 4, ints(0))),
    ("topk", lambda x: sglang.fast_kpool_topk_transform_fused(x, ints(1, 1), 4, 6)),
    (
        "cu_seqlens_q",
        lambda x: sglang.fast_topk_transform_fused(
            x, ints(1, 1), out(2, 16), ints(0, 2), 4
        ),
    ),
    ("tie_break", lambda x: flashinfer.top_k(x, 4, tie_break=3)),
    ("seq_lens", lambda x: flashinfer.top_k_varlen(x, ints(1, 1), 4, next_n=2)),
    ("page_size", lambda x: flashinfer.top_k_varlen(x, ints(1, 1), 4, page_size=1)),
    ("output", lambda x: vllm.persistent_topk(x, ints(1, 1), out(2, 3), None, 4, 16)),
    (
        "numRows",
        lambda x: vllm.top_k_per_row_decode(x, 1, ints(1, 1), out(2, 4), 3, 16, 1, 4),
    ),
    (
        "stride0",
        lambda x: vllm.top_k_per_row_decode(x, 1, ints(1, 1), out(2, 4), 2, 17, 1, 4),
    ),
    ("top_k", sample(top_k=-2)),
    ("top_p", sample(top_p=1.5)),
    ("top_p", lambda x: topk.sample(x, top_p=x[0, :3])),
    ("min_p", sample(min_p=-0.1)),
    ("min_p", sample(min_p=[0.1, 2])),
    ("seeds", sample(seeds=[1, 2, 3], offsets=0)),
    ("temperature", sample(temperature=-1)),
    ("temperature", sample(temperature=float("nan"))),
    ("temperature", sample(temperature=1e300)),
    ("seeds", sample(seeds=2**64, offsets=0)),
    ("seeds needs offsets", sample(seeds=33)),
    ("seeds needs offsets", lambda x: topk.sample(x, seeds=ints(1, 2))),
    ("generator", sample(seeds=33, offsets=0, generator=torch.Generator())),
    ("seeds", lambda x: topk.sample(x.view(2, 4, 4), seeds=out(1, 4), offsets=0)),
    ("top_k", lambda x: topk.sample(x.view(2, 4, 4), top_k=out(4))),
    ("offsets", lambda x: topk.sample(x.view(2, 4, 4), offsets=out(4, 2))),
    ("out", lambda x: topk.sample(x, out=out(3))),
    ("out overlaps logits", lambda x: topk.sample(x, out=x.view(torch.int32)[:, 0])),
    ("indices", lambda x: topk.merge(x, out(2, 15), 4)),
    ("k", lambda x: topk.merge(x, out(2, 16), 0)),
    ("out.values", lambda x: topk.merge(x, out(2, 16), 4, out=(x.clone(), out(2, 16)))),
    ("block_size", lambda x: topk.select_blocks(x, 2, 0)),
    ("first", lambda x: topk.select_blocks(x, 2, 4, first=-1)),
    ("starts", lambda x: topk.select_blocks(x, 2, 4, starts=ints(0))),
    ("out.indices", lambda x: topk.select_blocks(x, 2, 4, out=(None, out(3, 2)))),
    ("topk", route(topk=9)),
    ("topk_group", route(topk_group=5)),
    ("num_expert_group", route(num_expert_group=3)),
    ("scoring_func", route(scoring_func="tanh")),
    ("e_score_correction_bias", lambda x: route(e_score_correction_bias=x[0, :9])(x)),
    ("hidden_states", lambda x: vllm.grouped_topk(x[:1], x, 2, True)),
]


@pytest.mark.parametrize(
    ("error", "name", "call"),
    [(TypeError, *case) for case in TYPE_ERRORS]
    + [(ValueError, *case) for case in VALUE_ERRORS],
)
def test_it_is_refused_by_name(device, error, name, call):
    before = topk.counters()
    with pytest.raises(error, match=rf"^{name}\b"):
        call(torch.zeros(2, 16))
    assert topk.counters() == before


def test_a_host_array_cannot_run_on_a_gpu(monkeypatch):
    scores = torch.zeros(2, 16)
    with pytest.raises(ValueError, match="scores is on the host, so device must"):
        topk.select(scores, 4, device="cuda")
    monkeypatch.setenv("TOPK_DEVICE", "gpu")
    with pytest.raises(ValueError, match=r"so TOPK_DEVICE must .* not 'gpu'"):
        topk.select(scores, 4)


def test_all_arrays_are_on_one_device(gpu):
    scores = torch.zeros(2, 16, device="cuda")
    with pytest.raises(
        ValueError, match="lengths must be on cuda:0, but is on the host"
    ):
        topk.select(scores, 4, lengths=ints(1, 2))
    with pytest.raises(ValueError, match="device is 'emulator'"):
        topk.select(scores, 4, device="emulator")


def test_a_refused_call_leaves_out_as_it_was(device):
    result = topk.Result(None, out(2, 4))
    with pytest.raises(ValueError, match=r"^out\.indices"):
        topk.select(torch.zeros(2, 16), 3, out=result, raw_indices=True, counts=True)
    assert result.raw_indices is None and result.counts is None
