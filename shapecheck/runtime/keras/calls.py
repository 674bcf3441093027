"""Calls of Keras layers, on symbolic, traced or real tensors."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import keras

from shapecheck.core.sizes import number
from shapecheck.core.tensors import Tensor
from shapecheck.runtime import state
from shapecheck.runtime.arrays import arrays_in, shape_of
from shapecheck.runtime.budget import Key
from shapecheck.runtime.faults import guarded
from shapecheck.runtime.keras.layers import thing_of
from shapecheck.runtime.patches import Function, Patches
from shapecheck.runtime.sites import CodeSite, user_site
from shapecheck.runtime.state import thread
from shapecheck.runtime.trace import FUEL_INSIDE, FUEL_OUTSIDE, Trace, current_trace, open_trace

Args = tuple[Any, ...]
Kwargs = dict[str, Any]

_REMEMBERED = 16


def install(patches: Patches) -> None:
    patches.wrap(keras.Layer, "__call__", _hook)


@contextmanager
def in_keras() -> Iterator[None]:
    """Keep the torch adapter from following Keras's own use of torch."""
    was_in_keras, trace = thread.in_keras, open_trace()
    was_listening = trace is not None and trace.listen(False)
    thread.in_keras = True
    try:
        yield
    finally:
        thread.in_keras = was_in_keras
        if trace is not None and was_listening:
            trace.listen(True)


def key_of(model: object, site: CodeSite, data: object) -> Key:
    return id(model), id(site.code), site.offset, *(len(shape_of(each) or ()) for each in arrays_in(data))


def _hook(original: Function) -> Function:
    def __call__(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if thread.idle or not state.sessions():
            return original(self, *args, **kwargs)
        is_users_call = not thread.in_keras
        with in_keras():
            trace = open_trace()
            if trace is not None and trace.depth:
                return _follow(trace, original, self, args, kwargs)
            return _call_outermost(original, self, args, kwargs, is_users_call)

    return __call__


def _call_outermost(original: Function, layer: Any, args: Args, kwargs: Kwargs, is_users_call: bool) -> Any:
    site, budget = user_site(), state.sessions()[-1].budget
    first = next(arrays_in([*args, *kwargs.values()]), None)
    is_symbolic, key = isinstance(first, keras.KerasTensor), key_of(layer, site, args)
    if not is_symbolic and not budget.take(key, site.code, layer):
        with state.paused():
            return original(layer, *args, **kwargs)
    trace = current_trace()
    if is_users_call and (trace.fuel <= 0 or key in trace.notes):
        trace.close()
        trace = current_trace()
    if not is_symbolic:
        trace.notes[key], trace.fuel = True, FUEL_INSIDE
        trace.refunds.append(partial(budget.refund, key))
        with guarded():
            if is_users_call and trace.labels.get(first) is None and (label := trace.labels.of(first)):
                label.name = site.argument()
                trace.evidence.describe(trace, first, label, site, samples_first=True)
    try:
        with trace.inside_model(site):
            result = _follow(trace, original, layer, args, kwargs)
    except Exception as error:
        if is_users_call:  # Keras tries some calls of its own twice
            trace.close(error)
        raise
    if is_users_call and not is_symbolic:
        trace.fuel = FUEL_OUTSIDE
        trace.review()
    return result


def _follow(trace: Trace, original: Function, layer: Any, args: Args, kwargs: Kwargs) -> Any:
    thing = value = None
    with guarded():
        trace.fuel -= 1
        if trace.fuel > 0 and trace.is_open:
            for real in arrays_in(args):
                _recognise(trace, real)
            site = user_site()
            thing = thing_of(trace, layer, site)
            value = thing and trace.apply(thing, args, kwargs, site)
    if thing is None:
        return original(layer, *args, **kwargs)
    with state.paused():
        result = original(layer, *args, **kwargs)
    with guarded():
        trace.labels.bind(result, value)
        for real in arrays_in(result):
            _recognise(trace, real)
    return result


def remember(trace: Trace, label: Tensor | None) -> None:
    if label is not None:
        trace.notes.setdefault(_recognise, deque(maxlen=_REMEMBERED)).appendleft(label)


def _recognise(trace: Trace, real: object) -> None:
    """Keras converts and batches its inputs unseen, and `keras.ops` are not heard.

    A new tensor has the axes of the latest one with the same sizes, provided that those all differ.
    """
    shape = shape_of(real)
    if shape and trace.labels.get(real) is None and len(set(shape[1:])) == len(shape) - 1:
        for label in trace.notes.get(_recognise, ()):
            if label.axes and tuple(number(axis.size) for axis in label.axes[1:]) == shape[1:]:
                heir = label.computed((label.axes[0].resized(shape[0]), *label.axes[1:]))
                heir.name = label.name
                trace.labels.set(real, heir)
                return
    remember(trace, trace.labels.of(real))
