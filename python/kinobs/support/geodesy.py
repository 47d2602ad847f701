"""Between WGS 84 and the east, north and up axes of an origin, in double precision."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinobs_codegen.interface import Receiver

Floats = NDArray[np.float64]
RADIUS, FLATTENING = 6378137.0, 1 / 298.257223563
SQUARED_ECCENTRICITY = FLATTENING * (2 - FLATTENING)
SIMULATED_ORIGIN = (48.0, 11.0, 500.0)
"""Where a simulation takes place, unless the model states an origin."""


def simulated_origin(receivers: Sequence[Receiver]) -> tuple[Sequence[float], Sequence[float]]:
    """A fix, and where it lies in the model's axes."""
    first = receivers[0]
    return (first.origin, (0.0, 0.0, 0.0)) if first.origin else (SIMULATED_ORIGIN, [first.home[k] for k in (1, 0, 2)])


def as_received(receivers: Sequence[Receiver], sensors: Floats) -> Floats:
    """A table of simulated sensors, with the receivers' columns as they would give them."""
    (origin, offset), found = simulated_origin(receivers), sensors.copy()
    for receiver in receivers:
        north, east, up, *velocity = _columns(receiver, sensors, [offset[1], offset[0], offset[2], 0, 0, 0])
        fixes = _geodetic(_earth_centred(origin) + (np.column_stack([east, north, up]) - offset) @ _axes(origin))
        turned = np.einsum("kij,kj->ki", _axes(fixes), np.column_stack(velocity) @ _axes(origin))
        _put(receiver, found, np.hstack([fixes, turned]))
    return found


def as_local(
    receivers: Sequence[Receiver], sensors: Floats, origin: Sequence[float], offset: Sequence[float]
) -> Floats:
    """The opposite, where the fix `origin` lies at `offset`."""
    found = sensors.copy()
    for receiver in receivers:
        fixes, velocity = np.hsplit(np.column_stack(_columns(receiver, sensors, [*origin, 0, 0, 0])), 2)
        local = (_earth_centred(fixes) - _earth_centred(origin)) @ _axes(origin).T + offset
        turned = np.einsum("ki,kij->kj", velocity, _axes(fixes)) @ _axes(origin).T
        _put(receiver, found, np.hstack([local[:, [1, 0, 2]], turned]))
    return found


def _columns(receiver: Receiver, sensors: Floats, defaults: Sequence[float]) -> list[Floats]:
    """With a default in place of what is missing, or is no number on this scale."""
    given = (sensors[:, j] if j >= 0 else np.full(len(sensors), np.nan) for j in receiver.sensors)
    return [np.where(_is_ordinary(each), each, default) for each, default in zip(given, defaults, strict=True)]


def _put(receiver: Receiver, sensors: Floats, values: Floats) -> None:
    for j, column in zip(receiver.sensors, values.T, strict=True):
        if j >= 0:
            sensors[:, j] = np.where(_is_ordinary(sensors[:, j]), column, sensors[:, j])


def _is_ordinary(values: Floats) -> NDArray[np.bool_]:
    return np.abs(values) < 1e12


def _axes(fixes: ArrayLike) -> Floats:
    """East, north and up, in rows."""
    latitude, longitude = np.radians(np.transpose(fixes)[:2])
    sine, cosine = np.sin(latitude), np.cos(latitude)
    east = np.stack([-np.sin(longitude), np.cos(longitude), 0 * longitude], -1)
    up = np.stack([cosine * np.cos(longitude), cosine * np.sin(longitude), sine], -1)
    return np.stack([east, np.cross(up, east), up], -2)


def _normal_radius(sine: Floats) -> Floats:
    return RADIUS / np.sqrt(1 - SQUARED_ECCENTRICITY * sine**2)


def _earth_centred(fixes: ArrayLike) -> Floats:
    up, height = _axes(fixes)[..., 2, :], np.asarray(fixes)[..., 2:]
    return np.asarray((_normal_radius(up[..., 2:]) * [1, 1, 1 - SQUARED_ECCENTRICITY] + height) * up)


def _geodetic(points: Floats) -> Floats:
    """Each iteration of the latitude gains two digits."""
    x, y, z = points.T
    across, sine = np.hypot(x, y), np.zeros(len(points))
    for _ in range(9):
        latitude = np.arctan2(z + SQUARED_ECCENTRICITY * _normal_radius(sine) * sine, across)
        sine = np.sin(latitude)
    height = across * np.cos(latitude) + z * sine - RADIUS**2 / _normal_radius(sine)
    return np.column_stack([np.degrees(latitude), np.degrees(np.arctan2(y, x)), height])
