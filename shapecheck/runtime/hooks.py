"""Keeps the adapters installed while anything is watched, in frameworks that the program itself imports."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from shapecheck.runtime import state
from shapecheck.runtime.faults import guarded
from shapecheck.runtime.patches import Patches

FRAMEWORKS = ("torch", "keras")

_lock = threading.RLock()
_patches = Patches()
_holders: set[object] = set()
adapters: dict[str, ModuleType] = {}  # those that are installed


class _ImportWatcher:
    """Installs a framework's adapter as soon as the framework has been imported."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in FRAMEWORKS:
            return None
        specs = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        loader: Any = spec and spec.loader
        if loader is not None and not isinstance(loader, type):
            execute = loader.exec_module

            def exec_module(module: ModuleType) -> None:
                vars(loader).pop("exec_module", None)
                execute(module)
                _install(name)
                listen()

            loader.exec_module = exec_module
        return spec


_import_watcher = _ImportWatcher()


def adapter(name: str) -> ModuleType | None:
    """The adapter of a framework that the program has imported. A folder that only has its name does not count."""
    if hasattr(sys.modules.get(name), "Tensor" if name == "torch" else "Model"):
        return import_module(f"{__package__}.{name}")
    return None


def _install(name: str) -> None:
    with _lock, guarded():
        if _holders and name not in adapters and (module := adapter(name)):
            adapters[name] = module
            module.install(_patches)


def listen() -> None:
    """Follow operations from here on, to learn how the first batch is made."""
    if "torch" in adapters:
        with guarded():
            adapters["torch"].listen()


def examine_crash(error: Exception) -> None:
    """Put the layer that raised `error` before the rules, if its call was not being followed."""
    if "torch" in adapters:
        with guarded():
            adapters["torch"].examine_crash(error)


def hold(holder: object) -> None:
    with _lock:
        if not _holders:
            sys.meta_path.insert(0, _import_watcher)
        _holders.add(holder)
    for name in FRAMEWORKS:
        _install(name)


def release(holder: object) -> None:
    with _lock:
        _holders.discard(holder)
        if not _holders:
            if _import_watcher in sys.meta_path:
                sys.meta_path.remove(_import_watcher)
            adapters.clear()
            _patches.undo()


def _forget_parent() -> None:
    """A forked child, such as a loader's worker, has nobody to report to."""
    global _lock
    _lock = threading.RLock()
    if state.thread.trace is not None:
        state.thread.trace.abandon()
    state.thread.sessions, state.thread.idle = [], False
    state.shared.clear()
    _holders.clear()
    release(None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
