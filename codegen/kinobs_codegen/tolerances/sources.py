"""Every uncertain quantity of a model, and the model in which each of them can be varied."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import casadi as ca
import numpy as np

from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.model import expressions, sensors, units
from kinobs_codegen.model.base import Part, Value
from kinobs_codegen.model.forces import Actuator, Load
from kinobs_codegen.model.geometry import Body
from kinobs_codegen.model.joints import OneAxis, Rolling
from kinobs_codegen.model.model import Model, Parameter
from kinobs_codegen.model.tolerance import STD_PER_BOUND, Toleranced, toleranced
from kinobs_codegen.physics.assembly import point_inertia, rigid_body
from kinobs_codegen.physics.channels import Channel
from kinobs_codegen.physics.motion_scope import MotionScope
from kinobs_codegen.physics.scope import DEVIATION, Scope
from kinobs_codegen.physics.sensor_laws import ideal_reading
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import zeros
from kinobs_codegen.tolerances import defaults
from kinobs_codegen.tolerances.stated import name_of, sections_with

GRAVITY = 9.81
_WITHOUT_GAIN = (sensors.Encoder, sensors.Inclinometer, sensors.PointSensor, sensors.Formula)


@dataclass(frozen=True)
class Source:
    """One source of error."""

    place: str
    std: float
    unit: str
    """"%" for a share of the value."""
    is_stated: bool
    parameter: str = ""
    """Of the varied model: the deviation, in standard deviations."""
    input: str = ""
    """Or else the input whose true value is 1 + std × deviation times what the observer is told."""
    joint: str = ""
    """The coordinate of an unmodelled force. That comes and goes, where the other sources last."""
    may_be_estimated: bool = False


@dataclass(frozen=True)
class Varied:
    """Its sensors are expressions, one for each channel in use."""

    model: Model
    sources: list[Source]


def varied(reduced: Reduced, with_defaults: bool) -> Varied:
    return _Variation(reduced, with_defaults).varied()


def length_of(system: System) -> float:
    """How far the mechanism reaches, between any two of its joints and centres of mass, or by its inertia."""
    mechanism, nominal = system.mechanism, system.scope.nominal_of
    bodies = [body for body in mechanism.bodies.values() if nominal(body.mass)[0] > 0]
    points = np.array([nominal(joint.at) for joint in mechanism.joints.values() if joint.coordinates])
    points = np.vstack([points.reshape(-1, 3), *(nominal(body.centre) for body in bodies)])
    radii = [2 * math.sqrt(abs(nominal(ca.trace(body.inertia) / body.mass)[0]) / 2) for body in bodies]
    return max([np.linalg.norm(points[:, None] - points, axis=2).max(initial=0), *radii]) or 1.0


def _sum(value: Any, change: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda scene: scene.value(value) + change(scene)


class _Variation:
    def __init__(self, reduced: Reduced, with_defaults: bool) -> None:
        self._reduced, self._system, self._with_defaults = reduced, reduced.system, with_defaults
        self._model, self._scope = reduced.system.model, reduced.system.scope
        self._sources: list[Source] = []

    def varied(self) -> Varied:
        model = self._model
        parameters = {name: self._parameter(name, each) for name, each in model.parameters.items()}
        stated = sections_with(model, self._with_tolerance)
        channels = self._system.channels
        own = {c.name: self._sensor(c, stated["sensors"][c.owner]) for c in channels if c.owner in model.sensors}
        if self._with_defaults:
            stated["bodies"] = {name: self._body(name, each) for name, each in stated["bodies"].items()}
            for key in ("joints", "forces"):
                stated[key] = {name: self._element(key, name, each) for name, each in stated[key].items()}
            stated["forces"] |= dict(self._unmodelled_forces())
        for name, source in model.inputs.items():
            if gain := self._figure(source.gain_error, defaults.INPUT_GAIN, "", place := f"inputs.{name}.gain_error"):
                self._sources.append(Source(place, gain, "%", source.gain_error is not None, input=name))
        parameters |= {each.parameter: Parameter(value=0.0, tunable=True) for each in self._sources if each.parameter}
        observer = model.observer.but(sensors=None, exact_model=True, formulation="matrix-r")
        changed = stated | {"parameters": parameters, "sensors": own, "observer": observer}
        return Varied(model.model_copy(update=changed), self._sources)

    def _deviation(self, place: str, std: float, unit: str, is_stated: bool, **more: Any) -> Callable[[Any], ca.SX]:
        """Of a scene: how far the quantity is off."""
        if not std:
            return lambda _: ca.SX(0)
        known = next((each for each in self._sources if each.place == place), None)
        if not known:
            known = Source(place, std, unit, is_stated, f"{DEVIATION}{len(self._sources)}", **more)
            self._sources.append(known)
        return lambda scene: std * scene.lookup(known.parameter)

    def _scaled(self, value: Any, deviation: Callable[[Any], ca.SX]) -> Callable[[Any], ca.SX]:
        return lambda scene: scene.value(value) * (1 + deviation(scene))

    def _parameter(self, name: str, given: Parameter) -> Parameter:
        if given.estimate or given.std is None:
            return given
        place, unit = f"parameters.{name}", self._scope.unit_of(given.value)
        std = self._scope.positive(given.std, unit, place=f"{place}.std", or_zero=True)
        is_free = given.estimate is None and not given.tunable
        return Parameter(value=_sum(given.value, self._deviation(place, std, unit, True, may_be_estimated=is_free)))

    def _with_tolerance(self, value: Toleranced, place: str) -> Value:
        unit = "" if value.is_relative else self._scope.unit_of(value.nominal) or self._scope.unit_of(value.bound)
        std = self._scope.number(value.bound, unit) * self._scope.number(STD_PER_BOUND)
        is_free = name_of(place) not in self._model.parameters
        deviation = self._deviation(place, abs(std), "%" if value.is_relative else unit, True, may_be_estimated=is_free)
        return (self._scaled if value.is_relative else _sum)(value.nominal, deviation)

    def _figure(self, given: Value | None, default: float, unit: str, place: str) -> float:
        """A data sheet's error is a bound, with or without its sign."""
        if given is None:
            return default * self._with_defaults
        if not unit and (found := self._scope.dimension(given)) is not None:
            with located(place):
                units.require(found, "", given)
        bound = self._scope.positive(given, unit, place=place, or_zero=True)
        if bound >= 1 and unit in ("", "rad"):
            raise KinobsError(
                f'is {bound:g} {unit or "times the value"}; write its unit, as in "2 %" or "2 deg"', place
            )
        return bound * self._scope.number(STD_PER_BOUND)

    def _names(self, given: Any, seen: set[str]) -> set[str]:
        """All that a value refers to, directly or not. "±" stands for a tolerance, and "?" for a function."""
        if isinstance(given, Part | tuple):
            for each in given if isinstance(given, tuple) else (v for key, v in given if key != "side"):
                self._names(each, seen)
        elif isinstance(given, str):
            seen |= {"±"} if toleranced(given) else set()
            for name in expressions.names_in(given) - seen:
                seen.add(name)
                parameter = self._model.parameters.get(name)
                seen |= {"±"} if parameter and (parameter.estimate or parameter.std is not None) else set()
                self._names((parameter and parameter.value, self._model.variables.get(name)), seen)
                self._names(self._model.points.get(name), seen)
        elif callable(given):
            seen.add("?")
        return seen

    def _is_open(self, given: Any) -> bool:
        """Whether the model says nothing of how well it is known."""
        return "±" not in self._names(given, set())

    def _body(self, name: str, body: Body) -> Body:
        place, given, rigid = f"bodies.{name}", self._model.bodies[name], self._system.mechanism.bodies[name]
        nominal, own = self._scope.nominal_of, partial(rigid_body, body=body, place=place)
        joints = [joint for joint in self._system.mechanism.joints.values() if name in (joint.parent, joint.child)]
        arms = [float(np.linalg.norm(nominal(rigid.centre - joint.at))) for joint in joints]
        has_mass, has_inertia = nominal(rigid.mass)[0] > 0, bool(nominal(rigid.inertia).any())
        if not has_mass and not has_inertia:
            return body
        stds = {
            "mass": defaults.MASS * has_mass * self._is_open(given.mass),
            "inertia": defaults.INERTIA * has_inertia * self._is_open(given.inertia),
        }
        mass, inertia = (self._deviation(f"{place}.{key}", std, "%", False) for key, std in stds.items())
        # A centre on a joint is a rotor's, which is balanced.
        shift = defaults.CENTRE * round(min(arms, default=0.0), 9) * has_mass * self._is_open(given.centre)
        shifts = [self._deviation(f"{place}.centre.{axis}", shift, "m", False) for axis in "xyz"]

        def centre(scope: Scope) -> ca.SX:
            return own(scope).centre + ca.vertcat(*(each(scope) for each in shifts))

        def moment(row: int, column: int, scope: Scope) -> ca.SX:
            arm = centre(scope) - scope.vector(body.inertia_about) if body.inertia_about else zeros()
            carried = point_inertia(own(scope).mass * (1 + mass(scope)), arm)
            return own(scope).inertia[row, column] * (1 + inertia(scope)) + carried[row, column]

        return Body(
            mass=lambda scope: own(scope).mass * (1 + mass(scope)),
            centre=centre,
            inertia_about=body.inertia_about,
            inertia=tuple(tuple(partial(moment, row, column) for column in range(3)) for row in range(3)),
        )

    def _element(self, section: str, name: str, part: Part) -> Part:
        given, changes = getattr(self._model, section)[name], dict[str, Any]()
        stds = {key: std for key, std in defaults.BY_KEY.items() if getattr(given, key, 0.0) != 0.0}
        stds |= {"radius": defaults.RADIUS} if isinstance(given, Rolling) else {}
        laws = {OneAxis: ["drive"], Actuator: ["value"], Load: ["force", "torque"]}
        for key in next((keys for kind, keys in laws.items() if isinstance(given, kind)), []):
            stds |= {key: defaults.FORCE_LAW} if self._is_law(getattr(given, key)) else {}
        for key, std in stds.items():
            if self._is_open(getattr(given, key)):
                deviation, value = self._deviation(f"{section}.{name}.{key}", std, "%", False), getattr(part, key)
                scaled = partial(self._scaled_vector if isinstance(given, Load) else self._scaled, value)
                changes[key] = scaled(deviation)
        return part.model_copy(update=changes)

    def _scaled_vector(self, vector: Any, deviation: Callable[[Any], ca.SX]) -> Callable[[Any], ca.SX]:
        return lambda scene: scene.vector(vector) * (1 + deviation(scene))

    def _is_law(self, given: Any) -> bool:
        """Inputs have a gain error of their own, and states are estimated."""
        model = self._model
        others = {*model.inputs, *model.states, *model.parameters, *model.variables, *model.points, "pi", "±"}
        return bool(self._names(given, set()) - others)

    def _unmodelled_forces(self) -> Iterator[tuple[str, Actuator]]:
        parametrisation, length = self._reduced.parametrisation, length_of(self._system)
        for name, inertia in zip(parametrisation.freedoms.moving, self._reduced.inertias, strict=True):
            joint = name if name in parametrisation.loops.scales else name.removesuffix("_phase")
            coordinate = self._system.mechanism.coordinates[joint]
            std = inertia * defaults.UNMODELLED * GRAVITY / (1.0 if coordinate.kind == "translation" else length)
            force = self._deviation(
                f"unmodelled force on {joint}", float(std), coordinate.effort_unit, False, joint=joint
            )
            yield f"{DEVIATION}force_{len(self._sources)}", Actuator(joint=joint, value=force)

    def _sensor(self, channel: Channel, stated: Part) -> sensors.Formula:
        sensor, place = channel.sensor, f"sensors.{channel.name}"
        if isinstance(stated, sensors.Imu):
            sensor = sensor.model_copy(update={"at": stated.at} if hasattr(sensor, "at") else {})
        elif isinstance(stated, sensors.Sensor):
            sensor = stated
        share = defaults.ZERO_PER_NOISE if isinstance(sensor, sensors.Encoder) else defaults.BIAS_PER_NOISE
        least = float(np.clip(share * channel.noise, *defaults.BIAS_RANGE.get(type(sensor), (0.0, math.inf))))
        bias = self._deviation(f"{place}.bias", least * self._with_defaults * (not sensor.bias), channel.unit, False)
        usual = defaults.SENSOR_GAIN * (not isinstance(sensor, _WITHOUT_GAIN))
        std = self._figure(sensor.gain_error, usual, "", f"{channel.place}.gain_error")
        gain = self._deviation(f"{place}.gain_error", std, "%", sensor.gain_error is not None)
        turns = list(self._mounting(channel, sensor))

        def reading(scene: MotionScope) -> ca.SX:
            return ideal_reading(scene, sensor) * (1 + gain(scene)) + bias(scene) + sum(turn(scene) for turn in turns)

        kept = ("column", "rate", "delay", "bias", "detect_stuck")
        shared = {key: getattr(channel.sensor, key) for key in kept} | {"period": channel.period or None}
        return sensors.Formula(value=reading, unit=channel.unit, noise=channel.noise, **shared)

    def _mounting(self, channel: Channel, sensor: sensors.Sensor) -> Iterable[Callable[[MotionScope], ca.SX]]:
        """What a small turn about each axis adds to the reading. An IMU's channels turn together."""
        place, is_stated = f"{channel.place}.mounting_error", sensor.mounting_error is not None
        if isinstance(sensor, sensors.Encoder | sensors.Inclinometer):
            usual = defaults.MOUNTING * isinstance(sensor, sensors.Inclinometer)
            std = self._figure(sensor.mounting_error, usual, channel.unit, place)
            return [self._deviation(place, std, channel.unit, is_stated)]
        if not isinstance(sensor, sensors.Gyro | sensors.Accelerometer | sensors.PointSensor):
            if is_stated:
                raise KinobsError("this kind of sensor has no axis that could be askew; give a 'bias'", place)
            return []
        usual = defaults.MOUNTING * (not isinstance(sensor, sensors.PointSensor))
        std, axis = self._figure(sensor.mounting_error, usual, "rad", place), self._scope.axis(sensor.axis)

        def turned(angle: Callable[[Any], ca.SX], towards: Any, scene: MotionScope) -> ca.SX:
            other = sensor.model_copy(update={"axis": tuple(towards.tolist())})
            return angle(scene) * np.linalg.norm(towards) * ideal_reading(scene, other)

        return [
            partial(turned, self._deviation(f"{place}.{name}", std, "rad", is_stated), towards)
            for name, towards in zip("xyz", np.cross(np.eye(3), axis), strict=True)
            if std and np.linalg.norm(towards) > 1e-9
        ]
