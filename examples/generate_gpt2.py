#!/usr/bin/env python3
"""Samples from GPT-2 with topk inside Hugging Face's `generate`.

It runs on the GPU if torch finds one, and otherwise on the CPU.
"""

import argparse

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from topk.compat.transformers import Sampler

MODEL = "openai-community/gpt2"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to find a needle is")
    parser.add_argument("--tokens", type=int, default=20, help="how many to generate")
    parser.add_argument("--seed", type=int, default=33)
    arguments = parser.parse_args()

    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = AutoModelForCausalLM.from_pretrained(MODEL).to(device)
    inputs = tokenizer(arguments.prompt, return_tensors="pt").to(model.device)

    sampler = Sampler(
        temperature=0.8,
        top_k=50,
        top_p=0.9,
        min_p=0.05,
        seeds=arguments.seed,
    )
    tokens = model.generate(
        **inputs, max_new_tokens=arguments.tokens, logits_processor=[sampler]
    )
    print(tokenizer.decode(tokens[0]))


if __name__ == "__main__":
    main()
