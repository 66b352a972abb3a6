"""The variants that a function has recorded, and when it must record one again."""

import inspect
import warnings
from collections.abc import Callable
from typing import NamedTuple

from .._watch import Watch
from .parameters import Arguments, Parameter, Trait, identify
from .record import record
from .shortcut import Shortcut, write_shortcut
from .variant import Variant

# A constant may be a new object at each call, as a lambda is, and each gets a variant.
_MOST_VARIANTS = 256
# Each shortcut that a call misses adds to its host time.
_MOST_RECENT = 8


class Known(NamedTuple):
    variant: Variant
    watch: Watch
    """What the recording may have read."""
    traits: list[Trait]
    shortcuts: dict[tuple[type, ...], Shortcut]
    """By the types of a call's arguments."""


class Variants:
    def __init__(
        self, function: Callable[..., object], parameters: tuple[Parameter, ...]
    ) -> None:
        self._function, self._parameters = function, parameters
        self._constants = [i for i, x in enumerate(parameters) if x.mark == "constant"]
        self.known: dict[tuple[Trait, ...], Known] = {}
        self.recent: list[Shortcut] = []

    def add_recent(self, known: Known, given: Arguments) -> None:
        """Offers later calls a shortcut, after these arguments have been launched."""
        variant, watch, traits, shortcuts = known
        if watch.blind_spot:
            return
        types = tuple(map(type, given))
        if not (shortcut := shortcuts.get(types)):
            shortcut = write_shortcut(variant, watch, self._parameters, traits, given)
            shortcuts[types] = shortcut
        if shortcut not in self.recent:
            self.recent = [shortcut, *self.recent][:_MOST_RECENT]

    def find(self, traits: list[Trait]) -> Known:
        identities = traits.copy() if self._constants else traits
        for position in self._constants:
            identities[position] = identify(traits[position])
        key = tuple(identities)
        known = self.known.get(key)
        if known is None or known.watch.blind_spot or known.watch.find_change():
            if known is None and len(self.known) >= _MOST_VARIANTS:
                self.known = {}
            known = self.known[key] = self._record(traits, is_first=known is None)
        return known

    def _record(self, traits: list[Trait], is_first: bool) -> Known:
        variant = record(self._function, self._parameters, traits)
        constants = [(self._parameters[i].name, traits[i]) for i in self._constants]
        watch = Watch([("the function", self._function), *constants])
        if watch.blind_spot and is_first:
            code = inspect.unwrap(self._function).__code__
            warnings.warn_explicit(
                f"{code.co_name} is recorded again at each call, which is slow, since "
                f"{watch.blind_spot} could change unseen; pass it as an argument, or "
                "make it a tuple of numbers",
                RuntimeWarning,
                code.co_filename,
                code.co_firstlineno,
            )
        return Known(variant, watch, traits, {})
