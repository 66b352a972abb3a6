"""`topk.sample` as an engine's whole step. Tests share their slow compiles."""

import math
from dataclasses import replace

import numpy
import pytest
import torch
from distributions import (
    assert_logprobs,
    chance_of_a_worse_fit,
    pack,
    probabilities,
    unpack,
)

import topk

COLUMNS = 700
SLOTS = 5


def make_step(requests=(3, 0, 4, 1), bias_width=6):
    """Every kind of setting, as a server keeps them."""
    rows = len(requests)
    logits = 2 * torch.randn(rows, COLUMNS)
    ids = torch.stack([torch.randperm(COLUMNS)[:bias_width] for _ in range(SLOTS)])
    return {
        "logits": logits.bfloat16(),
        "requests": torch.tensor(requests, dtype=torch.int32),
        "temperature": torch.tensor([0.7, 1.3, 1, 1, 0]),
        "top_k": torch.tensor([40, 0, 0, 200, 0], dtype=torch.int32),
        "top_p": torch.tensor([0.9, 0.95, 1, 1, 1]),
        "min_p": torch.tensor([0, 0, 0, 0.02, 0]),
        "seeds": torch.tensor([11, 12, -1, 14, 15]),
        "offsets": torch.arange(rows) + 100,
        "bitmask": pack(torch.rand(2, COLUMNS) < 0.5),
        "bitmask_rows": torch.arange(rows, dtype=torch.int32) % 3 - 1,
        "bias_ids": ids.int(),
        "bias_values": 4 + torch.randn(SLOTS, bias_width),
        "bias_counts": torch.tensor([6, 2, 0, 4, 5], dtype=torch.int32),
        "repetition_penalty": torch.tensor([1.3, 0.8, 1, 1.1, 2]),
        "frequency_penalty": torch.tensor([0.2, 0, 0, -0.3, 1]),
        "presence_penalty": torch.tensor([0, 0.5, 0, 0.4, 1]),
        "output_counts": torch.randint(-6, 4, (SLOTS, COLUMNS)).clamp(min=0).int(),
        "prompt_mask": pack(torch.rand(SLOTS, COLUMNS) < 0.2),
    }


def take_step(step, logprobs=5, **more):
    outputs = {"logprobs": logprobs, "logprobs_mode": "processed", "kept": True}
    return topk.sample(**step, allow_unseeded=True, **outputs, **more)


def chances_of(step, row):
    step = {name: x.cpu() for name, x in step.items()}
    slot, x = step["requests"][row], step["logits"][row].double()
    if (own := step["bitmask_rows"][row]) >= 0:
        x[~unpack(step["bitmask"][own], COLUMNS)] = -math.inf
    count = step["bias_counts"][slot]
    x[step["bias_ids"][slot, :count]] += step["bias_values"][slot, :count]
    times, penalty = step["output_counts"][slot], step["repetition_penalty"][slot]
    is_seen = (times > 0) | unpack(step["prompt_mask"][slot], COLUMNS)
    x = torch.where(x > 0, x / penalty, x * penalty).where(is_seen, x)
    x -= times * step["frequency_penalty"][slot].double()
    x -= (times > 0) * step["presence_penalty"][slot].double()
    names = ("top_k", "top_p", "min_p", "temperature")
    filters = {name: step[name][slot].item() for name in names}
    return probabilities(x, **(filters if filters["temperature"] else {"top_k": 1}))


def assert_step(step, result):
    rows = range(len(step["logits"]))
    chances = torch.stack([chances_of(step, row) for row in rows])
    assert torch.equal(unpack(result.kept, COLUMNS).cpu(), chances > 0)
    tokens = result.tokens[:, None].cpu().long()
    drawn = chances.gather(1, tokens)
    assert (drawn > 0).all()
    assert_logprobs(chances.log(), tokens, result.logprobs[:, None])
    assert result.ranks.tolist() == (chances >= drawn).sum(1).tolist()
    best, ids = chances.sort(descending=True, stable=True)
    listed = ids.where(best > 0, -1)[:, : result.top_tokens.shape[1]]
    assert result.top_tokens.tolist() == listed.tolist()
    assert_logprobs(chances.log(), result.top_tokens, result.top_logprobs)


def test_the_whole_step_is_as_in_float64(run):
    step = make_step()
    result = run(lambda *x: take_step(dict(zip(step, x, strict=True))), *step.values())
    assert_step(step, result)


def test_one_prepared_kernel_serves_any_usual_sizes(device, thaw):
    topk.prepare(lambda: take_step(make_step()), rows=(1, 4))
    topk.freeze()
    for requests, width, listed in (((2,), 128, 0), ((4, 4, 0), 7, 64)):
        step, before = make_step(requests, width), topk.counters()
        result = take_step(step, listed)
        assert topk.counters() == replace(before, launches=before.launches + 1)
        assert result.top_tokens.shape == (len(requests), listed)
        assert_step(step, result)
    with pytest.raises(topk.NotPreparedError, match="top_logprobs=256"):
        take_step(step, 65)


