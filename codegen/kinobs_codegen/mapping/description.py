"""What a mapping file may say."""

import tomllib
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, ValidationError, model_validator

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mapping.time import Time
from kinobs_codegen.model.base import Name, Part, Value, shorthand
from kinobs_codegen.model.explanation import explain

Conditions = Annotated[tuple[str, ...], BeforeValidator(lambda given: (given,) if isinstance(given, str) else given)]


class Channel(Part):
    """A column of the log, and a field that the firmware fills."""

    column: str = ""
    unit: str = ""
    """Of the firmware's numbers, and of the log's unless it states another."""
    trust_log: bool = True
    """False sets aside the unit that the log states."""


class Vector(Part):
    """Three channels along the axes of a device that is turned by `mounting`: roll, pitch and yaw."""

    channels: tuple[str, str, str]
    mounting: tuple[Value, Value, Value] = (0.0, 0.0, 0.0)


class Rule(Channel):
    """sign × (value - offset), in SI units. In place of `value` it may describe a channel of its own."""

    value: str = ""
    sign: Literal[1, -1] = 1
    offset: Value = 0.0
    valid: Conditions = ()

    @model_validator(mode="after")
    def _check_origin(self) -> Self:
        if self.value and self.model_fields_set & Channel.model_fields.keys():
            raise ValueError("has a 'value', so the columns and units of its channels belong under [channels]")
        return self


class Mapping(Part):
    time: Annotated[Time, shorthand("column")] = Field(default_factory=Time)
    channels: dict[Name, Annotated[Channel, shorthand("unit")]] = Field(default_factory=dict)
    vectors: dict[Name, Vector] = Field(default_factory=dict)
    signals: dict[str, Annotated[Rule, shorthand("value")]] = Field(default_factory=dict)


def parse_mapping(text: str) -> Mapping:
    try:
        return Mapping.model_validate(tomllib.loads(text))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise KinobsError(f"is not valid TOML: {error}") from None
    except ValidationError as error:
        raise explain(error) from None
