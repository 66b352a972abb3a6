"""`topk.group`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic

from . import _call
from ._frameworks import framework_of
from ._frameworks.base import Array, Arrays, Launch, Options
from ._result import A, require_mutable

# As in lib/Programs/Group.cpp, whose messages would not be in the caller's words.
MOST_EXPERTS = 4095
_MOST_BLOCK_SIZE = 65_536

_LISTS = ("positions", "labels", "total")
_NAMES_WITH_OUT = {name: f"out.{name}" for name in (*_LISTS, "starts")}


@dataclass
class Groups(Generic[A]):
    """What `group` returns, all int32. It unpacks as `positions, labels, total`."""

    positions: A
    """Each expert's positions in the flattened ids, padded with the number of ids."""
    labels: A
    """The expert of each block of `positions`, and then -1."""
    total: A
    """(1,): the slots of `positions` that the experts' blocks take."""
    starts: A | Any = None
    """(experts + 1,): each expert's first slot, and then the total."""

    def __iter__(self) -> Iterator[A]:
        return iter((self.positions, self.labels, self.total))


class Grouping:
    """One launch of the grouping. Each method checks some arguments, and adds them.

    `names` has the caller's word for each argument that it spells otherwise.
    """

    def __init__(
        self, ids: Array, experts: int, block_size: int, names: _call.Names
    ) -> None:
        self._names = names
        self.framework = framework_of(ids, self._name("ids"))
        self.experts = _call.between(self._name("experts"), experts, 1, MOST_EXPERTS)
        self.block_size = _call.between("block_size", block_size, 1, _MOST_BLOCK_SIZE)
        self._bins = self.experts
        self._options: Options = {
            "ids": "index_type",
            "experts": self.experts,
            "block_size": self.block_size,
        }
        self._ids = self._as_indices(ids.reshape(-1))
        self.count: int = self._ids.shape[0]
        self._inputs: Arrays = {"ids": self._ids}
        self._outputs: Arrays = {}

    def _name(self, ours: str) -> str:
        return self._names.get(ours, ours)

    def _as_indices(self, vector: Array) -> Array:
        return self.framework.with_dense_rows(_call.as_index(self.framework, vector))

    def _check_vector(self, name: str, array: Array, least: int) -> None:
        name = self._name(name)
        if not self.framework.owns(array):
            kind, ids = type(array).__name__, self._name("ids")
            raise TypeError(f"{name} must be an array like {ids}, not {kind}")
        if array.ndim != 1 or array.shape[0] < least:
            raise ValueError(
                f"{name} must be a vector of at least {least}, but is "
                f"{tuple(array.shape)}"
            )

    def map(self, expert_map: Array, *, only_labels: bool = False) -> None:
        if expert_map is None:
            return
        self._check_vector("expert_map", expert_map, self.experts)
        self._options["expert_map"] = "index_type"
        self._inputs["expert_map"] = self._as_indices(expert_map)
        if only_labels:
            self._options["map_labels"] = "yes"

    def list_strays(self, *, counted: bool) -> None:
        self._options["strays"] = "counted" if counted else "listed"
        self._bins += 1

    def add_output(self, name: str, array: Array, least: int) -> None:
        self._check_vector(name, array, least)
        self._options[name], self._outputs[name] = "yes", array

    def most_blocks(self) -> int:
        """The blocks that some ids would take."""
        padding = min(self.count, self._bins) * (self.block_size - 1)
        return (self.count + padding) // self.block_size

    def empty(self, length: int) -> Array:
        return self.framework.empty(self._ids, (length,), "int32")

    def allocate(self, slots: int, totals: int = 1) -> tuple[Array, Array, Array]:
        if slots >= 2**31:
            raise ValueError(
                f"{self._name('ids')} and their padding may take {slots} slots, which "
                "int32 cannot number"
            )
        blocks = (slots + self.block_size - 1) // self.block_size
        return self.empty(slots), self.empty(blocks), self.empty(totals)

    def run(
        self,
        lists: tuple[Array, Array, Array],
        device: object = None,
        *,
        overwrites: bool = False,
        is_drop_in: bool = False,
    ) -> dict[str, Array]:
        """Gives the positions, the labels and the total, and then any other output."""
        if overwrites:
            # Shorter outputs would lose ids, and only the device would know.
            blocks = self.most_blocks()
            least = (blocks * self.block_size, blocks, 1)
            for name, array, length in zip(_LISTS, lists, least, strict=True):
                self._check_vector(name, array, length)
        launch = Launch(
            "group",
            self._options,
            self._inputs,
            {**dict(zip(_LISTS, lists, strict=True)), **self._outputs},
            {},
            _call.to_device(device),
            overwrites,
            is_drop_in,
        )
        _call.launch(self.framework, launch, self._names)
        return launch.outputs


def group(
    ids: A,
    experts: int,
    block_size: int = 1,
    *,
    expert_map: A | None = None,
    starts: bool = False,
    out: Groups[A] | tuple[A, A, A] | None = None,
    device: str | None = None,
) -> Groups[A]:
    """Lists a batch's choices of experts by expert, in one launch.

    The positions of expert 0 in the flattened ids come first, in rising order, then
    those of expert 1, and so on. Each expert is padded to whole blocks, so one that no
    token chose takes none. With k choices for each token, a position's token is
    `position // k`. The arrays have room for any ids of this shape.

    Args:
        ids: A torch, CuPy, JAX or NumPy array of integers, of any shape. One outside
            [0, experts), such as the -1 of a padded token, is left out.
        experts: From 1 to 4,095.
        block_size: From 1 to 65,536. Each size is a kernel of its own.
        expert_map: For each expert, the id that replaces it, or -1 to leave it out.
        starts: Whether to return where each expert starts.
        out: The arrays to write, which must have room for any ids. Its `starts` takes
            the place of that argument.
        device: As for `select`.

    Raises:
        TypeError, ValueError: For a bad argument, by name, before any launch.
        topk.Error: If the device or the compiler fails.
    """
    grouping = Grouping(ids, experts, block_size, _NAMES_WITH_OUT)
    grouping.map(expert_map)
    result: Groups[Array]
    if out is None:
        result = Groups(
            *grouping.allocate(grouping.most_blocks() * grouping.block_size),
            grouping.empty(grouping.experts + 1) if starts else None,
        )
    else:
        require_mutable(grouping.framework, "out")
        is_triple = isinstance(out, (tuple, list)) and len(out) == 3
        if not is_triple and not isinstance(out, Groups):
            raise TypeError("out must be a topk.Groups or (positions, labels, total)")
        result = out if isinstance(out, Groups) else Groups(*out)
    if result.starts is not None:
        grouping.add_output("starts", result.starts, grouping.experts + 1)
    lists = result.positions, result.labels, result.total
    outputs = grouping.run(lists, device, overwrites=out is not None)
    return Groups(**outputs) if out is None else result
