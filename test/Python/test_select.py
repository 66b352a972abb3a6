"""`topk.select` on torch tensors."""

import math

import pytest
import torch
from oracle import assert_rows, best, ints, page_table, tied_scores

import topk

K = 20


def test_the_result_is_a_stable_sorts(run):
    scores = tied_scores(3)
    values, indices = run(lambda x: topk.select(x, K, order="value"), scores)
    assert_rows(indices, [best(row, K) for row in scores], ordered=True)
    assert torch.equal(values, scores.gather(1, indices.long()))


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float64", "int32", "int64"])
def test_each_type_of_score(device, name):
    scores = tied_scores(2, dtype=getattr(torch, name))
    values, indices = topk.select(scores, K)
    assert_rows(indices, [best(row, K) for row in scores])
    assert torch.equal(values, scores.gather(1, indices.long()))


def test_the_options_of_the_order(device):
    scores = torch.tensor([1, math.nan, 0, 5, 0, 9])
    result = topk.select(
        scores, 3, order="value", largest=False, ties="high", nan="low"
    )
    assert result.indices.tolist() == [1, 4, 2]


def test_windows_with_every_report(run):
    scores = torch.arange(700.0).repeat(3, 1)

    def call(scores, starts, lengths, row_k):
        return topk.select(
            scores,
            3,
            starts=starts,
            lengths=lengths,
            row_k=row_k,
            order="index",
            index_dtype="int64",
            pad_index=-7,
            counts=True,
            kth=True,
            trace=True,
        )

    result = run(
        call, scores, ints(10, 698, 0), ints(600, 9, 700).long(), ints(3, 3, 1)
    )
    assert result.indices.tolist() == [[607, 608, 609], [698, 699, -7], [699, -7, -7]]
    assert result.indices.dtype == torch.int64
    assert result.values[1].tolist() == [698, 699, -math.inf]
    assert result.counts.tolist() == [3, 2, 1]
    assert result.kth.tolist() == [607, -math.inf, 699]
    assert [path == 1 for path in result.trace[:, 0].tolist()] == [False, True, False]


