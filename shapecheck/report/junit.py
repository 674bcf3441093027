"""JUnit XML: a suite for each file, and a case for each finding. Advice is a case that passes."""

from itertools import groupby
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from shapecheck.core.findings import Finding, Severity
from shapecheck.report import full
from shapecheck.report.context import Context, shown_path, shown_place
from shapecheck.report.terminal import printable


def render(context: Context) -> str:
    root = Element("testsuites", name="shapecheck")
    for path, findings in groupby(context.findings, key=lambda finding: finding.location.path):
        suite = SubElement(root, "testsuite", name=printable(shown_path(path)))
        suite.extend([_case(finding, context) for finding in findings])
    if not context.findings:  # CI servers take a report without a case for a broken one
        SubElement(
            SubElement(root, "testsuite", name="shapecheck"), "testcase", name="no findings", classname="shapecheck"
        )
    for element in root, *root:
        tests, failures = (len(element.findall(f".//{tag}")) for tag in ("testcase", "failure"))
        element.attrib |= {"tests": str(tests), "failures": str(failures), "errors": "0"}
    indent(root)
    document: bytes = tostring(root, encoding="us-ascii", xml_declaration=True)
    return document.decode() + "\n"


def _case(finding: Finding, context: Context) -> Element:
    path = printable(shown_path(finding.location.path))
    name = printable(f"{finding.rule} at {shown_place(finding.location)}")
    case = Element("testcase", name=name, classname=path, file=path)
    if finding.severity is Severity.INFO:
        details = SubElement(case, "system-out")
    else:
        details = SubElement(case, "failure", message=printable(finding.message), type=finding.severity)
    details.text = full.render(Context([finding], context.texts, colour=False))
    return case
