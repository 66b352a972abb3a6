"""FlashInfer's samplers, against its signatures and its CPU model of the filters."""

import ast
import importlib
import inspect
import math
import sys
from unittest import mock

import engines
import pytest
import torch
from distributions import assert_logprobs, chance_of_a_worse_fit

from topk.compat import flashinfer

# Top-k 2 and top-p .5 each cut a tie, and the two orders of the filters differ.
ROW = [0.04, 0.16, 0.0, 0.38, 0.04, 0.16, 0.12, 0.1]
DRAWS = 400


def rows(count=DRAWS):
    return torch.tensor(ROW).expand(count, -1)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return engines.download(
        "flashinfer-python==0.7.8", tmp_path_factory.mktemp("wheel")
    )


@pytest.fixture(scope="module")
def model(wheel, tmp_path_factory):
    package = "flashinfer.batch_invariant"
    with pytest.MonkeyPatch.context() as patch:
        engines.mount(wheel, package, tmp_path_factory.mktemp("source"), patch)
        patch.setitem(sys.modules, f"{package}.sampling.mufu_device", mock.Mock())
        yield importlib.import_module(f"{package}.sampling.support_reference")


def test_the_signatures_are_flashinfers(wheel):
    theirs = {
        node.name: engines.parameters(node)
        for node in engines.parse(wheel, "flashinfer.sampling").body
        if isinstance(node, ast.FunctionDef)
    }
    names = [
        x for x in flashinfer.__all__ if "sampling" in x or x == "top_p_renorm_probs"
    ]
    assert len(names) == 9
    for name in names:
        (ours,) = ast.parse(inspect.getsource(getattr(flashinfer, name))).body
        assert engines.parameters(ours) == theirs[name], name


@pytest.mark.parametrize(
    ("name", "filters", "kept"),
    [
        ("sampling_from_probs", {}, 7),
        ("sampling_from_logits", {}, 7),
        ("top_k_sampling_from_probs", {"top_k": 2}, 3),
        ("top_p_sampling_from_probs", {"top_p": 0.5}, 3),
        ("min_p_sampling_from_probs", {"min_p": 0.3}, 4),
        ("top_k_top_p_sampling_from_probs", {"top_k": 4, "top_p": 0.75}, 3),
        ("top_k_top_p_sampling_from_logits", {"top_k": 2, "top_p": 0.6}, 3),
        (
            "top_k_top_p_sampling_from_probs",
            {"top_k": 4, "top_p": 0.75, "filter_apply_order": "joint"},
            4,
        ),
    ],
)
def test_each_draws_from_what_flashinfer_keeps(model, name, filters, kept):
    probs = torch.cat([rows(), torch.zeros(1, len(ROW))])
    scores = probs.log() if name.endswith("logits") else probs
    tokens = getattr(flashinfer, name)(scores, **filters, seed=3, offset=8)
    assert tokens.dtype == torch.int32 and tokens[-1] == 0
    theirs = {key.removeprefix("filter_apply_"): x for key, x in filters.items()}
    mask = model.support_row(probs[0], len(ROW), model.Filters(**theirs))["mask"]
    chances = probs[0].double() * mask
    assert chances.count_nonzero() == len(tokens[:-1].unique()) == kept
    assert chance_of_a_worse_fit(tokens[:-1], chances / chances.sum()) > 1e-4


def test_the_nucleus_is_renormalised(run):
    probs, top_p = rows(3).half(), torch.tensor([0.5, 0.3, 0.5])
    probs[2] = 0
    result = run(flashinfer.top_p_renorm_probs, probs, top_p)
    expected = probs.float() * (probs > torch.tensor([[0.15], [0.3], [0]]))
    expected[:2] /= expected[:2].sum(1, keepdim=True)
    torch.testing.assert_close(result, expected)


def test_indices_choose_rows_with_their_filters(run):
    probs = torch.stack([rows(1)[0], rows(1)[0].roll(1), torch.zeros(len(ROW))])
    indices, top_k = torch.tensor([1, 2, 3, -1, *[0] * 60]), torch.tensor([2, 1, 1])

    def call(probs, top_k, indices):
        return flashinfer.top_k_sampling_from_probs(
            probs, top_k, indices, return_valid=True
        )

    tokens, is_valid = run(call, probs, top_k, indices)
    assert tokens.dtype == torch.int64 and tokens[:4].tolist() == [4, 0, 0, 0]
    assert is_valid.tolist() == [True, False, False, False, *[True] * 60]
    assert set(tokens[4:].tolist()) == {1, 3, 5}


def test_a_key_follows_its_row_only_if_batch_invariant(device):
    logits, keys = torch.zeros(4, 700), {"offset": torch.tensor([2])}
    logits[3], keys["seed"] = -math.inf, torch.tensor([7, 7, 8, 9])
    *usual, empty = flashinfer.sampling_from_logits(logits, **keys).tolist()
    assert len(set(usual)) == 3 and empty == 0
    out = torch.empty(4, dtype=torch.int32)
    tokens = flashinfer.sampling_from_logits(
        logits, **keys, batch_invariant=True, out=out
    )
    assert tokens is out and tokens[0] == tokens[1] != tokens[2] and tokens[3] == -1

    def draw():
        generator = torch.Generator(device).manual_seed(1)
        return [
            flashinfer.sampling_from_logits(logits, generator=generator).tolist()
            for _ in range(2)
        ]

    first, second = draw()
    assert draw() == [first, second] and first != second


