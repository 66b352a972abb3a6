#!/usr/bin/env python3
"""Samples from GPT-2 with topk.select, and checks the tokens against a stable sort.

It runs on the GPU if torch finds one, and otherwise on the emulator.
"""

import argparse
import sys
from collections.abc import Callable

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import topk

MODEL = "openai-community/gpt2"

# Gives the k best logits of each row, best first, and their tokens.
Select = Callable[[torch.Tensor, int], tuple[torch.Tensor, torch.Tensor]]


def with_topk(logits: torch.Tensor, k: int) -> tuple[torch.Tensor, torch.Tensor]:
    device = None if logits.is_cuda else "emulator"
    best = topk.select(logits, k, order="value", index_dtype="int64", device=device)
    return best.values, best.indices


def with_a_sort(logits: torch.Tensor, k: int) -> tuple[torch.Tensor, torch.Tensor]:
    values, tokens = logits.sort(descending=True, stable=True)
    return values[:, :k], tokens[:, :k]


def decode(
    model: torch.nn.Module, prompt: torch.Tensor, count: int, k: int, select: Select
) -> list[int]:
    generator = torch.Generator(prompt.device).manual_seed(0)
    tokens, latest, cache = [], prompt, None
    for _ in range(count):
        step = model(latest, past_key_values=cache, use_cache=True)
        logits, candidates = select(step.logits[:, -1], k)
        drawn = torch.multinomial(logits.softmax(-1), 1, generator=generator)
        latest, cache = candidates.gather(1, drawn), step.past_key_values
        tokens.append(int(latest))
    return tokens


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to find a needle is")
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    parser.add_argument("-k", type=int, default=50, help="how many to draw each from")
    arguments = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL).to(device).eval()
    prompt = tokenizer(arguments.prompt, return_tensors="pt").input_ids.to(device)
    with torch.inference_mode():
        ours, expected = (
            decode(model, prompt, arguments.tokens, arguments.k, select)
            for select in (with_topk, with_a_sort)
        )
    print(arguments.prompt + tokenizer.decode(ours))
    if ours != expected:
        sys.exit(f"error: a stable sort gives {tokenizer.decode(expected)!r}")
    print(f"A stable sort gives the same {len(ours)} tokens.")


if __name__ == "__main__":
    main()
