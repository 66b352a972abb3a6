from collections.abc import Callable, Mapping
from typing import Any

_Range = tuple[int, int] | None

version: str
xla_host_handler: object
xla_gpu_handler: object

def deny_to_xla(gpu: int | None, device: str, reason: str, /) -> None: ...

class Exporter:
    def __init__(
        self, to_capsule: Callable[[Any], object], usual_type: type | None, /
    ) -> None: ...

class Device:
    def __init__(
        self, name: str, gpu: int | None, waits: bool, releases_early: bool, /
    ) -> None: ...
    def launch(
        self,
        exporter: Exporter,
        source: str,
        options: Mapping[str, int | str] | None,
        inputs: Mapping[str, object],
        outputs: Mapping[str, object],
        scalars: Mapping[str, float],
        stream: int,
        prepare: tuple[_Range, _Range, _Range] | None,
        framework: object,
        /,
    ) -> None: ...
    def describe(self, text: bytes, /) -> tuple[str, list[tuple[Any, ...]]]: ...
    def offer_to_xla(self, gpu: int | None, device: str, /) -> None: ...
    def add_bundle(self, bundle: bytes, /) -> None: ...
    def freeze(self) -> None: ...
    def unfreeze(self) -> None: ...
    def check_health(self) -> None: ...
    def counters(self) -> tuple[int, int, int, int, int]: ...
