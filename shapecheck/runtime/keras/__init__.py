"""The Keras adapter, for every backend. It is imported only once the program has imported Keras."""

import keras

from shapecheck.runtime.faults import remark
from shapecheck.runtime.patches import Patches


def install(patches: Patches) -> None:
    if int(keras.__version__.partition(".")[0]) < 3:
        remark("Keras 2 is linted but not watched")
        return
    from shapecheck.runtime.keras import calls, layers, training

    layers.install(patches)
    calls.install(patches)
    training.install(patches)
