"""What library calls do to axes. Importing this package fills the table."""

# ruff: noqa: F401

from shapecheck.ops import declared
from shapecheck.ops.arrays import (
    assignment,
    concatenation,
    conversion,
    creation,
    einops,
    elementwise,
    indexing,
    joining,
    ordering,
    padding,
    products,
    reduction,
    reshaping,
    selecting,
    shuffling,
    signals,
    windows,
)
from shapecheck.ops.keras import layers as keras_layers
from shapecheck.ops.keras import models, pipelines, training
from shapecheck.ops.keras import recurrent as keras_recurrent
from shapecheck.ops.tables import building, frames, sklearn
from shapecheck.ops.torch import attention, containers, layers, loading, losses, pretrained, recurrent, text
