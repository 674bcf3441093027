"""Keras models: building them, and handing them data."""

from shapecheck.core.axes import Axis, Role, Weight
from shapecheck.core.facts import Compared, LayerInput, ModelInput
from shapecheck.core.layers import Kind
from shapecheck.core.location import Site
from shapecheck.core.sizes import differ, lone_symbol, number
from shapecheck.core.tensors import Tensor, join_trails, upstream
from shapecheck.ops.arrays.joining import to_array
from shapecheck.ops.arrays.shuffling import note_dealt
from shapecheck.ops.call import Call, Lost, after, narrow
from shapecheck.ops.lists import as_many
from shapecheck.ops.pairing import pair_counts, pair_orders, pair_targets
from shapecheck.ops.table import op
from shapecheck.ops.values import Items, Many, Thing, Unknown, Value

_ELEMENTWISE = (
    "mse mae mape msle huber logcosh poisson meansquarederror meanabsoluteerror meanabsolutepercentageerror "
    "meansquaredlogarithmicerror"
)
_LOSS_CLASSES = (
    "MeanSquaredError MeanAbsoluteError MeanAbsolutePercentageError MeanSquaredLogarithmicError Huber LogCosh Poisson "
    "BinaryCrossentropy CategoricalCrossentropy SparseCategoricalCrossentropy"
)


@op(f"keras.losses: {_LOSS_CLASSES}")
def loss(call: Call) -> Value:
    return call.verb


@op("keras: Sequential")
def sequential(call: Call) -> Value:
    model = Thing("KerasModel", call.site, {"steps": [], "scope": call.host.scope()})
    layers = call.get(0, "layers")
    steps = [] if layers is None else call.host.iterate(layers, call.site)
    for layer in [Unknown("its layers are not known", call.site)] if isinstance(steps, Many) else steps:
        _add(call, model, narrow(layer))
    return model


@op("KerasModel: add")
def add(call: Call) -> Value:
    model, layer = call.get(0), call.get(1, "layer")
    if "steps" not in model.fields:
        raise Lost("it is not a Sequential")
    before = model.fields.get("output")
    _add(call, model, layer)
    in_branch = any(isinstance(each, Unknown) for each in call.host.scope()[len(model.fields["scope"]) :])
    unchanged = isinstance(before, Tensor) and getattr(model.fields["output"], "axes", None) == before.axes
    if in_branch and not unchanged:  # the layers of two branches must not be taken for one stack
        model.fields["output"] = Unknown("this layer is added on some paths only", call.site)
        model.fields["steps"][-1:] = [model.fields["output"]]
        if before is None or isinstance(layer, Tensor):
            model.fields.pop("inputs", None)
    return None


def _add(call: Call, model: Thing, layer: Value) -> None:
    """Sequential builds as it goes, so a stack that cannot work shows with no data in sight."""
    fields = model.fields
    if "output" not in fields:
        declared = (
            layer if isinstance(layer, Tensor) else layer.fields.get("declared") if isinstance(layer, Thing) else None
        )
        if declared is not None:
            call.host.inputs.setdefault(declared, layer.site if isinstance(layer, Thing) else call.site)
            fields["inputs"] = fields["input"] = declared
        fields["output"] = declared or Unknown("no data is seen to reach this model", model.site)
    if not isinstance(layer, Tensor):
        fields["steps"].append(layer)
        fields["output"] = call.host.call(layer, (fields["output"],), {}, call.site)


@op("keras: Model")
def functional(call: Call) -> Value:
    inputs, outputs = call.get(0, "inputs input"), call.get(1, "outputs output")
    fields = {} if inputs is None else {"inputs": inputs, "input": inputs, "output": outputs}
    return Thing("KerasModel", call.site, fields)


@op("KerasModel: compile")
def compile_model(call: Call) -> Value:
    call.get(0).fields["loss_name"] = call.get(2, "loss")
    return None


def _arrays(value: Value) -> list[Value]:
    if isinstance(value, Items) and value.many is None:
        return [narrow(each) for each in value.known]
    return [narrow(each) for each in value] if isinstance(value, tuple | list) else [value]


