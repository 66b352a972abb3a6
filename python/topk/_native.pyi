from collections.abc import Callable, Mapping
from typing import Any

_Range = tuple[int, int] | None

version: str

class Device:
    def __init__(self, name: str, gpu: int | None, waits: bool, /) -> None: ...
    def launch(
        self,
        exporter: Callable[[Any], object],
        inputs: Mapping[str, object],
        outputs: Mapping[str, object],
        options: Mapping[str, int],
        stream: int,
        prepare: tuple[_Range, _Range, _Range] | None,
        /,
    ) -> None: ...
    def freeze(self) -> None: ...
    def unfreeze(self) -> None: ...
    def check_health(self) -> None: ...
    def counters(self) -> tuple[int, int, int, int]: ...
