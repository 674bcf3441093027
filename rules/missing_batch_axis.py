from collections.abc import Iterator

from shapecheck.core.facts import LayerInput, OverIndexed
from shapecheck.core.findings import Finding, Note, Severity
from shapecheck.core.layers import Kind
from shapecheck.core.rule import Rule
from shapecheck.core.tensors import upstream
from shapecheck_rules._declared import check_declarations
from shapecheck_rules._inputs import fault_of
from shapecheck_rules._wording import received

rule = Rule("missing-batch-axis", Severity.ERROR)
check_declarations(rule)

_HELP = "give the one sequence a batch axis: [None], or [:, None] for a time-first layer"


@rule.on(LayerInput)
def one_sequence_for_a_batch(fact: LayerInput) -> Iterator[Finding]:
    if fault_of(fact) == rule.name:
        beside = " beside a state that has one" if fact.states else ""
        message = f"the {fact.layer.name} receives {fact.x!r}, with no batch axis{beside}"
        yield rule.finding(fact.entry or fact.site, message, notes=received(fact, here=True), help=_HELP)


@rule.on(OverIndexed)
def indexed_as_a_batch(fact: OverIndexed) -> Iterator[Finding]:
    for earlier in upstream(fact.trail):
        if isinstance(earlier, LayerInput) and earlier.layer.kind in (Kind.RECURRENT, Kind.ATTENTION):
            if earlier.x.rank == fact.x.rank == 2 and fact.rank == 3:
                yield rule.finding(
                    earlier.entry or earlier.site,
                    f"the model receives one sequence, {earlier.x!r}, with no batch axis",
                    notes=[
                        received(earlier, here=True)[0],
                        Note(fact.site, "its output has 2 axes, but is indexed as a batch"),
                    ],
                    help=_HELP,
                )
            return
