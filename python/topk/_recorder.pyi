from collections.abc import Callable

# The language's own calls are reached through topk.language._recording.calls.
def record(
    name: str, body: Callable[[], None], locate: Callable[[], tuple[str, int]], /
) -> str: ...
