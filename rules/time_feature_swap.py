from collections.abc import Iterator

from shapecheck.core.axes import Weight
from shapecheck.core.facts import (
    LayerInput,
    WindowsMisread,
)
from shapecheck.core.findings import Finding, Note, Severity
from shapecheck.core.rule import Rule
from shapecheck.core.sizes import differ, is_assumed
from shapecheck_rules._declared import check_declarations
from shapecheck_rules._inputs import fault_of
from shapecheck_rules._wording import because, counted, expectation, received

rule = Rule("time-feature-swap", Severity.ERROR)
check_declarations(rule)


@rule.on(LayerInput)
def features_read_as_steps(fact: LayerInput) -> Iterator[Finding]:
    layer = fact.layer
    if layer.positions is None or fault_of(fact) != rule.name:
        return
    _, time_at, feature_at = layer.positions
    steps, width = fact.x.axes[time_at], fact.x.axes[feature_at]
    first, second = sorted((time_at, feature_at))
    crashes = layer.features is not None and differ(layer.features, width.size)
    yield rule.finding(
        fact.site,
        f"the {layer.name} reads {counted(steps.size, 'feature')} as steps, and {counted(width.size, 'step')} "
        "as features",
        label=expectation(layer),
        notes=[*received(fact, here=True), because(feature_at, width.reading(at_least=Weight.EVIDENCE))],
        help=f"swap the two axes before the layer: .swapaxes({first}, {second})",
        proven=crashes and not is_assumed(layer.features or 0, width.size),
    )


@rule.on(WindowsMisread)
def swapped_in_values(fact: WindowsMisread) -> Iterator[Finding]:
    if fact.how == "swapped":
        yield rule.finding(
            fact.site,
            f"the windows {fact.x!r} are (batch, feature, time), but are read as (batch, time, feature)",
            notes=[Note(fact.site, fact.proof)],
            help="swap the last two axes: .swapaxes(1, 2)",
        )
