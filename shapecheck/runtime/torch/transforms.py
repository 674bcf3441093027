"""Code that torch compiles, traces or transforms. Its tensors are not the program's own, so it is left alone."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakSet

import torch

from shapecheck.runtime import state
from shapecheck.runtime.faults import remark

F = TypeVar("F", bound=Callable[..., Any])

_C: Any = torch._C
_frames = _C._dynamo.eval_frame

COMPILED = "compiled code was not followed; TORCH_COMPILE_DISABLE=1 runs it eagerly"

compiled_functions: WeakSet[Callable[..., Any]] = WeakSet()


def is_transforming() -> bool:
    return bool(
        torch.compiler.is_compiling()
        or _C._get_tracing_state()
        or _C._functorch.peek_interpreter_stack() is not None
        or _C._current_graph_task_id() != -1  # a checkpoint is recomputed during the backward pass
        or _frames.get_eval_frame_callback()
    )


def is_compiled(module: torch.nn.Module) -> bool:
    is_optimized = "_orig_mod" in module._modules and not torch._dynamo.config.disable
    return is_optimized or isinstance(module, torch.jit.ScriptModule)


def note_compiled(function: Callable[..., Any]) -> None:
    """A call of it cannot be seen coming, and would be compiled once more if operations were being heard."""
    if not torch._dynamo.config.disable:
        compiled_functions.add(function)
        remark(COMPILED)
        if state.thread.trace is not None and not state.thread.trace.depth:
            state.thread.trace.listen(False)


def never_compiled(function: F, calls_user: bool = False) -> F:
    """After a graph break, torch compiles each Python function that runs. Exempt one of ours."""
    action = _frames._FrameAction
    strategy = _frames._FrameExecStrategy(action.SKIP, action.DEFAULT if calls_user else action.SKIP)
    _frames.set_code_exec_strategy(function.__code__, strategy)
    return function
