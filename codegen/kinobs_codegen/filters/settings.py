"""The numbers that stay variables in the C: noise levels, the initial state and its uncertainty, and the gate."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.mechanics.curves import Curve
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.model import units
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.joints import OneAxis
from kinobs_codegen.model.model import EVERY
from kinobs_codegen.physics.system import System, Variable
from kinobs_codegen.tolerances.budget import Budget

NO_BUDGET = Budget()
# Defaults, in radians or in lengths of the mechanism.
POSITION_STD, SPEED_STD, SPEED_NOISE = 0.1, 1.0, 0.5


@dataclass(frozen=True, eq=False)
class Element:
    """One element of the filter's state."""

    name: str
    unit: str
    drawn: float
    initial: float
    std: float
    noise: float | None = None
    """None for a position, which has noise only through its speed."""
    noise_name: str = ""


@dataclass(frozen=True, eq=False)
class Settings:
    elements: list[Element]
    variables: dict[str, Variable]
    """By their names in the C: the model's tunable parameters, then the settings."""
    given: set[str]
    """The elements whose initial value the observer is told, and so does not take from a sensor."""
    correlations: Mapping[tuple[str, str], float]
    """Between the process noises of two speeds."""

    def symbol(self, name: str) -> ca.SX:
        return self.variables[name].symbol

    def initial(self) -> list[float]:
        return [self.variables[f"{element.name}_initial"].value for element in self.elements]


def settle(reduced: Reduced, values: Mapping[str, Value], budget: Budget = NO_BUDGET) -> Settings:
    """`values` may replace any setting. Those that are model parameters have been applied already."""
    system, scope = reduced.system, reduced.system.scope
    _check_names(reduced)
    elements = [*_mechanism_elements(reduced, budget.process_noise), *_state_elements(reduced)]
    variables = dict(system.parameters)
    for name, value, unit in _settings(reduced, elements, budget):
        if name in system.model.parameters:
            raise KinobsError("this is the name of one of the observer's settings; rename it", f"parameters.{name}")
        variables[name] = Variable(ca.SX.sym(name), value, unit, "observer")
    for name, given in values.items():
        if name not in variables and name not in system.model.parameters:
            if name in _unused_settings(system):
                continue
            raise unknown("parameter or setting", name, [*system.model.parameters, *variables], "--set")
        if name not in system.model.parameters:
            unit, place = variables[name].unit, f"--set {name}"
            if name.endswith("_initial"):
                number = scope.number(given, unit, place=place)
            else:
                is_density = name.endswith(("_process_noise", "tolerance_scale"))
                number = scope.positive(given, "" if is_density else unit, place=place, or_zero=is_density)
            variables[name] = replace(variables[name], value=number)
    told = {name.removesuffix("_initial") for name in values if name.endswith("_initial")}
    return Settings(elements, variables, told | set(system.model.observer.initial), budget.correlations)


def _unused_settings(system: System) -> Iterator[str]:
    """Settings that were found on a test bench may cover channels that this observer leaves out."""
    yield "tolerance_scale"
    for name in system.idle:
        yield f"{name}_process_noise"
        yield from (f"{name}{rate}_{ending}" for rate in ("", "_rate") for ending in ("initial", "initial_std"))
    for channel in system.unused_channels:
        yield f"{channel.name}_noise"
        yield from (f"{channel.bias_name}_{ending}" for ending in ("process_noise", "initial", "initial_std"))


def _settings(reduced: Reduced, elements: list[Element], budget: Budget) -> Iterator[tuple[str, float, str]]:
    system = reduced.system
    for channel in system.channels:
        yield f"{channel.name}_noise", channel.noise, channel.unit
    for element in elements:
        if element.noise is not None:
            yield element.noise_name, element.noise, f"({element.unit or 1})/s^0.5"
    for element in elements:
        yield f"{element.name}_initial", element.initial, element.unit
        yield f"{element.name}_initial_std", element.std, element.unit
    yield "gate", system.scope.positive(system.model.observer.gate, place="observer.gate"), ""
    if budget.allowances or budget.model_noise:
        yield "tolerance_scale", 1.0, ""


def _check_names(reduced: Reduced) -> None:
    model, chosen = reduced.system.model, reduced.parametrisation.chosen
    known = [*chosen.positions, *chosen.speeds, *reduced.system.states]
    tables = {f"observer.{key}": getattr(model.observer, key) for key in ("initial", "initial_std", "process_noise")}
    for place, table in {"start": model.start, **tables}.items():
        for name in table:
            if name not in known and name != EVERY and not (place == "start" and name in model.states):
                if name.removesuffix("_rate") in reduced.system.mechanism.coordinates:
                    raise KinobsError(f"'{name}' follows from {', '.join(known)}; set those", f"{place}.{name}")
                raise unknown("coordinate, speed or state", name, known, place)


