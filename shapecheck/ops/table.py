"""The table of operations, and the one way to run an entry."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence

from shapecheck.core.facts import Fact
from shapecheck.core.judgement import Options
from shapecheck.core.location import Site
from shapecheck.core.tensors import Tensor, Trail, join_trails
from shapecheck.ops.call import Call, Lost
from shapecheck.ops.values import Items, Many, Thing, Unknown, Value

Operation = Callable[[Call], Value]

TABLE: dict[str, Operation] = {}


def op(*groups: str) -> Callable[[Operation], Operation]:
    """Enter a function in the table. A group "torch|Tensor: sum mean" stands for its four qualified names."""

    def register(operation: Operation) -> Operation:
        for group in groups:
            owners, _, names = group.partition(":")
            for name in (f"{owner}.{name}" for owner in owners.split("|") for name in names.split()):
                if TABLE.setdefault(name, operation) is not operation:
                    raise ValueError(f"{name} is in the table twice")
        return operation

    return register


class Host:
    """A driver as operations see it. It collects their facts; the linter extends it to run the user's code."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.facts: list[Fact] = []
        self.entry: Site | None = None  # the call of the outermost running model, if any
        self.seed: tuple[object, int] | None = None  # the global random seed, and the draws since

    def apply(self, name: str, args: Sequence[Value], kwargs: Mapping[str, Value], site: Site) -> Value:
        """Run the entry `name`. Methods are "Tensor.METHOD" or "KIND.METHOD", with the object first."""
        operation = TABLE.get(name)
        try:
            if operation is None:
                raise Lost(f"{name} is not an operation that shapecheck follows")
            result = operation(Call(self, name, args, kwargs, site))
        except Lost as lost:
            result = Unknown(lost.why, lost.site or site)
        _extend_trails(result, args, kwargs)
        return result

    def call(self, function: Value, args: Sequence[Value], kwargs: Mapping[str, Value], site: Site) -> Value:
        if isinstance(function, Thing):
            return self.apply(f"{function.kind}.__call__", (function, *args), kwargs, site)
        return Unknown("the function is not known", site)

    def attribute(self, value: Value, name: str, site: Site) -> Value:
        return Unknown("the object is not known", site)

    def iterate(self, value: Value, site: Site) -> list[Value] | Many:
        """The values that a loop over `value` gives."""
        if isinstance(value, Items):
            return value.many or value.known
        if isinstance(value, tuple | list):
            return list(value)
        raise Lost("the items are not known")

    def samples(self, dataset: Value, site: Site) -> list[Value] | Many:
        """The items of a dataset, by index if it has them."""
        return self.iterate(dataset, site)


def _extend_trails(result: Value, args: Sequence[Value], kwargs: Mapping[str, Value]) -> None:
    """Give new results without a trail of their own the trails of all the arguments."""
    if type(result) is not Tensor and type(result) is not Unknown:
        return
    trails: list[Trail] = []
    for argument in (*args, *kwargs.values()):
        if argument is result:
            return
        parts = (
            argument.known if type(argument) is Items else argument if type(argument) in (tuple, list) else (argument,)
        )
        trails += [part.trail for part in parts if type(part) in (Tensor, Unknown) and part.trail is not None]
    if trails and (result.trail is None or any(result.trail is trail for trail in trails)):
        result.trail = join_trails(trails)
