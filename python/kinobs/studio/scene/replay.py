"""The poses of the truth and of the estimate at any moment of a recording."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.spatial.transform import Rotation

from kinobs.assemblies.vehicles.car.car import Car
from kinobs.simulation import Columns
from kinobs.studio.scene.draft import Draft
from kinobs.studio.scene.poser import Pose, Poser
from kinobs.studio.scene.recording import Recorded
from kinobs.studio.scene.terrain import Terrain
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

_POSES_FOR_FRAMING = 24


class Moment(NamedTuple):
    truth: Pose | None
    estimate: Pose | None
    tyre_forces: dict[str, Floats]
    """As estimated."""


class Replay:
    """An observer does not know where its vehicle is. It is put where the truth is, or else dead-reckoned."""

    def __init__(self, draft: Draft, poser: Poser, recorded: Recorded) -> None:
        self.recorded, self.poser, self.terrain = recorded, poser, Terrain(draft, poser.sketch.system.scope)
        vehicle = draft.vehicle()
        self._leans_with_road = bool(vehicle and isinstance(vehicle.assembly, Car))
        positions, spins = set(poser.freedoms.positions), self._spins()
        has_truth = bool(recorded.truth) and positions - spins <= recorded.truth.keys()
        self._truth = _without(recorded.truth, spins) if has_truth else {}
        borrowed = {name: column for name, column in self._truth.items() if name in positions}
        self._estimate = _without(self._reckoned(borrowed | recorded.estimate), spins) if recorded.estimate else {}
        self.draws_truth, self.draws_estimate = bool(self._truth), bool(self._estimate)
        self.missing_truth = sorted(positions - spins - recorded.truth.keys()) if recorded.truth else []
        """The coordinates for lack of which a partial truth cannot be drawn."""
        self.path = self._path()
        """Rows of x, y, height and heading, for a vehicle."""

    def moment(self, time: float) -> Moment:
        row = self.recorded.row(time)
        truth = self.poser.pose(self._values(self._truth, row)) if self._truth else None
        if not self._estimate:
            return Moment(truth, None, {})
        values, footing = self._values(self._estimate, row), self._footing(row)
        pose = {body: footing @ matrix for body, matrix in self.poser.pose(values).items()}
        forces = {name: footing[:3, :3] @ force for name, force in self.poser.tyre_forces(values).items()}
        return Moment(truth, pose, forces)

    def some_poses(self) -> list[Pose]:
        """Enough to tell how much room the motion needs."""
        poses = []
        for row in np.linspace(0, len(self.recorded.time) - 1, _POSES_FOR_FRAMING).astype(int).tolist():
            with suppress(KinobsError):
                poses.append(self.poser.pose(self._values(self._truth or self._estimate, row)))
        return poses

    def _values(self, columns: Columns, row: int) -> dict[str, float]:
        columns = {"t": self.recorded.time - self.recorded.time[0]} | self.recorded.inputs | columns
        return {name: float(column[row]) for name, column in columns.items()}

    def _spins(self) -> set[str]:
        """A tyre looks the same at any angle, and following its many turns would be slow."""
        sketch = self.poser.sketch
        wheels = {wheel.centre.body for name, wheel in sketch.wheels.items() if name in sketch.system.model.forces}
        chains = [chain for chain in sketch.system.mechanism.joints.values() if chain.child in wheels]
        return {chain.coordinates[0].name for chain in chains if len(chain.coordinates) == 1}

    def _reckoned(self, known: Columns) -> Columns:
        found, time, freedoms = dict(known), self.recorded.time, self.poser.freedoms
        for name in freedoms.positions:
            if name not in found and f"{name}_rate" in found:
                drawn = self.poser.sketch.system.mechanism.coordinates[name].drawn
                found[name] = drawn + cumulative_trapezoid(found[f"{name}_rate"], time, initial=0)
        for yaw, (x, y) in freedoms.headings.items():
            if x not in found and {yaw, f"{x}_speed", f"{y}_speed"} <= found.keys():
                velocity = (found[f"{x}_speed"] + 1j * found[f"{y}_speed"]) * np.exp(1j * found[yaw])
                place = cumulative_trapezoid(velocity, time, initial=0)
                found[x], found[y] = place.real, place.imag
        return found

    def _path(self) -> Floats | None:
        columns, mechanism = self._truth or self._estimate, self.poser.sketch.system.mechanism
        for yaw, (x, y) in self.poser.freedoms.headings.items():
            if {yaw, x, y} <= columns.keys():
                third = mechanism.joints[mechanism.coordinates[x].joint].coordinates[2]
                height = columns.get(third.name) if third.kind == "translation" else None
                return np.column_stack(
                    [columns[x], columns[y], 0 * columns[x] if height is None else height, columns[yaw]]
                )
        return None

    def _footing(self, row: int) -> Floats:
        """From the observer's world to the truth's. A car's z is normal to the road, and a motorcycle's vertical."""
        matrix = np.eye(4)
        if self.path is not None and self._truth:
            x, y, near, _ = self.path[row]
            height, normal = self.terrain.fitted_plane(x, y, near)
            tilt = Rotation.align_vectors([normal if self._leans_with_road else self.terrain.up], [[0, 0, 1]])[0]
            matrix[:3, :3], matrix[:3, 3] = tilt.as_matrix(), [x, y, height] - tilt.apply([x, y, 0])
        return matrix


def _without(columns: Columns, names: set[str]) -> Columns:
    return {name: column for name, column in columns.items() if name not in names}
