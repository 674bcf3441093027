from shapecheck.core.findings import Finding, Severity
from shapecheck.core.location import Location
from shapecheck.core.rule import Rule
from shapecheck.sources import SourceError

rule = Rule("unchecked-file", Severity.WARNING)


def unchecked(path: str, cause: SourceError, cell: int | None = None, function: str = "") -> Finding:
    """The linter reports this itself: code that cannot be read yields no facts."""
    what = f"the function {function}" if function else "this file" if cell is None else "this cell"
    return rule.finding(
        Location(path, cause.line, cause.column, cell),
        f"{what} was not checked: {cause}",
        help="correct it, or list the file under `exclude` in [tool.shapecheck]",
    )
