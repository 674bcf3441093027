from collections.abc import Iterator

from shapecheck.core.facts import CounterFeature
from shapecheck.core.findings import Finding, Severity
from shapecheck.core.rule import Rule

rule = Rule("time-as-feature", Severity.INFO)


@rule.on(CounterFeature)
def counts_rows(fact: CounterFeature) -> Iterator[Finding]:
    yield rule.finding(
        fact.site,
        f"one of the features ({fact.column}) only counts rows",
        help="drop it: the order of the steps says as much, and later data lies outside the range seen in training",
    )