def test_logprobs_in_the_whole_row_and_in_the_kept_set(device):
    logits, keys = rows(9).log(), torch.arange(9)
    logits[8] = -math.inf
    temperature, buffer = torch.linspace(0.5, 2, 9), torch.empty(9)
    common = {"seed": keys, "offset": keys, "temperature": temperature}
    common |= {"batch_invariant": True, "return_logprob": True}
    tokens, whole, kept = flashinfer.top_k_top_p_sampling_from_logits(
        logits, 2, 1.0, **common, kept_logprob_out=buffer
    )
    assert kept is buffer and tokens[8] == -1 and whole[8].isnan() and kept[8].isnan()
    scaled = logits[:8].double() / temperature[:8, None]
    cut = scaled.where(rows(8) > 0.15, -math.inf)
    assert_logprobs(cut.log_softmax(1), tokens[:8, None], kept[:8, None])
    assert_logprobs(scaled.log_softmax(1), tokens[:8, None], whole[:8, None])
    tokens, whole = flashinfer.sampling_from_logits(logits, **common)
    assert_logprobs(scaled.log_softmax(1), tokens[:8, None], whole[:8, None])


def test_a_chain_counts_what_passes_and_what_is_emitted(run):
    # Each row has one possible token, or none, so every outcome is certain.
    one_hot = torch.cat([torch.eye(6), torch.zeros(1, 6)])
    target = one_hot[torch.tensor([[1, 2, 3, 4], [1, 5, 3, 4], [6, 6, 6, 6]])]
    drafts = torch.tensor([[1, 2, 3]] * 3, dtype=torch.int32)
    total = torch.full((3,), 10, dtype=torch.int32)
    call = flashinfer.chain_speculative_sampling
    tokens, passed, emitted = run(
        lambda *x: call(*x[:3], x[3].fill_(10)), one_hot[drafts], drafts, target, total
    )
    assert tokens.tolist() == [[1, 2, 3, 4], [1, 5, -1, -1], [-1] * 4]
    assert passed.tolist() == total.tolist() == [13, 12, 10]
    assert emitted.tolist() == [3, 1, 0] and emitted.dtype == torch.int32


def test_a_chain_keeps_the_targets_distribution(device):
    draft = torch.tensor(ROW).roll(2)
    drafts = draft.multinomial(3 * DRAWS, replacement=True).view(DRAWS, 3).int()
    tokens, _, _ = flashinfer.chain_speculative_sampling(
        draft.expand(DRAWS, 3, -1), drafts, rows().unsqueeze(1).expand(-1, 4, -1)
    )
    assert chance_of_a_worse_fit(tokens[tokens >= 0], rows(1)[0].double().cpu()) > 1e-4


def chain(x, drafts=2, **more):
    ids = torch.zeros(1, drafts, dtype=torch.int32)
    return flashinfer.chain_speculative_sampling(x[None, :2], ids, x[None], **more)


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("probs", lambda x: flashinfer.sampling_from_probs(x.tolist())),
        ("probs", lambda x: flashinfer.sampling_from_probs(x.int())),
        ("probs", lambda x: flashinfer.sampling_from_probs(x / x, check_nan=True)),
        ("indices", lambda x: flashinfer.sampling_from_probs(x, x[0])),
        ("indices", lambda x: flashinfer.sampling_from_probs(x, x.int())),
        ("seed", lambda x: flashinfer.sampling_from_probs(x, seed=x[0], offset=0)),
        ("seed", lambda x: flashinfer.sampling_from_probs(x, batch_invariant=True)),
        ("offset", lambda x: flashinfer.sampling_from_probs(x, seed=1, offset=0.5)),
        ("top_p", lambda x: flashinfer.top_p_sampling_from_probs(x, None)),
        ("top_p", lambda x: flashinfer.top_p_sampling_from_probs(x, x[0], x[0].int())),
        ("top_p", lambda x: flashinfer.top_p_renorm_probs(x, 2)),
        ("logprob_out", lambda x: flashinfer.sampling_from_logits(x, logprob_out=x)),
        (
            "filter_apply_order",
            lambda x: flashinfer.top_k_top_p_sampling_from_probs(x, 1, 1, None, "both"),
        ),
        ("target_probs", lambda x: chain(x, 3)),
        (
            "maybe_output_accepted_token_num",
            lambda x: chain(x, maybe_output_accepted_token_num=x[0].int()),
        ),
    ],
)
def test_a_bad_argument_is_refused_by_name(name, call):
    with pytest.raises((TypeError, ValueError), match=rf"^{name}\b"):
        call(rows(3).clone())
