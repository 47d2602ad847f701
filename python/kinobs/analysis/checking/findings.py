"""What `check` finds. Names are the model's, and values are in SI units."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from kinobs.support.html import HtmlRepresentation

Pose = dict[str, float]
Treatment = Literal["estimated", "considered", "neglected"]


@dataclass(frozen=True)
class DegreeOfFreedom:
    coordinate: str
    unit: str
    has_speed: bool
    """False where rolling contacts set its speed."""
    in_state: bool
    """False for a position that nothing depends on."""
    replaced_by: str | None
    """What the filter uses instead, because this one reaches a dead point."""


@dataclass(frozen=True)
class Loop:
    """Loops that share coordinates count as one."""

    closed_by: list[str]
    coordinates: list[str]
    constraints: int
    redundant: int
    out_of_plane: int
    """Those of the redundant constraints that only hold a planar loop in its plane."""
    methods: list[Literal["map", "closed form", "newton"]]


@dataclass(frozen=True)
class Range:
    coordinate: str
    unit: str
    kind: Literal["unlimited", "full turns", "limited", "unknown"]
    reach: tuple[float, float] | None
    """What the loops and the declared ranges allow."""
    held: list[str]
    """The degrees of freedom that stayed as drawn while the reach was found."""
    simulated: tuple[float, float] | None


@dataclass(frozen=True)
class EstimatedParameter:
    name: str
    unit: str
    value: float
    range: tuple[float, float]
    """What its estimate stays within; infinite where it is open."""
    is_saved: bool


@dataclass(frozen=True)
class Tolerance:
    place: str
    std: float
    unit: str
    """It is "%" where `std` is a share of the value."""
    is_stated: bool
    treatment: Treatment
    share: float
    estimate: str
    """It has `share` of the variance of this one, and less of any other's."""


@dataclass(frozen=True)
class SingularPose:
    kind: Literal["dead point", "branch point", "gimbal lock"]
    """At a dead point `coordinate` reverses. At a branch point the loop could go on in more than one way.
    In gimbal lock the axes before and after `coordinate` line up."""
    coordinate: str
    pose: Pose


@dataclass(frozen=True)
class Stiffness:
    fastest_rad_s: float
    state: str
    where: str
    largest_step_s: dict[str, float]
    """By integrator; infinite where none up to `stiffness.LONGEST_STEP` is unstable."""


@dataclass(frozen=True)
class Blindness:
    """A change of the initial state that the sensors do not notice."""

    change: dict[str, float]
    fades: bool
    """Whether the model forgets it, so that the estimate comes right all the same."""


@dataclass(frozen=True)
class Observability:
    unobservable: list[Blindness]
    weak: list[str]
    """Other states, of whose uncertainty the sensors remove only a little."""
    final_std: dict[str, float]
    """The standard deviation that a linearised filter ends with, and the fixed part that the tolerances add."""


@dataclass(frozen=True)
class Findings(HtmlRepresentation):
    model: str
    step_s: float
    integrator: str
    sensors: list[str]
    states: dict[str, str]
    """The filter's, with their units."""
    freedoms: list[DegreeOfFreedom]
    loops: list[Loop]
    ranges: list[Range]
    parameters: list[EstimatedParameter]
    tolerances: list[Tolerance]
    singular_poses: list[SingularPose]
    stiffness: Stiffness | None
    in_motion: Observability | None
    at_rest: Observability | None
    """None, with a note that says why, where there is no such motion or rest."""
    refusal: str | None
    """Why `generate` refuses the model."""
    warnings: list[str]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
