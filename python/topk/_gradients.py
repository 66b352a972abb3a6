"""The derivatives of the shipped programs' float outputs, for torch and JAX.

Each program's rule runs the kernel, and then expresses its float outputs in operations
that the framework can differentiate. Their values stay the kernel's. Which entries were
chosen counts as a constant, as it does for `torch.topk`.
"""

import math
from dataclasses import replace
from typing import cast

from ._call import ANY, BY_INDEX, BY_VALUE, USUAL_PADDING
from ._frameworks.algebra import Algebra, Run, Tensors
from ._frameworks.base import Array, Launch, Options

_ORDERING = ("smallest", "nan_low", "ties_high")


def _only(names: tuple[str, ...], mapping: Tensors) -> Tensors:
    return {name: value for name, value in mapping.items() if name in names}


# What a refusal calls a program that `load` or `jit` has made.
OWN_PROGRAM = "a program of your own"


class Rules:
    """The rules for one launch, which has no absent arrays."""

    def __init__(self, algebra: Algebra, launch: Launch, run: Run) -> None:
        self._algebra, self._xp = algebra, algebra.xp
        self._launch, self._run_tracked = launch, run
        self._inputs: Tensors = launch.inputs
        self._options: Options = launch.options or {}

    def apply(self) -> Tensors:
        """What each output of a shipped program should become."""
        if self._launch.source == "sample":
            return self.refuse("a logprob")
        return {
            "select": self._select,
            "kth": self._kth,
            "quantile": self._quantile,
            "merge": self._merge,
            "select_blocks": self._blocks,
            "route": self._route,
        }[self._launch.source]()

    def refuse(self, subject: str, *sources: Array) -> Tensors:
        """The outputs, with no derivative for the inputs or for these other sources."""
        mark = self._algebra.without_derivative
        return {
            name: mark(subject, result, *self._inputs.values(), *sources)
            for name, result in self._run(self._launch).items()
        }

    def _run(self, launch: Launch) -> Tensors:
        """The kernel's own results, which are constants."""
        constant = self._algebra.constant
        inputs, outputs = [
            {name: constant(x) for name, x in cast(Tensors, arrays).items()}
            for arrays in (launch.inputs, launch.outputs)
        ]
        return self._run_tracked(replace(launch, inputs=inputs, outputs=outputs))

    def _run_with(self, options: Options) -> Tensors:
        return self._run(replace(self._launch, options=self._options | options))

    def _with_derivative_of(self, formula: Array, result: Array) -> Array:
        change = formula - self._algebra.constant(formula)
        change = self._xp.where(self._xp.isfinite(formula), change, 0)
        return result + self._algebra.cast(change, result.dtype).reshape(result.shape)

    def _gather(self, scores: Array, columns: Array, result: Array) -> Array:
        """The scores in the columns; where a column is -1, the result's padding."""
        if math.prod(scores.shape) == 0:
            return result + scores.sum()
        columns = self._algebra.as_index(columns.reshape(*scores.shape[:-1], -1))
        found = self._algebra.gather(scores, columns.clip(min=0))
        padding = result.reshape(columns.shape)
        return self._xp.where(columns >= 0, found, padding).reshape(result.shape)

    def _find_columns(self, inputs: Tensors, options: Options, width: int) -> Array:
        """The columns that a plain selection gives, with -1 as padding."""
        scores = inputs["scores"]
        like = self._algebra.empty_indices(scores, (*scores.shape[:-1], width))
        plain = replace(
            self._launch,
            source="select",
            options=options | {"width": width},
            inputs=inputs,
            outputs={"indices": like},
            scalars=USUAL_PADDING,
        )
        return self._run(plain)["indices"]

    def _mask(self) -> Tensors:
        xp, scores = self._xp, self._inputs["scores"]
        filled = self._run_with({"renormalize": 0})["masked"]
        survives = filled != -math.inf
        if not self._options.get("renormalize"):
            return {"masked": xp.where(survives, scores, filled)}
        wide = xp.promote_types(scores.dtype, xp.float32)
        kept = self._algebra.cast(xp.where(survives, scores, 0), wide)
        kept = xp.where(xp.isfinite(kept), kept, 0)
        total = xp.where(kept >= 0, kept, 0).sum(-1)[..., None]
        shares = kept / xp.where(total > 0, total, 1)
        masked = self._run(self._launch)["masked"]
        return {"masked": self._with_derivative_of(shares, masked)}

    def _select(self) -> Tensors:
        if "masked" in self._launch.outputs:
            return self._mask()
        inputs, options = self._inputs, self._options
        scores, width = inputs["scores"], options["width"]
        window = _only(("scores", "starts", "lengths", "ends", "ks"), inputs)
        rules = _only((*_ORDERING, "order", "next_n", "divisor"), options)
        gives_columns = (
            len(window) == len(inputs)
            and not options.get("relative_indices")
            and self._launch.scalars["pad_index"] < 0
        )
        if not gives_columns and options.get("order", ANY) == ANY:
            # A second launch finds the columns, and must list them in the same order.
            rules["order"] = BY_INDEX
        results = self._run_with(rules)
        if "values" in results:
            columns = results["indices"]
            if not gives_columns:
                columns = self._find_columns(window, rules, width)
            results["values"] = self._gather(scores, columns, results["values"])
        if "kth" in results:
            k = width // options.get("pool_size", 1)
            ranked = self._find_columns(window, rules | {"order": BY_VALUE}, k)
            last = ranked[..., -1]
            if "ks" in inputs:
                ks = self._algebra.as_index(inputs["ks"].reshape(*last.shape, 1))
                last = self._algebra.gather(ranked, ks.clip(1, k) - 1)
            results["kth"] = self._gather(scores, last, results["kth"])
        return results

    def _kth(self) -> Tensors:
        results, scores = self._run(self._launch), self._inputs["scores"]
        values = self._gather(scores, results["indices"], results["values"])
        return results | {"values": values}

    def _quantile(self) -> Tensors:
        algebra, xp, launch = self._algebra, self._xp, self._launch
        like = cast(Tensors, launch.outputs)["values"]
        wide = xp.promote_types(like.dtype, xp.float32)
        columns = algebra.empty_indices(like, like.shape)
        shares = xp.zeros_like(like, dtype=wide)
        outputs = {"values": like, "indices": columns, "next_indices": columns}
        outputs |= {"weights": shares, "slopes": shares}
        words = {
            "indices": "i64",
            "derivatives": "f64" if wide == xp.float64 else "f32",
        }
        results = self._run(
            replace(launch, options=self._options | words, outputs=dict(outputs))
        )
        values, weights = results["values"], results["weights"]
        low, high = [
            algebra.cast(self._gather(self._inputs["scores"], results[x], values), wide)
            for x in ("indices", "next_indices")
        ]
        formula = low * (1 - weights) + xp.where(weights > 0, high, 0) * weights
        if (q := self._inputs.get("q")) is not None and math.prod(like.shape) != 0:
            # Each row of q serves a run of the rows, such as one example's.
            q, rates = algebra.cast(q, wide)[:, None], high - low
            rates = xp.where(xp.isfinite(rates), rates, 0) * results["slopes"]
            change = xp.where(xp.isfinite(q), q - algebra.constant(q), 0)
            runs = rates.reshape(q.shape[0], -1, q.shape[-1]) * change
            formula = formula + runs.reshape(formula.shape)
        # The result gains the formula's derivative through a term whose value is 0.
        # Where both are infinite or NaN, that term is the formula itself, which changes
        # no such result, so an infinite entry keeps its derivative too.
        fixed = xp.where(xp.isfinite(formula), algebra.constant(formula), 0)
        term = xp.where(xp.isfinite(values) & ~xp.isfinite(formula), 0, fixed - formula)
        results["values"] = values - algebra.cast(term, values.dtype)
        return {name: results[name] for name in launch.outputs}

    def _merge(self) -> Tensors:
        order = self._options.get("order", "index")
        results = self._run_with({"order": order})
        # In order of index, and without padding, the pairs are a row like any other.
        labels = self._inputs["indices"]
        pairs = self._xp.argsort(labels, stable=True)
        scores = self._algebra.gather(self._inputs["values"], pairs)
        row = {"scores": scores, "starts": (labels < 0).sum(-1)}
        rules: Options = {name: 1 for name in _ORDERING if name in self._options}
        rules["order"] = BY_INDEX if order == "index" else BY_VALUE
        values = results["out_values"]
        columns = self._find_columns(row, rules, values.shape[-1])
        return results | {"out_values": self._gather(scores, columns, values)}

    def _blocks(self) -> Tensors:
        algebra, xp, inputs = self._algebra, self._xp, self._inputs
        results = self._run(self._launch)
        *batch, columns = inputs["scores"].shape
        rows, size = math.prod(batch), self._options["block_size"]
        scores = inputs["scores"].reshape(rows, columns)
        column = algebra.columns_of(scores)
        start = xp.zeros_like(column)
        if "starts" in inputs:
            start = algebra.as_index(inputs["starts"].reshape(-1, 1))
        is_inside = column >= start
        if "lengths" in inputs:
            # This is `column < start + length`, whose sum could wrap.
            length = algebra.as_index(inputs["lengths"].reshape(-1, 1)).clip(min=0)
            is_inside = is_inside & (column - length < start)
        # One more block than the row has takes the columns outside the window.
        outside = (columns + size - 1) // size
        block = xp.where(is_inside, (column - start.clip(0, columns)) // size, outside)
        block, plain = xp.broadcast_to(block, scores.shape), algebra.constant(scores)
        maxima = algebra.reduce_bins(plain, block, outside + 1, "max")
        # The first column that holds its block's maximum takes the derivative.
        is_maximum = (plain == algebra.gather(maxima, block)) | xp.isnan(plain)
        marked = xp.where(is_maximum, column, columns)
        holders = algebra.reduce_bins(marked, block, outside + 1, "min")
        chosen = results["indices"].reshape(rows, results["indices"].shape[-1])
        held = algebra.gather(holders, algebra.as_index(chosen).clip(min=0))
        held = xp.where(chosen >= 0, held, -1)
        # Adding 0 makes a maximum of -0 the kernel's +0.
        return results | {"values": self._gather(scores + 0, held, results["values"])}

    def _adjust_logits(self) -> Array:
        """The logits that a router scores, all finite."""
        algebra, xp, inputs = self._algebra, self._xp, self._inputs
        lowest = float(xp.finfo(xp.float32).min)
        logits = algebra.cast(inputs["logits"], xp.float32)
        # A NaN would spread to the derivatives of the other entries.
        is_nan = xp.isnan(logits)
        logits = xp.where(is_nan, 0, logits)
        if (cap := self._launch.scalars.get("soft_cap")) is not None:
            # An infinite cap has no effect, and nor has one this large.
            cap = algebra.cast(xp.asarray(cap).clip(max=1e18), xp.float32)
            logits = cap * xp.tanh(logits / cap)
        if "bias_on_logits" in self._options:
            bias = algebra.cast(inputs["bias"], xp.float32)
            if "bias_rows" in inputs:
                rows = algebra.as_index(inputs["bias_rows"].reshape(logits.shape[:-1]))
                rows = xp.where((rows >= 0) & (rows < len(bias)), rows, len(bias))
                bias = xp.concatenate([bias, xp.zeros_like(bias.sum(0))[None]])[rows]
            bias = bias.reshape(-1, logits.shape[-1])
            logits = (logits + bias).reshape(logits.shape)
        return xp.nan_to_num(xp.where(is_nan, lowest, logits), nan=lowest)

    def _log_scores(self, logits: Array) -> Array:
        """The scores' logarithms, but for a constant that renormalising cancels."""
        nn, xp, options = self._algebra.nn, self._xp, self._options
        if "sigmoid" in options:
            return self._algebra.log_sigmoid(logits)
        if "sqrt_softplus" not in options:
            is_relative = "renormalize" in options and "epsilon" not in options
            return logits if is_relative else nn.log_softmax(logits, -1)
        # Below this, a softplus is e^x, which may underflow.
        tail = -17
        softplus = nn.softplus(logits.clip(min=tail))
        return xp.where(logits > tail, xp.log(softplus), logits) / 2

    def _route(self) -> Tensors:
        algebra, xp, scalars = self._algebra, self._xp, self._launch.scalars
        results = self._run(self._launch)
        logarithms = self._log_scores(self._adjust_logits())
        weights, k = results["weights"], self._options["k"]
        slots = results["ids"].reshape(*logarithms.shape[:-1], weights.shape[-1])
        ids = algebra.as_index(slots[..., :k])
        is_real = ids >= 0
        chosen = algebra.gather(logarithms, xp.where(is_real, ids, 0))
        scores = xp.exp(chosen)
        if "epsilon" in self._options:
            total = scores.sum(-1)[..., None] + scalars["epsilon"]
            scores = scores / total.clip(min=xp.finfo(xp.float32).tiny)
        elif "renormalize" in self._options:
            scores = algebra.nn.softmax(chosen, -1)
        scores = xp.where(is_real, scores * scalars["scale"], 0)
        shared = xp.zeros_like(slots[..., k:], dtype=scores.dtype)
        scores = xp.concatenate([scores, shared], -1)
        return results | {"weights": self._with_derivative_of(scores, weights)}
