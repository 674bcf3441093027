"""Reading from an array with square brackets."""

from shapecheck.core.axes import Axis, Identity, Role, Weight
from shapecheck.core.declarations import role_named
from shapecheck.core.facts import OverIndexed
from shapecheck.core.sizes import (
    Size,
    derive,
    floor_divide,
    is_size,
    lone_symbol,
    number,
    same,
    sign,
    split_off,
    substitute,
    symbol,
    symbols,
)
from shapecheck.core.tensors import Cut, Tensor, View
from shapecheck.ops.arrays.joining import ITEM_RANK, to_array
from shapecheck.ops.arrays.lag_tables import as_columns, table_values
from shapecheck.ops.arrays.ordering import flipped
from shapecheck.ops.arrays.steps import note_pick
from shapecheck.ops.arrays.views import NUMBER_LINE, index_view, indices, narrowed, rewalked
from shapecheck.ops.arrays.windows import mark_windows
from shapecheck.ops.call import MAX_RANK, Call, Lost, as_size, as_tensor, narrow, refit
from shapecheck.ops.table import op
from shapecheck.ops.values import Items, Many, Thing, Unknown, Value


def is_whole(key: Value) -> bool:
    return isinstance(key, slice) and key.start is None and key.stop is None and key.step is None


def spelled_out(call: Call, x: Tensor, key: Value) -> list[Value]:
    """One key for each axis of `x`, and None for each new one."""
    keys = [narrow(each) for each in (key if type(key) is tuple else (key,))]
    keys = [each.tensor or each if isinstance(each, Unknown) else each for each in keys]
    if any(isinstance(each, Tensor) and each.mask and (each.guessed or not each.axes) for each in keys):
        raise Lost("the rank of the mask is not known")
    used = sum(
        each.rank if isinstance(each, Tensor) and each.mask else 1
        for each in keys
        if each is not None and each is not ...
    )
    if used > x.rank:
        if not x.guessed:
            call.emit(OverIndexed(call.site, x, used), x)
            raise Lost("there are more indices than axes")
        refit(x, used)
    filler = [slice(None)] * (x.rank - used)
    position = next((position for position, each in enumerate(keys) if each is ...), len(keys))
    return [*keys[:position], *filler, *keys[position + 1 :]]


def bounds(size: Size, key: slice) -> tuple[Size, Size, Size]:
    """(start, count, stride) of a slice. Bounds that cannot be compared with `size` are taken to lie inside it."""
    parts = (key.start, key.stop, key.step)
    start, stop, stride = (None if part is None else scalar_index(part) for part in parts)
    stride = 1 if stride is None else stride
    known = [None if part is None else number(part) for part in (start, stop, stride)]
    length = number(size)
    if length is not None and known[2] and all(n is not None or p is None for n, p in zip(known, parts, strict=True)):
        span = range(length)[slice(*known)]
        if span.step != 1 or not len(span) or max(abs(known[0] or 0), abs(known[1] or 0)) > length:
            return span.start, len(span), span.step
    if sign(stride) != 1:
        return symbol(), symbol(), stride

    def inside(bound: Size | None, default: Size) -> Size:
        if bound is None:
            return default
        if sign(bound) == -1:
            return size + bound
        return size if (number(bound - size) or 0) > 0 else bound

    first = inside(start, 0)
    span_size = inside(stop, size) - first
    return first, span_size if stride == 1 else floor_divide(span_size + stride - 1, stride), stride


def scalar_index(value: Value) -> Size:
    view = index_view(value) if isinstance(value, Tensor) and value.rank == 0 else None
    return view.starts[NUMBER_LINE] if view else as_size(narrow(value))


def _is_scalar(key: Value, axis: Axis) -> bool:
    if isinstance(key, Unknown):
        return key.size is not None and key.tensor is None and axis.role() is not Role.BATCH
    return is_size(key) or (isinstance(key, Tensor) and key.rank == 0 and not key.guessed)


