"""A torch function mode that comes and goes outside any `with` block."""

from __future__ import annotations

import sys
from functools import partial
from types import FrameType, FunctionType
from typing import Any

import torch
from torch.overrides import TorchFunctionMode, handle_torch_function
from torch.utils._device import DeviceContext

from shapecheck.ops.torch.losses import BY_CLASS, ELEMENTWISE
from shapecheck.runtime.faults import remark
from shapecheck.runtime.patches import Function
from shapecheck.runtime.sites import RELAY
from shapecheck.runtime.torch.transforms import is_transforming, never_compiled
from shapecheck.runtime.trace import Trace

LOSSES = frozenset(getattr(torch.nn.functional, name) for name in (*ELEMENTWISE.values(), *BY_CLASS.values()))

# In evaluation they have a fast path, whose results differ, and which any mode turns off.
HAS_FAST_PATH = torch.nn.TransformerEncoder, torch.nn.TransformerEncoderLayer, torch.nn.MultiheadAttention
_FAST_FORWARDS = {id(kind.forward.__code__) for kind in HAS_FAST_PATH}

_C: Any = torch._C
_relay = compile("lambda function, args, kwargs: function(*args, **kwargs)", "", "eval").co_consts[0]


def _stack() -> list[object]:
    return [_C._get_function_stack_at(position) for position in range(_C._len_torch_function_stack())]


def _restack(modes: list[object]) -> None:
    for _ in range(_C._len_torch_function_stack()):
        _C._pop_torch_function_stack()
    for mode in modes:
        _C._push_on_torch_function_stack(mode)


def sweep() -> None:
    """Remove the modes that could not leave by themselves, because the user was profiling."""
    if _C._len_torch_function_stack():
        _restack([mode for mode in _stack() if not isinstance(mode, Mode) or mode.trace.is_open])


class Mode(TorchFunctionMode):
    """Hears the operations of one trace. It lies under the user's own modes, whose exits pop the topmost."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._handling = 0  # meanwhile torch has taken it off the stack, and will put it back

    def hear(self, function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        raise NotImplementedError

    def attach(self) -> None:
        sweep()
        if _is_profiled():  # leaving in time needs the profiler's hook, and a mode that stays can change results
            remark("under a Python profiler, torch's operations between layers were not followed")
            self.detach()
        elif not self._handling and self not in (modes := _stack()):
            # The default device insists on being lowest. `with torch.device(...)` is pushed and popped like any other.
            is_default = bool(modes) and isinstance(modes[0], DeviceContext) and hasattr(modes[0], "old_device")
            modes.insert(1 if is_default else 0, self)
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
            return proceed(function, args, kwargs)
        finally:
            self._handling -= 1
            if sys.getprofile() is None:
                if not self._is_wanted:
                    sys.setprofile(self._leave)
                elif _may_take_fast_path(sys._getframe(1)):
                    sys.setprofile(partial(self._step_aside, sys._getframe(1)))

    def _step_aside(self, forward: FrameType, frame: FrameType, event: str, _: object) -> None:
        """Stay off the stack until `forward` returns, however it came to be called."""
        if frame is forward:
            self.detach()
            if event == "return":
                sys.setprofile(None)
                if self._is_wanted:
                    self.attach()

    def _leave(self, *_: object) -> None:
        """A mode cannot leave from within its own handler; this runs at the first call or return after that."""
        if self in _stack() or self._is_wanted:
            sys.setprofile(None)
            if not self._is_wanted:
                self.detach()


never_compiled(Mode.__torch_function__)


def _is_profiled() -> bool:
    hook = sys.getprofile()
    return hook is not None and not isinstance(getattr(getattr(hook, "func", hook), "__self__", None), Mode)


def _may_take_fast_path(frame: FrameType) -> bool:
    """These methods ask for their input's rank, and only then whether a mode is on."""
    return id(frame.f_code) in _FAST_FORWARDS and not frame.f_locals["self"].training


def proceed(function: Function, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    """Run the real operation as if from its caller's line, which is where its warnings belong."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame.f_code is not Mode.__torch_function__.__code__:
        frame = frame.f_back
    caller = frame and frame.f_back
    if caller is not None and caller.f_code is handle_torch_function.__code__:  # a Python function, to be run again
        caller = caller.f_back and caller.f_back.f_back
    if caller is None or not caller.f_lineno:
        return function(*args, **kwargs)
    code = _relay.replace(co_filename=caller.f_code.co_filename, co_firstlineno=caller.f_lineno, co_name=RELAY)
    return FunctionType(code, caller.f_globals)(function, args, kwargs)
