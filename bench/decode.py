"""Times a decode loop with a server's whole sampling step, as ours, torch's and
FlashInfer's.

The model has the width and the vocabulary of Qwen2.5-0.5B, but few layers and random
weights. Each request has its own bitmask, bias, penalties, temperature, top-k and
top-p, and gets its token's raw logprob and rank, and the five likeliest tokens.
"""

import argparse
import functools
import sys
import time
from collections.abc import Callable

import peers
import torch
from measure import microseconds, require_right
from report import table
from torch.nn import functional

import topk

VOCABULARY = 151_936
WIDTH, HEAD, HEADS, KEY_HEADS, INNER = 896, 64, 14, 2, 4864
STEPS = 128
MOST_K = 100
LISTED = 5
DEVICE = "cuda"

Samples = topk.Samples[torch.Tensor]


def _weights(rows: int, columns: int) -> torch.Tensor:
    return torch.randn(rows, columns, device=DEVICE).bfloat16() / columns**0.5


@functools.cache
def _count(end: int) -> torch.Tensor:
    return torch.arange(end, dtype=torch.int32, device=DEVICE)


def _random(*shape: int) -> torch.Tensor:
    return torch.rand(shape, device=DEVICE)


def _zeros(dtype: torch.dtype, *shape: int) -> torch.Tensor:
    return torch.zeros(shape, dtype=dtype, device=DEVICE)


def _norm(x: torch.Tensor) -> torch.Tensor:
    return functional.rms_norm(x, (WIDTH,))


class Model:
    """A decoder with grouped-query attention, but no rotary embeddings."""

    def __init__(self, layers: int) -> None:
        self._embedding = _weights(VOCABULARY, WIDTH)
        # The logits then have a standard deviation of 3, as in bench/sampling.py.
        self._head = 3 * _weights(VOCABULARY, WIDTH)
        shapes = (
            ((HEADS + 2 * KEY_HEADS) * HEAD, WIDTH),
            (WIDTH, WIDTH),
            (2 * INNER, WIDTH),
            (WIDTH, INNER),
        )
        self.layers = [[_weights(*shape) for shape in shapes] for _ in range(layers)]

    def __call__(
        self, tokens: torch.Tensor, position: torch.Tensor, caches: torch.Tensor
    ) -> torch.Tensor:
        x = _norm(self._embedding[tokens])
        is_visible = (_count(STEPS) <= position)[None]
        for (qkv, mix, up, down), cache in zip(self.layers, caches, strict=True):
            heads = (_norm(x) @ qkv.T).view(len(x), -1, 1, HEAD)
            cache.index_copy_(2, position, heads[:, HEADS:])
            # The heads that share a key attend together, as if they were positions.
            queries = heads[:, :HEADS].reshape(len(x), KEY_HEADS, -1, HEAD)
            attended = functional.scaled_dot_product_attention(
                queries, *cache.chunk(2, 1), is_visible
            )
            x = x + attended.flatten(1) @ mix.T
            gate, value = (_norm(x) @ up.T).chunk(2, 1)
            x = x + (functional.silu(gate) * value) @ down.T
        return _norm(x) @ self._head.T


class Batch:
    """The requests' settings and histories, in the form that suits each sampler."""

    def __init__(self, rows: int) -> None:
        def between(least: float, most: float) -> torch.Tensor:
            return least + (most - least) * _random(rows)

        self.temperature, self.top_p = between(0.6, 1.2), between(0.8, 0.98)
        self.top_k = between(20, MOST_K).int()
        self.repetition = between(1, 1.3)
        self.frequency, self.presence = between(0, 0.5), between(0, 0.5)
        self.seeds = _count(rows).long()
        self.position = _zeros(torch.int64, 1)
        self.bias_ids = _random(rows, VOCABULARY).topk(16).indices
        self.bias_values = 12 * _random(rows, 16)
        self.counts = _zeros(torch.int32, rows, VOCABULARY)
        self.bitmask = _pack(_random(rows, VOCABULARY) < 0.5)
        self.in_prompt = _random(rows, VOCABULARY) < 0.01
        self.prompt_mask = _pack(self.in_prompt)


def _pack(flags: torch.Tensor) -> torch.Tensor:
    return (flags.view(len(flags), -1, 32).long() << _count(32)).sum(2).int()


