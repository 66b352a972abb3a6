"""The devices that this process has used, and what concerns all of them."""

import functools
import os
import sys
import threading
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TypeVar

from ._native import Device

T = TypeVar("T")
Range = tuple[int, int]

# The rows, columns and k that `prepare` is asking for.
preparing: ContextVar[tuple[Range | None, Range | None, Range | None] | None] = (
    ContextVar("preparing", default=None)
)

# It guards the devices and the lazy imports. A fork waits for it, or the child could
# inherit it, or a module's import lock, from a thread that the child does not have.
lock = threading.RLock()
_devices: dict[tuple[int | str, bool, bool], Device] = {}
_bundles: list[bytes] = []
_frozen = False
os.register_at_fork(
    before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
)


def report_progress(done: int, total: int) -> None:
    """Called while kernels compile. Entering it lets Python handle Ctrl-C."""
    if preparing.get() and total > 1 and sys.stderr and sys.stderr.isatty():
        line = f"topk: prepared {done} of {total} kernels" if done < total else ""
        print(f"\r\x1b[K{line}", end="", file=sys.stderr, flush=True)


def choose_host(array: str, asked: str | None) -> str:
    name = (os.environ.get("TOPK_DEVICE") or "cpu") if asked is None else asked
    if name != "cpu" and name.partition(":")[0] != "emulator":
        setting = "TOPK_DEVICE" if asked is None else "device"
        raise ValueError(
            f"{array} is on the host, so {setting} must be 'cpu' or 'emulator', "
            f"not {name!r}"
        )
    return name


def find_device(
    array: str, gpu: int, asked: str | None, waits: bool, is_drop_in: bool
) -> Device:
    """The device for the named array on a GPU, or on the host if `gpu` is negative."""
    if gpu >= 0 and asked is not None and asked not in ("cuda", f"cuda:{gpu}"):
        raise ValueError(f"device is {asked!r}, but {array} is on cuda:{gpu}")
    where = gpu if gpu >= 0 else choose_host(array, asked)
    key = where, waits, is_drop_in
    return _devices.get(key) or _open(key)


def _open(key: tuple[int | str, bool, bool]) -> Device:
    where, waits, is_drop_in = key
    with lock:
        if key not in _devices:
            gpu = where if isinstance(where, int) else None
            name = str(where) if gpu is None else f"cuda:{gpu}"
            device = Device(name, gpu, waits, not is_drop_in)
            for bundle in _bundles:
                device.add_bundle(bundle)
            if _frozen:
                device.freeze()
            _devices[key] = device
        return _devices[key]


@functools.cache
def _open_reader() -> Device:
    return Device("cpu", None, False, False)


def find_reader() -> Device:
    """A device that launches nothing. It reads bundles and programs without a GPU."""
    with lock:
        return _open_reader()


def load_bundle(path: str | os.PathLike[str]) -> None:
    """Gives every device, open or not, the kernels that `topk compile` wrote to a file.

    A call that the bundle covers then needs no compiler. A bundle is code, so take it
    only from those you trust.

    Raises:
        OSError: If the file cannot be read.
        ValueError: If it is no bundle, or is damaged or too new.
    """
    with open(os.fspath(path), "rb") as file:
        bundle = file.read()
    with lock:
        try:
            for device in (find_reader(), *_devices.values()):
                device.add_bundle(bundle)
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from None
        _bundles.append(bundle)


def _to_range(name: str, bounds: int | Range | None) -> Range | None:
    match bounds:
        case None:
            return None
        case int():
            return _to_range(name, (bounds, bounds))
        case (int(least), int(most)) if 0 <= least <= most < 2**31:
            return least, most
        case (int(), int()):
            raise ValueError(f"{name} must rise, from 0 to 2**31 - 1, but is {bounds}")
    raise TypeError(f"{name} must be an int or a pair of them, but is {bounds!r}")


def prepare(
    function: Callable[[], T],
    *,
    rows: int | Range | None = None,
    columns: int | Range | None = None,
    k: int | Range | None = None,
) -> T:
    """Calls `function`, and loads the kernels that its launches can need.

    Each launch that it makes, through any call of topk, is prepared for every shape in
    the ranges, with the same options, types and device. A range is an inclusive pair;
    without one, the launch's own value stands. Returns what `function` does.

    >>> topk.prepare(lambda: topk.select(logits, 50), rows=(1, 256))
    """
    if not callable(function):
        raise TypeError(f"function must be callable, not {type(function).__name__}")
    token = preparing.set(
        (_to_range("rows", rows), _to_range("columns", columns), _to_range("k", k))
    )
    try:
        return function()
    finally:
        preparing.reset(token)


def _set_frozen(frozen: bool) -> None:
    global _frozen
    with lock:
        _frozen = frozen
        for device in _devices.values():
            (device.freeze if frozen else device.unfreeze)()


def freeze() -> None:
    """From now on, a call that would compile or load raises `NotPreparedError`."""
    _set_frozen(True)


def unfreeze() -> None:
    """Undoes `freeze`."""
    _set_frozen(False)


@dataclass(frozen=True)
class Counters:
    """What this process has done, on all devices."""

    compiles: int = 0
    """Kernels that were compiled."""
    cache_hits: int = 0
    """Kernels that came from the disk cache."""
    cache_errors: int = 0
    """Entries of the disk cache that were damaged or could not be written."""
    launches: int = 0
    """Launches that were enqueued or captured."""
    bundle_loads: int = 0
    """Kernels that came from a bundle."""


def counters() -> Counters:
    """Counts the launches so far, and where their kernels came from."""
    each = [device.counters() for device in list(_devices.values())]
    return Counters(*map(sum, zip(*each, strict=True)))


def check_health() -> None:
    """Raises `ContextLostError` if a GPU that topk has used needs a restart.

    It waits for no work, and disturbs no graph capture.
    """
    for device in list(_devices.values()):
        device.check_health()
