"""A ride along a path, simulated by the reference and logged by the model's sensors."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from kinobs.analysis.motorcycle.courses import PathSource, course
from kinobs.analysis.motorcycle.gains import Gains, find_gains
from kinobs.analysis.motorcycle.rider import RESULTS, TRACKED, Rider, Style
from kinobs.analysis.motorcycle.senses import senses
from kinobs.analysis.motorcycle.source import MachineSource, MotorcycleFile, open_source
from kinobs.assemblies.roads.path import SPACING, Line
from kinobs.assemblies.roads.road import Road
from kinobs.assemblies.roads.roughness import CLASSES
from kinobs.assemblies.vehicles.motorcycle.machine import CONTROLS
from kinobs.reference.lookups import Halt
from kinobs.simulation import Truth, true_motion
from kinobs.simulation.plant import plant_of
from kinobs.support.html import HtmlRepresentation
from kinobs.support.progress import Progress, silent
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model.model import Lookup, Model, Output
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import DEFAULTS, Options
from kinobs_codegen.symbolic.vectors import Floats, stack

LONGEST_STEP = 0.004
DEFAULT_STYLE = Style()


@dataclass(frozen=True, eq=False)
class Ride(HtmlRepresentation):
    truth: Truth
    """`truth.log(seed)` is the table that `kinobs ride` writes."""
    gains: dict[float, Gains]
    """By speed."""
    fall: str
    """Why the ride ended before the path did, at the log's last time; empty if it did not."""

    def to_dict(self) -> dict[str, Any]:
        values = self.truth.values
        peaks = {"offset_m": "offset", "roll_rad": "roll", "steer_torque_Nm": "steer_torque", "speed_mps": "speed"}
        return {
            "fall": self.fall or None,
            "time_s": float(self.truth.time[-1]),
            "distance_m": float(values["distance"][-1]),
            **{f"max_{key}": float(np.abs(values[name]).max()) for key, name in peaks.items()},
            "rms_steer_torque_Nm": float(np.sqrt(np.mean(values["steer_torque"] ** 2))),
            "gains": [{"speed_mps": speed, **gains._asdict()} for speed, gains in self.gains.items()],
        }


def ride(
    model: MachineSource,
    path: PathSource = "eight",
    style: Style = DEFAULT_STYLE,
    options: Options = DEFAULTS,
    *,
    roughness: str | None = None,
    progress: Progress | None = None,
) -> Ride:
    """On the ridden tyres, with the parameters of `[simulation]`. A fall ends the ride, and is no error.

    `roughness` replaces the class of the model's road.
    """
    source, line = open_source(model), course(path)
    with located(file=source.file):
        ridden = _ridden(source, line, style, roughness)
        (progress or silent)("Finding the rider's gains", 0.0)
        plant = plant_of(with_options(ridden, options))
        gains, scope = find_gains(plant, style.speed), plant.system.scope
        mass = scope.nominal_of(stack(body.mass for body in plant.system.mechanism.bodies.values())).sum()
        radius = scope.nominal_of(scope.lookup_point("rear_axle"))[2]
        rider = partial(Rider, line, style, gains, float(mass), float(radius))
        truth, fall = _simulate(ridden, rider, options, progress)
    return Ride(_as_observed(truth, source.model), gains, fall)


def _simulate(
    model: Model, new_rider: Callable[[], Rider], options: Options, progress: Progress | None
) -> tuple[Truth, str]:
    """A motion that the integrator loses leaves no log, so it is played again up to there."""
    rider, falls = new_rider(), list[str]()
    try:
        truth = true_motion(_mounted(model, rider, falls), options, progress=progress)
    except KinobsError as error:
        if (duration := rider.time - 2 * LONGEST_STEP) <= 0:
            raise
        return true_motion(_mounted(model, new_rider(), []), options, duration=duration, progress=progress), error.cause
    return truth, "" if rider.has_finished else falls[0] if falls else "the machine stopped making way"


def _ridden(source: MotorcycleFile, line: Line, style: Style, roughness: str | None) -> Model:
    """With every control an input, and nothing unknown."""
    machine, road_name = source.machine, source.machine.road or "ridden_road"
    ends = {
        key: end.but(wheel=end.wheel.but(tyre=end.wheel.ridden_tyre or end.wheel.tyre))
        for key, end in (("front", machine.front), ("rear", machine.rear))
    }
    torso = machine.torso and machine.torso.but(locked=style.torso is None)
    speeds = style.speeds(line)
    start = 0.0 if style.standing else float(speeds[0])
    machine = machine.but(**ends, torso=torso, measured=CONTROLS, estimated=(), road=road_name, speed=start)
    road = source.assemblies.get(road_name, Road())
    if roughness and roughness.upper() not in tuple(CLASSES):
        raise unknown("class of roughness", roughness, CLASSES)
    road = road.but(roughness=roughness.upper()) if roughness else road
    road = road.but(path="", start=tuple(line.points[0].tolist()), heading=float(line.headings[0]))
    duration = style.standing + 10 + 2 * float(np.sum(SPACING / speeds)) + style.speed / style.acceleration
    given = source.model.simulation
    return source.rebuilt(
        source.assemblies | {source.name: machine, road_name: road},
        sensors=source.tables.get("sensors", {}),
        outputs=source.tables.get("outputs", {}) | machine.axle_outputs(),
        observer=source.model.observer.model_dump(include={"step", "sensors", "time_column"}, warnings=False),
        simulation={"duration": math.ceil(duration), "step": LONGEST_STEP, "parameters": given.parameters},
    )


def _mounted(model: Model, rider: Rider, falls: list[str]) -> Model:
    """With the rider on it. Whatever stops the rider or the road is noted in `falls`, and ends the simulation."""

    def guarded(lookup: Lookup) -> Lookup:
        def read(sensed: Floats, time: float) -> Any:
            try:
                return lookup.read(sensed, time)
            except KinobsError as error:
                if time == 0:
                    raise
                falls.append(error.cause)
                raise Halt from None

        return lookup.but(read=read)

    riding = Lookup(argument=senses, read=rider.act, results={f"rider_{name}": 0.0 for name in RESULTS})
    lookups = {name: guarded(each) for name, each in (model.simulation.lookups | {"rider": riding}).items()}
    outputs = {name: Output(value=f"rider_{name}", unit=unit) for name, unit in TRACKED.items()}
    outputs |= {f"road_{axis}": Output(value=f"place.{axis}", unit="m") for axis in "xy"}
    simulation = model.simulation.but(lookups=lookups, signals={name: f"rider_{name}" for name in CONTROLS})
    return model.but(simulation=simulation, outputs=model.outputs | outputs)


def _as_observed(truth: Truth, model: Model) -> Truth:
    """Every control is part of the truth, but only those that the observer measures are its inputs."""
    columns = [source.column or name for name, source in model.inputs.items()]
    values = truth.values | {name: truth.inputs[name] for name in CONTROLS}
    return replace(truth, values=values, inputs={column: truth.inputs[column] for column in columns})
