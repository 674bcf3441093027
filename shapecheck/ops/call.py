"""One call of an operation, with readers for its arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, TypeVar

from shapecheck.core.axes import Axis
from shapecheck.core.facts import Fact
from shapecheck.core.location import Site
from shapecheck.core.sizes import Form, Size, number, symbol
from shapecheck.core.tensors import Library, Tensor, Trail, join_trails
from shapecheck.ops.values import Either, Items, Shape, Unknown, Value

if TYPE_CHECKING:
    from shapecheck.ops.table import Host

F = TypeVar("F", bound=Fact)

USUAL_RANK = 3
MAX_RANK = 12
UNSEEN_ARGUMENTS = "**"  # the keyword under which a `*args` or `**kwargs` that could not be followed is passed


class Lost(Exception):
    """The operation cannot be followed; its result is unknown."""

    def __init__(self, why: str, site: Site | None = None) -> None:
        self.why = why
        self.site = site


class Call:
    __slots__ = ("args", "host", "kwargs", "name", "site")

    def __init__(self, host: Host, name: str, args: Sequence[Value], kwargs: Mapping[str, Value], site: Site) -> None:
        self.host = host
        self.name = name
        self.args = args
        self.kwargs = kwargs
        self.site = site

    @property
    def verb(self) -> str:
        return self.name.rpartition(".")[2]

    @property
    def library(self) -> Library:
        """The library that the call belongs to; for a method, that of its array."""
        root = self.name.partition(".")[0]
        if root in _LIBRARIES:
            return _LIBRARIES[root]
        return self.args[0].library if self.args and isinstance(self.args[0], Tensor) else ""

    def get(self, position: int | None, names: str = "", default: Value = None) -> Value:
        """The argument at `position`, or under one of the space-separated `names`."""
        if position is not None and position < len(self.args):
            return narrow(self.args[position])
        if self.kwargs:
            for name in names.split():
                if name in self.kwargs:
                    return narrow(self.kwargs[name])
            if UNSEEN_ARGUMENTS in self.kwargs:
                return Unknown("it may be among unpacked arguments", self.site)
        return default

    def tensor(
        self, position: int | None = 0, names: str = "input x a tensor inputs", rank: int | None = None
    ) -> Tensor:
        """An array argument. If its rank was only guessed, it becomes `rank`."""
        return as_tensor(self.get(position, names), rank)

    def integer(self, position: int | None, names: str, default: int | None = None) -> int:
        value = number(self.get(position, names, default))
        if value is None:
            raise Lost(f"the {names.partition(' ')[0]} of {self.verb} is not known")
        return value

    def size(self, position: int | None, names: str, default: Size | None = None) -> Size:
        return as_size(self.get(position, names, default))

    def flag(self, position: int | None, names: str, default: bool = False) -> bool | None:
        return as_flag(self.get(position, names, default))

    def rest(self, position: int, names: str) -> list[Value]:
        """A shape or list of axes, written as one sequence or as the remaining arguments."""
        if len(self.args) > position + 1:
            if UNSEEN_ARGUMENTS in self.kwargs:
                raise Lost("the unpacked arguments are not known")
            return [narrow(value) for value in self.args[position:]]
        value = self.get(position, names, ())
        if isinstance(value, Unknown) or (UNSEEN_ARGUMENTS in self.kwargs and not isinstance(value, tuple | Items)):
            raise Lost(f"the {names.partition(' ')[0]} of {self.verb} is not known")
        return as_list(value)

    def refuse(self, positions: int | None = None, names: str = "") -> None:
        """Give up on a call with more than so many positional arguments, or with one of these keywords set."""
        extra = self.args[positions:] if positions is not None else ()
        given = [*extra, *(self.kwargs.get(name) for name in names.split())]
        if any(value is not None and value is not False for value in given):
            raise Lost(f"this form of {self.verb} is not followed")

    def emit(self, fact: F, *inputs: Tensor) -> F:
        """Record `fact`, which follows from what happened to `inputs`."""
        fact.trail = join_trails(tensor.trail for tensor in inputs)
        self.host.facts.append(fact)
        return fact

    def apply(self, name: str, *args: Value, **kwargs: Value) -> Value:
        return self.host.apply(name, args, kwargs, self.site)


_LIBRARIES: dict[str, Library] = {
    "numpy": "numpy",
    "scipy": "numpy",
    "sklearn": "numpy",
    "pandas": "pandas",
    "torch": "torch",
    "keras": "keras",
    "tensorflow": "keras",
}


def after(fact: Fact, tensor: Tensor) -> Tensor:
    """Mark the new `tensor` as a result of `fact`."""
    tensor.trail = Trail(fact, (fact.trail,) if fact.trail else ())
    return tensor


def narrow(value: Value) -> Value:
    """Of "this or None", the one that an operation can be given."""
    if type(value) is not Either:
        return value
    options = [option for option in value.options if option is not None]
    single = len(options) == 1 and not isinstance(options[0], int | Form | str)
    return options[0] if single else value


def as_tensor(value: Value, rank: int | None = None) -> Tensor:
    value = narrow(value)
    if type(value) is Unknown:
        value = value.as_tensor(USUAL_RANK if rank is None else rank)
    if type(value) is not Tensor:
        raise Lost("the value is not known to be an array")
    if rank is not None and value.guessed and value.rank != rank:
        refit(value, rank)
    return value


def refit(tensor: Tensor, rank: int) -> None:
    """Correct a guessed rank in place. Leading axes and the last one stay, which is where operations count from."""
    if rank > MAX_RANK:
        raise Lost("the array has too many axes")
    old = tensor.axes
    if rank > len(old):
        settled = len(old) > 1 and (old[-1].identity.claims or number(old[-1].size) is not None)
        kept = old[:-1] if settled else old
        tensor.axes = (*kept, *(Axis() for _ in range(rank - len(old))), *old[len(kept) :])
    elif rank > 1 and (old[-1].identity.claims or number(old[-1].size) is not None):
        tensor.axes = (*old[: rank - 1], old[-1])
    else:
        tensor.axes = old[:rank]


def as_size(value: Value) -> Size:
    if type(value) is int or type(value) is Form:
        return value
    return value.as_size() if isinstance(value, Unknown) else symbol()


def as_flag(value: Value) -> bool | None:
    if value is None or isinstance(value, bool):
        return bool(value)
    known = number(value)
    return None if known is None else bool(known)


def as_list(value: Value) -> list[Value]:
    """A sequence's values; a lone value is a sequence of one."""
    if isinstance(value, Items):
        if value.many:
            raise Lost("the length of the list is not known")
        return [narrow(each) for each in value.known]
    if isinstance(value, Shape) and value.tensor.guessed:
        raise Lost("the rank of the array is not known")
    return [narrow(each) for each in value] if isinstance(value, tuple | list) else [value]


def position_in(tensor: Tensor, dim: Value, extra: int = 0) -> int:
    """`dim` as a position among the axes, counting `extra` new ones."""
    position = number(dim)
    if position is None:
        raise Lost("the axis is not known")
    needed = (position + 1 if position >= 0 else -position) - extra
    if needed > tensor.rank:
        if not tensor.guessed:
            raise Lost(f"axis {position} does not exist")
        refit(tensor, needed)
    return position % (tensor.rank + extra)
