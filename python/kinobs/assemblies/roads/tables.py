"""Reads the plain tables of numbers that describe roads and paths."""

from pathlib import Path

import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats


def leading_columns(file: Path, names: str) -> Floats:
    """One column for each letter of `names`. Commas, semicolons or spaces part them, and a header may come first."""
    rows = []
    for number, line in enumerate(file.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        cells = line.partition("#")[0].replace(",", " ").replace(";", " ").split()
        try:
            row = [float(cell) for cell in cells[: len(names)]]
        except ValueError:
            row = [] if number == 1 else [np.nan]
        if row and (len(row) < len(names) or not np.isfinite(sum(row))):
            raise KinobsError(f"line {number} of {file.name} needs numbers for {', '.join(names)}")
        rows += [row] * bool(row)
    return np.array(rows).reshape(-1, len(names))
