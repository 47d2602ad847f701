"""Turns a model file's parts, frames and assemblies into the ordinary entries of a model, in that order."""

from pathlib import Path
from typing import Any

from kinobs.assemblies.base import entry_keys, section
from kinobs.loading.frames import in_world_axes, uses_frames
from kinobs.loading.instances import with_instances
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.sensors import Imu

INSTRUMENTS = ("gnss", "magnetometer", "strain_gauge", "toothed_wheel")
"""The types of sensor that are assemblies."""


def lowered(given: dict[str, Any], file: str, folder: Path) -> Model:
    if len(tables := entry_keys(given)) < len(given):
        raise KinobsError("a key is given twice, in different letter case", file=file)
    with located(file=file):
        if tables.keys() & {"parts", "instances"}:
            tables = with_instances(tables)
        if uses_frames(tables):
            tables = in_world_axes(tables)
        start = section(tables, "start")
        if not isinstance(is_balanced := start.get("equilibrium"), bool):
            return _with_known_channels(_expanded(tables, file, folder))
        tables["start"] = {name: value for name, value in start.items() if name != "equilibrium"}
        model = _with_known_channels(_expanded(tables, file, folder))
        from kinobs.loading.equilibrium import at_equilibrium

        return at_equilibrium(model) if is_balanced else model


def _with_known_channels(model: Model) -> Model:
    """Models that are derived from this one may drop sensors, so only a file's `sensor_errors` must name them."""
    imus = {name: sensor for name, sensor in model.sensors.items() if isinstance(sensor, Imu)}
    known = [*(model.sensors.keys() - imus), *(f"{name}_{key}" for name, imu in imus.items() for key in imu.channels)]
    for name in sorted(model.sensor_errors.keys() - known):
        raise unknown("sensor channel", name, sorted(known), "sensor_errors")
    return model


def _expanded(tables: dict[str, Any], file: str, folder: Path) -> Model:
    sensors = section(tables, "sensors")
    instruments = {name: entry for name, entry in sensors.items() if entry_keys(entry).get("type") in INSTRUMENTS}
    if not instruments and "assemblies" not in tables:
        return Model.from_table(tables, file)
    from kinobs.assemblies.expansion import expand

    if not instruments or not isinstance(assemblies := tables.get("assemblies", {}), dict):
        return expand(tables, file, folder)
    for name in sorted(instruments.keys() & assemblies.keys()):
        raise KinobsError(f"the name '{name}' is taken by assemblies.{name}", f"sensors.{name}")
    ordinary = {name: entry for name, entry in sensors.items() if name not in instruments}
    try:
        return expand(tables | {"sensors": ordinary, "assemblies": assemblies | instruments}, file, folder)
    except KinobsError as error:
        table, *path = error.place.split(".")
        if table == "assemblies" and instruments.keys() & path[:1]:
            error.place = ".".join(["sensors", *path])
        raise
