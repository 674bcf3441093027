from collections.abc import Iterator

from shapecheck.core.facts import Collapsed, LayerInput, Reduced
from shapecheck.core.findings import Finding, Severity
from shapecheck.core.rule import Rule
from shapecheck_rules._inputs import cause_of_flatness, fault_of
from shapecheck_rules._wording import received

rule = Rule("time-axis-dropped", Severity.ERROR)


@rule.on(LayerInput)
def flattened_before_the_layer(fact: LayerInput) -> Iterator[Finding]:
    cause = cause_of_flatness(fact) if fault_of(fact) == rule.name else None
    if cause is not None:
        what = cause.operation if isinstance(cause, Collapsed | Reduced) else "index"
        yield rule.finding(
            cause.site,
            f"this {what} removes the time axis, which the {fact.layer.name} after it needs",
            notes=received(fact, here=True),
            help=f"keep the steps until after the {fact.layer.name}; to shorten them, pool a few steps at a time",
        )
