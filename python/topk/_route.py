"""`topk.route`."""

import math
from typing import Literal

from . import _call
from ._frameworks.base import (
    Array,
    Arrays,
    Framework,
    Launch,
    Options,
    Scalars,
    dtype_of,
)
from ._result import A, Result, adopt_pair

SCORINGS = ("softmax", "sigmoid", "sqrt_softplus")

# As in lib/Programs/Router.cpp, whose messages would not be in the caller's words.
_MOST_EXPERTS = 8192
_MOST_GROUPS = _MOST_K = 1024

_LEAST_FLOAT32 = 2.0**-149


class Routing:
    """One launch of the router. Each method checks some arguments, and adds them.

    `names` has the caller's word for each argument of `route` that it spells otherwise.
    """

    def __init__(self, logits: Array, names: _call.Names) -> None:
        self._names = names
        self._framework: Framework = _call.begin(logits, self._name("logits"))
        *batch, self._experts = logits.shape
        self._batch = tuple(batch)
        self._width = 0
        self._options: Options = {"logits": "float"}
        self._inputs: Arrays = {"logits": _call.as_rows(logits)}
        self._outputs: Arrays = {}
        self._scalars: Scalars = {}

    def _name(self, ours: str) -> str:
        return self._names.get(ours, ours)

    def _add_real(self, name: str, value: float) -> float:
        self._scalars[name] = _call.to_real(self._name(name), value)
        return self._scalars[name]

    def _add_column(self, name: str, array: Array) -> None:
        self._options[name] = "flags"
        self._inputs[name] = _call.as_column(
            self._framework, self._name(name), array, self._batch
        )

    def choose(self, k: int, groups: int | None, kept_groups: int | None) -> None:
        name, experts = self._name, self._experts
        _call.between(
            f"{name('logits')}'s number of experts", experts, 1, _MOST_EXPERTS
        )
        if (groups is None) != (kept_groups is None):
            pair = f"{name('groups')} and {name('kept_groups')}"
            raise ValueError(f"{pair} must be given together")
        if groups is None or kept_groups is None:
            groups = kept_groups = 1
        groups = _call.between(name("groups"), groups, 1, min(experts, _MOST_GROUPS))
        if experts % groups:
            raise ValueError(f"{name('groups')} must divide {experts}, but is {groups}")
        kept = _call.between(name("kept_groups"), kept_groups, 1, groups)
        k = _call.between(name("k"), k, 1, min(kept * (experts // groups), _MOST_K))
        self._options.update(experts=experts, groups=groups, kept_groups=kept, k=k)
        self._width += k

    def score(self, scoring: str, soft_cap: float | None = None) -> None:
        if _call.choose(self._name("scoring"), scoring, SCORINGS):
            self._options[scoring] = "yes"
        if soft_cap is not None:
            self._options["soft_cap"] = "yes"
            if not self._add_real("soft_cap", soft_cap) >= _LEAST_FLOAT32:
                name = self._name("soft_cap")
                raise ValueError(f"{name} must be a float32 above 0, but is {soft_cap}")

    def steer(
        self, bias: Array, *, on_logits: bool = False, bias_rows: Array = None
    ) -> None:
        if bias is None:
            if bias_rows is not None:
                raise ValueError("bias_rows needs a bias")
            return
        self._options["bias"], self._inputs["bias"] = "float", bias
        if on_logits:
            self._options["bias_on_logits"] = "yes"
        if bias_rows is not None:
            if self._framework.owns(bias) and bias.ndim != 2:
                raise ValueError("bias must have 2 dimensions, beside bias_rows")
            self._add_column("bias_rows", bias_rows)

    def weigh(
        self, renormalize: bool, scale: float, epsilon: float | None = None
    ) -> None:
        self._add_real("scale", scale)
        if renormalize:
            self._options["renormalize"] = "yes"
        if epsilon is not None:
            name = self._name("epsilon")
            if not renormalize:
                raise ValueError(f"{name} needs renormalize")
            self._options["epsilon"] = "yes"
            if not self._add_real("epsilon", epsilon) >= 0:
                raise ValueError(f"{name} must be at least 0, but is {epsilon}")

    def share(self, experts: int, weight: float) -> None:
        experts = _call.between(self._name("shared_experts"), experts, 0, _MOST_K)
        if experts:
            self._options["shared_experts"] = experts
            self._add_real("shared_weight", weight)
            self._width += experts

    def pad(self, padding: Array, real_rows: Array = None) -> None:
        if padding is not None:
            self._add_column("padding", padding)
        if real_rows is None:
            return
        if self._framework.owns(real_rows):
            parts, rows = math.prod(real_rows.shape), math.prod(self._batch)
            if parts == 0 or rows % parts:
                raise ValueError(
                    f"{self._name('real_rows')} has {parts} counts, which do not "
                    f"divide the {rows} rows"
                )
            counts = _call.as_index(self._framework, real_rows.reshape(1, parts))
            real_rows = self._framework.with_dense_rows(counts)
        self._options["real_rows"], self._inputs["real_rows"] = "index_type", real_rows

    def list_sources(self, sources: Array) -> None:
        self._options["sources"], self._outputs["sources"] = "yes", sources

    def run(
        self, out: object = None, device: object = None, *, is_drop_in: bool = False
    ) -> Result[Array]:
        framework, logits = self._framework, self._inputs["logits"]
        if out is None:
            shape = (*self._batch, self._width)
            result: Result[Array] = Result(
                framework.empty(logits, shape, "float32"),
                framework.empty(logits, shape, "int32"),
            )
        else:
            names = (self._name("weights"), self._name("ids"))
            result = adopt_pair(out, framework, self._batch, self._width, names)
            if dtype_of(result.indices) != "int32":
                self._options["ids"] = "index_type"
        outputs = {"weights": result.values, "ids": result.indices, **self._outputs}
        launch = Launch(
            "route",
            self._options,
            self._inputs,
            outputs,
            self._scalars,
            _call.to_device(device),
            out is not None,
            is_drop_in,
        )
        _call.launch(framework, launch, self._names)
        result.values, result.indices = outputs["weights"], outputs["ids"]
        return result


def route(
    logits: A,
    k: int,
    *,
    scoring: Literal["softmax", "sigmoid", "sqrt_softplus"] = "softmax",
    soft_cap: float | None = None,
    bias: A | None = None,
    bias_on: Literal["scores", "logits"] = "scores",
    bias_rows: A | None = None,
    groups: int | None = None,
    kept_groups: int | None = None,
    renormalize: bool = False,
    epsilon: float | None = None,
    scale: float = 1.0,
    shared_experts: int = 0,
    shared_weight: float = 1.0,
    padding: A | None = None,
    real_rows: A | None = None,
    out: Result[A] | tuple[A, A] | None = None,
    device: str | None = None,
) -> Result[A]:
    """Each token's k best experts and their weights, best first, in one launch.

    It unpacks as `weights, ids`, of float32 and int32. Before `scale`, the weights are
    finite for any logits. Under torch they carry their gradient. An expert whose logit
    or bias is NaN comes last.

    Args:
        logits: A torch, CuPy, JAX or NumPy array of floats, whose last dimension has up
            to 8,192 experts.
        k: From 1 to 1,024, and no more than the kept groups hold.
        scoring: What makes a score of a logit. A weight is its expert's score.
        soft_cap: Replaces each logit x with `soft_cap * tanh(x / soft_cap)` first.
        bias: A float for each expert.
        bias_on: With "scores", the bias steers the choice but not the weights. With
            "logits", it changes both.
        bias_rows: For a bias of several rows, the one that each token takes. A row that
            does not exist counts as zeros.
        groups, kept_groups: Cuts the experts into equal runs, and chooses within the
            best of them. A group scores by the sum of its two best with a bias, and
            else by its best.
        renormalize: Whether to divide the weights by their sum.
        epsilon: What to add to that sum.
        scale: What to multiply the weights by, last.
        shared_experts: How many more slots each token gets, for experts that all use.
            Their ids follow the others' range, and their weight is `shared_weight`.
        padding: A bool or an integer for each token. A token for which it is true gets
            the weights 0 and the ids -1.
        real_rows: An array of one count, from which on all tokens are padding. With
            several counts, each serves an equal part of the batch.
        out: The weights and the ids to write. The ids may be int64.
        device: As for `select`.

    Raises:
        TypeError, ValueError: For a bad argument, by name, before any launch.
        topk.Error: If the device or the compiler fails.
    """
    routing = Routing(logits, {"weights": "out.values", "ids": "out.indices"})
    routing.choose(k, groups, kept_groups)
    routing.score(scoring, soft_cap)
    on_logits = _call.choose("bias_on", bias_on, ("scores", "logits")) == 1
    if on_logits and bias is None:
        raise ValueError("bias_on='logits' needs a bias")
    routing.steer(bias, on_logits=on_logits, bias_rows=bias_rows)
    routing.weigh(renormalize, scale, epsilon)
    routing.share(shared_experts, shared_weight)
    routing.pad(padding, real_rows)
    return routing.run(out, device)
