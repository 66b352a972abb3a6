"""Turns a sampling call's settings into a launch's options, inputs and scalars."""

import inspect
import math
import numbers
from collections.abc import Mapping

from .. import _call
from .._frameworks.base import Array, Arrays, Framework, Options, Scalars
from .numbers import LISTS, PARAMETERS, flatten_biases, round_up, to_array

CONVENTIONS = ("huggingface", "vllm", "sglang")
_KEPT_TIES = ("none", "top_k", "all")
_BIAS_CLASSES = (128, 1024, 8192)

# The shape of the rows that an array has an element or a row for. None stands for the
# slots of `requests`, whose number the launch checks.
Batch = tuple[int, ...] | None


class Settings:
    """The inputs of one launch of `sample`, by the program's own names.

    Args:
        framework: That of `logits`.
        logits: The rows, or a shard of them. They become the first input.
        drafts: For `verify`, the shape of the drafts. Each sequence then has settings
            that its rows share.

    Attributes:
        batch: The leading dimensions of the outputs.
        vocabulary: How many tokens the masks, the counts and the bias must be for. For
            a shard, set it to the whole row's, or to None if the host cannot know.
    """

    __slots__ = (
        "_owners",
        "_rows_per_slot",
        "_sequences",
        "batch",
        "framework",
        "inputs",
        "options",
        "scalars",
        "vocabulary",
    )

    def __init__(
        self,
        framework: Framework,
        logits: Array,
        drafts: tuple[int, ...] | None = None,
    ) -> None:
        self.framework = framework
        self.options: Options = {"logits": "float"}
        self.inputs: Arrays = {"logits": _call.as_rows(logits)}
        self.scalars: Scalars = {}
        shape = tuple(logits.shape)
        self.vocabulary: int | None = shape[-1]
        if drafts is None:
            self.batch = self._sequences = shape[:-1]
        else:
            self.batch, self._sequences = (*drafts[:-1], drafts[-1] + 1), drafts[:-1]
        # Whom the settings, the seeds, the bias and the history belong to.
        self._owners: Batch = self._sequences

    def read(
        self,
        top_k: Array = None,
        top_p: Array = None,
        min_p: Array = None,
        temperature: Array = 1.0,
        convention: str = "huggingface",
        keep_ties: str = "none",
        seeds: Array = None,
        offsets: Array = None,
        generator: object = None,
        allow_unseeded: bool = False,
        requests: Array = None,
        bitmask: Array = None,
        bitmask_rows: Array = None,
        logit_bias: Array = None,
        bias_ids: Array = None,
        bias_values: Array = None,
        bias_counts: Array = None,
        repetition_penalty: Array = None,
        frequency_penalty: Array = None,
        presence_penalty: Array = None,
        output_counts: Array = None,
        prompt_mask: Array = None,
    ) -> None:
        """Checks and adds the settings, which `topk.sample` documents."""
        if requests is not None:
            self._use_slots(requests)
        # A filter that is off by its value stays in, so a prepared kernel serves it.
        if temperature is not None:
            self._add("temperature", temperature, self._owners)
        if top_k is not None:
            self._add("top_k", top_k, self._owners)
        if top_p is not None:
            self._add("top_p", top_p, self._owners)
        if min_p is not None:
            self._add("min_p", min_p, self._owners)
        if convention != "huggingface":
            _call.choose("convention", convention, CONVENTIONS)
            self.options["convention"] = convention
        if keep_ties != "none":
            _call.choose("keep_ties", keep_ties, _KEPT_TIES)
            self.options["keep_ties"] = keep_ties
        if bitmask is not None or bitmask_rows is not None:
            self._mask(bitmask, bitmask_rows)
        if bias_ids is not None or bias_values is not None or bias_counts is not None:
            if logit_bias is not None:
                raise ValueError("logit_bias cannot be given with the bias as arrays")
            self._bias(bias_ids, bias_values, bias_counts)
        elif logit_bias is not None:
            self._bias_by_dicts(logit_bias)
        if repetition_penalty is not None or prompt_mask is not None:
            self._penalize_repeats(repetition_penalty, prompt_mask, output_counts)
        if not (output_counts is frequency_penalty is presence_penalty is None):
            self._penalize_output(frequency_penalty, presence_penalty, output_counts)
        # This comes last, so that a refusal above leaves the generator as it was.
        self._seed(seeds, offsets, generator, allow_unseeded)

    def read_keywords(self, keywords: Mapping[str, Array]) -> None:
        """Like `read`, for a call that takes the settings as `**keywords`."""
        check_keywords(keywords)
        self.read(**keywords)

    def _add(self, name: str, value: Array, batch: Batch) -> None:
        """Adds a parameter: a number for all rows, or a list or an array."""
        check, dtype = PARAMETERS[name]
        if type(value) is float or type(value) is int:
            self.options[name], self.scalars[name] = "scalar", check(name, value)
        elif self.framework.owns(value):
            self.options[name] = "number" if dtype == "float32" else "integer"
            is_column = batch is not None and len(batch) == 1 and value.shape == batch
            self.inputs[name] = value if is_column else self._column(name, value, batch)
        elif isinstance(value, LISTS):
            like = self.inputs["logits"]
            self._add(name, to_array(self.framework, name, value, like), batch)
        elif isinstance(value, numbers.Number) or _call.is_symbol(value):
            self.options[name], self.scalars[name] = "scalar", check(name, value)
        else:
            kind = type(value).__name__
            raise TypeError(
                f"{name} must be a number, a list or an array like logits, not {kind}"
            )

    def _column(self, name: str, array: Array, batch: Batch) -> Array:
        if batch is None:
            if array.ndim == 0 or tuple(array.shape)[1:] not in ((), (1,)):
                raise ValueError(
                    f"{name} must have an element for each slot, beside requests, but "
                    f"is {tuple(array.shape)}"
                )
            return array
        rows = math.prod(batch)
        if math.prod(array.shape) == 1 and rows != 1:
            return self.framework.broadcast(array.reshape(1), (rows,))
        return _call.as_column(self.framework, name, array, batch)

    def add_matrix(self, name: str, kind: str, array: Array, batch: Batch) -> int:
        """Adds an input whose option is `kind`, and gives its width."""
        _call.require_array(self.framework, name, array, "logits")
        if batch is not None:
            array = _call.as_matrix(self.framework, name, array, batch)
        elif array.ndim != 2:
            raise ValueError(f"{name} must have 2 dimensions, but has {array.ndim}")
        self.options[name] = kind
        self.inputs[name] = self.framework.with_dense_rows(array)
        width: int = array.shape[-1]
        return width

    def _add_bits(self, name: str, array: Array, batch: Batch) -> None:
        words = self.add_matrix(name, "yes", array, batch)
        if self.vocabulary is not None and 32 * words < self.vocabulary:
            raise ValueError(
                f"{name} must have {(self.vocabulary + 31) // 32} words a row, for "
                f"{self.vocabulary} tokens, but has {words}"
            )

    def _use_slots(self, requests: Array) -> None:
        if isinstance(requests, LISTS):
            like = self.inputs["logits"]
            requests = to_array(self.framework, "requests", requests, like)
        self._add("requests", requests, self._sequences)
        self._owners = None
        # 0 stands for all rows, as it does in the program's `rows_per_seed`.
        self._rows_per_slot = 0
        if self.framework.owns(requests):
            self._rows_per_slot = self._count_sharing_rows("requests", requests)

    def _count_sharing_rows(self, name: str, array: Array) -> int:
        if array.shape == self._sequences:
            return 1
        return _call.count_sharing_rows(name, array, self._sequences)

    def _mask(self, bitmask: Array, rows: Array) -> None:
        if bitmask is None:
            raise ValueError("bitmask_rows needs a bitmask")
        self._add_bits("bitmask", bitmask, self.batch if rows is None else None)
        if rows is not None:
            self._add("bitmask_rows", rows, self.batch)

    def _bias(self, ids: Array, values: Array, counts: Array) -> None:
        width = self.add_matrix("bias_ids", "index_type", ids, self._owners)
        other = self.add_matrix("bias_values", "float", values, self._owners)
        if other != width:
            raise ValueError(
                f"bias_values must be {width} wide, as bias_ids is, but is {other}"
            )
        self.options["bias"] = round_up("bias_ids's width", width, _BIAS_CLASSES)
        if counts is not None:
            self._add("bias_counts", counts, self._owners)

    def _bias_by_dicts(self, biases: Array) -> None:
        if not isinstance(biases, (list, tuple)):
            if self._owners is None and isinstance(biases, Mapping):
                raise ValueError("logit_bias must be a list, beside requests")
            biases = [biases]
        ids, values, width = flatten_biases(biases, self.vocabulary)
        # Their lengths change from step to step, so the usual ones share one kernel.
        most = round_up("logit_bias's length", width, _BIAS_CLASSES[1:])
        for name, kind, flat, dtype in (
            ("bias_ids", "index_type", ids, "int32"),
            ("bias_values", "float", values, "float32"),
        ):
            array = self.framework.from_numbers(self.inputs["logits"], flat, dtype)
            array = array.reshape(len(biases), width)
            if self._owners is not None:
                array = _call.as_matrix(
                    self.framework, "logit_bias", array, self._owners
                )
            self.options[name], self.inputs[name] = kind, array
        self.options["bias"] = most

    def _penalize_repeats(self, penalty: Array, prompt: Array, counts: Array) -> None:
        if penalty is None:
            raise ValueError("prompt_mask needs repetition_penalty")
        if prompt is None and counts is None:
            raise ValueError("repetition_penalty needs output_counts or prompt_mask")
        self._add("repetition_penalty", penalty, self._owners)
        if prompt is not None:
            self._add_bits("prompt_mask", prompt, self._owners)

    def _penalize_output(
        self, frequency: Array, presence: Array, counts: Array
    ) -> None:
        penalties = {"frequency_penalty": frequency, "presence_penalty": presence}
        for name, penalty in penalties.items():
            if penalty is not None:
                if counts is None:
                    raise ValueError(f"{name} needs output_counts")
                self._add(name, penalty, self._owners)
        if frequency is presence is None and "repetition_penalty" not in self.options:
            raise ValueError("output_counts needs a penalty")
        width = self.add_matrix("output_counts", "index_type", counts, self._owners)
        if self.vocabulary is not None and width < self.vocabulary:
            raise ValueError(
                f"output_counts must have {self.vocabulary} columns or more, but has "
                f"{width}"
            )

    def _seed(
        self, seeds: Array, offsets: Array, generator: object, allow_unseeded: bool
    ) -> None:
        self._add("offsets", 0 if offsets is None else offsets, self._sequences)
        if seeds is None:
            if self._owners is not None:
                self._add_seed_array(self._draw(generator))
                return
            # The program keeps seeds by slot, but spare ones by row.
            self._add("seeds", -1, None)
            self._add("spare_seeds", self._draw(generator), self._sequences)
            return
        framework = self.framework
        is_array = type(seeds) is not int and framework.owns(seeds)
        if not is_array and isinstance(seeds, LISTS):
            if any(seed is None for seed in seeds):
                if not allow_unseeded and any(x in (-1, 2**64 - 1) for x in seeds):
                    raise ValueError("seeds cannot hold both None and -1, its mark")
                seeds, allow_unseeded = [-1 if x is None else x for x in seeds], True
            seeds = to_array(framework, "seeds", seeds, self.inputs["logits"])
            is_array = True
        if generator is not None and not allow_unseeded:
            raise ValueError("generator and seeds cannot both be given")
        if is_array and framework.is_key(seeds):
            seeds = self._from_keys(seeds, offsets is not None)
        elif offsets is None:
            raise ValueError(
                "seeds needs offsets, or every step would draw the same random number. "
                "Pass each token's position, as in sample(logits, seeds=33, "
                "offsets=step), or pass a generator in place of seeds"
            )
        if is_array:
            self._add_seed_array(seeds)
        else:
            self._add("seeds", seeds, None)
        if allow_unseeded:
            self._add("spare_seeds", self._draw(generator), self._sequences)

    def _draw(self, generator: object) -> Array:
        rows = math.prod(self._sequences)
        return self.framework.draw_seeds(self.inputs["logits"], rows, generator)

    def _from_keys(self, keys: Array, has_offsets: bool) -> Array:
        could_be_seeds = self._owners is None or _call.fits(keys.shape, self._owners)
        if has_offsets and keys.dtype == "uint32" and could_be_seeds:
            raise ValueError(
                "seeds could be keys from PRNGKey, or a seed for each row or request. "
                "Pass keys from jax.random.key, or seeds as int32"
            )
        return self.framework.seeds_of_key(keys)

    def _add_seed_array(self, seeds: Array) -> None:
        """Rows that share a seed must each get a stream of their own."""
        strides = self.framework.strides(seeds)
        if self._owners is None:
            sharing = 0 if strides[:1] == (0,) else self._rows_per_slot
        else:
            if 0 in strides:
                seeds = seeds[tuple(slice(None if step else 1) for step in strides)]
            sharing = self._count_sharing_rows("seeds", seeds)
        self._add("seeds", seeds, self._owners)
        self.options["shared_seeds"], self.scalars["rows_per_seed"] = "yes", sharing


_KEYWORDS = tuple(inspect.signature(Settings.read).parameters)[1:]


def check_keywords(keywords: Mapping[str, Array]) -> None:
    for name in keywords:
        if name not in _KEYWORDS:
            raise TypeError(f"{name} is no argument of this call")
