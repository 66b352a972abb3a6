"""`topk.sample`, against the filters' definitions in float64."""

import math
from dataclasses import replace

import numpy
import pytest
import torch
from distributions import chance_of_a_worse_fit, probabilities

import topk

NAN, INF = math.nan, math.inf


def logits(rows, columns=700):
    return 2 * torch.randn(rows, columns)


FILTERS = [
    {},
    {"top_k": 12, "top_p": 0.8, "min_p": 0.0, "temperature": 1.5},
    {"top_k": 30, "top_p": 1.0, "min_p": 0.2, "temperature": 0.7},
    {"top_p": 0.9},
    {"min_p": 0.05},
]


@pytest.mark.parametrize("filters", FILTERS, ids=str)
def test_tokens_come_by_their_probabilities(device, filters):
    row = torch.linspace(-3, 3, 48)[torch.randperm(48)]
    row[5], row[6] = -INF, NAN
    draws = 200_000 if device == "cuda" else 1500
    tokens = topk.sample(
        row.expand(draws, -1), seeds=7, offsets=torch.arange(draws), **filters
    )
    assert tokens.dtype == torch.int32
    assert chance_of_a_worse_fit(tokens, probabilities(row, **filters)) > 1e-4
    colder = filters | {"temperature": filters.get("temperature", 1) * 0.6}
    wrong = probabilities(row, **colder) + 1e-9 * probabilities(row, **filters)
    assert chance_of_a_worse_fit(tokens, wrong) < 1e-4, "the test cannot tell"


@pytest.mark.parametrize(
    ("filters", "kept"),
    [
        ({"top_k": 3}, {3, 0, 2}),
        ({"top_k": 2}, {3, 0}),
        ({"top_k": 0}, {0, 1, 2, 3}),
        ({"top_k": -1}, {0, 1, 2, 3}),
        ({"top_k": 2**70}, {0, 1, 2, 3}),
        ({"top_p": 0}, {3}),
        ({"top_p": 0.39}, {3}),
        ({"top_p": 0.41}, {3, 0}),
        ({"top_k": 3, "top_p": 0.7}, {3, 0}),
        ({"min_p": 0.3}, {3, 0, 2}),
        ({"min_p": 1}, {3}),
        ({"min_p": 0.3, "temperature": 2}, {0, 1, 2, 3}),
        ({"top_p": 0.5, "temperature": 0.5}, {3}),
    ],
    ids=str,
)
def test_what_each_filter_keeps(device, filters, kept):
    rows = torch.tensor([0.25, 0.1, 0.25, 0.4]).log().expand(100, -1)
    filters = {"top_k": 0, "top_p": 1, "min_p": 0} | filters
    tokens = topk.sample(rows, seeds=7, offsets=torch.arange(100), **filters)
    assert set(tokens.tolist()) == kept


def test_each_row_has_its_own_parameters(run):
    rows = logits(4)
    each = {
        "top_k": torch.tensor([5, 0, 300, 9], dtype=torch.int32),
        "top_p": torch.tensor([1, 0.5, 0.9, 1]),
        "min_p": torch.tensor([0, 0, 0.01, 0.5], dtype=torch.float64),
        "temperature": torch.tensor([1, 2, 0.5, 0], dtype=torch.float16),
        "seeds": torch.tensor([1, -2, 2**62, 4]),
        "offsets": torch.tensor([9, 8, 7, 6]),
    }
    names = list(each)
    tokens = run(
        lambda x, *values: topk.sample(x, **dict(zip(names, values, strict=True))),
        *(rows, *each.values()),
    )
    # Alone, and with scalars, a row gives the same token.
    alone = [
        topk.sample(row, **{name: x[i].item() for name, x in each.items()}).item()
        for i, row in enumerate(rows)
    ]
    assert tokens.tolist() == alone
    assert alone[0] in rows[0].topk(5).indices and alone[3] == rows[3].argmax()