Sampler = Callable[[torch.Tensor, Batch], Samples]


def ours(logits: torch.Tensor, batch: Batch) -> Samples:
    samples: Samples = topk.sample(
        logits,
        bitmask=batch.bitmask,
        bias_ids=batch.bias_ids,
        bias_values=batch.bias_values,
        repetition_penalty=batch.repetition,
        frequency_penalty=batch.frequency,
        presence_penalty=batch.presence,
        output_counts=batch.counts,
        prompt_mask=batch.prompt_mask,
        temperature=batch.temperature,
        top_k=batch.top_k,
        top_p=batch.top_p,
        seeds=batch.seeds,
        offsets=batch.position,
        logprobs=LISTED,
    )
    return samples


def _process(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    """All that comes before the filters."""
    bits = batch.bitmask[..., None] >> _count(32) & 1
    x = logits.float().masked_fill(bits.flatten(1) == 0, -torch.inf)
    x = x.scatter_add_(1, batch.bias_ids, batch.bias_values)
    in_output = batch.counts > 0
    factor = batch.repetition[:, None].where(in_output | batch.in_prompt, 1)
    x = torch.where(x > 0, x / factor, x * factor)
    x = (
        x
        - batch.counts * batch.frequency[:, None]
        - in_output * batch.presence[:, None]
    )
    return x / batch.temperature[:, None]


def _filter(scores: torch.Tensor, batch: Batch) -> tuple[torch.Tensor, ...]:
    """The best tokens, their chances if top-p were off, and the sum before each."""
    best, ids = scores.topk(MOST_K)
    chances = best.where(_count(MOST_K) < batch.top_k[:, None], -torch.inf)
    chances = chances.softmax(1)
    return ids, chances, chances.cumsum(1) - chances


def _report(logits: torch.Tensor, tokens: torch.Tensor) -> Samples:
    logprobs = logits.log_softmax(1, dtype=torch.float32)
    own, top = logprobs.gather(1, tokens[:, None].long()), logprobs.topk(LISTED)
    ranks = (logprobs >= own).sum(1)
    return topk.Samples(tokens, own[:, 0], ranks, top.indices, top.values)


def in_torch(logits: torch.Tensor, batch: Batch) -> Samples:
    """It selects the greatest k, which is quicker than the engines' full sort."""
    ids, chances, before = _filter(_process(logits, batch), batch)
    chances = chances.where(before < batch.top_p[:, None], 0)
    winners = (chances / torch.empty_like(chances).exponential_()).argmax(1, True)
    return _report(logits, ids.gather(1, winners)[:, 0])


def in_flashinfer(bound: int | None, logits: torch.Tensor, batch: Batch) -> Samples:
    """FlashInfer filters and draws. It has nothing for the rest, which torch does."""
    tokens = peers.load("flashinfer.sampling").top_k_top_p_sampling_from_logits(
        _process(logits, batch),
        batch.top_k,
        batch.top_p,
        seed=batch.seeds,
        # One call uses many random numbers.
        offset=batch.position << 32,
        top_k_max=bound,
    )
    return _report(logits, tokens)


def greedy(logits: torch.Tensor, batch: Batch) -> Samples:
    return topk.Samples(logits.argmax(1))


class Loop:
    """Decodes a batch. Each step feeds its tokens to the next, and to the penalties."""

    def __init__(self, model: Model, batch: Batch, sampler: Sampler) -> None:
        rows = len(batch.seeds)
        self._model, self._batch, self._sampler = model, batch, sampler
        self._tokens = _count(rows).long()
        self._ones = _zeros(torch.int32, rows, 1) + 1
        shape = (len(model.layers), rows, 2 * KEY_HEADS, STEPS, HEAD)
        self._caches = _zeros(torch.bfloat16, *shape)
        batch.position.zero_()
        batch.counts.zero_()

    def logits(self) -> torch.Tensor:
        return self._model(self._tokens, self._batch.position % STEPS, self._caches)

    def advance(self, tokens: torch.Tensor) -> None:
        self._tokens.copy_(tokens)
        self._batch.counts.scatter_add_(1, self._tokens[:, None], self._ones)
        self._batch.position += 1

    def step(self) -> None:
        self.advance(self._sampler(self.logits(), self._batch).tokens)


def is_right(model: Model, batch: Batch, sampler: Sampler, steps: int) -> bool:
    """Whether its tokens pass the filters, with the mean score that they should have,
    and its logprobs and ranks are those of float64."""
    loop, error, variance = Loop(model, batch, sampler), 0.0, 0.0
    for _ in range(steps):
        logits = loop.logits()
        samples, scores = sampler(logits, batch), _process(logits, batch).double()
        tokens = samples.tokens[:, None].long()
        if tokens.min() < 0 or tokens.max() >= VOCABULARY:
            return False
        ids, chances, before = _filter(scores, batch)
        best, drawn = scores.gather(1, ids), scores.gather(1, tokens)[:, 0]
        # A sampler may round otherwise, and one that keeps top-k's ties takes its
        # nucleus from a larger total.
        is_in_top_k = scores >= best.gather(1, batch.top_k[:, None].long() - 1) - 1e-4
        total = ((scores - best[:, :1]).exp() * is_in_top_k).sum(1) * chances[:, 0]
        may_pass = (chances > 0) & (before < (batch.top_p * total)[:, None] + 1e-3)
        passes = drawn >= best.where(may_pass, torch.inf).amin(1) - 1e-4
        chances = functional.normalize(chances * (before < batch.top_p[:, None]), p=1)
        mean = (chances * best).sum(1)
        error += float((drawn - mean).sum())
        variance += float((chances * (best - mean[:, None]) ** 2).sum())

        exact = logits.double().log_softmax(1)
        pairs = (
            (samples.logprobs, exact.gather(1, tokens)[:, 0]),
            (samples.top_logprobs, exact.topk(LISTED).values),
            (samples.top_logprobs, exact.gather(1, samples.top_tokens.long())),
            (samples.ranks, (logits >= logits.gather(1, tokens)).sum(1)),
        )
        if not passes.all() or not all((x - y).abs().max() < 1e-4 for x, y in pairs):
            return False
        loop.advance(samples.tokens)
    return bool(abs(error) <= 5 * variance**0.5)


def times(model: Model, batch: Batch, sampler: Sampler) -> list[float]:
    """In microseconds: a token eagerly, a token in a graph, and the sampler alone."""
    loop = Loop(model, batch, sampler)
    loop.step()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(STEPS):
        loop.step()
    torch.cuda.synchronize()
    eager = (time.perf_counter() - start) * 1e6 / STEPS
    logits = loop.logits()
    alone = microseconds(lambda: sampler(logits, batch))
    return [eager, microseconds(Loop(model, batch, sampler).step), alone]


def compare(model: Model, rows: int) -> list[list[object]]:
    batch, steps = Batch(rows), max(8, 128 // rows)
    require_right(is_right(model, batch, ours, steps), f"a decode of {rows} rows")
    samplers: dict[str, Sampler] = {
        "torch": in_torch,
        "FlashInfer": functools.partial(in_flashinfer, None),
        "FlashInfer, with top_k_max": functools.partial(in_flashinfer, MOST_K),
    }
    lines: list[list[object]] = [[rows, "Ours", *times(model, batch, ours)]]
    for name, sampler in samplers.items():
        try:
            is_timed = is_right(model, batch, sampler, steps)
            cells: list[float] | list[str] = (
                times(model, batch, sampler) if is_timed else ["wrong"] * 3
            )
        except peers.Missing:
            cells = ["missing"] * 3
        lines.append([rows, name, *cells])
    return [*lines, [rows, "Only an argmax", *times(model, batch, greedy)]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1, 64])
    parser.add_argument("--layers", type=int, default=4)
    arguments = parser.parse_args()
    if not torch.cuda.is_available():
        sys.exit("error: the benchmark needs a GPU, and torch finds none")
    torch.manual_seed(0)
    model = Model(arguments.layers)
    lines = [line for rows in arguments.rows for line in compare(model, rows)]
    heads = ("Rows", "Sampler", "Token, eager", "Token, in a graph", "Sampler alone")
    print(f"{torch.cuda.get_device_name()}, in microseconds\n\n{table(heads, lines)}")


if __name__ == "__main__":
    main()