def test_an_index_map(run):
    scores, table = tied_scores(4), page_table(2, 200)

    def call(scores, ends, table, offsets):
        steps = topk.IndexMap(pool_size=2, table=table, page_size=8, offsets=offsets)
        return topk.select(
            scores, K, ends=ends, next_n=2, divisor=3, index_map=steps, raw_indices=True
        )

    result = run(call, scores, ints(1500, 9), table, ints(0, 10, 20, 30))
    assert result.values is None
    pools = [best(scores[row], K, 0, end) for row, end in enumerate((499, 500, 2, 3))]
    tokens = [[2 * i + j for i in row for j in (0, 1)] for row in pools]
    assert_rows(result.raw_indices, tokens)
    for row, raw in enumerate(result.raw_indices.tolist()):
        pages = table[row // 2].tolist()
        mapped = [pages[i // 8] * 8 + i % 8 + 10 * row if i >= 0 else -1 for i in raw]
        assert result.indices[row].tolist() == mapped


def test_out_may_be_columns_of_a_larger_array(run):
    scores, whole = tied_scores(3), torch.zeros(3, 3 * K, dtype=torch.int32)
    run(lambda x, y: topk.select(x, K, out=(None, y[:, K : 2 * K])), scores, whole)
    assert_rows(whole[:, K : 2 * K], [best(row, K) for row in scores])
    assert not whole[:, :K].any() and not whole[:, 2 * K :].any()


def test_a_result_can_be_the_next_out(device):
    first = topk.select(tied_scores(3), K)
    scores = tied_scores(3)
    assert topk.select(scores, K, out=first).indices is first.indices
    assert_rows(first.indices, [best(row, K) for row in scores])


@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[:, ::2],
        lambda x: x.view(700, 6).T,
        lambda x: x[1:, 1:],
        lambda x: x[0].expand(3, -1),
        lambda x: x[0],
        lambda x: x.view(2, 3, -1),
        lambda x: x.view(2, 3, -1).transpose(0, 1),
        lambda x: x[:0],
        lambda x: torch.nn.Parameter(x),
    ],
    ids=[
        "steps",
        "transposed",
        "shifted",
        "expanded",
        "1d",
        "3d",
        "permuted",
        "empty",
        "parameter",
    ],
)
def test_any_layout(device, view):
    scores = view(tied_scores(6))
    indices = topk.select(scores, K).indices
    assert indices.shape == (*scores.shape[:-1], K)
    rows = scores.reshape(-1, scores.shape[-1])
    assert_rows(indices.view(-1, K), [best(row, K) for row in rows])


def test_no_columns_give_padding(device):
    assert topk.select(torch.empty(2, 0), 2).indices.tolist() == [[-1, -1]] * 2


def test_a_compiled_graph_holds_the_operator_for_any_shape_and_k(device):
    graphs = []

    def backend(graph, inputs):
        graphs.append(graph.code)
        return graph

    torch.compiler.reset()
    call = torch.compile(topk.select, fullgraph=True, dynamic=True, backend=backend)
    for rows, k in ((3, K), (5, K - 1)):
        scores = tied_scores(rows)
        assert_rows(call(scores, k).indices, [best(row, k) for row in scores])
    assert len(graphs) == 1 and "torch.ops.topk.launch" in graphs[0]


def test_it_runs_on_the_current_stream(gpu):
    scores = torch.zeros(1, 700, device="cuda")
    ramp = torch.arange(700.0, device="cuda")
    topk.select(scores, K)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        scores.copy_(ramp)
        assert_rows(topk.select(scores, K).indices.cpu(), [list(range(700 - K, 700))])


def test_it_lives_beside_triton(gpu):
    @torch.compile(fullgraph=True)
    def call(x):
        return topk.select(x * 2 + 1, K).indices + 1

    scores = tied_scores(3).cuda()
    assert_rows(call(scores) - 1, [best(row, K) for row in scores])


def test_transposed_lengths_beside_a_batch_of_two_dimensions(run):
    scores = torch.arange(16.0).repeat(2, 3, 1)
    lengths = torch.tensor([[1, 4], [2, 5], [3, 6]]).T
    indices = run(lambda x, n: topk.select(x, 1, lengths=n).indices, scores, lengths)
    assert indices.tolist() == [[[0], [1], [2]], [[3], [4], [5]]]


@pytest.mark.parametrize(
    "write",
    [
        lambda x, out: topk.select(x, K, out=(None, out)),
        lambda x, out: topk.compat.vllm.persistent_topk(x, ints(9), out, None, K, 700),
        lambda x, out: topk.compat.flashinfer.top_k_varlen(
            x, ints(9), K, out_indices=out
        ),
    ],
)
def test_autograd_learns_that_an_output_has_changed(device, write):
    scores, out = tied_scores(1), torch.zeros(1, K, dtype=torch.int32)
    loss = torch.ones(700, requires_grad=True).index_select(0, out[0]).sum()
    write(scores, out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        write(scores, out.clone())


def test_the_default_order_is_fixed_at_any_size(device):
    scores = tied_scores(2, 50_257)
    expected = [best(row, 5) for row in scores]
    values, indices = topk.select(scores, 5)
    assert_rows(indices, expected, ordered=True)
    merged = topk.merge(values.flip(1), indices.flip(1), 5)
    assert_rows(merged.indices, expected, ordered=True)
    blocks = topk.select_blocks(scores, 300, 16).indices
    assert torch.equal(blocks, blocks.sort().values)


@pytest.mark.parametrize(
    "dtype",
    [
        "uint8",
        "int8",
        "int16",
        "uint16",
        "uint32",
        "uint64",
        "float8_e4m3fn",
        "float8_e5m2",
    ],
)
def test_every_type_in_each_call(device, dtype):
    scores = torch.tensor([[200, 0, 5, 96, 1, 2]]).to(getattr(torch, dtype))
    numbers = scores.double()
    values, indices = topk.select(scores, 3)
    assert values.dtype == scores.dtype and indices.tolist() == [best(numbers[0], 3)]
    assert torch.equal(values.double(), numbers.topk(3).values)
    assert topk.merge(values, indices, 1).indices.item() == numbers.argmax()
    maxima = topk.select_blocks(scores, 3, 2).values
    assert torch.equal(maxima.double(), numbers.view(1, 3, 2).amax(2))


def test_bounds_and_outputs_of_other_integer_types(device):
    scores = tied_scores(2)
    lengths = torch.tensor([200, -1]).view(torch.uint64)
    indices = topk.select(scores, K, starts=ints(0, 0).byte(), lengths=lengths).indices
    assert_rows(indices, [best(scores[0], K, 0, 200), best(scores[1], K)])
    wide = torch.empty(2, 3), torch.empty(2, 3, dtype=torch.int64)
    labels = torch.arange(700).expand(2, -1)
    for narrow in (labels.int(), labels.short()):
        merged = topk.merge(scores, narrow, 3, out=wide).indices
        assert merged.tolist() == [best(row, 3) for row in scores]
    assert (
        topk.select_blocks(scores, 3, 300, out=wide).indices.tolist() == [[0, 1, 2]] * 2
    )


def test_a_request_shares_its_length_among_its_rows(device):
    scores = tied_scores(6)
    indices = topk.select(scores.view(2, 3, 700), K, lengths=ints(50, 300)).indices
    ends = (50, 50, 50, 300, 300, 300)
    assert_rows(indices.view(6, K), [best(scores[i], K, 0, ends[i]) for i in range(6)])
