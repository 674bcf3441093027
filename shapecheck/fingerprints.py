"""What stays the same about a finding while the code around it is moved and reformatted."""

import re

from shapecheck.core.location import Location
from shapecheck.texts import Texts

MAX_CODE = 400


def code_at(place: Location, texts: Texts) -> str:
    """The marked code, on one line and without comments."""
    lines = texts.marked_lines(place)
    if lines and place.end_line and place.end_column:
        lines[-1] = lines[-1][: place.end_column - 1]
        lines[0] = lines[0][place.column - 1 :]
    return " ".join(word for line in lines for word in line.partition(" #")[0].split())[:MAX_CODE]


def canonical(code: str) -> str:
    """`code` without what a formatter changes: spaces, the kind of quotes, and trailing commas."""
    return re.sub(r"\s+|,(?=\s*[)\]}])", "", code).replace("'", '"')[: MAX_CODE // 2]


def scope_at(place: Location, texts: Texts) -> str:
    """The classes and functions around `place`, such as "Model.forward", going by indentation."""
    lines = texts.cells(place.path).get(place.cell, [])
    header = re.compile(r"(?:class|(?:async\s+)?def)\s+(\w+)")
    names: list[str] = []
    depth = None
    for index in reversed(range(min(place.line, len(lines)))):
        code = lines[index].lstrip()
        indent = len(lines[index]) - len(code)
        if code and code[0] not in "#)" and (depth is None or indent < depth):
            depth = indent
            if match := header.match(code):
                names.append(match[1])
            if depth == 0:
                break
    return ".".join(reversed(names))
