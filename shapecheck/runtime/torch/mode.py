"""A torch function mode that comes and goes outside any `with` block."""

from __future__ import annotations

import sys
from types import FrameType, FunctionType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._device import DeviceContext

from shapecheck.ops.torch.losses import BY_CLASS, ELEMENTWISE
from shapecheck.runtime.patches import Function
from shapecheck.runtime.sites import RELAY
from shapecheck.runtime.torch.transforms import is_transforming, never_compiled
from shapecheck.runtime.trace import Trace

LOSSES = frozenset(getattr(torch.nn.functional, name) for name in (*ELEMENTWISE.values(), *BY_CLASS.values()))

_C: Any = torch._C
_relay = compile("lambda function, args, kwargs: function(*args, **kwargs)", "", "eval").co_consts[0]


def _stack() -> list[object]:
    return [_C._get_function_stack_at(position) for position in range(_C._len_torch_function_stack())]


def _restack(modes: list[object]) -> None:
    for _ in range(_C._len_torch_function_stack()):
        _C._pop_torch_function_stack()
    for mode in modes:
        _C._push_on_torch_function_stack(mode)


class Mode(TorchFunctionMode):
    """Hears the operations of one trace. It lies under the user's own modes, whose exits pop the topmost."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._handling = 0  # meanwhile torch has taken it off the stack, and will put it back

    def hear(self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def attach(self) -> None:
        if not self._handling and self not in (modes := _stack()):
            # The default device insists on being lowest. `with torch.device(...)` is pushed and popped like any other.
            is_default = bool(modes) and isinstance(modes[0], DeviceContext) and hasattr(modes[0], "old_device")
            modes.insert(is_default, self)
            _restack(modes)

    def detach(self) -> None:
        if self in (modes := _stack()):
            modes.remove(self)
            _restack(modes)

    @property
    def _is_wanted(self) -> bool:
        return self.trace.is_listening and self.trace.fuel > 0

    def __torch_function__(self, function: Function, types: object, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if torch.compiler.is_compiling():
            return function(*args, **kwargs)
        self._handling += 1
        try:
            if self._is_wanted and not is_transforming():
                return self.hear(function, args, kwargs)
            return function(*args, **kwargs)
        finally:
            self._handling -= 1
            if not self._is_wanted and sys.getprofile() is None:
                sys.setprofile(self._leave)

    def _leave(self, *_: object) -> None:
        """A mode cannot leave from within its own handler; this runs at the first call or return after that."""
        if self in _stack() or self._is_wanted:
            sys.setprofile(None)
            if not self._is_wanted:
                self.detach()


never_compiled(Mode.__torch_function__)


def proceed(function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run the real operation. A loss warns about its caller's line, so it is called as if from there."""
    if function not in LOSSES:
        return function(*args, **kwargs)
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code is not function.__code__:
        frame = frame.f_back
    if frame is None or (caller := frame.f_back) is None:
        return function(*args, **kwargs)
    code = _relay.replace(co_filename=caller.f_code.co_filename, co_firstlineno=caller.f_lineno, co_name=RELAY)
    return FunctionType(code, caller.f_globals)(function, args, kwargs)
