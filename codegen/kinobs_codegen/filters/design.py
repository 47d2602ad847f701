"""Everything that an observer is made of, short of C."""

import math
from dataclasses import dataclass
from functools import cached_property

import casadi as ca

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.filters import housekeeping, wrapping
from kinobs_codegen.filters.equations import SMALL_STATES, FilterEquations, linearised
from kinobs_codegen.filters.initialisation import Initialisation
from kinobs_codegen.filters.integrators import IMPLICIT
from kinobs_codegen.filters.kernel import Kernel
from kinobs_codegen.filters.learning import Learned, learned_states
from kinobs_codegen.filters.levels import Levels, levels_of
from kinobs_codegen.filters.monitor import Monitor
from kinobs_codegen.filters.points import PointSet, point_set
from kinobs_codegen.filters.rounds import Rounds
from kinobs_codegen.filters.sampling import affine_channels, sampled, sampled_once
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.model import units
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.graphs import size
from kinobs_codegen.symbolic.vectors import stack

MAX_ROUND = 32
COSTLY_DYNAMICS = 1000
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
    def points(self) -> PointSet | None:
        return point_set(self.system.model.observer.filter, self.transition.size)

    @cached_property
    def rounds(self) -> Rounds | None:
        observer, place = self.system.model.observer, "observer.covariance_step"
        span = self.system.scope.positive(observer.covariance_step, "s", place=place, or_zero=True)
        steps = math.floor(span / self.system.step + 1e-9)
        is_stiff = observer.integrator in IMPLICIT or observer.formulation == "penalty"  # these need each step's own A
        if steps < 2 or observer.filter != "ekf" or observer.adaptive or is_stiff:
            return None
        if steps > MAX_ROUND:
            raise KinobsError(f"is {steps} steps, but the limit is {MAX_ROUND}", place)
        if housekeeping.attitudes(self.transition):
            raise KinobsError("a ball or free joint without 'angles' needs its covariance in every step", place)
        return Rounds(self.transition, steps)

    @cached_property
    def noise_scales(self) -> ca.SX:
        size = self.transition.size
        return ca.SX.sym("noise_scale", size) if self.system.model.observer.adaptive else ca.SX.ones(size)

    @cached_property
    def linearises_once(self) -> bool:
        """A sensor of acceleration needs A for its H. Where that is costly, the prediction uses the same A."""
        is_costly = self.reduced.senses_acceleration and size(self.reduced.rate.value) > COSTLY_DYNAMICS
        return is_costly or bool(self.rounds) or self.system.model.observer.filter == "cekf"

    @property
    def draws_once(self) -> bool:
        """Likewise, a large filter's sigma points serve the sensors and the step. Leapfrog's lie half a step apart."""
        is_large = self.transition.size > SMALL_STATES
        return bool(self.points) and is_large and self.linearises_once and self.transition.integrator != "leapfrog"

    @cached_property
    def levels(self) -> Levels:
        reduced, count = self.reduced, self.transition.size
        if self.points and self.draws_once:
            return levels_of(stack([reduced.rate.value, reduced.measurements.value]), reduced.state, self.points)
        return Levels(list(range(count)), [count])

    @property
    def steady_states(self) -> list[bool]:
        """Which states only noise and samples change."""
        return [rate.is_zero() for rate in self.reduced.rate.value.nonzeros()]

    @cached_property
    def linear_sensors(self) -> list[int]:
        """The channels that the filter uses one by one through their Jacobian."""
        if self.points:
            return affine_channels(self.transition) if self.draws_once else []
        return [] if self.rounds else list(range(len(self.system.channels)))

    @property
    def sampled_sensors(self) -> list[int]:
        return [channel for channel in range(len(self.system.channels)) if channel not in self.linear_sensors]

    @cached_property
    def equations(self) -> FilterEquations:
        if self.rounds:
            return self.rounds.equations()
        if self.points and self.draws_once:
            return sampled_once(self.transition, self.points, self.levels, self.linear_sensors)
        if self.points:
            return sampled(self.transition, self.points)
        return linearised(self.transition, self.system.model.observer.filter == "cekf", self.linearises_once)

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
        return [] if self.rounds or is_late else self.monitor.ambiguous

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
        span = self.rounds.span if self.rounds else transition.step
        small = [
            housekeeping.sensor_noise(transition, settings),
            housekeeping.process_noise(transition, settings, self.noise_scales, span),
            housekeeping.start(transition, settings),
            *wrapping.kernels(transition),
            *self.initialisation.kernels(),
            *([housekeeping.close_loops(transition)] if self.has_loop_memory else []),
            *(housekeeping.restate_attitudes(transition) if housekeeping.attitudes(transition) else []),
        ]
        return [*self.equations.kernels, *([kernel] for kernel in small)]
