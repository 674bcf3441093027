"""Seeded chains of operations, compared with the real libraries after every step."""

from collections import Counter

import pytest

from tests.ops.chains import chain
from tests.ops.oracle import Contradiction, compare

LENGTH = 5


@pytest.mark.parametrize(("kind", "count"), [("numpy", 200), ("torch", 100), ("keras", 40), ("pandas", 50)])
def test_inference_never_contradicts_a_chain(kind, count):
    confirmed, failures = Counter(), []
    for seed in range(count):
        program = chain(kind, seed, LENGTH)
        try:
            confirmed += compare(program)["sizes"]
        except Contradiction as contradiction:
            failures.append(f"seed {seed}: {contradiction}\n{program.text}")
    if failures:
        pytest.fail("\n\n".join([f"{len(failures)} chains are contradicted", *failures[:3]]), pytrace=False)
    steps = count * LENGTH
    assert confirmed["ranks"] >= 0.9 * steps
    # A table has two axes at most, and once a column is shifted only its view is compared.
    assert confirmed["identities"] >= (0.5 if kind == "pandas" else 1) * steps
    assert confirmed["views"] >= 0.6 * steps
