"""Text for a terminal: colour, and users' text made harmless."""

import os
import re
from typing import TextIO

from shapecheck.core.findings import Severity

BOLD, GUTTER, HELP = "1", "1;34", "1;32"
SEVERITY_STYLES = {Severity.ERROR: "1;31", Severity.WARNING: "1;33", Severity.INFO: "1;36"}

# Control characters, line separators, marks that reorder text, and what UTF-8 or XML cannot hold.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def printable(text: str) -> str:
    r"""`text` on one line, with whatever a terminal would obey spelt out, as in `\x1b`."""
    return text if text.isprintable() else re.sub(_UNSAFE, lambda match: ascii(match[0])[1:-1], text)


def paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if colour else text


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")
