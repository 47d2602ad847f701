"""Random unevenness with the spectrum of an ISO 8608 class."""

import math

import numpy as np

CLASSES = "ABCDEFGH"
REFERENCE_WAVENUMBER = 0.1
CLASS_A = 16e-6
"""The one-sided density at the reference wavenumber, in m³. Each class has four times that of the one before."""
BAND = (0.011, 2.83)
"""In cycles per metre."""
WAVES = 600
_TURN = np.float32(math.tau)


class Roughness:
    """A sum of plane waves in all directions, so that every straight line over it has the class's spectrum.

    The left and right wheels then share the long waves but not the short ones, as on a real road.
    """

    def __init__(self, grade: str, seed: int) -> None:
        random, edges = np.random.default_rng(seed), np.geomspace(*BAND, WAVES + 1)
        density = CLASS_A * 4 ** CLASSES.index(grade) * REFERENCE_WAVENUMBER**2
        # A line sees each wave stretched by its direction, which for this spectrum leaves it 2/π of the density.
        amplitudes = np.sqrt(2 * density * math.pi / 2 * -np.diff(1 / edges))
        # Steps of the golden angle spread the directions evenly over every band of wavenumbers.
        directions = random.uniform(0, math.tau) + np.arange(WAVES) * math.pi * (3 - math.sqrt(5))
        wavenumbers = math.tau * np.sqrt(edges[1:] * edges[:-1])
        along = wavenumbers * np.array([np.cos(directions), np.sin(directions)])
        self._turns = np.vstack([along, random.uniform(0, math.tau, WAVES)]) / math.tau
        # In single precision, whose sine is much faster.
        self._heights, self._rises = amplitudes.astype(np.float32), (amplitudes * along).astype(np.float32)

    def at(self, x: float, y: float) -> tuple[float, float, float]:
        """The height, and its rise along x and along y."""
        turns = np.dot((x, y, 1.0), self._turns)
        turns -= np.rint(turns)
        angles = turns.astype(np.float32)
        angles *= _TURN
        rise_x, rise_y = self._rises.dot(np.cos(angles)).tolist()
        return float(self._heights.dot(np.sin(angles))), rise_x, rise_y