def test_seeded_and_unseeded_requests_share_a_batch(device):
    step = make_step((1, 2, 2, 1))
    step["logits"].zero_()
    step["bitmask_rows"].fill_(-1)
    step["offsets"].fill_(7)

    def draw(seed, **changes):
        generator = torch.Generator(device).manual_seed(seed)
        return take_step(step | changes, generator=generator).tokens.tolist()

    first, second = draw(1), draw(2)
    assert first[0] == first[3] == second[0] == second[3]
    assert len({*first[1:3], *second[1:3]}) == 4
    assert draw(1) == draw(1, seeds=[11, 12, None, 14, 15]) == first


def test_none_in_a_list_is_a_row_without_a_seed(device):
    rows = torch.zeros(3, COLUMNS)
    first, second = (
        topk.sample(rows, seeds=[None, 5, None], offsets=0).tolist() for _ in range(2)
    )
    assert first[1] == second[1] == topk.sample(rows[0], seeds=5, offsets=0)
    assert len({*first, *second}) == 5


def test_rows_of_one_slot_draw_independently_without_seeds(device):
    rows = torch.zeros(4, COLUMNS)
    rows[:, 9] = 0.1
    tokens = topk.sample(rows, temperature=[0, 1], requests=[1, 0, 1, 1]).tolist()
    assert tokens[1] == 9 and len(set(tokens)) == 4


def test_a_bias_may_be_dicts(device):
    rows = torch.arange(COLUMNS).expand(3, -1) / COLUMNS

    def best(bias):
        return topk.sample(rows, temperature=0, logit_bias=bias).tolist()

    assert best({5: 1, 6: 0.9}) == [5] * 3
    assert best([{699: -math.inf, 0: 0.5}, None, {0: 2}]) == [698, 699, 0]
    assert best({}) == best([{}] * 3) == [699] * 3


@pytest.mark.parametrize(
    ("convention", "ties", "counts"),
    [("vllm", "top_k", [2, 2, 7]), ("sglang", "none", [3, 3, 5])],
)
def test_conventions_and_ties(device, convention, ties, counts):
    rows = torch.tensor([0.4, 0.2, 0.15, 0.1, 0.05, 0.05, 0.05]).log().expand(3, -1)
    filters = {"top_k": [3, 0, 5], "top_p": [0.7, 0.7, 1], "min_p": [0, 0.3, 0]}
    result = topk.sample(
        rows, **filters, convention=convention, keep_ties=ties, kept=True
    )
    assert result.kept.tolist() == [[2**count - 1] for count in counts]
    assert result.logprobs is None


def draw_many(rows, n, **more):
    return topk.sample(
        rows, temperature=1.5, n=n, logprobs=3, seeds=1, offsets=2, **more
    )


def test_n_samples_come_by_their_chances_with_raw_logprobs(device):
    row = torch.linspace(-3, 3, 48)[torch.randperm(48)]
    rows = row.expand(3, 10, -1)
    result = draw_many(rows, 40)
    assert result.tokens.shape == result.ranks.shape == (3, 10, 40)
    tokens = result.tokens.flatten()
    assert chance_of_a_worse_fit(tokens, probabilities(row, temperature=1.5)) > 1e-4
    assert chance_of_a_worse_fit(tokens, probabilities(row)) < 1e-4
    assert_logprobs(rows.double().log_softmax(-1), result.tokens, result.logprobs)
    assert torch.equal(result.ranks, (row >= row[result.tokens, None]).sum(-1).int())
    assert (result.top_tokens == row.topk(3).indices).all()
    assert draw_many(row, 1).tokens.tolist() == tokens[:1].tolist()


def test_out_takes_samples_and_gains_what_it_lacks(device):
    rows = torch.randn(2, 48)
    expected, out = draw_many(rows, 4), topk.Samples(torch.empty(2, 4).int())
    assert draw_many(rows, 4, out=out) is out
    arrays = dict(vars(out))
    out.top_logprobs.zero_()
    draw_many(rows, 4, out=out)
    for name, array in vars(expected).items():
        assert getattr(out, name) is arrays[name]
        assert array is None or torch.equal(array, arrays[name])
    assert draw_many(rows, 4, out=out.tokens).tokens is out.tokens


def test_logprobs_have_no_derivative(run):
    rows = torch.randn(2, 48)
    expected = draw_many(rows, 4)
    weight = torch.ones((), requires_grad=True)
    result = run(lambda x: draw_many(x * weight, 4), rows)
    assert torch.equal(result.tokens, expected.tokens)
    assert torch.equal(result.logprobs, expected.logprobs)
    with pytest.raises(RuntimeError, match="logprob has no derivative"):
        result.logprobs.sum().backward()


