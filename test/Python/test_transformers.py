"""Sampling inside Hugging Face's `generate`, against its own logits processors."""

import math
import runpy
import sys
from pathlib import Path

import pytest
import torch
import transformers
from distributions import pack, unpack

import topk
from topk.compat.transformers import Sampler

EXAMPLE = Path(__file__).parents[2] / "examples" / "generate_gpt2.py"
FILTERS = {"temperature": 0.8, "top_k": 50, "top_p": 0.9, "min_p": 0.05}


def warp(logits, temperature, top_k, top_p, min_p):
    warpers = [
        transformers.TemperatureLogitsWarper(temperature),
        transformers.TopKLogitsWarper(top_k),
        transformers.TopPLogitsWarper(top_p),
        transformers.MinPLogitsWarper(min_p),
    ]
    return transformers.LogitsProcessorList(warpers)(None, logits)


def test_gpt2_generates_from_what_its_processors_keep(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", "Once upon a time", "--tokens=8"])
    steps, draw = [], Sampler.__call__

    def record(self, input_ids, scores):
        steps.append((input_ids, scores))
        return draw(self, input_ids, scores)

    monkeypatch.setattr(Sampler, "__call__", record)
    runpy.run_path(EXAMPLE, run_name="__main__")
    assert capsys.readouterr().out.startswith("Once upon a time") and len(steps) == 8

    logits = torch.cat([scores for _, scores in steps[:-1]])
    tokens, theirs = steps[-1][0][0, 4:], warp(logits, **FILTERS).isfinite()
    assert (
        theirs.gather(1, tokens[:, None]).all() and (tokens != logits.argmax(1)).any()
    )
    for place, row in enumerate(logits):
        keys = {"seeds": 33, "offsets": 4 + place}
        ours = topk.sample(row, **FILTERS, **keys, keep_ties="top_k", kept=True)
        assert ours.tokens == tokens[place]
        assert torch.equal(unpack(ours.kept, len(row)), theirs[place])


def test_the_penalty_and_top_ks_ties_are_hugging_faces():
    torch.manual_seed(0)
    logits, history = torch.randint(-40, 9, (4, 700)) / 4, torch.randint(700, (4, 200))
    seen = torch.zeros(4, 700, dtype=torch.bool).scatter(1, history, True)
    filters = {"temperature": 0.8, "top_k": 50, "top_p": 1.0, "min_p": 0.05}
    penalty = {"repetition_penalty": 1.3, "prompt_mask": pack(seen)}
    ours = topk.sample(logits, **filters, **penalty, keep_ties="top_k", kept=True)
    penalised = transformers.RepetitionPenaltyLogitsProcessor(1.3)(history, logits)
    theirs = warp(penalised, **filters).isfinite()
    assert torch.equal(unpack(ours.kept, 700), theirs) and theirs.sum(1).max() > 50


def test_only_the_drawn_token_stays(device):
    scores = torch.tensor([[0, -math.inf, 1], [-math.inf] * 3])
    result = Sampler(temperature=0)(torch.zeros(2, 5), scores)
    assert result.tolist() == [[-math.inf, -math.inf, 0], [-math.inf] * 3]
    for name in ("offsets", "n"):
        with pytest.raises(TypeError, match=f"^{name} "):
            Sampler(**{name: 1})