def test_a_list_gives_each_row_its_number(device):
    rows = logits(3)
    each = {
        "top_k": [5, -1, 2**40],
        "top_p": (1, 0.5, 0.9),
        "temperature": [2, 0.5, 1],
        "seeds": [1, 2**64 - 5, 2**40],
        "offsets": range(3),
    }
    alone = [
        topk.sample(row, **{name: x[i] for name, x in each.items()}).item()
        for i, row in enumerate(rows)
    ]
    assert topk.sample(rows, **each).tolist() == alone


def test_scalars_pass_through_every_way_of_calling(run):
    def call(x):
        return topk.sample(x, top_k=50, top_p=0.9, min_p=0, seeds=2**64 - 5, offsets=3)

    rows = logits(6)
    expected = call(rows).tolist()
    assert run(call, rows).tolist() == expected and call(rows[0]) == expected[0]


def test_masked_tokens_are_never_drawn(device):
    rows = torch.full((4, 700), -INF)
    rows[1], rows[2, 345], rows[3, ::2], rows[3, 9] = NAN, -1e30, NAN, INF
    for filters in ({}, {"top_k": 50}, {"temperature": 0}):
        assert topk.sample(rows, **filters).tolist() == [-1, -1, 345, 9]
    assert topk.sample(rows[:, :0]).tolist() == [-1] * 4
    assert topk.sample(rows[:0]).shape == (0,)


def test_a_temperature_of_0_gives_the_first_of_the_best(device):
    rows = torch.randint(9, (5, 700)).bfloat16()
    assert topk.sample(rows, temperature=0).tolist() == [
        row.index(8) for row in rows.tolist()
    ]


def test_a_seed_is_the_same_in_every_form(device):
    rows, seed = torch.zeros(3, 700), 2**64 - 5
    unsigned = torch.tensor([-5] * 3).view(torch.uint64)
    forms = (seed, -5, numpy.uint64(seed), [seed], unsigned[:1], unsigned[0])
    first, *others = (topk.sample(rows, seeds=x, offsets=0).tolist() for x in forms)
    assert others == [first] * 5
    assert topk.sample(rows, seeds=unsigned, offsets=0).tolist() == first[:1] * 3
    assert topk.sample(rows[0], seeds=seed - 2**63, offsets=0) != first[0]
    narrow = torch.tensor([2**32 - 1]).to(torch.uint32)
    assert torch.equal(
        *(topk.sample(rows, seeds=x, offsets=0) for x in (narrow, 2**32 - 1))
    )


def test_rows_and_steps_that_share_a_seed_draw_independently(device):
    rows, flat = torch.zeros(20, 8), torch.full((64,), 1 / 64, device="cpu").double()
    for offsets_of in (lambda step: step, lambda step: torch.full((20,), step)):
        tokens = torch.stack(
            [topk.sample(rows, seeds=7, offsets=offsets_of(step)) for step in range(40)]
        ).long()
        for pairs in (
            8 * tokens[::2] + tokens[1::2],
            8 * tokens[:, ::2] + tokens[:, 1::2],
        ):
            assert chance_of_a_worse_fit(pairs.flatten(), flat) > 1e-4


def test_a_request_shares_its_parameters_among_its_drafts(device):
    rows = logits(12).view(3, 4, 700)
    each = {"temperature": torch.tensor([50, 0, 90]), "seeds": torch.tensor([5, 6, 7])}
    tokens = topk.sample(rows, **each, offsets=torch.tensor([[1], [2], [3]]))
    assert tokens[1].tolist() == rows[1].argmax(-1).tolist()
    # Its drafts draw as a batch with that one seed does, wherever the request stands.
    alone = topk.sample(rows[2], temperature=90, seeds=7, offsets=3)
    assert torch.equal(tokens[2], alone)
    flat = topk.sample(0 * rows, seeds=each["seeds"], offsets=0)
    assert len(flat.unique()) > 10


