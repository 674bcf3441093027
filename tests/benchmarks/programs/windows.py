"""The time of the window functions on few and on many windows, and the memory that they take on many."""

import json
import timeit
import tracemalloc

import numpy as np

from shapecheck import check_windows, make_windows


def jobs(count):
    series = np.random.default_rng(0).normal(size=(count + 24, 4)).cumsum(axis=0)
    X, y = make_windows(series, window=24)
    assert check_windows(X, y).horizon == 1
    return {"make_windows": lambda: make_windows(series, window=24), "check_windows": lambda: check_windows(X, y)}, X


def peak_bytes(job):
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


(few, _), (many, X) = jobs(10_000), jobs(1_000_000)
costs = {
    name: [*(min(timeit.repeat(each[name], number=1, repeat=30)) for each in (few, many)), peak_bytes(job), X.nbytes]
    for name, job in many.items()
}
print("RESULT", json.dumps(costs))
