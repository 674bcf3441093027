"""Keras's own layers and graphs of layers, as the table of operations knows them."""

from __future__ import annotations

import inspect
import re
from typing import Any

import keras

from shapecheck.core.location import Site
from shapecheck.ops.table import TABLE
from shapecheck.ops.values import Thing, Unknown, Value
from shapecheck.runtime import constructions, origins
from shapecheck.runtime.origins import Origin
from shapecheck.runtime.patches import Function, Patches
from shapecheck.runtime.sites import CodeSite, user_site
from shapecheck.runtime.trace import Trace

_PLAIN = int, float, str, tuple, list


def install(patches: Patches) -> None:
    patches.wrap(keras.Operation, "__init__", _hook_construction)


def _hook_construction(original: Function) -> Function:
    def __init__(self: object, /, *args: Any, **kwargs: Any) -> None:
        original(self, *args, **kwargs)
        origins.record(self, Origin(user_site()))

    return __init__


def is_keras_own(thing: object, method: str) -> bool:
    """Whether Keras, and not a subclass of the user's, defines this method."""
    return str(getattr(type(thing), method).__module__).startswith("keras.")


def graph_of(model: Any) -> Any:
    """The graph of a functional model or a built Sequential; else None."""
    graph = getattr(model, "_functional", model)
    return graph if isinstance(graph, keras.Function) and is_keras_own(model, "call") else None


def is_users_own(layer: Any) -> bool:
    return not is_keras_own(layer, "call") or isinstance(layer, keras.layers.Lambda)


def holds_users_code(model: Any) -> bool:
    return any(map(is_users_own, model._flatten_layers()))


def _built_at(layer: object, name: str, used_at: CodeSite) -> Site:
    origin = origins.recorded(layer) or constructions.search(name, (), [used_at.path], used_at)
    return origin.site


def thing_of(trace: Trace, layer: Any, site: CodeSite) -> Thing | None:
    """The layer as one operation; None if it is to be followed inside."""
    if (graph := graph_of(layer)) is not None:  # a Sequential gets a new one with each layer
        return trace.thing(graph, lambda: _replay(trace, graph, site))
    return trace.thing(layer, lambda: _build(trace, layer, site))


def _build(trace: Trace, layer: Any, site: CodeSite) -> Value:
    kind: Any = next(each for each in type(layer).__mro__ if each.__module__.startswith("keras."))
    name = f"keras.layers.{kind.__name__}"
    if name not in TABLE or is_users_own(layer):
        return None
    if kind is keras.layers.Bidirectional:
        settings = {"layer": thing_of(trace, layer.forward_layer, site), "merge_mode": layer.merge_mode}
    elif kind is keras.layers.TimeDistributed:
        settings = {"layer": thing_of(trace, layer.layer, site) or Unknown("the wrapped layer is the user's own")}
    elif kind is keras.layers.RNN:
        settings = {name: getattr(layer, name) for name in ("return_sequences", "return_state")}
        settings["cell"] = thing_of(trace, layer.cell, site)
    else:
        settings = _settings(kind, layer)
        if tuple(settings.get("attention_axes", ())) == (1,):  # the default, which building has spelt out
            del settings["attention_axes"]
    return trace.run(name, (), settings, _built_at(layer, kind.__name__, site))


def _settings(kind: Any, layer: object) -> dict[str, Any]:
    """The plain arguments that it was built with. `get_config` would import TensorFlow, on any backend."""
    names = inspect.signature(kind.__init__).parameters
    values = {name: getattr(layer, name, getattr(layer, f"_{name}", None)) for name in names}
    return {name: value for name, value in values.items() if isinstance(value, _PLAIN)}


def _replay(trace: Trace, graph: Any, site: CodeSite) -> Value:
    """Send labels through the graph, as the symbolic tensors that built it went."""
    for tensor in graph.inputs:
        declared_at = _built_at(tensor._keras_history.operation, "Input", site)
        trace.labels.set(tensor, trace.run("keras.Input", (tuple(tensor.shape[1:]),), {}, declared_at))
    for depth in sorted(graph._nodes_by_depth, reverse=True):
        for node in graph._nodes_by_depth[depth]:
            if node.operation and not node.is_input:
                value = _apply_node(trace, node.operation, node.arguments.args, node.arguments.kwargs, site)
                trace.labels.bind(node.outputs if len(node.outputs) > 1 else node.outputs[0], value)
    return trace.apply("keras.Model", (graph.input, graph.output), {}, site)


def _apply_node(trace: Trace, operation: Any, args: Any, kwargs: Any, site: CodeSite) -> Value:
    if isinstance(operation, keras.Layer):
        thing = thing_of(trace, operation, site)
        return thing and trace.apply(thing, args, kwargs, site)
    kind = type(operation).__name__
    verb = re.sub(r"(?<!^)(?=[A-Z])", "_", kind).lower()
    settings = {key: value for key, value in vars(operation).items() if key[0] != "_" and key != "name"}
    name = "Tensor.__getitem__" if kind == "GetItem" else f"keras.ops.{verb}"
    origin = origins.recorded(operation)
    return trace.apply(name, args, {**settings, **kwargs}, origin.site if origin else site)
