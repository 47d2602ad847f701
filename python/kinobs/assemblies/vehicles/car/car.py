"""The car with fourteen degrees of freedom: six of the chassis, and the travel and spin of each wheel."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import casadi as ca
import numpy as np

from kinobs.assemblies.base import Parts, Site, merged
from kinobs.assemblies.roads.road import Road
from kinobs.assemblies.tyres.law import TyreLaw
from kinobs.assemblies.vehicles.car.anti_lock import anti_lock, unknown_relief
from kinobs.assemblies.vehicles.car.axle import Axle
from kinobs.assemblies.vehicles.car.body import CHASSIS, CORNERS, GRAVITY, CarBody
from kinobs.assemblies.vehicles.car.corner import Corner
from kinobs.assemblies.vehicles.car.linkage import Linkage, placed
from kinobs.assemblies.vehicles.car.rig import Ratios, examine
from kinobs.assemblies.vehicles.car.truth import true_road
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import GROUND, Value
from kinobs_codegen.model.geometry import Body
from kinobs_codegen.model.joints import Free, Held, Prismatic
from kinobs_codegen.model.model import Output, State
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Expression, Floats

BUMP_FADING = 5.0
"""Per second. No sensor tells how high the car is, so long waves count as slope and bank."""
TYPICAL_RADIUS = 0.3
OVERRUN = 1.001
"""The rack stops just past its range, so that too much steering shows in the status."""


class Car(CarBody):
    """`mass` and `centre` are the whole car's, and `inertia` is the chassis's."""

    type: Literal["car"] = "car"
    inertia: tuple[Value, Value, Value]
    front: Axle
    rear: Axle
    drive_torque: Value = 0.0
    brake_pressure: Value = 0.0
    bumps: Value | None = None
    """With it, the road's height under each wheel is a state, which wanders by this much per √s."""
    anti_lock: bool = False
    unknown_braking: Value | None = None
    """With it, each wheel's pressure may differ from `brake_pressure` by this share, as it does under ABS."""
    centre_shift: tuple[Value, Value, Value] = (0.0, 0.0, 0.0)
    """How far a load has moved the chassis's centre of mass from where it is drawn."""

    def parts(self, site: Site) -> Parts:
        self.check(site.scope)
        corners, racks = dict[str, Corner](), []
        for key in ("front", "rear"):
            with _within(key):
                getattr(self, key).check(site.scope)
                law = site.other(getattr(self, key).tyre, TyreLaw, "tyre").loaded(site)
                with site.placing(getattr(self, key).tyre):  # its own turn may come after the car's
                    law.check(site.scope)
                ratios = examine(getattr(self, key), site.scope)
                corners |= self._corners(site, key, ratios)
            racks.append(self._rack(site.scope, key, ratios))
        centres = {name: corner.linkage.points["wheel_centre"] for name, corner in corners.items()}
        wheels = [self._wheel(name, corner) for name, corner in corners.items()]
        wheels += [unknown_relief(name, self.brake_pressure, self.unknown_braking) for name in corners]
        wheels += [anti_lock(name, self.brake_pressure) for name in corners if self.anti_lock]
        wheels += [corners[f"{end}l"].linkage.joined_to(corners[f"{end}r"].linkage) for end in "fr"]
        road = site.other(self.road, Road, "road").laid(site, self.road) if self.road else None
        truth = true_road(road.up if road else np.array([0.0, 0.0, 1.0]), centres)
        radii = {name: self.rolling_radius(site, key) for name, (key, _) in CORNERS.items()}
        return merged(self._chassis(site.scope, centres), *racks, *wheels, truth, _observer_defaults(radii))

    def check(self, scope: Scope) -> None:
        super().check(scope)
        for value in self.inertia:
            scope.positive(value, "kg m^2", place="inertia")
        if self.unknown_braking is not None:
            scope.positive(self.unknown_braking, place="unknown_braking")
        if self.front.rack_travel is None or self.rear.rack_travel is not None:
            raise KinobsError("the front axle steers, so it and no other needs 'rack_travel'")

    def squared_tread_speed(self, scene: Scene) -> ca.SX:
        """Roughly, and no less than the car's own: its wheels may spin, or be locked."""
        spins = sum(scene.lookup(f"{name}_spin_rate") ** 2 for name in CORNERS) / len(CORNERS)
        return ca.fmax(scene.speed**2, TYPICAL_RADIUS**2 * spins)

    def static_load(self, scope: Scope, key: str) -> float:
        """On each wheel of an axle."""
        rear_share = scope.number(self.centre[0]) / scope.number(self.wheelbase)
        return scope.number(self.mass) * GRAVITY / 2 * (rear_share if key == "rear" else 1 - rear_share)

    def wheel_height(self, site: Site, key: str) -> float:
        law = site.other(getattr(self, key).tyre, TyreLaw, "tyre").loaded(site)
        return float(law.radii(site.scope)[0]) - law.static_deflection(site.scope, self.static_load(site.scope, key))

    def rolling_radius(self, site: Site, key: str) -> float:
        law, scope = site.other(getattr(self, key).tyre, TyreLaw).loaded(site), site.scope
        deflection = law.static_deflection(scope, self.static_load(scope, key))
        radius = float(law.radii(scope)[0] - law.rolling_deflection(scope, deflection, 0.0))
        return scope.number(getattr(self, key).rolling_factor) * radius

    def _corners(self, site: Site, key: str, ratios: Ratios) -> dict[str, Corner]:
        axle, scope = getattr(self, key), site.scope
        at = scope.number(self.centre[0]) - scope.number(self.wheelbase) * (key == "rear"), self.wheel_height(site, key)
        holders = CHASSIS, CHASSIS if axle.rack_travel is None else "rack"
        sides = {name: side for name, (own, side) in CORNERS.items() if own == key}
        preload = self._preload(scope, key, ratios)
        linkages: list[Linkage] = [placed(name, axle, scope, side, at, holders) for name, side in sides.items()]
        return {
            own.name: Corner(own, other.name, preload, self.drive_torque, self.brake_pressure)
            for own, other in (linkages, linkages[::-1])
        }

    def _wheel(self, name: str, corner: Corner) -> Parts:
        if self.bumps is None:
            return corner.parts(friction=self.present_friction, road=self.road)
        bump = f"{name}_bump"
        state = State(rate=f"{bump}_rise - {BUMP_FADING} * {bump}", std=0.003, noise=self.bumps, unit="m")
        own = {"states": {bump: state}, "variables": {f"{bump}_rise": 0.0}}
        return merged(corner.parts(friction=self.present_friction, road=self.road, ground=bump), own)

    def _preload(self, scope: Scope, key: str, ratios: Ratios) -> Value:
        """A number, so that a heavier car sits lower."""
        axle: Axle = getattr(self, key)
        if axle.spring.preload is not None or axle.spring.free_length is not None:
            return axle.spring.preload or 0.0
        if ratios.compression < 0.05:
            raise KinobsError("it must shorten as the wheel rises, to carry the car", "spring.points")
        return (self.static_load(scope, key) - GRAVITY * float(_unsprung(scope, axle))) / ratios.compression

    def _rack(self, scope: Scope, key: str, ratios: Ratios) -> Parts:
        if (travel := getattr(self, key).rack_travel) is None:
            return {}
        reach = scope.number(travel)

        def position(scene: Scope) -> ca.SX:
            wanted = scene.scalar(self.steering, "rad") / (scene.scalar(self.steering_ratio) * ratios.steer)
            return ca.fmin(ca.fmax(wanted, -OVERRUN * reach), OVERRUN * reach)

        motion = Held(held=position)
        joint = Prismatic(bodies=(CHASSIS, "rack"), at="centre", axis="y", range=(-reach, reach), motion=motion)
        return {"bodies": {"rack": Body(mass=0.0)}, "joints": {"rack": joint}}

    def _chassis(self, scope: Scope, centres: dict[str, Floats]) -> Parts:
        """The chassis has what the corners leave of the car's mass, and of its moment."""
        unsprung = {name: float(_unsprung(scope, getattr(self, key))) for name, (key, _) in CORNERS.items()}
        whole, height = scope.number(self.mass), scope.number(self.centre[1])
        if (sprung := whole - sum(unsprung.values())) <= 0:
            raise KinobsError(f"must be more than that of the wheels and uprights, {whole - sprung:g} kg", "mass")
        own_centre = (
            whole * np.array([0, 0, height]) - sum(unsprung[name] * centres[name] for name in CORNERS)
        ) / sprung

        def mass(scene: Scope) -> ca.SX:
            return scene.scalar(self.mass) - 2 * (_unsprung(scene, self.front) + _unsprung(scene, self.rear))

        def centre(scene: Scope) -> ca.SX:
            return own_centre + scene.vector(self.centre_shift, "m")

        names = ["chassis_x", "chassis_y", "chassis_z", "yaw", "chassis_pitch", "chassis_roll"]
        joint = Free(bodies=(GROUND, CHASSIS), at=own_centre, angles="zyx", heading_speeds=True, names=names)
        own = {
            "points": {"centre": (0.0, 0.0, height)},
            "bodies": {CHASSIS: Body(mass=mass, centre=centre, inertia=self.inertia)},
            "joints": {CHASSIS: joint},
            "outputs": {
                "roll": Output(value=f"asin(local({CHASSIS}, up).y)", unit="rad"),
                "pitch": Output(value=f"-asin(local({CHASSIS}, up).x)", unit="rad"),
            },
        }
        return merged(self.body_parts("centre"), own)


