"""Runs the stages of the program `sample_shard`, and combines the shards' outputs."""

import math

from .. import _call
from .._collectives import Group, all_gather
from .._frameworks.base import Array, Arrays, Launch, Options
from .numbers import round_up
from .settings import Settings

SEEDS = ("seeds", "spare_seeds", "offsets", "shared_seeds", "rows_per_seed")
# The most tokens that a shard's ranking holds.
MOST_RANKED = 1024

_KEY_BITS, _DIGIT_BITS = 32, 10


def side_by_side(gathered: Array) -> Array:
    """(ranks, rows, n) as (rows, ranks * n)."""
    return gathered.movedim(0, 1).flatten(1).contiguous()


class Stages:
    """One call's stages. Each runs on all ranks, and at most once."""

    def __init__(
        self, settings: Settings, token_bits: int, group: Group, device: str | None
    ) -> None:
        self._settings, self._token_bits = settings, token_bits
        self._group, self._device = group, device
        self._logits: Array = settings.inputs["logits"]
        self._rows = math.prod(settings.batch)
        self._best: Array = None
        self._cuts: Arrays | None = None

    def offer_best(self, k: int) -> list[Array]:
        """The ids and the logits of each shard's k best tokens."""
        size = round_up("top_k", k, (64, 256, MOST_RANKED))
        return self._offer("offer_best", k, {"offered": size}, {})

    def offer_first(self, n: int) -> list[Array]:
        """The same for the first n tokens that arrive in each shard."""
        if self._settings.options.keys().isdisjoint(("top_k", "top_p", "min_p")):
            return self._offer("offer_first", n, {}, {})
        options: Options = {"token_bits": self._token_bits}
        return self._offer("offer_first", n, options, self._find_cuts())

    def report(self, outputs: Arrays, options: Options) -> None:
        """Writes the logprobs of the tokens, and their ranks and lists."""
        import torch

        outputs = {name: self._as_matrix(array) for name, array in outputs.items()}
        inputs: Arrays = {"tokens": outputs.pop("tokens"), "best": self._find_best()}
        if options["logprobs"] == "processed":
            options = options | {"token_bits": self._token_bits}
            inputs |= self._find_cuts()
        ranks: Array = outputs["ranks"]
        top: Array = outputs["top_tokens"]
        width = max(top.shape[1], 1)
        own = {
            "parts": self._empty(ranks.shape[1] + 1, torch.float64),
            "listed_ids": self._empty(width, torch.int32),
            "listed_logits": self._empty(width, torch.float32),
        }
        self._run("weigh", options, inputs, own)
        parts, ids, logits = all_gather(list(own.values()), self._group)
        inputs |= {
            "parts": parts.sum(0),
            "listed_ids": side_by_side(ids),
            "listed_logits": side_by_side(logits),
        }
        own_ranks = self._empty(ranks.shape[1], ranks.dtype)
        self._run("report", options, inputs, outputs | {"ranks": own_ranks})
        ranks.copy_(self._reduce(own_ranks, "SUM"))

    def _offer(
        self, stage: str, width: int, options: Options, inputs: Arrays
    ) -> list[Array]:
        import torch

        ids, logits = self._empty(width, torch.int32), self._empty(width, torch.float32)
        self._run(
            stage, options, inputs, {"offered_ids": ids, "offered_logits": logits}
        )
        return [side_by_side(x) for x in all_gather([ids, logits], self._group)]

    def _find_best(self) -> Array:
        import torch

        if self._best is None:
            self._best = self._empty(2, torch.int64)
            self._run("peaks", {}, {}, {"best": self._best})
            self._reduce(self._best, "MIN")
        return self._best

    def _find_cuts(self) -> Arrays:
        """The inputs from which a stage can tell what the filters keep."""
        import torch

        if self._cuts is not None:
            return self._cuts
        given = self._settings.options
        cuts: Arrays = {"best": self._find_best()}
        if "top_p" in given:
            total = self._empty(1, torch.float64)
            self._run("total", {}, cuts, {"total": total})
            cuts["total"] = self._reduce(total, "SUM")
        digits = -(-(_KEY_BITS + self._token_bits) // _DIGIT_BITS)
        count = digits * (("top_k" in given) + ("top_p" in given))
        rounds = self._logits.new_empty(
            (count, self._rows, 2**_DIGIT_BITS), dtype=torch.int64
        )
        for done in range(count):
            options: Options = {"token_bits": self._token_bits}
            self._run("narrow", options, cuts, {"round": rounds[done]})
            self._reduce(rounds[done], "SUM")
            cuts["rounds"] = rounds[: done + 1].flatten(0, 1)
        self._cuts = cuts
        return cuts

    def _run(
        self, stage: str, options: Options, inputs: Arrays, outputs: Arrays
    ) -> None:
        settings = self._settings
        unused = () if stage == "offer_first" else SEEDS

        def join(own: Options, more: Options) -> Options:
            return {name: x for name, x in own.items() if name not in unused} | more

        launch = Launch(
            "sample_shard",
            join(settings.options, options | {"stage": stage}),
            join(settings.inputs, inputs),
            outputs,
            join(settings.scalars, {}),
            self._device,
            overwrites=True,
        )
        _call.launch(settings.framework, launch, {})

    def _reduce(self, tensor: Array, operation: str) -> Array:
        import torch.distributed as dist

        dist.all_reduce(tensor, getattr(dist.ReduceOp, operation), self._group)
        return tensor

    def _empty(self, columns: int, dtype: object) -> Array:
        return self._logits.new_empty((self._rows, columns), dtype=dtype)

    def _as_matrix(self, array: Array) -> Array:
        return array.view(self._rows, array.numel() // self._rows)
