#!/usr/bin/env python3
"""Saves GPT-2's next-token logits for a few prompts, one row for each.

Needs numpy, torch and transformers, and downloads the model on its first run.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer, GPT2LMHeadModel

MODEL = "openai-community/gpt2"

PROMPTS = (
    "The Eiffel Tower stands in the city of",
    "One, two, three, four, five,",
    "She opened the door and saw",
    "def main():\n    print(",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "output",
        nargs="?",
        type=Path,
        default=Path(__file__).with_name("gpt2-logits.npy"),
        help="the file to write (default: %(default)s)",
    )
    output: Path = parser.parse_args().output

    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    model = GPT2LMHeadModel.from_pretrained(MODEL)
    rows = []
    for prompt in PROMPTS:
        with torch.inference_mode():
            logits = model(**tokenizer(prompt, return_tensors="pt")).logits[0, -1]
        best = int(logits.argmax())
        print(f"{prompt!r} -> {best} {tokenizer.decode([best])!r}")
        rows.append(logits.numpy())
    np.save(output, np.stack(rows))


if __name__ == "__main__":
    main()
