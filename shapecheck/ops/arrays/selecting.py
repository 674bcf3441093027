"""Functions that take parts of an array along one axis."""

from itertools import pairwise

from shapecheck.core.axes import Axis
from shapecheck.core.sizes import Size, as_form, counter, floor_divide, is_size, number, sign
from shapecheck.core.tensors import Tensor
from shapecheck.ops.arrays.indexing import indexed
from shapecheck.ops.call import Call, Lost, as_list, as_size, as_tensor, position_in
from shapecheck.ops.table import op
from shapecheck.ops.values import Items, Many, Value


def along(x: Tensor, dim: Value, key: Value) -> tuple[Value, ...]:
    """The subscript that applies `key` to one axis."""
    return (*[slice(None)] * position_in(x, dim), key)


@op("torch|Tensor: select")
def select(call: Call) -> Value:
    x = call.tensor()
    return indexed(call, x, along(x, call.get(1, "dim"), call.size(2, "index")))


@op("torch|Tensor: narrow")
def narrow_axis(call: Call) -> Value:
    x, start = call.tensor(), call.size(2, "start")
    position = position_in(x, call.get(1, "dim"))
    start = start + x.axes[position].size if sign(start) == -1 else start
    return indexed(call, x, along(x, position, slice(start, start + call.size(3, "length"))))


@op("torch|Tensor: index_select")
def index_select(call: Call) -> Value:
    x = call.tensor()
    return indexed(call, x, along(x, call.get(1, "dim"), _as_positions(call.get(2, "index"))))


def _as_positions(index: Value) -> Tensor:
    positions = as_tensor(index, 1)
    return Tensor(positions.axes, positions.library, view=positions.view)


@op("torch|Tensor: gather")
def gather(call: Call) -> Value:
    x = call.tensor()
    position = position_in(x, call.get(1, "dim"))
    index = call.tensor(2, "index", rank=x.rank)
    if index.rank != x.rank:
        raise Lost("the index has another rank")
    pairs = enumerate(zip(x.axes, index.axes, strict=True))
    return x.computed(Axis(new.size) if place == position else old.resized(new.size) for place, (old, new) in pairs)


@op("torch|Tensor: unbind", "keras.ops|tensorflow: unstack")
def unbind(call: Call) -> Value:
    x = call.tensor()
    return slices_along(call, x, position_in(x, call.get(1 if call.library == "torch" else None, "dim axis", 0)))


def slices_along(call: Call, x: Tensor, position: int) -> Many:
    index = counter(x.axes[position])
    return Many(indexed(call, x, along(x, position, as_form(index))), x.axes[position], index)


@op("Tensor: __iter__")
def rows(call: Call) -> Value:
    x = call.tensor()
    return slices_along(call, x, position_in(x, 0))


@op("torch|Tensor: split chunk", "numpy|keras.ops|tensorflow: split", "numpy: array_split")
def split(call: Call) -> Value:
    x = call.tensor()
    how = call.get(1, "split_size split_size_or_sections chunks indices_or_sections num_or_size_splits")
    position = position_in(x, call.get(2, "dim axis", 0))
    size = x.axes[position].length
    if isinstance(how, Items | tuple | list):
        marks: list[Size] = [0]
        by_size = call.name.startswith(("torch", "Tensor", "tensorflow"))
        for each in map(as_size, as_list(how)):
            marks.append(marks[-1] + each if by_size else each)
        marks += [] if by_size else [size]
        return tuple(indexed(call, x, along(x, position, slice(a, b))) for a, b in pairwise(marks))
    if not is_size(how):
        raise Lost("the pieces are not known")
    by_width = call.verb == "split" and call.library == "torch"
    other = floor_divide(size + how - 1, how) if number(size) is not None else floor_divide(size, how)
    width, count = (how, other) if by_width else (other, how)
    index = counter(Axis(count))
    start = as_form(index) * width
    piece = indexed(call, x, along(x, position, slice(start, start + width)))
    if (number(size) or 0) % (number(width) or 1) or call.verb == "array_split":
        piece.axes = tuple(a.resized(None) if p == position else a for p, a in enumerate(piece.axes))
    return Many(piece, index.counts or Axis(), index)
