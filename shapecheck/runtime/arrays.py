"""Real arrays of any library, read without importing one."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

from shapecheck.core.tensors import Library

Shape: TypeAlias = tuple[int | None, ...]

MAX_PARTS = 64
MAX_DEPTH = 3


def shape_of(value: Any) -> Shape | None:
    """The shape of an array, with None for sizes that are left open; None if it is not an array."""
    try:
        shape = value.shape
        if type(shape).__name__ == "TensorShape":
            shape = tuple(shape.as_list())
        if not isinstance(shape, tuple):  # the stand-ins of tracers such as torch.fx have no real one
            return None
        return tuple(size if type(size) is int else None for size in shape)
    except Exception:  # also nested tensors, and parameters that are not initialised yet
        return None


def library_of(value: object) -> Library:
    torch = sys.modules.get("torch")
    if isinstance(value, getattr(torch, "Tensor", ())):
        return "torch"
    return "numpy" if type(value).__module__.startswith(("numpy", "pandas")) else "keras"


def arrays_in(value: object, depth: int = MAX_DEPTH) -> Iterator[Any]:
    """The arrays in a batch, which may be nested in tuples, lists and dicts."""
    if isinstance(value, tuple | list | Mapping):
        if depth and len(value) <= MAX_PARTS and not hasattr(value, "batch_sizes"):  # not a packed sequence
            for part in value.values() if isinstance(value, Mapping) else value:
                yield from arrays_in(part, depth - 1)
    elif shape_of(value) is not None:
        yield value
