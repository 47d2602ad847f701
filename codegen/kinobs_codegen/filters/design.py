"""Everything that an observer is made of, short of C."""

import math
from dataclasses import dataclass
from functools import cached_property

import casadi as ca

from kinobs_codegen.errors import unknown
from kinobs_codegen.filters import attitudes, noise, wrapping
from kinobs_codegen.filters.base import KalmanFilter
from kinobs_codegen.filters.initialisation import Initialisation
from kinobs_codegen.filters.kernel import Kernel
from kinobs_codegen.filters.learning import Learned, learned_states
from kinobs_codegen.filters.monitor import Monitor
from kinobs_codegen.filters.selection import select_filter
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.model import units
from kinobs_codegen.physics.system import System

STRIDE = 0.1


@dataclass(frozen=True, eq=False)
class Design:
    reduced: Reduced
    settings: Settings
    precision: str

    @property
    def system(self) -> System:
        return self.reduced.system

    @cached_property
    def transition(self) -> Transition:
        return Transition(self.reduced)

    @cached_property
    def filter(self) -> KalmanFilter:
        return select_filter(self.transition)

    @cached_property
    def noise_scales(self) -> ca.SX:
        size = self.transition.size
        return ca.SX.sym("noise_scale", size) if self.system.model.observer.adaptive else ca.SX.ones(size)

    @cached_property
    def initialisation(self) -> Initialisation:
        return Initialisation(self.transition, self.settings)

    @cached_property
    def monitor(self) -> Monitor:
        return Monitor(self.reduced, self.settings)

    @cached_property
    def learned(self) -> list[Learned]:
        return learned_states(self.transition, self.settings)

    @cached_property
    def searched(self) -> list[int]:
        """The angles from whose other values a second filter starts, if the first seems to have a false solution."""
        is_late = any(channel.delay for channel in self.system.channels)
        return [] if self.filter.covariance_steps > 1 or is_late else self.monitor.ambiguous

    @property
    def soft_steps(self) -> int:
        scope, place = self.system.scope, "observer.soft_start"
        span = scope.positive(self.system.model.observer.soft_start, "s", place=place, or_zero=True)
        return min(round(span / self.system.step), 2**31)

    @property
    def has_loop_memory(self) -> bool:
        return any(not slot.is_count for slot in self.transition.slots)

    @property
    def strides_per_unit(self) -> list[float]:
        """For each state, the strides in which a reset walks the loops over one unit of it."""
        loops = self.reduced.parametrisation.loops
        sizes = dict.fromkeys(self.reduced.positions, 1.0) | loops.scales
        return [1 / (STRIDE * sizes[name]) if name in sizes else 0.0 for name in self.reduced.names]

    @property
    def outputs(self) -> dict[str, str]:
        """The unit of each estimate that is not a state, by name."""
        found: dict[str, str] = {}
        for name in self.reduced.parametrisation.stand_ins:
            unit = self.system.mechanism.coordinates[name].unit
            found |= {name: unit, f"{name}_rate": units.per_second(unit)}
        return found | {name: output.unit for name, output in self.system.model.outputs.items()}

    @property
    def max_stds(self) -> dict[str, float]:
        known = {element.name: element.unit for element in self.settings.elements} | self.outputs
        limits = self.system.model.observer.max_std
        for name in limits.keys() - known:
            raise unknown("estimate", name, known, "observer.max_std")
        scope = self.system.scope
        return {
            name: scope.positive(limit, known[name], place=f"observer.max_std.{name}") for name, limit in limits.items()
        }

    def steps_in(self, span: tuple[float, int, int]) -> int:
        return min(max(math.ceil(span[0] / self.system.step - 1e-9), span[1]), span[2])

    def kernels(self) -> list[list[Kernel]]:
        """Each as a list of alternatives."""
        transition, settings = self.transition, self.settings
        small = [
            noise.sensor_noise(transition, settings),
            noise.process_noise(transition, settings, self.noise_scales, self.filter.span),
            noise.start(transition, settings),
            *wrapping.kernels(transition),
            *self.initialisation.kernels(),
            *([wrapping.close_loops(transition)] if self.has_loop_memory else []),
            *(attitudes.restate_attitudes(transition) if attitudes.attitudes(transition) else []),
        ]
        return [*self.filter.equations.kernels, *([kernel] for kernel in small)]