def _matched(declared: Value, given: Value) -> list[tuple[Value, Value]]:
    if isinstance(declared, dict):
        return [(declared[key], narrow(given[key])) for key in declared if isinstance(given, dict) and key in given]
    inputs, arrays = _arrays(declared), _arrays(given)
    return list(zip(inputs, arrays, strict=True)) if len(inputs) == len(arrays) else []


def _receive(call: Call, declared: Tensor, x: Tensor, output: Value) -> Tensor:
    """Hold data to the declared input, and let the layers that were built on it know the data's roles."""
    if x.guessed or declared.guessed or not x.axes:
        return x
    readers = [
        f
        for out in _arrays(output)
        if isinstance(out, Tensor)
        for f in upstream(out.trail)
        if isinstance(f, LayerInput)
    ]
    steps = declared.axes[1].identity if declared.rank > 1 else None
    rigid = any(steps is leaf.identity for fact in readers for leaf in fact.x.axes[-1].factors or fact.x.axes[-1:])
    expected = (
        None,
        *(None if number(axis.size) is None and not _is_read(axis) else axis.size for axis in declared.axes[1:]),
    )
    site = call.host.inputs.get(declared, call.site)
    any_length = not rigid and any(fact.layer.kind is Kind.RECURRENT for fact in readers)
    built = [out for out in _arrays(output) if isinstance(out, Tensor)]
    fact = call.emit(ModelInput(call.site, x, expected, site, x.name, any_length), x, *built)
    if x.rank == declared.rank and not any(
        differ(a.size, b.size) for a, b in zip(x.axes[1:], declared.axes[1:], strict=True)
    ):
        for ours, theirs in zip(x.axes[1:], declared.axes[1:], strict=True):
            if (claim := ours.reading(at_least=Weight.EVIDENCE)) and theirs.role() is None:
                theirs.identity.claims.append(claim)
    return after(fact, x.rearranged(x.axes))


def _is_read(axis: Axis) -> bool:
    named = lone_symbol(axis.size)
    return named is None or named.axis is not None or bool(named.name)


def run(call: Call, model: Thing, given: Value) -> Value:
    """The model's output for `given`."""
    fields = model.fields
    if "inputs" in fields:
        output = fields["output"]
        pairs = [
            (a, b) for a, b in _matched(fields["inputs"], given) if isinstance(a, Tensor) and isinstance(b, Tensor)
        ]
        received = [_receive(call, declared, x, output) for declared, x in pairs]
        if not isinstance(output, Tensor) or not output.axes:
            return output if not received else Unknown("the model's output is not known", call.site)
        sizes = {
            a.identity: b
            for declared, x in pairs
            if x.rank == declared.rank
            for a, b in zip(declared.axes, x.axes, strict=True)
        }
        steps = [sizes.get(axis.identity) for axis in output.axes]
        result = output.computed(
            axis if new is None else axis.resized(None) if p and differ(new.size, axis.size) else new if not p else axis
            for p, (axis, new) in enumerate(zip(output.axes, steps, strict=True))
        )
        result.trail = join_trails([output.trail, *(x.trail for x in received)])
        return result
    outermost = call.host.entry is None
    call.host.entry = call.host.entry or call.site
    result = given
    for step in (
        fields["steps"]
        if "steps" in fields
        else [fields.get("call", Unknown("the model's call is not known", call.site))]
    ):
        result = call.host.call(step, (result,), {}, call.site)
    call.host.entry = None if outermost else call.host.entry
    return result


@op("KerasModel: __call__")
def call_model(call: Call) -> Value:
    return run(call, call.get(0), call.get(1, "inputs"))


