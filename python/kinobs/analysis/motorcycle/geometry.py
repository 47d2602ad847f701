"""A machine's geometry over the travel of each suspension, with the frame held and the other end as drawn."""

from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from kinobs.analysis.motorcycle.source import MachineSource, open_source
from kinobs.assemblies.vehicles.motorcycle.machine import CONTROLS, ENDS, GRAVITY, Machine, suspension_coordinate
from kinobs.assemblies.vehicles.motorcycle.mounts import Stand
from kinobs.assemblies.vehicles.motorcycle.statics import mass_and_centre, static_load
from kinobs.simulation.plant import Plant, plant_of
from kinobs.support.html import HtmlRepresentation
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import DEFAULTS, Options
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.system import values_of
from kinobs_codegen.symbolic.vectors import Floats, stack, unit

Curves = dict[str, Floats]
BALANCED = 0.02


@dataclass(frozen=True, eq=False)
class Geometry(HtmlRepresentation):
    """In SI units. Each end's curves have a value for each `rise` of its axle."""

    statics: dict[str, float]
    front: Curves
    rear: Curves

    def imbalances(self) -> list[str]:
        """A sentence for each shock that does not carry its share as drawn."""
        pushes = {end: [self.statics[f"{end}_shock_{key}"] for key in ("given", "needed")] for end in ENDS}
        return [
            f"The {end} shock pushes with {given:.0f} N, but {needed:.0f} N are needed; change its free_length."
            for end, (given, needed) in pushes.items()
            if abs(given - needed) > BALANCED * abs(needed)
        ]

    def to_dict(self) -> dict[str, Any]:
        curves = {end: {name: curve.tolist() for name, curve in getattr(self, end).items()} for end in ENDS}
        return {"statics": self.statics, **curves}


def geometry(model: MachineSource, options: Options = DEFAULTS, *, spacing: float = 0.02) -> Geometry:
    """At every multiple of `spacing` that the axles' rise has within the suspensions' ranges."""
    if not 1e-4 <= spacing <= 1:
        raise KinobsError("must be between 0.0001 and 1 m", "spacing")
    source = open_source(model)
    with located(file=source.file):
        held = source.rebuilt({source.name: Stand(machine=source.machine)}, observer={"step": 1.0})
        plant = plant_of(with_options(held, options))
        ends = [_End(plant, source.machine, end) for end in ENDS]
        mass, centre = mass_and_centre(plant.system)
        whole = plant.system.scope.nominal_of(stack([mass, centre[0], centre[2]])).tolist()
        statics = dict(zip(("mass", "centre_x", "centre_z"), whole, strict=True))
        return Geometry(statics | ends[0].statics() | ends[1].statics(), *(end.curves(spacing) for end in ends))


