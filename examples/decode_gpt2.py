#!/usr/bin/env python3
"""Decodes from GPT-2 with topk.sample, as a server does: each request has a seed, and
each token's position is its offset.

It runs on the GPU if torch finds one, and otherwise on the CPU.
"""

import argparse
import sys

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import topk

MODEL = "openai-community/gpt2"


def decode(
    model: torch.nn.Module, prompt: torch.Tensor, count: int, k: int, seeds: list[int]
) -> list[list[int]]:
    """Continues the prompt once for each seed, in one batch."""
    request_seeds = torch.tensor(seeds, device=prompt.device)
    steps, latest, cache = [], prompt.expand(len(seeds), -1), None
    for position in range(prompt.shape[1], prompt.shape[1] + count):
        step = model(latest, past_key_values=cache, use_cache=True)
        logits = step.logits[:, -1]
        tokens = topk.sample(
            logits,
            temperature=0.8,
            top_k=k,
            seeds=request_seeds,
            offsets=position,
        )
        latest, cache = tokens[:, None].long(), step.past_key_values
        if ((logits > logits.gather(1, latest)).sum(1) >= k).any():
            sys.exit(f"error: one of {tokens.tolist()} is not among the {k} best")
        steps.append(latest)
    texts: list[list[int]] = torch.cat(steps, 1).tolist()
    return texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to find a needle is")
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    parser.add_argument("-k", type=int, default=50, help="how many to draw each from")
    parser.add_argument("--seeds", type=int, nargs="+", default=[33, 34])
    arguments = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL).to(device).eval()
    prompt = tokenizer(arguments.prompt, return_tensors="pt").input_ids.to(device)
    with torch.inference_mode():
        texts = decode(model, prompt, arguments.tokens, arguments.k, arguments.seeds)
    for seed, tokens in zip(arguments.seeds, texts, strict=True):
        print(f"{seed}: {arguments.prompt + tokenizer.decode(tokens)!r}")


if __name__ == "__main__":
    main()