def _as_batch(call: Call, value: Value, site: Site) -> Value:
    """Data as Keras sees it: arrays whose first axis is samples."""
    if isinstance(value, dict):
        return {key: _as_batch(call, narrow(each), site) for key, each in value.items()}
    if isinstance(value, Items | tuple) and not (isinstance(value, Items) and value.many):
        return tuple(_as_batch(call, each, site) for each in _arrays(value))
    if not isinstance(value, Tensor) or not value.axes:
        return value
    x = to_array(call, call.apply("numpy.asarray", value))
    x.name = value.name
    if x.axes[0].role() is None and not x.axes[0].factors:
        samples = Axis(x.axes[0].size, shuffle=x.axes[0].shuffle)
        samples.claim(Role.BATCH, Weight.EVIDENCE, site, f"{call.verb} reads samples there")
        x.axes, x.view = (samples, *x.axes[1:]), None
    return x


@op("KerasModel: predict predict_on_batch predict_generator")
def predict(call: Call) -> Value:
    x, _ = _data(call, call.get(1, "x generator"), None)
    result = run(call, call.get(0), _as_batch(call, x, call.site))
    return call.apply("numpy.asarray", result) if isinstance(result, Tensor) else result


def _data(call: Call, x: Value, y: Value) -> tuple[Value, Value]:
    """Inputs and targets, from arrays or from one batch of a dataset."""
    if (
        y is not None
        or isinstance(x, Tensor | Unknown | dict | tuple)
        or (isinstance(x, Items) and not isinstance(x.many and x.many.element, tuple))
    ):
        return x, y
    batch = as_many(call.host.samples(x, call.site)).element
    return (narrow(batch[0]), narrow(batch[1])) if type(batch) is tuple and len(batch) > 1 else (batch, None)


@op("KerasModel: fit evaluate train_on_batch test_on_batch fit_generator evaluate_generator")
def fit(call: Call) -> Value:
    x, y = _data(call, call.get(1, "x generator"), call.get(2, "y") if "generator" not in call.verb else None)
    _score(call, x, y)
    samples = x.axes[0] if isinstance(x, Tensor) and x.axes else None
    held_out = call.get(None, "validation_data")
    if held_out is not None and not isinstance(held_out, Unknown):
        pair = _arrays(held_out) if isinstance(held_out, tuple | Items) else []
        x_val, y_val = (pair[0], pair[1]) if len(pair) > 1 else _data(call, held_out, None)
        _score(call, x_val, y_val)
        if samples and isinstance(x_val, Tensor) and x_val.axes and x_val.axes[0].start != samples.start:
            theirs = x_val.axes[0].shuffle
            if samples.shuffle and theirs and theirs.draw == samples.shuffle.draw is not None:
                note_dealt(call, samples, samples.shuffle.site)
    elif samples and samples.shuffle and samples.shuffle.draw is not None and call.get(None, "validation_split"):
        note_dealt(call, samples, samples.shuffle.site)
    raise Lost("it is a training history")


def _score(call: Call, x: Value, y: Value) -> None:
    model = call.get(0)
    inputs = [each for each in (x.values() if isinstance(x, dict) else _arrays(x)) if isinstance(each, Tensor)]
    inputs = [to_array(call, call.apply("numpy.asarray", each)) for each in inputs]
    prediction = run(call, model, _as_batch(call, x, call.site))
    if not isinstance(y, Tensor):
        return
    y = to_array(call, call.apply("numpy.asarray", y))
    if inputs:
        pair_counts(call, inputs[0], y)
        if not pair_orders(call, inputs[0], y):
            pair_targets(call, inputs, y)
    name = model.fields.get("loss_name")
    if isinstance(prediction, Tensor) and name is not None and not isinstance(name, str | Unknown):
        aligned = (
            y.rearranged((*y.axes, Axis(1))) if prediction.rank == y.rank + 1 and prediction.axes[-1].is_unit else y
        )
        if prediction.rank == aligned.rank:
            call.host.call(name, (aligned, prediction), {}, call.site)
    elif isinstance(prediction, Tensor) and isinstance(name, str):
        plain = name.replace("_", "").lower()
        if plain in _ELEMENTWISE.split() or plain.endswith("crossentropy"):
            call.emit(Compared(call.site, prediction, y, plain, "keras"), prediction)
