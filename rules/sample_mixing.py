from collections.abc import Iterator

from shapecheck.core.facts import SamplesMixed
from shapecheck.core.findings import Finding, Severity
from shapecheck.core.rule import Rule

rule = Rule("sample-mixing", Severity.ERROR)


@rule.on(SamplesMixed)
def others_changed(fact: SamplesMixed) -> Iterator[Finding]:
    if fact.affected:
        yield rule.finding(
            fact.site,
            f"changing sample {fact.changed} changes the output of {fact.affected} of the {fact.others} other samples",
            help="look for a layer without batch_first=True, or a softmax, mean or reshape that crosses the batch axis",
            notes=fact.notes,
        )
