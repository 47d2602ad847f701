"""The model as a whole."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, PrivateAttr, ValidationError, model_validator

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import LOWER, Curve, End, Figure, Name, Part, Unit, Value, Vector, shorthand
from kinobs_codegen.model.explanation import explain
from kinobs_codegen.model.forces import AnyForce
from kinobs_codegen.model.geometry import Body, Point
from kinobs_codegen.model.joints import AnyJoint
from kinobs_codegen.model.sensors import AnySensor, Drift
from kinobs_codegen.model.tolerance import toleranced
from kinobs_codegen.options import Filter, Formulation, Integrator

MAX_JOINTS, MAX_ENTRIES = 512, 4096
EVERY = "*"
ByName = Annotated[
    dict[str, Value], BeforeValidator(lambda given: given if isinstance(given, dict) else {EVERY: given})
]
"""Values by name; one bare value serves every name."""


class Inequality(NamedTuple):
    low: Value
    high: Value
    or_equal: bool


class Parameter(Part):
    """`std`, or a tolerance on the value, says how well it is known; `noise`, how fast its estimate may drift."""

    value: Value
    tunable: bool = False
    estimate: bool | None = None
    """None leaves that to the analysis of the tolerances."""
    std: Value | None = None
    noise: Value | None = None
    range: tuple[End, End] | None = None
    """What an estimate of it must stay within."""
    save: bool = True
    """Whether an estimate of it outlasts the key cycle."""
    learn_while: Value | None = None
    """An expression in the filter's states. Above zero an estimate is learned, and below zero that ends at once."""

    @model_validator(mode="before")
    @classmethod
    def _take_tolerance(cls, given: Any) -> Any:
        keys = {str(key).lower(): key for key in given} if isinstance(given, dict) else {}
        try:
            found = toleranced(given[keys["value"]]) if "value" in keys else None
        except KinobsError as error:
            raise ValueError(error.cause) from None
        if found and "std" in keys:
            raise ValueError("has both a tolerance and 'std'; keep one")
        if "value" in keys and "std" in keys and re.fullmatch(r"[\d. ]+%", str(share := given[keys["std"]])):
            value = given[keys["value"]]
            return given if callable(value) or "%" in str(value) else given | {keys["std"]: f"abs({value}) * {share}"}
        return given | {keys["value"]: found.nominal, "std": found.std} if found else given


class Input(Part):
    unit: Unit = ""
    column: str = ""
    default: Value = 0.0
    timeout: Value = 0.1
    """For so long it may have no finite value before it counts as lost; zero for no limit."""
    noise: Value = 0.0
    """The standard deviation of one sample."""
    gain_error: Figure | None = None


class State(Part):
    """A first-order state: its rate is an expression, plus white noise of `noise` per √s."""

    rate: Value = 0.0
    initial: Value = 0.0
    std: Value | None = None
    noise: Value = 0.0
    unit: Unit = ""


class UnknownForce(Drift):
    frequency: Value | None = None
    """In rad/s. With one, the force swings as a damped oscillator does, and its rate is a state too."""


def _as_table(given: Any) -> Any:
    return {key: getattr(given, key) for key in given.model_fields_set} if isinstance(given, Drift) else given


class Output(Part):
    value: Value
    unit: Unit = ""


class GivenAllowance(Part):
    """It adds `floor`² + (`share` × (the estimate - `about`))² to an estimate's variance."""

    floor: Value = 0.0
    share: Value = 0.0
    about: Value = 0.0


class ObserverSettings(Part):
    step: Value
    covariance_step: Value = 0.0
    """An EKF advances its covariance only this often, and spreads that work over the steps between."""
    filter: Annotated[Filter, LOWER] = "ekf"
    integrator: Annotated[Integrator, LOWER] = "heun"
    formulation: Annotated[Formulation, LOWER] = "matrix-r"
    coordinates: tuple[str, ...] = ()
    sensors: tuple[str, ...] | None = None
    initial: dict[str, Value] = Field(default_factory=dict)
    initial_ties: dict[str, tuple[str, Value]] = Field(default_factory=dict)
    """A first sample that sets the state of this name also sets another, at this ratio to it."""
    initial_std: ByName = Field(default_factory=dict)
    process_noise: ByName = Field(default_factory=dict)
    noise_factors: dict[str, Value] = Field(default_factory=dict)
    """Expressions in states, inputs and parameters that multiply a state's process noise or a sensor's model noise."""
    model_noise: dict[str, Value] = Field(default_factory=dict)
    """By sensor, a noise density that the filter adds to the sensor's own, for what the model cannot predict."""
    learn_bias_while: dict[str, Value] = Field(default_factory=dict)
    """By sensor, what `learn_while` is to a parameter."""
    negative_while: dict[str, Value] = Field(default_factory=dict)
    """By sensor, an expression like those. While it is above zero, a sensor that reads a magnitude reads backward."""
    allowances: dict[str, Annotated[GivenAllowance, shorthand("floor")]] = Field(default_factory=dict)
    """By estimate, what lasting errors of the model add to its deviation. The filter's gains do not change."""
    max_std: dict[str, Value] = Field(default_factory=dict)
    unknown_forces: dict[str, Annotated[UnknownForce, shorthand("std"), BeforeValidator(_as_table)]] = Field(
        default_factory=dict
    )
    adaptive: bool = False
    exact_model: bool = False
    """Whether to drop all tolerances, and to take the sensors' noise as declared."""
    gate: Value = 6.0
    soft_start: Value = 0.0
    """For so long the sensors are trusted less, so that a far-off first guess is not linearised with confidence."""
    time_column: str = ""


