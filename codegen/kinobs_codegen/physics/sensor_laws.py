"""What each sensor reads."""

import casadi as ca

from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model import sensors
from kinobs_codegen.model.base import Vector
from kinobs_codegen.model.forces import Cylinder, Strut
from kinobs_codegen.physics.channels import Channel
from kinobs_codegen.physics.motion_scope import MotionScope


def reading(scene: MotionScope, channel: Channel) -> ca.SX:
    with located(channel.place):
        ideal = ideal_reading(scene, channel.sensor)
        return ideal + scene.lookup(channel.bias_name) if channel.sensor.bias else ideal


def ideal_reading(scene: MotionScope, sensor: sensors.Sensor) -> ca.SX:
    match sensor:
        case sensors.Encoder():
            return scene.coordinate(sensor.joint).value
        case sensors.Tachometer():
            return scene.coordinate(sensor.joint).rate
        case sensors.Gyro():
            return ca.dot(_axis(scene, sensor.body, sensor.axis), scene.frame(sensor.body).angular_velocity)
        case sensors.Accelerometer():
            return _specific_force(scene, sensor)
        case sensors.Inclinometer():
            return _inclination(scene, sensor)
        case sensors.Displacement():
            start, end = (scene.point(*pair).value for pair in zip(sensor.bodies, sensor.points, strict=True))
            return ca.norm_2(end - start) - scene.scalar(sensor.offset, "m")
        case sensors.PointSensor():
            place, vector, _ = scene.point(sensor.body, sensor.at)
            if sensor.type == "position":
                vector = place - scene.point(sensor.axes, (0.0, 0.0, 0.0)).value
            return ca.dot(_axis(scene, sensor.axes, sensor.axis), vector)
        case sensors.LoadCell():
            return _load(scene, sensor)
        case sensors.Pressure():
            return scene.lookup(f"{_element(scene, sensor.cylinder, Cylinder)}_{sensor.chamber}_pressure")
    assert isinstance(sensor, sensors.Formula)
    return scene.scalar(sensor.value, sensor.unit)


def _axis(scene: MotionScope, body: str, axis: Vector) -> ca.SX:
    return scene.frame(body).direction(ca.DM(scene.axis(axis)))


def _specific_force(scene: MotionScope, sensor: sensors.Accelerometer) -> ca.SX:
    gravity = scene.gravity() if sensor.gravity is None else scene.from_world(scene.vector(sensor.gravity, "m/s^2"))
    return ca.dot(_axis(scene, sensor.body, sensor.axis), scene.point(sensor.body, sensor.at).acceleration - gravity)


def _inclination(scene: MotionScope, sensor: sensors.Inclinometer) -> ca.SX:
    up = -scene.gravity()
    if up.is_zero():
        raise KinobsError("an inclinometer needs gravity")
    forward, axis = _axis(scene, sensor.body, sensor.direction), _axis(scene, sensor.body, sensor.axis)
    if abs(scene.axis(sensor.direction) @ scene.axis(sensor.axis)) > 1e-6:
        raise KinobsError("'direction' must be at right angles to 'axis'")
    return ca.atan2(ca.dot(forward, up), ca.dot(ca.cross(axis, forward), up))


def _element(scene: MotionScope, name: str, kind: type) -> str:
    known = [key for key, element in scene.model.forces.items() if isinstance(element, kind)]
    if name not in known:
        raise unknown("cylinder" if kind is Cylinder else "force element", name, known)
    return name


def _load(scene: MotionScope, sensor: sensors.LoadCell) -> ca.SX:
    if sensor.element is not None and sensor.joint is None:
        return scene.lookup(f"{_element(scene, sensor.element, Strut)}_tension")
    if sensor.joint is None or sensor.element is not None or sensor.axis is None:
        raise KinobsError("needs either 'element', or 'joint' and 'axis'")
    vector = scene.reaction_force(sensor.joint) if sensor.type == "force" else scene.reaction_torque(sensor.joint)
    return ca.dot(_axis(scene, scene.system.mechanism.loaded_body(sensor.joint), sensor.axis), scene.from_world(vector))
