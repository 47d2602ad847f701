"""Fitted tables that differ only in the signs of their columns are stored once."""

import numpy as np

from kinobs_codegen.emit.tables import stored
from kinobs_codegen.mechanics.maps import Table


def test_only_an_exact_mirror_image_reads_the_first_table():
    rows = np.random.default_rng(0).normal(size=(4, 3)) * [1, 1, 0]
    given = {"left": rows, "right": rows * [1, -1, 1], "near": rows * (1 + 1e-9), "short": rows[:2], "again": -rows}
    found = stored([Table(name, each, 0.0, ["f"]) for name, each in given.items()])
    assert found == {
        "left": ("left", 4, []),
        "right": ("left", 4, [1]),
        "near": ("near", 4, []),
        "short": ("short", 2, []),
        "again": ("left", 4, [0, 1]),
    }
