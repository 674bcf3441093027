"""One line for each finding."""

from shapecheck.core.findings import Finding
from shapecheck.report.context import Context, shown_place
from shapecheck.report.terminal import BOLD, SEVERITY_STYLES, paint, printable


def line(finding: Finding, colour: bool) -> str:
    place = paint(printable(shown_place(finding.location)) + ":", BOLD, colour)
    kind = paint(f"{finding.severity}[{finding.rule}]", SEVERITY_STYLES[finding.severity], colour)
    return f"{place} {kind} {printable(finding.message)}"


def render(context: Context) -> str:
    return "".join(line(finding, context.colour) + "\n" for finding in context.findings)
