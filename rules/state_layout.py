from collections.abc import Iterator

from shapecheck.core.axes import Axis
from shapecheck.core.facts import LayerInput
from shapecheck.core.findings import Finding, Severity
from shapecheck.core.judgement import Outcome
from shapecheck.core.layers import Kind, Layout
from shapecheck.core.layout import read_layout
from shapecheck.core.rule import Rule
from shapecheck.core.sizes import Size, differ, is_assumed, same, spell
from shapecheck_rules._inputs import fault_of
from shapecheck_rules._wording import received

rule = Rule("state-layout", Severity.ERROR)


@rule.on(LayerInput)
def state_does_not_fit(fact: LayerInput) -> Iterator[Finding]:
    layer, x = fact.layer, fact.x
    if (
        layer.kind is not Kind.RECURRENT
        or layer.framework != "torch"
        or x.rank != 3
        or layer.positions is None
        or layer.bidirectional is None
    ):
        return
    if read_layout(fact).outcome is Outcome.WRONG or fault_of(fact):
        return
    samples = x.axes[1 if fact.packed else layer.positions[0]]
    for position, state in enumerate(fact.states):
        if state.guessed or not state.axes:
            continue
        sizes = [axis.size for axis in state.axes]
        width = sizes[-1] if position else layer.units or 0  # a projection narrows h0, but not c0
        wanted: list[Size] = [layer.depth * (1 + layer.bidirectional), samples.size, width]
        misfit = state.rank != 3 or any(differ(ours, theirs) for ours, theirs in zip(sizes, wanted, strict=True))
        misfit |= layer.bidirectional and same(sizes[0], layer.depth)
        misfit |= state.rank == 3 and _is_sized_by_steps(fact, state.axes[1])
        batch_first = state.rank == 3 and state.axes[0].identity is samples.identity and not samples.is_unit
        if (misfit and not (x.guessed and (state.rank != 3 or is_assumed(*sizes, *wanted)))) or batch_first:
            yield rule.finding(
                fact.site,
                f"the initial state is {state!r}, but the {layer.name} needs ({', '.join(map(spell, wanted))})",
                label="expects a state of (layers \N{MULTIPLICATION SIGN} directions, batch, hidden)",
                notes=received(fact, here=True),
                help="size axis 1 of the state from the batch in hand; batch_first does not apply to the state",
                proven=not is_assumed(*sizes, *wanted),
            )
            return


def _is_sized_by_steps(fact: LayerInput, axis: Axis) -> bool:
    """`x.size(1)` under `batch_first=True`, as it is left over from the default layout."""
    samples, steps, _ = fact.x.axes
    is_written = fact.layer.layout is Layout.BATCH_FIRST and not fact.packed
    return is_written and axis.identity is steps.identity and not same(axis.size, samples.size)


@rule.on(LayerInput)
def flat_state_does_not_fit(fact: LayerInput) -> Iterator[Finding]:
    """A cell's state, and any in Keras, has no axis for layers."""
    layer = fact.layer
    if (
        layer.units is None
        or fault_of(fact)
        or not (layer.framework == "keras" or (layer.kind is Kind.CELL and fact.x.rank == 2))
    ):
        return
    for state in (state for state in fact.states if state.axes and not state.guessed):
        if state.rank != 2 or differ(state.axes[-1].size, layer.units):
            yield rule.finding(
                fact.site,
                f"the initial state is {state!r}, but the {layer.name} needs (batch, {spell(layer.units)})",
                help="give it one row for each sample, as wide as the layer",
                proven=not is_assumed(state.axes[-1].size, layer.units),
            )
            return
