"""How often each rule spoke, the most frequent first."""

import json
from collections import Counter
from collections.abc import Sequence

from shapecheck.core.findings import Finding

FORMATS = ("full", "concise", "json")


def render(output_format: str, findings: Sequence[Finding]) -> str:
    counts = Counter(sorted(finding.rule for finding in findings)).most_common()
    if output_format == "json":
        return json.dumps([{"rule": rule, "count": count} for rule, count in counts], indent=2) + "\n"
    return "".join(f"{count:>{len(str(counts[0][1]))}}  {rule}\n" for rule, count in counts)
