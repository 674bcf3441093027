"""A GitLab Code Quality report."""

import json
import os

from shapecheck.core.findings import Severity
from shapecheck.report.context import Context, advice, fingerprinted, headline, shown_path
from shapecheck.report.terminal import printable

_SEVERITIES = {Severity.ERROR: "major", Severity.WARNING: "minor", Severity.INFO: "info"}


def render(context: Context) -> str:
    base = os.environ.get("CI_PROJECT_DIR")
    issues = [
        {
            "check_name": finding.rule,
            "description": printable("; ".join([f"{finding.rule}: {headline(finding)}", *advice(finding)])),
            "severity": _SEVERITIES[finding.severity],
            "fingerprint": fingerprint,
            "location": {
                "path": shown_path(finding.location.path, base),
                "lines": {"begin": 1 if finding.location.cell else finding.location.line},
            },
        }
        for finding, fingerprint in fingerprinted(context, base)
    ]
    return json.dumps(issues, indent=2) + "\n"
