"""The parts of a rule's page."""

import shapecheck_rules


def summary(rule: str) -> str:
    """The sentence under the page's title."""
    return _paragraph_after(f"# {rule}", rule)


def harm(rule: str) -> str:
    """The first paragraph on why the fault matters."""
    return _paragraph_after("## Why it matters", rule)


def _paragraph_after(heading: str, rule: str) -> str:
    return " ".join(shapecheck_rules.page(rule).partition(heading + "\n")[2].strip().partition("\n\n")[0].split())
