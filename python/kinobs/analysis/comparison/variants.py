"""The observers to compare: every combination of the choices given."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, get_args

from kinobs_codegen.model.model import Model
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import Filter, Formulation, Integrator, Options
from kinobs_codegen.physics.resolution import resolve

_EVERY = {"filter": get_args(Filter), "integrator": get_args(Integrator), "formulation": get_args(Formulation)}


@dataclass(frozen=True)
class Variant:
    choices: dict[str, str]
    """What sets it apart, as the command line spells it."""
    options: Options

    @property
    def flags(self) -> str:
        return " ".join(f"--{key.replace('_', '-')} {choice}" for key, choice in self.choices.items())

    def but(self, **changes: Any) -> "Variant":
        choices = {key: spelling(choice) for key, choice in changes.items()}
        return Variant(self.choices | choices, replace(self.options, **changes))

    @property
    def runs_key(self) -> tuple[object, ...]:
        """Variants that agree in this can share their runs."""
        return tuple(self.choices.get(key) for key in ("formulation", "step", "sensors"))


def variants(model: Model, options: Options, axes: dict[str, Sequence[Any]]) -> list[Variant]:
    """`axes` has the choices for some fields of `Options`. With none at all, the filters are compared."""
    axes = {key: spelt_out(key, given) for key, given in axes.items() if given}
    axes = axes or {"filter": _EVERY["filter"]}
    found = {}
    for combination in product(*axes.values()):
        changes = dict(zip(axes, combination, strict=True))
        choices = {key: spelling(choice) for key, choice in changes.items()}
        own = replace(options, **changes)
        found[str(choices)] = Variant(choices, _without_idle_settings(model, own) if "sensors" in axes else own)
    return list(found.values())


def spelt_out(key: str, given: Sequence[Any]) -> Sequence[Any]:
    return _EVERY[key] if key in _EVERY and "all" in given else given


def spelling(choice: Any) -> str:
    return ",".join(choice) if isinstance(choice, list | tuple) else str(choice).replace(" ", "")


def _without_idle_settings(model: Model, options: Options) -> Options:
    """One settings file may serve sets that each use only some of its sensors."""
    every, used = (
        {channel.name for channel in resolve(with_options(model, replace(options, sensors=sensors))).channels}
        for sensors in (list(model.sensors), options.sensors)
    )
    idle = tuple(f"{name}_{kind}" for name in every - used for kind in ("noise", "bias_"))
    kept = {
        name: value for name, value in options.values.items() if name in model.parameters or not name.startswith(idle)
    }
    return replace(options, values=kept)