class _End:
    """Moves one suspension at unit speed, so that each velocity is a ratio, and each power a virtual work."""

    def __init__(self, plant: Plant, machine: Machine, end: str) -> None:
        self._plant, self._end, self._scene = plant, end, plant.reduced.equations.scene
        self._carriers, self._chain = machine.carriers, machine.rear.chain
        self._coordinate = suspension_coordinate(end, plant.reduced.names)
        self._axle = self._scene.point(self._carriers[end], f"{end}_axle")
        self._radius = self._scene.vector(f"{end}_axle")[2]
        found = self._common() | (self._front() if end == "front" else self._rear())
        self._names, self._values = list(found), plant.reduced.quantity(stack(found.values()))

    def curves(self, spacing: float) -> Curves:
        low, high = self._plant.system.mechanism.coordinates[self._coordinate].range or (0.0, 0.0)
        places = np.linspace(low, high, 21)
        rises = np.array([self._at(place)["rise"] for place in places])
        if not (np.all(np.diff(rises) > 0) or np.all(np.diff(rises) < 0)):
            raise KinobsError(f"the {self._end} axle turns back within the range of '{self._coordinate}'")
        wanted, order = spacing * np.arange(np.ceil(rises.min() / spacing), rises.max() / spacing), rises.argsort()
        rows = [self._with_rise(rise, float(np.interp(rise, rises[order], places[order]))) for rise in wanted]
        shown = [name for name in self._names if name not in ("rise_rate", "shock_load")]
        return {name: np.array([row[name] for row in rows]) for name in shown} | {"rise": wanted + 0.0}

    def statics(self) -> dict[str, float]:
        """The load on the road, and what the shock must push with to hold the machine as drawn."""
        drawn = self._at(self._plant.system.mechanism.coordinates[self._coordinate].drawn)
        load = float(self._plant.system.scope.nominal_of(static_load(self._plant.system, self._end))[0])
        pushes = {f"{self._end}_shock_needed": drawn["shock_load"], f"{self._end}_shock_given": drawn["shock_force"]}
        return {f"{self._end}_load": load, **pushes}

    def _with_rise(self, rise: float, place: float) -> dict[str, float]:
        for _ in range(4):
            found = self._at(place)
            place += (rise - found["rise"]) / found["rise_rate"]
        return found

    def _at(self, place: float) -> dict[str, float]:
        """The shock's force is that at rest."""
        names, x = self._plant.reduced.names, self._plant.start.copy()
        inputs = np.array(values_of(self._plant.system.inputs))
        inputs[[list(self._plant.system.inputs).index(name) for name in CONTROLS]] = np.equal(CONTROLS, "drive_torque")
        x[names.index(self._coordinate)] = place
        with located(f"joints.{self._coordinate}.range"):
            still = self._values(x, inputs, [], 0.0)[self._names.index("shock_force")]
            x[names.index(f"{self._coordinate}_rate")] = 1.0
            return dict(zip(self._names, self._values(x, inputs, [], 0.0).tolist(), strict=True)) | {
                "shock_force": still
            }

    def _common(self) -> dict[str, ca.SX]:
        scene, end, climb = self._scene, self._end, self._axle.rate[2]
        front, rear = (scene.position(self._carriers[each], f"{each}_axle") for each in ENDS)
        closing = -scene.lookup(f"{end}_shock_rate")
        return {
            "rise": self._axle.value[2] - self._radius,
            "rise_rate": climb,
            "wheelbase": (front - rear)[0],
            "shock_length": scene.lookup(f"{end}_shock_length"),
            "motion_ratio": closing / climb,
            "shock_force": -scene.lookup(f"{end}_shock_tension"),
            "shock_load": (static_load(scene.system, end) * climb - GRAVITY * _lifted_mass(scene)) / closing,
        }

    def _front(self) -> dict[str, ca.SX]:
        """Anti-dive is for the front brake alone."""
        scene, axle = self._scene, self._axle.value
        holder = "kingpin" if "kingpin" in scene.model.bodies else "handlebar"
        axis, point = (
            scene.direction(holder, unit(scene.vector("steering_axis"))),
            scene.position(holder, "steering_point"),
        )
        foot = point[0] + (axle[2] - self._radius - point[2]) * axis[0] / axis[2]
        found = {"rake": ca.atan2(-axis[0], axis[2]), "trail": foot - axle[0]}
        return found | {"anti_dive": self._share_of_transfer(self._contact_speed()), "bump_steer": self._bump_steer()}

    def _rear(self) -> dict[str, ca.SX]:
        """With a chain the wheel does not turn with its carrier: the chain's pull and the traction act at the axle."""
        work = self._contact_speed()
        if self._chain:
            work = self._axle.rate[0] + self._radius * ca.dot(
                self._chain.pull(self._carriers["rear"], self._scene), self._axle.rate
            )
        return {"anti_squat": -self._share_of_transfer(work)}

    def _bump_steer(self) -> ca.SX:
        """How far the handlebar must turn to keep the wheel straight."""
        return self._scene.lookup("handlebar_angle") if "handlebar_angle" in self._scene.model.joints else ca.SX(0)

    def _contact_speed(self) -> ca.SX:
        """Forward, of the contact point taken as part of the wheel's carrier."""
        return self._axle.rate[0] - self._radius * self._scene.angular_velocity(self._carriers[self._end])[1]

    def _share_of_transfer(self, work: ca.SX) -> ca.SX:
        """The work of a unit forward force at the contact, over that of the load which it shifts between the wheels."""
        front, rear = (self._scene.position(self._carriers[end], f"{end}_axle") for end in ENDS)
        height = mass_and_centre(self._plant.system)[1][2] - (self._axle.value[2] - self._radius)
        return work / self._axle.rate[2] * (front - rear)[0] / height


def _lifted_mass(scene: Scene) -> ca.SX:
    bodies = scene.system.mechanism.bodies.items()
    return sum(body.mass * scene.velocity(name, body.centre)[2] for name, body in bodies)
