"""The time that declarations add to a call with two tensors and a result."""

import json
import os
import sys
import timeit

import torch

import shapecheck

sys.path.append(os.environ["PEERS_SITE"])
from beartype import beartype
from jaxtyping import Float, jaxtyped


def plain(
    x: Float[torch.Tensor, "batch time feature"],  # noqa: F722
    y: Float[torch.Tensor, "batch"],  # noqa: F821
) -> Float[torch.Tensor, "batch"]:  # noqa: F821
    return y


@shapecheck.checked(x="batch time feature", y="batch", result="batch")
def ours(x, y):
    return y


def seconds(function):
    names = {"function": function, "x": torch.randn(32, 5, 6), "y": torch.randn(32)}
    return min(timeit.repeat("function(x, y)", globals=names, number=5000, repeat=15)) / 5000


base = seconds(plain)
print("RESULT", json.dumps([seconds(ours) - base, seconds(jaxtyped(typechecker=beartype)(plain)) - base]))
