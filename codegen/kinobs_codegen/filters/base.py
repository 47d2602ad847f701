"""What the generator needs to know of a filter. Its C side is `runtime_c/filter/ko_filter.h`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike

from kinobs_codegen.filters.equations import FilterEquations
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.symbolic.vectors import Floats

SMALL_WORK = 1300
"""The covariance algebra is unrolled whole up to this many multiply-adds, roughly counted."""
SHARP = 300.0
"""A sample is sharp if its innovation's variance is over this many times its sensor's. It gets an exact update."""
Constants = Mapping[str, int | float]
"""Each becomes the macro `KO_NAME`."""


class Unsigned(int):
    """A constant that C compares with unsigned counters."""


@dataclass(frozen=True)
class ConstantArray:
    """It becomes the table `ko_name`. An `index` has the narrowest type that holds its values."""

    name: str
    kind: Literal["ko_real", "int32_t", "bool", "index"]
    values: ArrayLike
    purpose: str


@dataclass(frozen=True, eq=False)
class KalmanFilter(ABC):
    name: ClassVar[str]
    """Its C is `runtime_c/filter/ko_NAME.h`. The templates `NAME_types.h` and `NAME_model.h` may add to a bundle."""
    types: ClassVar[list[str]] = []
    """Those that `NAME_types.h` declares. The observer holds one of the first, as its member NAME."""
    needs_jacobian: ClassVar[bool] = True
    transition: Transition

    @property
    @abstractmethod
    def equations(self) -> FilterEquations: ...

    @property
    def covariance_steps(self) -> int:
        """P advances once in so many steps."""
        return 1

    @property
    def is_small(self) -> bool:
        states, reduced = self.transition.size, self.transition.reduced
        sensors, outputs = len(reduced.system.channels), reduced.outputs.value.numel()
        return bool(states**2 * (2 * states + 2 * sensors + outputs / 2) <= SMALL_WORK and sensors + outputs <= 32)

    @property
    def span(self) -> float:
        return self.covariance_steps * self.transition.step

    @cached_property
    def linear_sensors(self) -> list[int]:
        """The channels that the filter uses one by one through their Jacobian, before any others."""
        return []

    @property
    def other_sensors(self) -> list[int]:
        return [j for j in range(len(self.transition.reduced.system.channels)) if j not in self.linear_sensors]

    @property
    def sensor_groups(self) -> dict[tuple[int, ...], list[int]]:
        """The rows of H, by the columns that they use."""
        groups: dict[tuple[int, ...], list[int]] = {}
        for row, pattern in enumerate(self.equations.sensor_pattern):
            groups.setdefault(tuple(np.flatnonzero(pattern).tolist()), []).append(row)
        return groups

    def constants(self, is_small: bool, inlined: set[str]) -> Constants:
        """`inlined` names the kernels that are printed as inline functions."""
        return {}

    def tables(self) -> list[ConstantArray]:
        if not self.linear_sensors:
            return []
        return [
            ConstantArray("linear_sensors", "int32_t", self.linear_sensors, "The sensor of each row of H."),
            ConstantArray("sensor_pattern", "bool", self.equations.sensor_pattern, "Where H may differ from zero."),
        ]

    def require_sound(
        self, settings: Settings, reduced: Reduced, poses: tuple[Floats, Floats], held: list[int], when: str
    ) -> None:
        """Raises if the filter would not work on these dynamics, as linearised at the second of the drawn and another
        pose. The states `held` are not learned there."""
        return
