"""How an IMU is turned, in closed form: the rotation that takes its readings to what they are known to be."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.spatial.transform import Rotation

from kinobs.analysis.mapping.wiring import RIGHT_ANGLED
from kinobs.support.samples import Floats

SMOOTHING = 2.0
"""In seconds. It hides vibration and a GNSS receiver's lag, and residuals so far apart count as independent."""
LEAST_SPANS = 5
ROAD_TILT, NEGLIGIBLE = math.radians(3), math.radians(1)
"""What a road's mean slope may be, and so what a vehicle's IMU may seem to be off by; and that of another machine."""
VAGUE = math.radians(15)
SIGNIFICANT = 4.0
CLEAR = 2.0
"""A turn from a right angle is applied only if it is more than so many deviations."""
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class Orientation:
    rotation: Floats
    """From the device's axes to the model's."""
    std: float
    """In radians, about the axis that is known least."""
    accelerometer_sign: int = 1

    def squared(self, allowance: float, axis: Floats = _UP) -> "Orientation":
        """Without the tilt of the least known `axis`, or the turn about it, that the log cannot tell from none."""
        nearest = max(RIGHT_ANGLED, key=lambda each: np.sum(each * self.rotation))
        frame = Rotation.align_vectors(_UP, axis @ nearest)[0]
        roll, pitch, yaw = (frame * Rotation.from_matrix(nearest.T @ self.rotation) * frame.inv()).as_euler("xyz")
        is_tilted = math.hypot(roll, pitch) >= allowance
        if not is_tilted and abs(yaw) < allowance + CLEAR * self.std:
            return replace(self, rotation=nearest)
        kept = Rotation.from_euler("xyz", [roll * is_tilted, pitch * is_tilted, yaw * (abs(yaw) > CLEAR * self.std)])
        return replace(self, rotation=nearest @ (frame.inv() * kept * frame).as_matrix())


def on_vehicle(force: Floats, rates: Floats, speed: Floats, step: float, may_be_reversed: bool) -> Orientation | None:
    """For x forward and z up, from the specific force = up + forward × the speed's rate + left × speed × yaw rate.

    The speed may have any scale. A machine that leans has no third term. Accelerometers that read the opposite of the
    specific force look like the drive's mirror image. With `may_be_reversed`, the smaller turn is preferred.
    """
    width = max(round(SMOOTHING / step), 1)
    if (spans := len(force) / width) < LEAST_SPANS or not force.any():
        return None
    yaw_rate = rates @ _unit(force.mean(axis=0))
    terms = np.column_stack([np.ones(len(speed)), np.gradient(smoothed(speed, width), step), speed * yaw_rate])
    terms, smooth = smoothed(terms, width), smoothed(smoothed(force, width), width)
    terms[:, 2] = smoothed(terms[:, 2], width)
    # Ridge regression: a term that hardly varies must not take a part of gravity.
    spreads = terms.std(axis=0)
    inverse = np.linalg.pinv(terms.T @ terms / len(terms) + np.diag((0.1 * terms.mean(axis=0) * [0, 1, 1]) ** 2))
    coefficients = inverse @ terms.T @ smooth / len(terms)
    levelling = Rotation.align_vectors([0, 0, 1], coefficients[0])[0]
    scatter = np.mean(levelling.apply(smooth - terms @ coefficients)[:, :2] ** 2) / (spans / 2 - 2)
    forward, left = levelling.apply(coefficients[1:])[:, :2] @ [1, 1j]
    along, across = np.abs([forward, left]) ** 2 / (scatter * np.diag(inverse)[1:] + 1e-30) * (spreads[1:] > 0)
    if abs(left) < abs(forward) / 2 or across < SIGNIFICANT**2:
        across = 0.0
    is_left_handed = along > SIGNIFICANT**2 and (left * forward.conjugate()).imag < 0  # a channel is reversed
    sign = -1 if is_left_handed else 1
    heading = np.angle(along * np.exp(1j * np.angle(forward)) + across * np.exp(1j * np.angle(-1j * sign * left)))
    std = 1 / math.sqrt(along + across + 1 / math.pi**2)
    rotation = (Rotation.from_rotvec([0, 0, -heading * (std < VAGUE)]) * levelling).as_matrix()
    opposite = np.diag([-1.0, 1.0, -1.0]) @ rotation
    if may_be_reversed and np.trace(opposite) > np.trace(rotation) + 0.5:
        return Orientation(opposite, std, -1).squared(ROAD_TILT)
    return Orientation(rotation, std).squared(ROAD_TILT)


def from_predictions(readings: list[Floats], predictions: list[Floats]) -> Orientation | None:
    """Wahba's problem. Each triad's vectors are scaled to a mean square of one, so their units do not matter."""
    pairs = [(a, b) for a, b in zip(predictions, readings, strict=True) if a.any() and b.any() and np.isfinite(a).all()]
    if not pairs:
        return None
    known, read = (np.vstack([each / np.sqrt(np.mean(each**2)) for each in side]) for side in zip(*pairs, strict=True))
    spreads, axes = np.linalg.eigh(known.T @ known / len(known))
    least_information = spreads[:2].sum()
    if least_information < 1e-6:  # all along one line
        return None
    rotation = Rotation.align_vectors(known, read)[0]
    std = math.sqrt(np.mean((known - rotation.apply(read)) ** 2) / (least_information * LEAST_SPANS**2))
    return Orientation(rotation.as_matrix(), std).squared(NEGLIGIBLE, axes[:, 2])


def smoothed(values: Floats, width: int) -> Floats:
    return np.asarray(uniform_filter1d(values, width, axis=0, mode="nearest"))


def _unit(vector: Floats) -> Floats:
    return np.asarray(vector / (np.linalg.norm(vector) or 1.0))