@pytest.mark.parametrize("where", [None, "cpu"])
def test_a_generator_gives_new_draws_at_each_step(device, where):
    rows = torch.zeros(8, 700)

    def decode():
        generator = torch.Generator(where or device).manual_seed(3)
        return [topk.sample(rows, generator=generator).tolist() for _ in range(2)]

    first, second = decode()
    assert decode() == [first, second] and len({*first, *second}) > 12


def test_out_may_be_int64(device):
    rows, out = logits(3), torch.full((3,), 2**40)
    rows[1] = -INF
    topk.sample(rows, temperature=0, out=out)
    assert out.tolist() == [rows[0].argmax(), -1, rows[2].argmax()]


def test_seeds_come_from_torchs_generator(device):
    rows = torch.zeros(8, 700)
    torch.manual_seed(3)
    first, second = topk.sample(rows), topk.sample(rows)
    torch.manual_seed(3)
    assert torch.equal(topk.sample(rows), first) and not torch.equal(first, second)
    assert len(first.unique()) > 4


def test_each_run_of_compiled_code_draws_anew(device):
    backend = "inductor" if device == "cuda" else "aot_eager"
    call = torch.compile(lambda x: topk.sample(x), fullgraph=True, backend=backend)
    rows = torch.zeros(8, 700)
    assert not torch.equal(call(rows), call(rows))


def test_each_replay_of_a_graph_draws_anew(gpu):
    rows, graph = torch.zeros(8, 700, device="cuda"), torch.cuda.CUDAGraph()
    topk.sample(rows)
    with torch.cuda.graph(graph):
        tokens = topk.sample(rows)
    graph.replay()
    first = tokens.clone()
    graph.replay()
    assert not torch.equal(first, tokens)


def test_batches_strides_and_out(device):
    rows = logits(700, 6).T.view(2, 3, 700)
    seeds, out = torch.arange(6).view(3, 2).T, torch.empty(2, 3, dtype=torch.int32)
    assert topk.sample(rows, seeds=seeds, offsets=0, out=out) is out
    plain = topk.sample(
        rows.contiguous().view(6, 700), seeds=seeds.flatten(), offsets=0
    )
    assert torch.equal(out.flatten(), plain) and out._version == 1


def test_a_prepared_kernel_serves_every_value(device, thaw):
    topk.prepare(lambda: topk.sample(logits(1), top_k=50), rows=(1, 4))
    topk.prepare(lambda: topk.sample(logits(1), temperature=0.8), rows=(1, 4))
    topk.freeze()
    rows = logits(3)
    assert topk.sample(rows, temperature=0).tolist() == rows.argmax(1).tolist()
    rows, before = logits(3), topk.counters()
    assert (
        topk.sample(rows, top_k=-1, temperature=0).tolist() == rows.argmax(1).tolist()
    )
    assert topk.counters() == replace(before, launches=before.launches + 1)
    with pytest.raises(topk.NotPreparedError, match="sample"):
        topk.sample(rows.double(), top_k=50)


def test_none_in_a_list_leaves_its_row_unfiltered(device):
    rows = logits(3)
    draw = {"seeds": [1, 2, 3], "offsets": 0}
    assert torch.equal(
        topk.sample(rows, top_k=[None, 1, 9], top_p=[None, 0.5, None], **draw),
        topk.sample(rows, top_k=[0, 1, 9], top_p=[1.0, 0.5, 1.0], **draw),
    )
    with pytest.raises(TypeError, match="offsets"):
        topk.sample(rows, seeds=[1, 2, 3], offsets=[0, None, 0])


def test_a_broadcast_seed_is_one_that_rows_share(device):
    def draw(seeds):
        return topk.sample(torch.zeros(2, 3, 1000), seeds=seeds, offsets=0).tolist()

    assert (
        draw(torch.tensor(7).expand(2, 3)) == draw(torch.tensor(7).expand(6)) == draw(7)
    )
    requests = torch.tensor([[7], [8]])
    assert draw(requests.expand(2, 3)) == draw(requests)
    assert len({*draw(requests)[0]}) == 3
