"""The choices that every command shares. None leaves a choice to the model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from kinobs_codegen.errors import unknown

Filter = Literal["ekf", "cekf", "ukf", "ssukf", "cdkf"]
Integrator = Literal["euler", "taylor", "heun", "leapfrog", "rk4", "trapezoidal", "rosenbrock"]
Precision = Literal["single", "double"]
Formulation = Literal["matrix-r", "penalty"]


@dataclass(frozen=True)
class MappingFile:
    """A channel mapping in TOML, and what to call it in messages."""

    text: str
    name: str = "mapping"


@dataclass(frozen=True)
class Options:
    filter: Filter | None = None
    integrator: Integrator | None = None
    precision: Precision = "single"
    formulation: Formulation | None = None
    step: float | str | None = None
    covariance_step: float | str | None = None
    sensors: Sequence[str] | None = None
    values: Mapping[str, float | str] = field(default_factory=dict)
    """New values for parameters and noise settings, by name: numbers in SI, or text such as "12 deg"."""
    estimate: Sequence[str] = ()
    """Parameters that become states."""
    unknown_forces: bool = False
    adaptive: bool = False
    mapping: MappingFile | None = None
    exact_model: bool = False
    """Drops all tolerances."""
    learn_noise: bool = True
    """Whether the observer raises its noise while it runs. A fit turns that off, to see what the settings do."""
    unfused: bool = False
    """For an FPU without fused multiply-add."""
    coordinates: Sequence[str] | None = None
    """For the filter to use in place of the model's own: joint coordinates, or a body for its pose."""
    from_settings: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The choices that a settings file made. A fit keeps those in the file that it writes."""

    def __post_init__(self) -> None:
        choices = {"filter": Filter, "integrator": Integrator, "precision": Precision, "formulation": Formulation}
        for name, kind in choices.items():
            if (value := getattr(self, name)) is not None and value not in get_args(kind):
                raise unknown(name, value, get_args(kind))


DEFAULTS = Options()
