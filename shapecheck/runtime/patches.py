"""Attributes of other people's classes that are replaced for a while."""

import inspect
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeAlias

Args: TypeAlias = tuple[Any, ...]
Kwargs: TypeAlias = dict[str, Any]
Function: TypeAlias = Callable[..., Any]

_signature = lru_cache(maxsize=64)(inspect.signature)


class Patches:
    def __init__(self) -> None:
        self._undo: list[Callable[[], object]] = []

    def wrap(self, owner: Any, name: str, make: Callable[[Function], Function]) -> None:
        """Replace a function with `make(function)`, under the same name and signature."""
        original, is_own = getattr(owner, name), name in vars(owner)
        replacement = wraps(original)(make(original))
        replacement.__signature__ = _signature(original)  # type: ignore[attr-defined]  # Keras reads it
        setattr(owner, name, replacement)

        def undo() -> None:
            if vars(owner).get(name) is not replacement:
                return  # someone has wrapped ours in turn; it does nothing while nothing is watched
            if is_own:
                setattr(owner, name, original)
            else:
                delattr(owner, name)

        self._undo.append(undo)

    def on_undo(self, action: Callable[[], object]) -> None:
        self._undo.append(action)

    def undo(self) -> None:
        while self._undo:
            self._undo.pop()()
