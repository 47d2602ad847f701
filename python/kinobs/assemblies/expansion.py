"""Replaces a model's assemblies by the parts that they stand for."""

from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from kinobs.assemblies.base import Assembly, Parts, Site, constants_of, merged
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model.base import Name
from kinobs_codegen.model.explanation import explain
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.tolerance import toleranced

_DEFAULTS = ("gravity", "start", "observer", "simulation")


TYPES: dict[str, str] = {
    # "type": "module:Class",
    "beam": "kinobs.assemblies.beam:Beam",
    "elastic_gear": "kinobs.assemblies.elastic_gear:ElasticGear",
    "mesh": "kinobs.assemblies.mesh:Mesh",
    "gnss": "kinobs.assemblies.sensors:Gnss",
    "magnetometer": "kinobs.assemblies.sensors:Magnetometer",
    "strain_gauge": "kinobs.assemblies.beam:StrainGauge",
    "toothed_wheel": "kinobs.assemblies.sensors:ToothedWheel",
    "amplifier": "kinobs.assemblies.actuators.electric:Amplifier",
    "brake_actuator": "kinobs.assemblies.actuators.pedals:BrakeActuator",
    "dc_motor": "kinobs.assemblies.actuators.electric:DcMotor",
    "engine": "kinobs.assemblies.actuators.powertrain:Engine",
    "gearbox": "kinobs.assemblies.actuators.gearbox:Gearbox",
    "lugre": "kinobs.assemblies.actuators.friction:LuGre",
    "pi_loop": "kinobs.assemblies.actuators.control:PiLoop",
    "static_friction": "kinobs.assemblies.actuators.friction:StaticFriction",
    "steering_actuator": "kinobs.assemblies.actuators.pedals:SteeringActuator",
    "throttle_actuator": "kinobs.assemblies.actuators.pedals:ThrottleActuator",
    "transmission": "kinobs.assemblies.actuators.powertrain:Transmission",
    "car": "kinobs.assemblies.vehicles.car.car:Car",
    "driver": "kinobs.assemblies.vehicles.car.driver:Driver",
    "ellipse_tyre": "kinobs.assemblies.tyres.slip_tyres:EllipseTyre",
    "motorcycle": "kinobs.assemblies.vehicles.motorcycle.motorcycle:Motorcycle",
    "motorcycle_tyre": "kinobs.assemblies.tyres.slip_tyres:MotorcycleTyre",
    "tir": "kinobs.assemblies.tyres.slip_tyres:TirTyre",
    "planar_car": "kinobs.assemblies.vehicles.car.planar:PlanarCar",
    "road": "kinobs.assemblies.roads.road:Road",
    "tmeasy": "kinobs.assemblies.tyres.tmeasy:TMeasy",
    "tyre": "kinobs.assemblies.tyres.tyre:Tyre",
}
"""The types of assembly that a model file may name. Each is imported only when a model uses it."""


def expand(table: dict[str, Any], file: str, folder: Path) -> Model:
    own = {key.lower(): value for key, value in table.items()}
    with located(file=file):
        named: dict[str, str] = {}
        assemblies = validated(_with_named_tolerances(own.pop("assemblies"), "", named))
        if named and isinstance(given := own.get("parameters", {}), dict):
            _require_new({"parameters": named}, own)
            own["parameters"] = given | named
        scope = constants_of(own)
        files: list[Path] = []
        shared: dict[str, Any] = {}
        added: Parts = {}
        waiting = [(name, name) for name in assemblies]
        for name, origin in waiting:  # the list grows by the assemblies that others are made of
            site = Site(name, scope, assemblies, folder, files, shared, own)
            with site.placing(origin):
                parts = dict(assemblies[name].parts(site))
                _require_new(parts, merged(own, added, {"assemblies": assemblies}))
                inner = validated(parts.pop("assemblies", {}))
            assemblies |= inner
            waiting += [(key, origin) for key in inner]
            added = merged(added, parts)
    return Model.from_table(_with_defaults(own, added), file, tuple(files), tuple(scope.inequalities))


def _with_named_tolerances(given: Any, name: str, named: dict[str, str]) -> Any:
    """An assembly may use a value in many parts. One with a tolerance becomes a parameter, so that they share it."""
    if isinstance(given, dict):
        return {key: _with_named_tolerances(each, f"{name}_{key}".lstrip("_"), named) for key, each in given.items()}
    if isinstance(given, list):
        return [_with_named_tolerances(each, f"{name}_{index}", named) for index, each in enumerate(given, 1)]
    if toleranced(given):
        named[name] = given
        return name
    return given


def validated(given: Any) -> dict[str, Assembly]:
    try:
        named = TypeAdapter(dict[Name, Any]).validate_python(given)
    except ValidationError as error:
        raise explain(error, within="assemblies") from None
    return {name: _assembly(table, f"assemblies.{name}") for name, table in named.items()}


def _assembly(table: Any, place: str) -> Assembly:
    if isinstance(table, Assembly):
        return table
    if not isinstance(table, dict):
        raise KinobsError("needs a table", place)
    kind = next((str(value).lower() for key, value in table.items() if key.lower() == "type"), None)
    if kind is None:
        raise KinobsError("the key 'type' is missing", place)
    if kind not in TYPES:
        raise unknown("type", kind, TYPES, place)
    module, name = TYPES[kind].split(":")
    try:
        return getattr(import_module(module), name).model_validate(table)
    except ValidationError as error:
        raise explain(error, within=place) from None


def _require_new(parts: Parts, present: Parts) -> None:
    for section, named in parts.items():
        if section not in _DEFAULTS and isinstance(present.get(section), dict):
            for name in sorted(named.keys() & present[section].keys()):
                raise KinobsError(f"makes {section}.{name}, but that name is taken")


def _with_defaults(own: Parts, added: Parts) -> Parts:
    """A list of coordinates in the model replaces the assemblies' list, as any other setting does."""
    table = merged(added, own)
    if isinstance(own.get("observer"), dict) and "coordinates" in own["observer"]:
        table["observer"] = table["observer"] | {"coordinates": own["observer"]["coordinates"]}
    return table
