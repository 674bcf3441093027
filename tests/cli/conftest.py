import json
import os
import subprocess
import sys
from contextlib import suppress

import pytest

WRONG = """\
import torch
from torch import nn
from torch.utils.data import DataLoader

lstm = nn.LSTM(6, 64)
for batch in DataLoader(torch.randn(95, 5, 6), batch_size=32, shuffle=True):
    output, _ = lstm(batch)
"""


@pytest.fixture
def wrong():
    """A script with `batch-as-time` on line 5."""
    return WRONG


@pytest.fixture
def right():
    return WRONG.replace("64)", "64, batch_first=True)")


@pytest.fixture
def found(cli):
    """What `check` reports with the given arguments, each as "path:line rule"."""

    def found(*args, **options):
        status, out, err = cli("check", "--output-format", "json", *args, **options)
        assert status != 2, err
        return [f"{each['path']}:{each['line']} {each['rule']}" for each in json.loads(out)]

    return found


@pytest.fixture
def on_terminal():
    """What Python, run with the given arguments and variables, shows on a pseudo-terminal."""
    pty = pytest.importorskip("pty")

    def on_terminal(*args, **variables):
        screen, terminal = pty.openpty()
        environment = os.environ | {"TERM": "xterm", "TTY_COMPATIBLE": "1", "TTY_INTERACTIVE": "1"} | variables
        shown = b""
        with subprocess.Popen([sys.executable, *args], stdout=terminal, stderr=terminal, env=environment):
            os.close(terminal)
            with suppress(OSError):  # how Linux says that the other end has closed
                while data := os.read(screen, 65536):
                    shown += data
        os.close(screen)
        return shown.decode()

    return on_terminal