@op("Tensor: __getitem__")
def getitem(call: Call) -> Value:
    x, key = call.tensor(), call.get(1)
    if x.rank != 2 or type(key) is not tuple or len(key) != 2 or key[1] is None or is_whole(key[1]):
        return indexed(call, x, key)
    result = indexed(call, as_columns(x) if x.axes[1].factors else x, key)
    return (
        table_values(result, call.site)
        if isinstance(result, Tensor) and result.view and result.view.columns
        else result
    )


def indexed(call: Call, x: Tensor, key: Value) -> Value:
    keys = spelled_out(call, x, key)
    view: View | None = _indexable_view(x, keys)
    axes: list[Axis] = []
    picks: list[tuple[int, Size]] = []
    gathers: list[tuple[int, Axis, Tensor]] = []
    reversed_positions = []
    position = 0
    for place, each in enumerate(keys):
        if each is None:
            axes.append(Axis(1))
            continue
        axis = x.axes[position]
        if is_whole(each):
            axes.append(axis)
        elif isinstance(each, slice) and each.start is None and each.stop is None and number(each.step) == -1:
            reversed_positions.append(len(axes))
            axes.append(axis)
        elif isinstance(each, slice):
            start, count, stride = bounds(axis.size, each)
            view = _cut(call, narrowed(view, axis, start, count, stride), axis, None)
            axes.append(_hinted(call, _sliced(x, axis, start, count), start))
        elif _is_scalar(each, axis):
            index = scalar_index(each)
            picks.append((position, index))
            start = index + axis.size if sign(index) == -1 else index
            written = place if ... not in _written(key)[:place] else None
            view = _cut(call, narrowed(view, axis, start, 1), axis, written, _slack(start, axis.size))
        else:
            selector = _selector(call, each)
            gathers.append((len(axes), axis, selector))
            position += selector.rank - 1 if selector.mask else 0
        position += 1

    if gathers:
        view = _gather(call, axes, gathers, view, apart=_are_apart(keys, x))
    if len(axes) > MAX_RANK:
        raise Lost("the array has too many axes")
    result = x.rearranged(axes)
    result.view = view
    result.library = "numpy" if x.library == "pandas" and not axes else x.library
    for each in reversed_positions if not gathers else ():
        result = flipped(result, each)
    if gathers and not all(selector.fixed for _, _, selector in gathers):
        result.fixed = False
    if not axes and not x.guessed and index_view(result):
        return scalar_index(result)
    return note_pick(call, x, *picks[0], result) if len(picks) == 1 and not gathers else result


def _indexable_view(x: Tensor, keys: list[Value]) -> View:
    """The view of `x`. If it does not reach an axis that is cut, such as a merged one, `x` becomes a source."""
    walks = x.own_view().walks
    cut = [
        axis for axis, key in zip(x.axes, (key for key in keys if key is not None), strict=False) if not is_whole(key)
    ]
    if any(axis.identity not in walks and not axis.is_unit for axis in cut):
        x.view = None
    return x.own_view()


def _written(key: Value) -> list[Value]:
    return list(key) if type(key) is tuple else [key]


def _slack(index: Size, size: Size) -> int:
    for each in set(symbols(index)):
        if each.counts is not None and (line := split_off(index, each)) and sign(line[0]) == 1:
            index = substitute(index, each, each.counts.size - 1)
    return number(size - 1 - index) or 0


def _cut(call: Call, view: View | None, axis: Axis, place: int | None, slack: int = 0) -> View | None:
    walk = view.walks.get(axis.identity) if view else None
    if view is None or walk is None:
        return view
    return view._replace(cuts=(*view.cuts[-3:], Cut(call.site, walk.dimension, place, slack)))


def _hinted(call: Call, axis: Axis, start: Size) -> Axis:
    """Slices that are `batch_size` long, one after the other, are mini-batches."""
    named = lone_symbol(axis.size)
    if named and named in symbols(start) and role_named(named.name) is Role.BATCH:
        axis.claim(Role.BATCH, Weight.HINT, call.site, f"it is cut into pieces of {named.name}")
    return axis


