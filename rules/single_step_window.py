from collections.abc import Iterator

from shapecheck.core.axes import Role, leaves
from shapecheck.core.facts import LayerInput
from shapecheck.core.findings import Finding, Severity
from shapecheck.core.layers import Kind
from shapecheck.core.rule import Rule
from shapecheck_rules._wording import counted, received

rule = Rule("single-step-window", Severity.INFO)


@rule.on(LayerInput)
def lags_as_features(fact: LayerInput) -> Iterator[Finding]:
    layer = fact.layer
    if layer.kind is Kind.RECURRENT and layer.positions and fact.x.rank == 3:
        steps, lags = fact.x.axes[layer.positions[1]], fact.x.axes[2]
        if steps.is_unit and not lags.is_unit and any(leaf.role() is Role.TIME for leaf in leaves([lags])):
            yield rule.finding(
                layer.site,
                f"this {layer.name} reads each window as one step of {counted(lags.size, 'feature')}, so it "
                "never recurs",
                notes=received(fact)[:1],
                help="lay the lags along the time axis, as (samples, lags, 1)",
            )
