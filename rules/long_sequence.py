from collections.abc import Iterator

from shapecheck.core.facts import LayerInput
from shapecheck.core.findings import Finding, Severity
from shapecheck.core.judgement import Outcome
from shapecheck.core.layers import Kind
from shapecheck.core.layout import read_layout
from shapecheck.core.rule import Rule
from shapecheck.core.sizes import number
from shapecheck_rules._inputs import fault_of
from shapecheck_rules._wording import received

rule = Rule("long-sequence", Severity.INFO)

MOST_STEPS = 400


@rule.on(LayerInput)
def too_many_steps(fact: LayerInput) -> Iterator[Finding]:
    layer = fact.layer
    if layer.kind is Kind.RECURRENT and layer.positions and fact.x.rank == 3 and not fact.packed:
        steps = number(fact.x.axes[layer.positions[1]].size) or 0
        if steps > MOST_STEPS and read_layout(fact).outcome is not Outcome.WRONG and not fault_of(fact):
            yield rule.finding(
                layer.site,
                f"this {layer.name} reads {steps} steps; recurrent layers rarely learn across more than {MOST_STEPS}",
                notes=received(fact)[:1],
                help="cut shorter windows, or downsample with a strided convolution or pooling first",
            )
