from collections.abc import Iterator

from shapecheck.core.axes import Role, Weight
from shapecheck.core.facts import StepPicked
from shapecheck.core.findings import Finding, Note, Severity
from shapecheck.core.rule import Rule
from shapecheck.core.sizes import same

rule = Rule("bidirectional-last-step", Severity.INFO)


@rule.on(StepPicked)
def backward_half_has_seen_one_step(fact: StepPicked) -> Iterator[Finding]:
    source, axis = fact.source, fact.x.axes[fact.position]
    if (
        source is None
        or fact.index != -1
        or not source.layer.bidirectional
        or axis.role(Weight.DEFAULT) is not Role.TIME
    ):
        return
    if (fact.in_model or fact.feeds_layer) and source.output and same(source.output.axes[-1].size, fact.width):
        yield rule.finding(
            fact.site,
            f"at the last step, the backward half of this {source.layer.name}'s output has seen only that step",
            notes=[Note(source.layer.site, "the layer is bidirectional")],
            help="join the two final states instead: torch.cat([h_n[-2], h_n[-1]], dim=-1)",
        )
