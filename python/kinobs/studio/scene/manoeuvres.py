"""Ready-made simulations of a draft."""

from dataclasses import replace

from kinobs.analysis.motorcycle.ride import ride
from kinobs.analysis.motorcycle.rider import Style
from kinobs.assemblies.vehicles.car.car import Car
from kinobs.assemblies.vehicles.car.driver import Driver
from kinobs.simulation import simulate
from kinobs.studio.scene.benches import rig_model
from kinobs.studio.scene.draft import Draft, Vehicle
from kinobs.studio.scene.recording import Recorded, record
from kinobs.support.progress import Progress, silent
from kinobs_codegen.errors import unknown
from kinobs_codegen.options import DEFAULTS, Options

OWN, SWEEP = "The file's simulation", "Sweep on the rig"
_RIDES = {"Figure of eight": "eight", "Straight": "straight"}
_DRIVES = {
    "J-turn": {"manoeuvre": "j_turn", "steer": "60 deg"},
    "Lane change": {"manoeuvre": "lane_change"},
    "Sine steer": {"manoeuvre": "sine_steer", "steer": "30 deg"},
}
_DRIVE_SECONDS = 4.0


def manoeuvres(vehicle: Vehicle | None) -> list[str]:
    if vehicle is None:
        return [OWN]
    return [*_DRIVES, OWN] if isinstance(vehicle.assembly, Car) else [*_RIDES, SWEEP, OWN]


def perform(
    draft: Draft, manoeuvre: str, speed: float, with_observer: bool, progress: Progress = silent
) -> tuple[Recorded, str]:
    """The recording, and why it ended early if it did. The rig has no observer."""
    vehicle, remark = draft.vehicle(), ""
    if manoeuvre not in manoeuvres(vehicle):
        raise unknown("manoeuvre", manoeuvre, manoeuvres(vehicle))
    progress("Assembling", 0.0)
    if vehicle and manoeuvre in _DRIVES:
        draft = _driven(draft, vehicle, manoeuvre, speed)
    model = rig_model(draft, vehicle) if vehicle and manoeuvre == SWEEP else draft.model()
    options = DEFAULTS if manoeuvre == SWEEP else replace(draft.options, mapping=None)  # a mapping is for real logs
    if manoeuvre in _RIDES:
        with draft.in_its_folder():
            done = ride(
                draft.tables, _RIDES[manoeuvre], Style(speed=speed), Options(values=options.values), progress=progress
            )
        log, remark = done.truth.log(), done.fall and f"The ride ended early: {done.fall}."
    else:
        log = simulate(model, options, progress=progress)
    return record(model, log, options, with_observer=with_observer and manoeuvre != SWEEP, progress=progress), remark


def _driven(draft: Draft, vehicle: Vehicle, manoeuvre: str, speed: float) -> Draft:
    """The file's driver gives way to this one, who works the same inputs."""
    drivers = {name: each for name, each in draft.assemblies().items() if isinstance(each, Driver)}
    name = next(iter(drivers), "driver")
    driver = {"type": "driver", "car": vehicle.name, "speed": speed, "rolling_start": True, "at": 0.5}
    driver |= _DRIVES[manoeuvre] | ({"inputs": drivers[name].inputs} if drivers else {})
    tables = draft.tables | {"assemblies": draft.tables["assemblies"] | {name: driver}}
    return replace(draft, tables=tables).but(simulation={"duration": _DRIVE_SECONDS})
