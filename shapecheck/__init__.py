"""Follow what each axis means through sequence models."""

__version__ = "0.1.0"

__all__ = [
    "Report",
    "ShapeError",
    "ShapeWarning",
    "check_independence",
    "check_windows",
    "checked",
    "make_windows",
    "watch",
]

TYPE_CHECKING = False  # importing typing would be most of the cost of importing this package
if TYPE_CHECKING:
    from shapecheck.errors import ShapeError, ShapeWarning
    from shapecheck.runtime.decorator import checked
    from shapecheck.runtime.independence import check_independence
    from shapecheck.runtime.outcome import Report
    from shapecheck.runtime.session import watch
    from shapecheck.runtime.windows import check_windows, make_windows
else:
    _HOMES = {
        "Report": "runtime.outcome",
        "ShapeError": "errors",
        "ShapeWarning": "errors",
        "check_independence": "runtime.independence",
        "check_windows": "runtime.windows",
        "checked": "runtime.decorator",
        "make_windows": "runtime.windows",
        "watch": "runtime.session",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
        return value

    def __dir__():
        return [*__all__, "__version__"]
