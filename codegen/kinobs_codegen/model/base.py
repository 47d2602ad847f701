"""What every part of a model is made of."""

import math
import re
from collections.abc import Callable
from contextlib import suppress
from numbers import Real
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    model_validator,
)

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.model import units
from kinobs_codegen.model.explanation import explain
from kinobs_codegen.model.tolerance import unsigned

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)

GROUND = "ground"
MAX_NAME = 48
MAX_ROWS = 1024


def _check_value(value: Any) -> Any:
    if isinstance(value, str) or callable(value):
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        with suppress(OverflowError):
            if math.isfinite(value):
                return float(value)
    if type(value).__module__.startswith("casadi"):
        raise ValueError("needs a function that makes the CasADi expression, such as lambda scene: scene.angle**2")
    raise ValueError('needs a finite number, or text such as "12 deg" or "2*length"')


def _check_end(end: Any) -> Any:
    is_open = (
        end.strip() in ("inf", "+inf", "-inf") if isinstance(end, str) else isinstance(end, float) and math.isinf(end)
    )
    return float(end) if is_open else _check_value(end)


def _check_vector(vector: Any) -> Any:
    if isinstance(vector, str) or callable(vector):
        return vector
    if isinstance(vector, dict) or not hasattr(vector, "__len__") or len(vector) not in (2, 3):
        raise ValueError("needs [x, y], [x, y, z] or a name")
    return tuple(_check_value(value) for value in vector)


def _check_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", name) or len(name) > MAX_NAME:
        raise ValueError(
            f"a name starts with a letter and has at most {MAX_NAME} of A-Z, a-z, 0-9 and _ "
            "(a sensor or an input can read any log column through its key 'column')"
        )
    return name


def _check_unit(unit: str) -> str:
    try:
        return units.check_label(unit)
    except KinobsError as error:
        raise ValueError(error.cause) from None


Value = Annotated[float | str | Callable[..., Any], PlainValidator(_check_value)]
"""A number in SI units, arithmetic as text, or in Python a function from the scene to a CasADi expression."""
Figure = Annotated[float | str | Callable[..., Any], PlainValidator(lambda value: _check_value(unsigned(value)))]
"""Of a data sheet: a value, which may start with ±."""
End = Annotated[float | str | Callable[..., Any], PlainValidator(_check_end)]
"""Of a range: a value, or an infinity where the range is open."""
Vector = Annotated[tuple[Value, ...] | str | Callable[..., Any], PlainValidator(_check_vector)]
"""Two or three values, the name of a point, or an expression. An axis may also be "x", "-y" and so on."""
Name = Annotated[str, AfterValidator(_check_name)]
Unit = Annotated[str, AfterValidator(_check_unit)]
Curve = Annotated[tuple[tuple[Value, Value], ...], Field(max_length=MAX_ROWS)]


def shorthand(key: str) -> BeforeValidator:
    """Let a bare value stand for a table that holds only `key`."""
    return BeforeValidator(lambda given: given if isinstance(given, dict | Part) else {key: given})


def _fold_case(given: Any) -> Any:
    if isinstance(given, dict):
        return {str(key).lower(): value.lower() if str(key).lower() == "type" and isinstance(value, str) else value
                for key, value in given.items()}  # fmt: skip
    return given


FOLD_CASE = BeforeValidator(_fold_case)
LOWER = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class _Explaining(ModelMetaclass):
    """Explains a Python user's mistakes. An __init__ would also run for nested tables, and lose their place."""

    def __call__(cls: Any, *unnamed: Any, **keys: Any) -> Any:
        if unnamed:
            raise KinobsError(f"takes its arguments by name: {', '.join(cls.model_fields)}", cls.__name__)
        try:
            return super().__call__(**keys)
        except ValidationError as error:
            raise explain(error, within="" if cls.__name__ == "Model" else cls.__name__) from None


class Part(BaseModel, metaclass=_Explaining):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        folded = _fold_case(given)
        if len(folded) < len(given):
            raise ValueError("a key is given twice, in different letter case")
        for key in folded:
            if key not in cls.model_fields:
                raise ValueError(str(unknown("key", key, cls.model_fields)))
        return folded

    def but(self, **changes: Any) -> Self:
        """A copy with some keys changed."""
        checked = type(self)(**{key: getattr(self, key) for key in self.model_fields_set} | changes)
        return self.model_copy(update={key: getattr(checked, key) for key in map(str.lower, changes)})