def _unsprung(scope: Scope, axle: Axle) -> Expression:
    return scope.scalar(axle.upright_mass) + scope.scalar(axle.wheel_mass)


def _observer_defaults(radii: dict[str, float]) -> Parts:
    """The chassis starts near its rest on the springs, at the speed that the first sample of a wheel tells."""
    stds = {"chassis_z": 0.01, "chassis_pitch": 0.01, "chassis_roll": 0.01, "chassis_x_speed": 0.3, "yaw_rate": 0.3}
    stds |= {"chassis_y_speed": 0.1, "chassis_z_rate": 0.05, "chassis_pitch_rate": 0.05, "chassis_roll_rate": 0.05}
    for name in CORNERS:
        stds |= {f"{name}_travel": 0.01, f"{name}_travel_rate": 0.1, f"{name}_spin_rate": 1.0}
    travels = tuple(f"{name}_travel" for name in CORNERS)
    ties = {f"{name}_spin_rate": ("chassis_x_speed", radius) for name, radius in radii.items()}
    return {"observer": {"coordinates": travels, "initial_std": stds, "initial_ties": ties}}


@contextmanager
def _within(key: str) -> Iterator[None]:
    try:
        yield
    except KinobsError as error:
        if not error.place.startswith(("assemblies.", "parameters.")):
            error.place = f"{key}.{error.place}".rstrip(".")
        raise