def _sliced(x: Tensor, axis: Axis, start: Size, count: Size) -> Axis:
    named = lone_symbol(count)
    if x.fixed and start == 0 and named and named.axis and not axis.identity.claims:
        return named.axis  # a table cut to the length of another array's axis runs along that axis
    if start == 0 and same(count, axis.size):
        return axis
    return axis.resized(count, start) if not axis.factors else Axis(count)


def _selector(call: Call, key: Value) -> Tensor:
    if isinstance(key, Items | Many | Thing | list | tuple):
        values = key.known if isinstance(key, Items) else key if isinstance(key, list | tuple) else ()
        if len(values) == 1 and is_size(values[0]):
            return indices(Axis(1), values[0], 1, call.library)
        selector = to_array(call, key)
        selector.mask = any(isinstance(value, bool) for value in values)
        if selector.guessed and selector.rank == ITEM_RANK + 1:  # a list of unknown items holds positions
            return Tensor(selector.axes[:1], selector.library)
        key = selector
    if isinstance(key, Unknown) and key.tensor is None:
        raise Lost("the index could be a number or an array")
    selector = as_tensor(key)
    if selector.guessed or (selector.rank > 1 and not selector.mask and not index_view(selector)):
        raise Lost("the index could be a mask or hold positions")
    return selector


def _are_apart(keys: list[Value], x: Tensor) -> bool:
    """NumPy moves the gathered axis to the front when its indices are not side by side."""
    basic = [isinstance(key, slice) or key is None or (x.library == "torch" and is_size(key)) for key in keys]
    places = [place for place, is_basic in enumerate(basic) if not is_basic]
    return any(isinstance(key, slice) or key is None for key in keys[places[0] : places[-1]])


def _gather(
    call: Call, axes: list[Axis], gathers: list[tuple[int, Axis, Tensor]], view: View | None, apart: bool
) -> View | None:
    """Add the axes that array indices make to `axes`, and return the view."""
    place, axis, selector = gathers[0]
    place = 0 if apart else place
    if len(gathers) > 1 and any(other.rank > 1 for _, _, other in gathers):
        raise Lost("several index arrays broadcast against each other")
    if selector.mask:
        count = derive("true", None, selector.axes[0].length, id(selector))
        axes.insert(place, axis.resized(count if number(count) is None else None) if selector.rank == 1 else Axis())
        return None
    positions = index_view(selector)
    if selector.rank == 1:
        (along,) = selector.axes
        made = [Axis(along.size, axis.identity, shuffle=axis.shuffle)]
        if along.shuffle is not None or positions is None:
            draw = along.shuffle.draw if along.shuffle else None
            made[0].shuffle = axis.shuffled(draw, along.shuffle.site if along.shuffle else call.site).shuffle
    else:
        made = [Axis(along.size, shuffle=along.shuffle) for along in selector.axes]

    if (
        positions is None
        or len(gathers) > 1
        or any(a.identity not in positions.walks and not a.is_unit for a in selector.axes)
    ):
        view = None
    else:
        steps: dict[Identity, Size] = {}
        first = positions.starts[NUMBER_LINE]
        first = first + axis.size if sign(first) == -1 else first
        if selector.rank == 2 and not any(along.is_unit for along in made):
            strides = [positions.walks[along.identity].step for along in selector.axes]
            made = list(mark_windows(call, axis, made[0], made[1], strides[0]) if strides[1] == 1 else made)
        for new, along in zip(made, selector.axes, strict=True):
            steps[new.identity] = positions.walks[along.identity].step if not along.is_unit else 0
        view = _cut(
            call, narrowed(view, axis, first, 1 if made[0].is_unit and selector.rank == 1 else symbol()), axis, None
        )
        view = rewalked(view, axis, steps)
    axes[place:place] = made
    return view
