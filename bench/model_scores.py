"""Saves GPT-2's attention scores and logits over a text that it writes itself.

Needs numpy, torch and transformers, and downloads the model on its first run.
"""

import argparse
import math
from pathlib import Path

import numpy as np
import torch
from transformers import AutoTokenizer, GPT2LMHeadModel

MODEL = "openai-community/gpt2"
PROMPT = "The harbour had been closed all winter, and when the first ship came in,"
TOKENS = 1024
LOGIT_ROWS = 64

# Few, so that causality masks little of any row.
QUERIES = 4


def write_text(model: GPT2LMHeadModel) -> torch.Tensor:
    """Samples tokens, because greedy decoding soon repeats itself."""
    tokenizer = AutoTokenizer.from_pretrained(MODEL)
    torch.manual_seed(0)
    return model.generate(
        **tokenizer(PROMPT, return_tensors="pt"),
        do_sample=True,
        min_length=TOKENS,
        max_length=TOKENS,
        pad_token_id=tokenizer.eos_token_id,
    )


def attention_scores(projection: torch.Tensor, heads: int) -> torch.Tensor:
    """What one layer's softmax is given, a row for each head and last position."""
    queries, keys, _ = projection.view(TOKENS, 3, heads, -1).permute(1, 2, 0, 3)
    scores = queries[:, -QUERIES:] @ keys.mT / math.sqrt(keys.shape[-1])
    positions = torch.arange(TOKENS)
    future = positions > positions[-QUERIES:, None]
    return scores.masked_fill(future, -torch.inf).flatten(0, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("attention", type=Path, help="the .npy file for the scores")
    parser.add_argument("logits", type=Path, help="the .npy file for the logits")
    arguments = parser.parse_args()

    torch.set_grad_enabled(False)
    model = GPT2LMHeadModel.from_pretrained(MODEL)
    text = write_text(model)

    projections: list[torch.Tensor] = []
    for layer in model.transformer.h:
        layer.attn.c_attn.register_forward_hook(
            lambda _layer, _inputs, output: projections.append(output)
        )
    step = TOKENS // LOGIT_ROWS
    logits = model(text).logits[0, step - 1 :: step]
    scores = [attention_scores(each, model.config.n_head) for each in projections]
    np.save(arguments.attention, torch.cat(scores).numpy())
    np.save(arguments.logits, logits.half().numpy())


if __name__ == "__main__":
    main()
