"""The torch adapter. It is imported only once the program has imported torch."""

from collections.abc import Callable
from typing import Any

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from shapecheck.runtime import state
from shapecheck.runtime.faults import guarded
from shapecheck.runtime.patches import Function, Patches
from shapecheck.runtime.torch import layers, loaders, modules, transforms
from shapecheck.runtime.torch.modules import examine_crash
from shapecheck.runtime.torch.operations import hearing, listen

__all__ = ["examine_crash", "hearing", "install", "listen"]


def install(patches: Patches) -> None:
    layers.install(patches)
    loaders.install(patches)
    modules.install(patches)
    patches.wrap(torch, "compile", _hook_compile)
    register: Callable[..., Any] = register_optimizer_step_post_hook
    patches.on_undo(register(_after_step).remove)


def _hook_compile(original: Function) -> Function:
    def compile(model: Any = None, *args: Any, **kwargs: Any) -> Any:
        if torch.compiler.is_compiling():
            return original(model, *args, **kwargs)
        with state.paused():
            compiled = original(model, *args, **kwargs)
        if model is not None and compiled is not model and not isinstance(compiled, torch.nn.Module):
            with guarded():
                transforms.note_compiled(compiled)
        return compiled

    return compile


@transforms.never_compiled
def _after_step(*_: object) -> None:
    if torch.compiler.is_compiling():
        return
    for session in state.sessions():
        session.step()
    if state.thread.wants_next_step:
        state.thread.wants_next_step = False
        listen()
