"""The model as a whole."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationError

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.model.base import LOWER, Curve, Name, Part, Value, Vector, shorthand
from kinobs_codegen.model.forces import AnyForce
from kinobs_codegen.model.geometry import Body, Point
from kinobs_codegen.model.joints import AnyJoint
from kinobs_codegen.model.sensors import AnySensor, Unknown
from kinobs_codegen.options import Filter, Formulation, Integrator

EVERY = "*"
ByName = Annotated[
    dict[str, Value], BeforeValidator(lambda given: given if isinstance(given, dict) else {EVERY: given})
]
"""Values by name; one bare value serves every name."""


class Parameter(Part):
    """`std` and `noise` say how well it is known and how fast it drifts, should it be estimated."""

    value: Value
    tunable: bool = False
    estimate: bool = False
    std: Value | None = None
    noise: Value | None = None


class Input(Part):
    unit: str = ""
    column: str = ""
    default: Value = 0.0


class State(Part):
    """A first-order state: its rate is an expression, plus white noise of `noise` per √s."""

    rate: Value = 0.0
    initial: Value = 0.0
    std: Value | None = None
    noise: Value = 0.0
    unit: str = ""


class Output(Part):
    value: Value
    unit: str = ""


class ObserverSettings(Part):
    step: Value
    filter: Annotated[Filter, LOWER] = "ekf"
    integrator: Annotated[Integrator, LOWER] = "heun"
    formulation: Annotated[Formulation, LOWER] = "matrix-r"
    coordinates: tuple[str, ...] = ()
    sensors: tuple[str, ...] | None = None
    initial: dict[str, Value] = Field(default_factory=dict)
    initial_std: ByName = Field(default_factory=dict)
    process_noise: ByName = Field(default_factory=dict)
    max_std: dict[str, Value] = Field(default_factory=dict)
    unknown_forces: dict[str, Unknown] = Field(default_factory=dict)
    adaptive: bool = False
    gate: Value = 6.0
    time_column: str = ""


class Simulation(Part):
    """The truth that `simulate` plays: `signals` drive inputs, sampled motions and states; `parameters` differ."""

    duration: Value = 10.0
    signals: dict[str, Value] = Field(default_factory=dict)
    parameters: dict[str, Value] = Field(default_factory=dict)


class Model(Part):
    format: Literal[1] = 1
    name: str = "observer"
    description: str = ""
    gravity: Vector
    parameters: dict[Name, Annotated[Parameter, shorthand("value")]] = Field(default_factory=dict)
    tables: dict[Name, Curve] = Field(default_factory=dict)
    points: dict[Name, Point] = Field(default_factory=dict)
    bodies: dict[Name, Body]
    joints: dict[Name, AnyJoint]
    forces: dict[Name, AnyForce] = Field(default_factory=dict)
    inputs: dict[Name, Annotated[Input, shorthand("unit")]] = Field(default_factory=dict)
    states: dict[Name, Annotated[State, shorthand("rate")]] = Field(default_factory=dict)
    variables: dict[Name, Value] = Field(default_factory=dict)
    sensors: dict[Name, AnySensor] = Field(default_factory=dict)
    outputs: dict[Name, Annotated[Output, shorthand("value")]] = Field(default_factory=dict)
    start: dict[str, Value] = Field(default_factory=dict)
    observer: ObserverSettings
    simulation: Simulation = Field(default_factory=Simulation)

    _file: str = PrivateAttr("")
    _data_files: tuple[Path, ...] = PrivateAttr(())

    @property
    def file(self) -> str:
        """Where the model came from, for messages."""
        return self._file

    @property
    def data_files(self) -> tuple[Path, ...]:
        """The further files that went into it."""
        return self._data_files

    @classmethod
    def from_table(cls, table: dict[str, Any], file: str = "", data_files: tuple[Path, ...] = ()) -> Self:
        try:
            model = cls.model_validate(table)
        except ValidationError as error:
            raise explain(error, file) from None
        model._file, model._data_files = file, data_files
        return model


_CAUSES = {
    "missing": "this is needed, but missing",
    "union_tag_not_found": "the key 'type' is missing",
    "tuple_type": "needs a list in [ ]",
    "dict_type": "needs a table",
    "model_type": "needs a table",
    "model_attributes_type": "needs a table",
}


def explain(error: ValidationError, file: str = "", within: str = "") -> KinobsError:
    """The first problem, in a user's words. `within` is the place of the table that was validated."""
    problem: Any = error.errors()[0]
    path = [str(key) for key in problem["loc"] if not str(key).startswith(("<", "["))]
    if not within and len(path) > 2 and path[0] in ("joints", "forces", "sensors"):
        del path[2]  # pydantic names the type that it tried
    cause = _CAUSES.get(problem["type"], problem["msg"].removeprefix("Value error, "))
    if problem["type"] == "missing" and path[-1].isdigit():
        path, cause = path[:-1], "has too few items"
    elif problem["type"] == "union_tag_invalid":
        tags = problem["ctx"]["expected_tags"].replace("'", "").split(", ")
        cause = unknown("type", problem["ctx"]["tag"], tags).cause
    elif path == ["format"]:
        cause = "this version of kinobs reads format 1; the file may need a newer kinobs"
    return KinobsError(cause, ".".join([within, *path]).strip("."), file)
