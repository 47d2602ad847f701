"""A vehicle off the road: on its test rig, and its suspension's curves."""

import math
from typing import NamedTuple

import numpy as np

from kinobs.analysis.motorcycle.geometry import Curves, Geometry, geometry
from kinobs.analysis.motorcycle.rig import LONGEST_STEP
from kinobs.analysis.motorcycle.source import open_source
from kinobs.assemblies.vehicles.car.axle import Axle
from kinobs.assemblies.vehicles.car.car import Car
from kinobs.assemblies.vehicles.car.rig import corner_rig
from kinobs.assemblies.vehicles.motorcycle.machine import ENDS
from kinobs.assemblies.vehicles.motorcycle.mounts import Rig
from kinobs.report.geometry import labelled_curves
from kinobs.simulation.plant import plant_of
from kinobs.studio.scene.draft import Draft, Vehicle
from kinobs_codegen.model.model import Model
from kinobs_codegen.options import Options
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Floats

_SWEEP = {"duration": 5.0, "step": LONGEST_STEP}
_SWEEP_SIGNALS = {"front_vertical": "0.02 * sin(pi * t^2)", "rear_vertical": "-0.02 * sin(pi * t^2)"}
_DEGREES = math.degrees(1)


class Suspension(NamedTuple):
    """Each end's curves by a name with its unit. The first is the wheel's rise."""

    ends: dict[str, Curves]
    warnings: list[str]


def rig_model(draft: Draft, vehicle: Vehicle) -> Model:
    """A car's front corner on its stand, or a motorcycle on its actuators, which sweep ±20 mm up to 5 Hz."""
    if isinstance(vehicle.assembly, Car):
        return corner_rig(vehicle.assembly.front, _constants(draft))
    with draft.in_its_folder():
        source = open_source(draft.tables)
        simulation = _SWEEP | {"signals": _SWEEP_SIGNALS}
        rig = {source.name: Rig(machine=source.machine)}
        return draft.with_values(source.rebuilt(rig, observer={"step": LONGEST_STEP}, simulation=simulation))


def suspension(draft: Draft, vehicle: Vehicle) -> Suspension:
    if isinstance(vehicle.assembly, Car):
        scope = _constants(draft)
        return Suspension({end: _corner_curves(getattr(vehicle.assembly, end), scope) for end in ENDS}, [])
    with draft.in_its_folder():
        return _labelled(geometry(draft.tables, Options(values=draft.options.values), spacing=0.01))


def _labelled(found: Geometry) -> Suspension:
    return Suspension({end: labelled_curves(getattr(found, end)) for end in ENDS}, found.imbalances())


def _constants(draft: Draft) -> Scope:
    own = {key: draft.tables[key] for key in ("parameters", "points", "tables") if key in draft.tables}
    model = Model.from_table({"gravity": (0, 0), "bodies": {}, "joints": {}, "observer": {"step": 1}} | own)
    return Scope(draft.with_values(model), {}, {})


def _corner_curves(axle: Axle, scope: Scope) -> Curves:
    plant = plant_of(corner_rig(axle, scope))
    low, high = plant.system.mechanism.coordinates["corner_travel"].range or (0.0, 0.0)
    travels, states = np.linspace(low, high, 17), np.tile(plant.start, (17, 1))
    states[:, plant.reduced.names.index("corner_travel")] = travels
    rows = plant.reduced.outputs(states, [], [], 0.0)
    found: dict[str, Floats] = dict(zip(plant.system.model.outputs, rows.T, strict=True))
    return {
        "rise, mm": 1000 * travels,
        "camber, deg": _DEGREES * found["corner_camber"],
        "toe in, deg": -_DEGREES * found["corner_heading"],
        "forward, mm": 1000 * found["corner_dx"],
        "outward, mm": 1000 * found["corner_dy"],
        "spring length, mm": 1000 * found["corner_spring"],
    }
