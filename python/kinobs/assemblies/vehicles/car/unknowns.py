"""What a car's observer estimates beside the motion, and the process noise that goes with it."""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

from kinobs.assemblies.base import Parts, Site, entry_keys
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.expressions import names_in
from kinobs_codegen.model.model import EVERY, State

Unknown = Literal["load", "friction", "rolling_radius", "slip_angles", "wheel_slip", "road", "imu"]
_NAMES = {
    "load": ("payload", "load_x", "load_y"),
    "friction": ("friction_error", "road_friction"),
    "rolling_radius": ("rolling_radius", "radius_error"),
    "slip_angles": ("front_slip_error", "rear_slip_error"),
    "road": ("nose_rise",),
    "imu": ("imu_roll", "imu_yaw"),
}
"""A model that has one of these names is taken to deal with that unknown by itself."""

CORNERING = "abs(yaw_rate * chassis_x_speed / 9.81)"
"""The lateral acceleration of a steady bend, in g."""
LASTING_TIME = 3000.0
"""In seconds: how long an error lasts that is all but constant."""


def chosen(given: Iterable[Unknown] | None, site: Site) -> tuple[Unknown, ...]:
    """By default all, but none in a model that is tuned by hand, and none whose names the model has taken."""
    if given is not None:
        return tuple(given)
    if is_tuned_by_hand(site):
        return ()
    sections = ("parameters", "inputs", "states", "variables", "outputs", "joints")
    taken = {name for section in sections for name in site.declared(section)}
    return tuple(each for each in get_args(Unknown) if taken.isdisjoint(_NAMES.get(each, ())))


def is_tuned_by_hand(site: Site) -> bool:
    """Whether the model gives the process noise of all the chassis's speeds in the road's plane."""
    given = entry_keys(site.tables.get("observer")).get("process_noise", {})
    if not isinstance(given, dict) or EVERY in given:
        return True
    return {"chassis_x", "chassis_y", "yaw"} <= {name.removesuffix("_speed").removesuffix("_rate") for name in given}


def is_estimated(value: Value, site: Site) -> bool:
    """Whether it uses one of the model's estimated parameters, directly or through other parameters."""
    parameters = site.scope.model.parameters
    names = names_in(value) & parameters.keys() if isinstance(value, str) else ()
    return any(parameters[name].estimate or is_estimated(parameters[name].value, site) for name in names)


def gauss_markov(name: str, std: float, unit: str, time: float = LASTING_TIME) -> State:
    """Unlike an estimated parameter it is learned at all times, which suits an error that enters linearly."""
    return State(rate=f"-{name} / {time}", std=std, noise=std * (2 / time) ** 0.5, unit=unit)


def process_noise(noises: Mapping[str, Value], factors: Mapping[str, Value]) -> Parts:
    """Name the speeds and not their coordinates, so that a model's own entry for either takes precedence."""
    return {"observer": {"process_noise": dict(noises), "noise_factors": dict(factors)}}
