from collections.abc import Iterator

from shapecheck.core.facts import CountsPaired
from shapecheck.core.findings import Finding, Severity
from shapecheck.core.rule import Rule
from shapecheck.core.sizes import number, resolve

rule = Rule("target-count", Severity.ERROR)


@rule.on(CountsPaired)
def lengths_differ(fact: CountsPaired) -> Iterator[Finding]:
    surplus = number(resolve(fact.targets) - resolve(fact.inputs))
    if not surplus:
        return
    inputs, targets = number(fact.inputs), number(fact.targets)
    if inputs is not None and targets is not None:
        message = f"inputs and targets differ in length: {inputs} and {targets}"
    elif surplus > 0:
        message = f"the targets outnumber the inputs by {surplus}"
    else:
        message = f"the inputs outnumber the targets by {-surplus}"
    if surplus > 0:
        advice = "give each input one target; the first rows of a series only fill a window, so drop their targets"
    else:
        advice = "give each input one target; the last windows of a series have no row after them, so drop them"
    yield rule.finding(fact.site, message, help=advice, notes=fact.notes)
