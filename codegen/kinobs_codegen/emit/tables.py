"""The constant tables of a bundle, as numbers."""

import zlib
from collections.abc import Iterable

import numpy as np

from kinobs_codegen.symbolic.vectors import Floats

SINE_STEPS = 512


def sine_table() -> Floats:
    """A turn and a quarter. Rounding makes it the same with any libm."""
    return np.asarray(np.sin(2 * np.pi * np.arange(SINE_STEPS * 5 // 4) / SINE_STEPS).round(14) + 0.0)


def checksum(tables: Iterable[Floats], precision: str) -> int:
    """What `table_checksum()` should find in memory."""
    return zlib.crc32(b"".join(table.astype("<f4" if precision == "single" else "<f8").tobytes() for table in tables))
