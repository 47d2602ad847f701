"""The values of a model that end in a tolerance."""

import re
from collections.abc import Callable
from typing import Any

from kinobs_codegen.errors import located
from kinobs_codegen.model.base import Part, Value
from kinobs_codegen.model.model import Model, Parameter
from kinobs_codegen.model.tolerance import Toleranced, toleranced

_SECTIONS = ("gravity", "points", "bodies", "joints", "forces", "states", "variables", "sensors", "outputs")
_WORDS = ("type", "column", "columns", "unit", "name")
Change = Callable[[Toleranced, str], Value | None]
"""Of such a value and its place. None leaves it as it is."""


def sections_with(model: Model, change: Change) -> dict[str, Any]:
    return {key: _changed(getattr(model, key), key, change) for key in _SECTIONS}


def _changed(given: Any, place: str, change: Change) -> Any:
    if isinstance(given, Part):
        keys = sorted(given.model_fields_set - set(_WORDS))
        return given.model_copy(update={key: _changed(getattr(given, key), f"{place}.{key}", change) for key in keys})
    if isinstance(given, dict):
        return {key: _changed(each, f"{place}.{key}", change) for key, each in given.items()}
    if isinstance(given, tuple):
        return tuple(_changed(each, f"{place}[{index}]", change) for index, each in enumerate(given))
    with located(place):
        return (change(found, place) if (found := toleranced(given)) else None) or given


def name_of(place: str) -> str:
    """Of the parameter that stands for the value there: `bodies.load.mass` gives `load_mass`."""
    return "_".join(re.findall(r"\w+", place.removeprefix("parameters.").split(".", place.count(".") > 1)[-1]))


def with_estimate(model: Model, place: str) -> Model:
    """The estimate is not saved, so that the saved block holds only what the user has asked for."""
    name, parameters = name_of(place), dict(model.parameters)

    def lift(value: Toleranced, own: str) -> Value | None:
        if own != place:
            return None
        parameters[name] = Parameter(value=value.nominal, std=value.std)
        return name

    sections = sections_with(model, lift)
    parameters[name] = parameters[name].but(estimate=True, save=False)
    return model.model_copy(update=sections | {"parameters": parameters})
