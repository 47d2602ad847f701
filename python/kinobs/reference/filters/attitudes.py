"""Switches modified Rodrigues parameters to their shadow set."""

from collections.abc import Sequence

import numpy as np

from kinobs_codegen.symbolic.vectors import Floats

LIMIT = 20
"""The squared size beyond which an attitude is restated."""


def restated(x: Floats, attitudes: Sequence[tuple[list[int], list[int]]]) -> tuple[Floats, Floats | None]:
    """The same motion with each attitude the short way round and, if any has changed, the Jacobian by complex steps."""
    far = [(positions, speeds) for positions, speeds in attitudes if x[positions] @ x[positions] > LIMIT]
    if not far:
        return x, None
    stepped = x[:, None] + 1e-30j * np.eye(len(x))
    for positions, speeds in far:
        a, rate = stepped[positions], stepped[speeds]
        size, along = (a * a).sum(axis=0), (a * rate).sum(axis=0)
        stepped[positions], stepped[speeds] = -16 * a / size, -16 * (rate - 2 * a * along / size) / size
    return stepped[:, 0].real, stepped.imag * 1e30