class Lookup(Part):
    """Data that the truth reads once in each step, such as the road under a wheel. Only Python can give one.

    `read` takes the numbers of `argument` and the time, and gives the `results`, which are named with their defaults.
    """

    argument: Value = 0.0
    read: Callable[..., Any]
    results: dict[Name, float]


class Simulation(Part):
    """The truth that `simulate` plays: `signals` drive inputs, sampled motions and states; `parameters` differ."""

    duration: Value = 10.0
    step: Value | None = None
    """Integrate with this fixed step, and not to convergence."""
    signals: dict[str, Value] = Field(default_factory=dict)
    variables: dict[Name, Value] = Field(default_factory=dict)
    """They replace or add to the model's."""
    truths: dict[Name, Value] = Field(default_factory=dict)
    """By estimate, its true value, where that is not the plant's value of the same name."""
    lookups: dict[Name, Lookup] = Field(default_factory=dict)
    parameters: dict[str, Value] = Field(default_factory=dict)

    @property
    def looked_up(self) -> dict[str, float]:
        return {name: default for lookup in self.lookups.values() for name, default in lookup.results.items()}


class Model(Part):
    format: Literal[1] = 1
    name: str = "observer"
    description: str = ""
    gravity: Vector
    parameters: dict[Name, Annotated[Parameter, shorthand("value")]] = Field(
        default_factory=dict, max_length=MAX_ENTRIES
    )
    tables: dict[Name, Curve] = Field(default_factory=dict, max_length=MAX_ENTRIES)
    points: dict[Name, Point] = Field(default_factory=dict, max_length=MAX_ENTRIES)
    bodies: dict[Name, Body]
    joints: dict[Name, AnyJoint] = Field(max_length=MAX_JOINTS)
    forces: dict[Name, AnyForce] = Field(default_factory=dict, max_length=MAX_ENTRIES)
    inputs: dict[Name, Annotated[Input, shorthand("unit")]] = Field(default_factory=dict, max_length=MAX_ENTRIES)
    states: dict[Name, Annotated[State, shorthand("rate")]] = Field(default_factory=dict, max_length=MAX_ENTRIES)
    variables: dict[Name, Value] = Field(default_factory=dict, max_length=MAX_ENTRIES)
    sensors: dict[Name, AnySensor] = Field(default_factory=dict, max_length=MAX_ENTRIES)
    sensor_errors: dict[Name, Value] = Field(default_factory=dict, max_length=MAX_ENTRIES)
    """By channel, an expression that adds to its reading."""
    outputs: dict[Name, Annotated[Output, shorthand("value")]] = Field(default_factory=dict, max_length=MAX_ENTRIES)
    start: dict[str, Value] = Field(default_factory=dict)
    observer: ObserverSettings
    simulation: Simulation = Field(default_factory=Simulation)

    _file: str = PrivateAttr("")
    _data_files: tuple[Path, ...] = PrivateAttr(())
    _inequalities: tuple[Inequality, ...] = PrivateAttr(())

    @property
    def file(self) -> str:
        """Where the model came from, for messages."""
        return self._file

    @property
    def data_files(self) -> tuple[Path, ...]:
        """The further files that went into it."""
        return self._data_files

    @property
    def inequalities(self) -> tuple[Inequality, ...]:
        """What the assemblies that went into it require of their values."""
        return self._inequalities

    @classmethod
    def from_table(
        cls,
        table: dict[str, Any],
        file: str = "",
        data_files: tuple[Path, ...] = (),
        inequalities: tuple[Inequality, ...] = (),
    ) -> Self:
        try:
            model = cls.model_validate(table)
        except ValidationError as error:
            raise explain(error, file) from None
        model._file, model._data_files, model._inequalities = file, data_files, inequalities
        return model