class _Given:
    """What the model says of an element, in the user's own coordinates."""

    def __init__(self, reduced: Reduced) -> None:
        self._scope, self._model = reduced.system.scope, reduced.system.model

    def initial(self, name: str, unit: str, default: float) -> float:
        for place, table in (("observer.initial", self._model.observer.initial), ("start", self._model.start)):
            if name in table:
                return self._scope.number(table[name], unit, place=f"{place}.{name}")
        return default

    def spread(self, key: str, names: list[str], unit: str, default: float) -> float:
        table = getattr(self._model.observer, key)
        for name in (name for name in names if name in table):
            place, is_density = f"observer.{key}.{name}".removesuffix(f".{EVERY}"), key == "process_noise"
            return self._scope.positive(
                table[name], "" if is_density or name == EVERY else unit, place=place, or_zero=is_density
            )
        return default


def _position_std(reduced: Reduced, name: str) -> float:
    """A stiff joint is not wound up much further than the unknown speed could swing it."""
    system, moving = reduced.system, reduced.parametrisation.freedoms.moving
    coordinate = system.mechanism.coordinates[name]
    joint = system.model.joints.get(coordinate.joint)
    if name not in moving or not isinstance(joint, OneAxis):
        return POSITION_STD
    stiffness = system.scope.number(joint.stiffness, f"{coordinate.effort_unit}/{coordinate.unit}")
    swing = SPEED_STD * np.sqrt(reduced.inertias[moving.index(name)] / stiffness) if stiffness > 0 else np.inf
    return min(POSITION_STD, 2 * float(swing))


def open_speeds(reduced: Reduced) -> list[str]:
    """Those for which the model gives no process noise."""
    chosen, given = reduced.parametrisation.chosen, reduced.system.model.observer.process_noise.keys()
    names = zip(chosen.moving, chosen.speeds, reduced.parametrisation.freedoms.speeds, strict=True)
    return [own for name, speed, own in names if not given & {name, speed, EVERY}]


def _mechanism_elements(reduced: Reduced, derived: Mapping[str, float]) -> list[Element]:
    parametrisation, given = reduced.parametrisation, _Given(reduced)
    chosen, freedoms = parametrisation.chosen, parametrisation.freedoms
    speed_of = dict(zip(chosen.moving, zip(chosen.speeds, freedoms.speeds, strict=True), strict=True))
    positions, speeds = [], []
    for name, own in zip(chosen.positions, freedoms.positions, strict=True):
        coordinate, size = reduced.system.mechanism.coordinates[name], parametrisation.loops.scales[name]
        unit, rate_unit = coordinate.unit, units.per_second(coordinate.unit)
        std = given.spread("initial_std", [name, EVERY], unit, _position_std(reduced, name) * size)
        pair = [Element(own, unit, coordinate.drawn, given.initial(name, unit, coordinate.drawn), std)]
        if name in speed_of:
            speed, own_speed = speed_of[name]
            std = given.spread("initial_std", [speed, EVERY], rate_unit, SPEED_STD * size)
            noise = given.spread("process_noise", [name, speed, EVERY], "", derived.get(speed, SPEED_NOISE * size))
            pair.append(
                Element(
                    own_speed, rate_unit, 0.0, given.initial(speed, rate_unit, 0.0), std, noise, f"{own}_process_noise"
                )
            )
        if name in parametrisation.stand_ins:
            pair = _along_curve(pair, name, parametrisation.stand_ins[name], reduced)
            pair[1] = replace(pair[1], noise=derived.get(pair[1].name, pair[1].noise))
        positions += pair[: own in reduced.positions]
        speeds += pair[1:]
    return positions + speeds


def _along_curve(pair: list[Element], name: str, curve: Curve, reduced: Reduced) -> list[Element]:
    """Restate what was said of a coordinate for the parameter that stands in for it."""
    position, speed = pair
    column = curve.group.names.index(name)
    along = curve.drawn if position.initial == position.drawn else curve.locate(name, position.initial)
    slope = float(curve.values(np.array(along), order=1)[column])
    typical = float(
        np.sqrt(np.mean(curve.values(np.linspace(curve.poses[0], curve.poses[-1]), order=1)[:, column] ** 2))
    )
    unit = "rad" if curve.phase else reduced.system.mechanism.coordinates[curve.parameter].unit
    assert speed.noise is not None
    return [
        Element(position.name, unit, curve.drawn, along, position.std / typical),
        replace(
            speed, unit=f"{unit}/s", initial=speed.initial / slope, std=speed.std / typical, noise=speed.noise / typical
        ),
    ]


def _state_elements(reduced: Reduced) -> Iterator[Element]:
    given = _Given(reduced)
    for name, state in reduced.system.states.items():
        initial, std = (
            given.initial(name, state.unit, state.value),
            given.spread("initial_std", [name], state.unit, state.std),
        )
        noise = given.spread("process_noise", [name], "", state.noise)
        yield Element(name, state.unit, state.value, initial, std, noise, f"{name}_process_noise")