def test_other_frameworks_take_the_same_step():
    import jax

    step = make_step()
    expected = take_step(step)
    for convert, generator in (
        (numpy.array, None),
        (jax.numpy.array, jax.random.key(1)),
    ):
        with jax.enable_x64(True):
            arrays = {n: convert(x.numpy()) for n, x in step.items() if n != "logits"}
        logits = convert(step["logits"].float().numpy(), jax.numpy.bfloat16)
        result = take_step(arrays | {"logits": logits}, generator=generator)
        assert result.tokens.tolist() == expected.tokens.tolist()
        assert result.top_logprobs.tolist() == expected.top_logprobs.tolist()


def ints(*shape):
    return torch.zeros(shape, dtype=torch.int32, device="cpu")


BIAS = {"bias_ids": ints(2, 3), "bias_values": ints(2, 3).float()}
HISTORY = {"output_counts": ints(2, 40)}
PENALTY = {"repetition_penalty": 1.1}


@pytest.mark.parametrize(
    ("message", "arguments"),
    [
        ("bitmask must have 2 words", {"bitmask": ints(2, 1)}),
        ("bitmask must have", {"bitmask": ints(3, 2)}),
        ("bitmask must be int32", {"bitmask": ints(2, 40).bool()}),
        ("bitmask must be an array", {"bitmask": [[1, 1]]}),
        ("bitmask must have 2 dim", {"bitmask": ints(2), "bitmask_rows": 0}),
        ("bitmask_rows needs", {"bitmask_rows": ints(2)}),
        ("bitmask_rows must be from", {"bitmask": ints(1, 2), "bitmask_rows": [0, -2]}),
        ("bias_values must be 3 wide", BIAS | {"bias_values": ints(2, 4).float()}),
        ("bias_values must be an array", {"bias_ids": ints(2, 3)}),
        ("bias_values must be float", BIAS | {"bias_values": ints(2, 3)}),
        ("bias_ids must be int32", BIAS | {"bias_ids": ints(2, 3).float()}),
        ("bias_ids must be an array", {"bias_counts": 1}),
        ("bias_ids's width", dict.fromkeys(BIAS, ints(8193))),
        ("logit_bias cannot", BIAS | {"logit_bias": {}}),
        ("logit_bias's key must be from 0 to 39", {"logit_bias": {40: 1}}),
        ("logit_bias's key must be an integer", {"logit_bias": {"4": 1}}),
        ("logit_bias's value", {"logit_bias": {4: math.nan}}),
        ("logit_bias must be a dict", {"logit_bias": ints(2, 40)}),
        ("logit_bias must have", {"logit_bias": [{}] * 3}),
        ("logit_bias must be a list", {"logit_bias": {}, "requests": ints(2)}),
        ("repetition_penalty needs", PENALTY),
        ("repetition_penalty must", HISTORY | {"repetition_penalty": 0}),
        ("frequency_penalty needs", {"frequency_penalty": 1}),
        ("presence_penalty must", HISTORY | {"presence_penalty": [0, math.inf]}),
        ("output_counts needs", HISTORY),
        ("output_counts must have 40", PENALTY | {"output_counts": ints(2, 39)}),
        (
            "output_counts must be int32",
            PENALTY | {"output_counts": ints(2, 40).half()},
        ),
        ("prompt_mask needs", {"prompt_mask": ints(2, 2)}),
        ("prompt_mask must have 2 words", PENALTY | {"prompt_mask": ints(2, 1)}),
        ("requests must be from", {"requests": [0, -1]}),
        ("top_k must have an element", {"requests": ints(2), "top_k": ints()}),
        ("convention", {"convention": "joint"}),
        ("keep_ties", {"keep_ties": True}),
        ("seeds cannot hold both", {"seeds": [None, -1], "offsets": 0}),
        ("seeds needs offsets", {"seeds": [None, 1]}),
        ("n must be from 1", {"n": 0}),
        ("n must be an integer", {"n": 2.0}),
        ("logprobs must be at least", {"logprobs": -1}),
        ("logprobs must be at most 1024", {"logprobs": 1025}),
        ("logprobs must be an integer", {"logprobs": True}),
        ("logprobs_mode", {"logprobs": 1, "logprobs_mode": "raw_logprobs"}),
        ("kept must be a bool", {"kept": ints(2, 2)}),
        ("out must have 3 columns", {"n": 3, "out": ints(2, 4)}),
        ("out.kept must be None", {"out": topk.Samples(ints(2), kept=ints(2, 2))}),
        (
            "out.kept must have 2 columns",
            {"kept": True, "out": topk.Samples(ints(2), kept=ints(2, 1))},
        ),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_bad_setting_is_refused_by_name(message, arguments):
    before = topk.counters()
    with pytest.raises((TypeError, ValueError), match=f"^{message}"):
        topk.sample(torch.zeros(2, 40), **arguments)
    assert topk.counters() == before
