"""Modules that hold or wrap other modules."""

from shapecheck.ops.call import Call, Lost
from shapecheck.ops.modules import module
from shapecheck.ops.table import op
from shapecheck.ops.values import Items, Many, Perhaps, Thing, Unknown, Value


@op("torch.nn: Sequential")
def sequential(built: Call) -> Value:
    named = built.args[0] if len(built.args) == 1 and isinstance(built.args[0], dict) else None
    steps: list[Value] = list(named.values() if named is not None else built.args)
    if built.kwargs:
        steps.append(Unknown("some of its layers are not known", built.site))

    def forward(call: Call) -> Value:
        x = call.get(0, "input")
        with call.host.in_model(call.site):
            for step in steps:
                x = call.host.call(step, (x,), {}, step.site if isinstance(step, Thing) else call.site)
        return x

    return module(
        built,
        forward,
        **{
            **{k: v for k, v in (named or {}).items() if isinstance(k, str)},
            "steps": steps,
            "scope": built.host.scope(),
        },
    )


@op("Module: add_module append")
def add_step(call: Call) -> Value:
    steps = call.get(0).fields.get("steps")
    if steps is None:
        raise Lost("it is not a Sequential")
    layer = call.get(1 + (call.verb == "add_module"), "module")
    steps.append(layer if call.host.scope() == call.get(0).fields["scope"] else Perhaps(layer))
    return call.get(0)


@op("Module: __iter__ children")
def steps_of(call: Call) -> Value:
    steps = call.get(0).fields.get("steps")
    if steps is None:
        raise Lost("it is not a Sequential")
    return tuple(steps)


@op("Module: __getitem__")
def step_at(call: Call) -> Value:
    steps, index = steps_of(call), call.integer(1, "index")
    if not -len(steps) <= index < len(steps):
        raise Lost("there is no such layer")
    return steps[index]


@op("torch.nn: ModuleList ParameterList")
def module_list(call: Call) -> Value:
    items = call.host.iterate(call.get(0, "modules values") or (), call.site)
    return (
        Items(many=items, born=call.host.scope())
        if isinstance(items, Many)
        else Items(list(items), born=call.host.scope())
    )


@op("torch.nn: ModuleDict ParameterDict")
def module_dict(call: Call) -> Value:
    modules = call.get(0, "modules", {})
    if not isinstance(modules, dict):
        raise Lost("its modules are not known")
    return dict(modules)


@op(
    "torch.nn: DataParallel",
    "torch.nn.parallel: DataParallel DistributedDataParallel",
    "torch.nn.utils|torch.nn.utils.parametrizations: weight_norm spectral_norm",
    "torch: compile",
    "torch.jit: script trace",
)
def wrapped(call: Call) -> Value:
    inner = call.get(0, "module model obj func")
    if inner is None:
        raise Lost("it is used as a decorator")
    return inner
