"""Hard points and rigid bodies, all given in world axes with the mechanism as it is drawn."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Tag

from kinobs_codegen.model.base import LOWER, Part, Value, Vector


class Polar(Part):
    """The point at a distance and an angle from another, in the x-y plane."""

    origin: Vector
    length: Value
    angle: Value


class Intersection(Part):
    """The point at given distances from two others, to one side of the line from the first to the second."""

    between: tuple[Vector, Vector]
    lengths: tuple[Value, Value]
    side: Annotated[Literal["left", "right"], LOWER] = "left"
    axis: Vector = "z"


def _point_kind(given: Any) -> str:
    if isinstance(given, dict):
        return "<intersection>" if {"between", "lengths"} & {str(key).lower() for key in given} else "<polar>"
    return f"<{type(given).__name__.lower()}>" if isinstance(given, Part) else "<vector>"


Point = Annotated[
    Annotated[Vector, Tag("<vector>")]
    | Annotated[Polar, Tag("<polar>")]
    | Annotated[Intersection, Tag("<intersection>")],
    Discriminator(_point_kind),
]


class Axisymmetric(Part):
    axis: Vector
    along: Value
    across: Value


def _inertia_kind(given: Any) -> str:
    if isinstance(given, dict | Part):
        return "<axisymmetric>"
    if isinstance(given, str) or not hasattr(given, "__len__"):
        return "<number>"
    nested = any(hasattr(row, "__len__") and not isinstance(row, str) for row in given)
    return "<tensor>" if nested else "<diagonal>"


Triple = tuple[Value, Value, Value]
Inertia = Annotated[
    Annotated[Value, Tag("<number>")]
    | Annotated[Triple, Tag("<diagonal>")]
    | Annotated[tuple[Triple, Triple, Triple], Tag("<tensor>")]
    | Annotated[Axisymmetric, Tag("<axisymmetric>")],
    Discriminator(_inertia_kind),
]


class Body(Part):
    """`rod` gives the centre and inertia of a uniform slender rod; `centre` and `inertia` replace them."""

    mass: Value
    centre: Vector | None = None
    inertia: Inertia | None = None
    inertia_about: Vector | None = None
    rod: tuple[Vector, Vector] | None = None
