"""einops patterns, which name each axis and so cannot scramble them."""

import re

from shapecheck.core.axes import Axis, Identity, Weight, leaves, merge
from shapecheck.core.declarations import role_named
from shapecheck.core.sizes import floor_divide, product, same
from shapecheck.core.tensors import Tensor
from shapecheck.ops.arrays.creation import axis_of
from shapecheck.ops.call import MAX_RANK, Call, Lost, as_size, as_tensor
from shapecheck.ops.modules import module
from shapecheck.ops.table import op
from shapecheck.ops.values import Value


def _groups(side: str) -> list[list[str]]:
    return [(single or grouped).split() for grouped, single in re.findall(r"\(([^()]*)\)|([^\s()]+)", side)]


def _split(call: Call, axis: Axis, names: list[str], sizes: Call) -> list[Axis]:
    if len(names) == 1:
        return [axis]
    given = {name: as_size(sizes.kwargs[name]) for name in names if name in sizes.kwargs}
    factors = leaves([axis])
    if len(factors) == len(names) and all(
        same(given.get(n, f.size), f.size) for n, f in zip(names, factors, strict=True)
    ):
        return factors
    rest = floor_divide(axis.size, product(given.values()))
    return [
        axis_of(given[name], call.site) if name in given else Axis(rest, Identity(rest, axis.identity))
        for name in names
    ]


def _apply(call: Call, value: Value, pattern: Value, sizes: Call) -> Tensor:
    if not isinstance(pattern, str) or pattern.count("->") != 1:
        raise Lost("the pattern is not known")
    before, after = map(_groups, pattern.split("->"))
    x = as_tensor(value, None if ["..."] in before else len(before))
    spread = [f"...{position}" for position in range(x.rank - len(before) + 1)]

    def expanded(groups: list[list[str]]) -> list[list[str]]:
        flat = [[name for each in group for name in (spread if each == "..." else [each])] for group in groups]
        return [
            part
            for group, names in zip(groups, flat, strict=True)
            for part in ([[n] for n in names] if group == ["..."] else [names])
        ]

    before, after = expanded(before), expanded(after)
    if len(before) != x.rank or len(after) > MAX_RANK:
        raise Lost("the pattern does not fit the array's rank")
    named: dict[str, Axis] = {}
    for names, axis in zip(before, x.axes, strict=True):
        named.update(zip(names, _split(call, axis, names, sizes), strict=True) if names else ())
    for name, axis in named.items():
        if role := role_named(name):
            axis.claim(role, Weight.HINT, call.site, f"this pattern calls it {name}")

    def find(name: str) -> Axis:
        if name.isdecimal():
            return Axis(int(name[:18]))
        return named.get(name) or axis_of(as_size(sizes.kwargs.get(name)), call.site)

    result = x.computed(merge([find(name) for name in names]) for names in after)
    result.guessed = x.guessed and "..." in pattern
    if result.axes and x.axes and leaves(result.axes)[0] is not leaves(x.axes)[0]:
        result.axes[0].identity.moved = True
    if {axis.identity for axis in leaves(x.axes)} <= {axis.identity for axis in leaves(result.axes)}:
        result.view = x.own_view()
    return result


@op("einops: rearrange reduce repeat")
def rearrange(call: Call) -> Value:
    return _apply(call, call.get(0, "tensor"), call.get(1, "pattern"), call)


@op("einops.layers.torch|einops.layers.keras|einops.layers.tensorflow: Rearrange Reduce")
def rearranging_layer(built: Call) -> Value:
    return module(built, lambda call: _apply(call, call.get(0), built.get(0, "pattern"), built))
