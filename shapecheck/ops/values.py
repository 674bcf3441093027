"""What operations take and give, besides tensors, sizes and Python's own constants, tuples and dicts."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, TypeAlias

from shapecheck.core.axes import Axis
from shapecheck.core.layers import Layer
from shapecheck.core.location import Site
from shapecheck.core.sizes import Form, Symbol, symbol
from shapecheck.core.tensors import Tensor, Trail

Value: TypeAlias = Any


class Unknown:
    """A value that could not be followed, and why.

    Used as a number or as an array it becomes a variable, the same one each time. `lead` is its first axis,
    or that of its parts, where that much is known.
    """

    __slots__ = ("_size", "lead", "name", "parts", "site", "tensor", "trail", "why")

    def __init__(self, why: str = "", site: Site | None = None, name: str = "", lead: Axis | None = None) -> None:
        self.why = why
        self.site = site
        self.name = name
        self.lead = lead
        self.trail: Trail | None = None
        self.tensor: Tensor | None = None
        self.parts: dict[object, Value] | None = None
        self._size: Form | None = None

    def part(self, key: object, name: str = "") -> Value:
        """An attribute or item of it."""
        if self.parts is None:
            self.parts = {}
        if key not in self.parts:
            part = self.parts[key] = Unknown(self.why, self.site, name, self.lead)
            part.trail = self.trail
        return self.parts[key]

    def as_size(self) -> Form:
        if self._size is None:
            self._size = symbol(self.name)
        return self._size

    def as_tensor(self, rank: int) -> Tensor:
        if self.tensor is None:
            axes = [self.lead if self.lead and position == 0 else Axis() for position in range(rank)]
            self.tensor = Tensor(tuple(axes), guessed=True, trail=self.trail, name=self.name)
        return self.tensor

    def __repr__(self) -> str:
        return f"Unknown({self.why})"


@dataclass(slots=True, eq=False)
class Many:
    """Any number of like values: `element` is the one at `index`, a position along `axis`."""

    element: Value
    axis: Axis
    index: Symbol


@dataclass(slots=True, eq=False)
class Items:
    """A list. It holds `known` values one by one, until a loop makes it `many`."""

    known: list[Value] = field(default_factory=list)
    many: Many | None = None
    born: tuple[object, ...] = ()  # the loops and undecided branches that it was made in


@dataclass(slots=True, eq=False)
class Thing:
    """A library's object. The table holds its methods as "KIND.METHOD", and `fields` are its attributes."""

    kind: str
    site: Site
    fields: dict[str, Value] = field(default_factory=dict)
    layer: Layer | None = None


@dataclass(slots=True, eq=False)
class Either:
    """One of several values, depending on a branch that could not be decided."""

    options: tuple[Value, ...]


class Shape(tuple[Any, ...]):
    """A tensor's `.shape`. It knows its tensor, because unpacking it tells the rank."""

    tensor: Tensor
