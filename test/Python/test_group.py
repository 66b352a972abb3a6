"""`topk.group`, and the engines' `moe_align_block_size`, against plain loops."""

import jax.numpy
import numpy
import pytest
import torch

import topk
from topk.compat import sglang, vllm

IDS = [[3, 0], [3, -1], [1, 0], [3, 4]]
MAP = [1, -1, -1, 0]


def expected(ids, experts, block_size, slots):
    """`experts` lists them in the order of their blocks."""
    flat = ids.flatten().tolist()
    positions, labels = [], []
    for expert in experts:
        positions += [i for i, x in enumerate(flat) if x == expert]
        positions += [len(flat)] * (-len(positions) % block_size)
        labels += [expert] * (len(positions) // block_size - len(labels))
    return [
        positions + [len(flat)] * (slots - len(positions)),
        labels + [-1] * (-(-slots // block_size) - len(labels)),
        [len(positions)],
    ]


def lists(arrays):
    return [x.tolist() for x in arrays]


def junk(*lengths):
    return [torch.full((n,), 77, dtype=torch.int32) for n in lengths]


def test_it_lists_a_routers_choices_by_expert(run):
    def step(logits):
        ids = topk.route(logits, 3).indices
        groups = topk.group(ids, 10, 4, starts=True)
        positions, labels, total = groups
        return ids, positions, labels, total, groups.starts

    ids, *result, starts = run(step, torch.randn(50, 10))
    assert lists(result) == expected(ids, range(10), 4, 180)
    sizes = (ids.flatten().bincount(minlength=10) + 3) // 4 * 4
    assert starts.tolist() == [0, *sizes.cumsum(0).tolist()]


def test_one_compilation_serves_any_batch(device):
    torch.compiler.reset()
    step = torch.compile(
        lambda x: tuple(topk.group(x, 4, 2)),
        fullgraph=True,
        dynamic=True,
        backend="aot_eager",
    )
    step(torch.randint(4, (5, 3)))
    ids = torch.randint(4, (9, 3))
    with torch.compiler.set_stance("fail_on_recompile"):
        assert lists(step(ids)) == expected(ids, range(4), 2, 30)


@pytest.mark.parametrize("dtype", [torch.int8, torch.int32, torch.int64])
def test_ids_of_any_type_and_layout(device, dtype):
    ids = torch.tensor(IDS, dtype=dtype)
    for view in (ids, ids.T, ids[:, 0], ids[0, 0], ids[:0]):
        result = topk.group(view, 4, 2)
        assert lists(result) == expected(view, range(4), 2, len(result.positions))


@pytest.mark.parametrize("library", [numpy, jax.numpy])
def test_other_frameworks(library):
    ids = library.asarray(IDS, "int32")
    if library is jax.numpy:
        ids = jax.device_put(ids, jax.devices("cpu")[0])
    assert lists(topk.group(ids, 4, 2)) == expected(ids, range(4), 2, 12)


def test_a_map_renames_experts_and_drops_others(device):
    out = junk(13, 7, 1)
    topk.group(torch.tensor(IDS), 4, 2, expert_map=torch.tensor(MAP), out=out)
    assert lists(out) == [[0, 2, 6, 8, 1, 5, *[8] * 7], [0, 0, 1, *[-1] * 4], [6]]


def test_a_prepared_range_needs_no_compiler(device, thaw):
    ids = torch.randint(6, (700,))
    topk.prepare(lambda: topk.group(ids[:1], 6, 8), columns=(0, 700))
    topk.freeze()
    for count in (0, 33, 700):
        result = topk.group(ids[:count], 6, 8)
        slots = len(result.positions)
        assert lists(result) == expected(ids[:count], range(6), 8, slots)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        ({"ids": IDS}, TypeError, "ids must be a torch"),
        ({"ids": torch.ones(3)}, TypeError, "ids must be int32 or int64"),
        ({"experts": 4096}, ValueError, "experts must be from 1 to 4095"),
        ({"block_size": 0}, ValueError, "block_size must be from 1"),
        ({"expert_map": MAP}, TypeError, "expert_map must be an array"),
        ({"expert_map": torch.tensor([0])}, ValueError, "expert_map must be a vector"),
        ({"out": junk(12, 6)}, TypeError, "out must be"),
        ({"out": junk(11, 6, 1)}, ValueError, "out.positions must .* at least 12"),
        ({"out": junk(12, 5, 1)}, ValueError, "out.labels must .* at least 6"),
        ({"out": junk(12, 6, 2)}, ValueError, "out.total has 2"),
        ({"out": (torch.ones(12), *junk(6, 1))}, TypeError, "out.positions"),
    ],
)
def test_a_bad_argument_is_refused_by_name(change, error, words):
    arguments = {"ids": torch.tensor(IDS), "experts": 4, "block_size": 2} | change
    with pytest.raises(error, match=words):
        topk.group(**arguments)


def test_vllm_allocates_as_its_wrapper_does(run):
    ids = torch.tensor(IDS, dtype=torch.int32)
    result = run(lambda x: vllm.moe_align_block_size(x, 3, 4), ids)
    assert lists(result) == expected(ids, range(4), 3, 16)
    padded = vllm.moe_align_block_size(ids, 3, 4, None, True, False)
    assert lists(padded) == expected(ids, range(4), 3, 18)
    few = vllm.moe_align_block_size(ids[0].view(torch.uint32), 3, 4)
    assert lists(few) == expected(ids[0], range(4), 3, 6)


def test_vllm_maps_the_blocks_or_the_ids(device):
    ids, local = (torch.tensor(x, dtype=torch.int32) for x in (IDS, MAP))
    positions, labels, total = vllm.moe_align_block_size(ids, 2, 4, local)
    assert positions.tolist() == expected(ids, range(4), 2, 12)[0]
    assert lists((labels, total)) == [[1, -1, 0, 0, -1, -1], [8]]

    *result, scatter = vllm.moe_align_block_size(
        ids, 2, 4, local, ignore_invalid_experts=True, return_scatter_idx=True
    )
    assert lists(result) == [[0, 2, 6, 8, 1, 5, *[8] * 6], [0, 0, 1, -1, -1, -1], [6]]
    assert scatter.tolist() == [[0], [1], [2], [-1], [-1], [5], [6], [-1]]
    *out, listed = junk(12, 6, 1, 8)
    assert vllm.moe_align_block_size(ids, 4, 2, *out, local, listed[:, None]) is None
    assert lists((*out, listed[:, None])) == lists((*result, scatter))

    with pytest.raises(ValueError, match="needs ignore_invalid_experts"):
        vllm.moe_align_block_size(ids, 2, 4, local, return_scatter_idx=True)
    with pytest.raises(ValueError, match="sorted_token_ids must be a vector"):
        vllm.moe_align_block_size(ids, 4, 2, *junk(8, 6, 1))


def test_sglang_puts_the_filtered_ids_first(run):
    ids = torch.tensor(IDS, dtype=torch.int32)
    positions, labels, _ = expected(ids.where(ids < 4, -1), range(-1, 4), 2, 16)
    counted = run(
        lambda x: sglang.moe_align_block_size(
            x, 2, 4, return_inactive_prefix_count=True
        ),
        ids,
    )
    assert lists(counted) == [positions, labels, [10, 1]]
    ignored = sglang.moe_align_block_size(ids, 2, 4, True)
    assert lists(ignored) == expected(ids, range(4), 2, 16)


def test_sglangs_kernel_counts_the_filtered_ids_as_an_expert(run):
    def align(ids, *out):
        sglang.moe_align_block_size(ids, 5, 2, *out, True)
        return out[:3]

    ids = torch.tensor(IDS, dtype=torch.int32).clamp(max=3)
    result = run(align, ids, *junk(13, 7, 1, 6))
    assert lists(result) == expected(ids, range(-1, 4), 2, 13)


def test_sglang_cannot_count_the_ids_that_it_ignores(device):
    ids = torch.tensor(IDS, dtype=torch.int32)
    with pytest.raises(ValueError, match=r"^return_inactive_prefix_count excludes"):
        sglang.moe_align_block_size(ids, 2, 4, True, return_inactive_prefix_count=True)
    arguments = ids, 5, 2, *junk(13, 7, 2, 6), True, True
    with pytest.raises(ValueError, match=r"^write_inactive_prefix_count excludes"):
        sglang.moe_align_block_size(*arguments, write_inactive_prefix_count=True)
