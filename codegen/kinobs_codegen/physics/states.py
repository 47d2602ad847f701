"""The first-order states that a model declares, or implies through its parts."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import casadi as ca

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.model import units
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.forces import Cylinder
from kinobs_codegen.model.joints import OneAxis, Sampled
from kinobs_codegen.model.model import Parameter
from kinobs_codegen.model.sensors import Drift
from kinobs_codegen.physics import force_laws
from kinobs_codegen.physics.channels import Channel
from kinobs_codegen.physics.mechanism import Mechanism
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.physics.system import State

DRIFT_TIME = 100.0
"""Unless told otherwise, a lasting unknown wanders by its initial uncertainty in this many seconds."""

Named = Iterator[tuple[str, State]]


def declared(scope: Scope) -> Named:
    for name, state in scope.model.states.items():
        place, unit = f"states.{name}", state.unit
        initial = scope.number(state.initial, unit, place=f"{place}.initial")
        std = abs(initial) / 10 or 1.0 if state.std is None else scope.positive(state.std, unit, place=f"{place}.std")
        noise = scope.positive(state.noise, place=f"{place}.noise", or_zero=True)
        rate = partial(_evaluate, state.rate, units.per_second(unit), f"{place}.rate")
        yield name, State(ca.SX.sym(name), initial, unit, place, std, noise, rate)


def estimated_parameters(scope: Scope) -> Named:
    for name, parameter in scope.model.parameters.items():
        if parameter.estimate:
            place, value, unit = f"parameters.{name}", scope.nominal[name], scope.unit_of(parameter.value)
            if parameter.std is None and value == 0:
                raise KinobsError("is zero, so estimating it needs 'std': how far off it may be", place)
            std = abs(value) / 5 if parameter.std is None else scope.positive(parameter.std, unit, place=f"{place}.std")
            noise = std / 1000
            if parameter.noise is not None:
                noise = scope.positive(parameter.noise, place=f"{place}.noise", or_zero=True)
            ends = _given_range(scope, parameter, value, unit, f"{place}.range")
            yield name, State(scope.symbols[name], value, unit, place, std, noise, lambda _: ca.SX(0), ends)


def _given_range(scope: Scope, parameter: Parameter, value: float, unit: str, place: str) -> tuple[float, float]:
    low, high = (
        end if isinstance(end, float) else scope.number(end, unit, place=place)
        for end in parameter.range or (-math.inf, math.inf)
    )
    if not low < high:
        raise KinobsError(f"must be [low, high] with low below high, but is [{low:g}, {high:g}]", place)
    if not low <= value <= high:
        raise KinobsError(f"is [{low:g}, {high:g}], which leaves out the value, {f'{value:g} {unit}'.strip()}", place)
    return low, high


def chamber_pressures(scope: Scope) -> Named:
    for name, cylinder in scope.model.forces.items():
        place = f"forces.{name}"
        if isinstance(cylinder, Cylinder) and cylinder.flows:
            if not cylinder.volumes:
                raise KinobsError("'flows' needs 'volumes': the oil in each chamber and its hose, as drawn", place)
            for index, chamber in enumerate(force_laws.CHAMBERS):
                state = f"{name}_{chamber}_pressure"
                start = scope.number(cylinder.pressures[index], "Pa", place=f"{place}.pressures")
                rate = partial(force_laws.pressure_rate, name=name, chamber=index)
                yield state, State(ca.SX.sym(state), start, "Pa", place, 1e6, 1e5, rate)


def sampled_motions(scope: Scope, mechanism: Mechanism) -> Named:
    for name, joint in scope.model.joints.items():
        if isinstance(joint, OneAxis) and isinstance(joint.motion, Sampled):
            coordinate, place = mechanism.coordinates[name], f"joints.{name}.motion"
            assert coordinate.prescribed
            value, rate, acceleration = coordinate.prescribed
            jerk, unit = scope.positive(joint.motion.jerk, place=f"{place}.jerk"), coordinate.unit
            yield name, State(value, coordinate.drawn, unit, place, 0.1, 0.0, partial(_constant, rate))
            yield f"{name}_rate", State(rate, 0.0, f"{unit}/s", place, 1.0, 0.0, partial(_constant, acceleration))
            yield f"{name}_accel", State(acceleration, 0.0, f"{unit}/s^2", place, jerk, jerk, lambda _: ca.SX(0))


def biases(scope: Scope, channels: list[Channel]) -> Named:
    for channel in channels:
        if channel.sensor.bias:
            name = channel.bias_name
            yield name, _drifting(scope, name, channel.sensor.bias, channel.unit, f"{channel.place}.bias")


def unknown_forces(scope: Scope, mechanism: Mechanism) -> Named:
    for name, drift in scope.model.observer.unknown_forces.items():
        place = f"observer.unknown_forces.{name}"
        if name not in mechanism.coordinates:
            raise unknown("joint coordinate", name, mechanism.coordinates, place)
        force = _drifting(scope, f"{name}_force", drift, mechanism.coordinates[name].effort_unit, place)
        if drift.frequency is None:
            yield f"{name}_force", force
        else:
            frequency, rate = scope.positive(drift.frequency, "1/s", place=f"{place}.frequency"), ca.SX.sym("rate")
            change = -scope.scalar(drift.decay) * rate - scope.scalar(drift.frequency) ** 2 * force.symbol
            spreads = frequency * force.std, frequency * force.noise
            yield f"{name}_force", replace(force, noise=0.0, rate=partial(_constant, rate))
            yield (
                f"{name}_force_rate",
                State(rate, 0.0, units.per_second(force.unit), place, *spreads, partial(_constant, change)),
            )


def _drifting(scope: Scope, name: str, drift: Drift, unit: str, place: str) -> State:
    symbol, std = ca.SX.sym(name), scope.positive(drift.std, unit, place=f"{place}.std")
    decay = scope.positive(drift.decay, "1/s", place=f"{place}.decay", or_zero=True)
    noise = std * math.sqrt(2 * decay or 1 / DRIFT_TIME)  # a fading unknown keeps its initial spread
    if drift.noise is not None:
        noise = scope.positive(drift.noise, place=f"{place}.noise", or_zero=True)
    return State(symbol, 0.0, unit, place, std, noise, partial(_constant, -scope.scalar(drift.decay) * symbol))


def _evaluate(value: Value, unit: str, place: str, scene: Scope) -> ca.SX:
    return scene.scalar(value, unit, place=place)


def _constant(expression: ca.SX, _: Scope) -> ca.SX:
    return expression
