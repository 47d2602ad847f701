"""Everything that an observer is made of, short of C."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import casadi as ca

from kinobs_codegen.errors import unknown
from kinobs_codegen.filters import attitudes, noise, signs, timeouts, wrapping
from kinobs_codegen.filters.base import KalmanFilter
from kinobs_codegen.filters.initialisation import Initialisation
from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.learning import Learned, conditions, learned_states
from kinobs_codegen.filters.monitor import Monitor
from kinobs_codegen.filters.noise_factors import NoiseFactors, noise_factors
from kinobs_codegen.filters.prior import Prior
from kinobs_codegen.filters.retrodiction import Retrodiction
from kinobs_codegen.filters.selection import select_filter
from kinobs_codegen.filters.settings import Settings, open_speeds
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.model import units
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import stack
from kinobs_codegen.tolerances.budget import Budget

STRIDE = 0.1


@dataclass(frozen=True, eq=False)
class Design:
    reduced: Reduced
    settings: Settings
    precision: str
    budget: Budget
    learns_noise: bool
    is_unfused: bool = False
    saturation: ClassVar[float] = 0.999
    """Of a sensor's range: a converter's last code lies just inside it."""

    @property
    def system(self) -> System:
        return self.reduced.system

    @cached_property
    def transition(self) -> Transition:
        return Transition(self.reduced)

    @cached_property
    def filter(self) -> KalmanFilter:
        return select_filter(self.transition)

    @property
    def open_states(self) -> list[str]:
        """Those whose process noise comes from the tolerances."""
        forces = [f"{name}_force" for name in self.budget.forces]
        return [] if self.system.model.observer.exact_model else open_speeds(self.reduced) + forces

    @property
    def derived_noise(self) -> tuple[str, ...]:
        """The settings that a fit may scale together. It leaves alone what stated tolerances add to the deviations."""
        names = [each.noise_name for each in self.settings.elements if each.name in self.open_states]
        observer = self.system.model.observer
        if not names and (observer.model_noise or observer.noise_factors) and not observer.exact_model:
            # A vehicle's assembly gives these, and their proportions are what keeps its sideslip or its roll.
            return tuple(each.noise_name for each in self.settings.elements if each.noise)
        has_scale = "tolerance_scale" in self.settings.variables and not any(s.is_stated for s in self.budget.sources)
        return (*names, *["tolerance_scale"] * (has_scale and bool(names)))

    @property
    def raised_states(self) -> list[str]:
        """Their process noise is raised while the innovations show that the model is worse than its tolerances."""
        return self.open_states if self.learns_noise and not self.system.model.observer.adaptive else []

    @cached_property
    def prior(self) -> Prior:
        return Prior(self.transition, self.filter.covariance_steps > 1)

    @cached_property
    def step_prior(self) -> Prior:
        """With symbols of its own, since a kernel is given each step's state and inputs."""
        return Prior(self.transition, is_multirate=False)

    @cached_property
    def negatives(self) -> ca.SX:
        return signs.negatives(self.step_prior)

    @property
    def directed_sensors(self) -> list[int]:
        """Those with a `negative_while`."""
        return signs.with_condition(self.negatives)

    @cached_property
    def noise_factors(self) -> NoiseFactors:
        return noise_factors(self.prior)

    @property
    def core_symbols(self) -> dict[str, ca.SX]:
        """What the factors on the noise and the conditions for learning read, by its place in the observer's core."""
        reads_prior = self.system.model.observer.noise_factors or self.has_conditions
        return self._learned_scales | (self.prior.places if reads_prior else {})

    @cached_property
    def _learned_scales(self) -> dict[str, ca.SX]:
        if self.system.model.observer.adaptive:
            return {f"noise_scale[{i}]": ca.SX.sym("scale") for i in range(self.transition.size)}
        return {"process_scale": ca.SX.sym("scale")} if self.raised_states else {}

    def _scales_by_state(self) -> ca.SX:
        if "process_scale" in (scales := self._learned_scales):
            return stack(scales["process_scale"] if name in self.raised_states else 1 for name in self.reduced.names)
        return stack(scales.values()) if scales else ca.SX.ones(self.transition.size)

    @cached_property
    def initialisation(self) -> Initialisation:
        return Initialisation(self.transition, self.settings)

    @cached_property
    def monitor(self) -> Monitor:
        return Monitor(self.reduced, self.settings)

    @cached_property
    def retrodiction(self) -> Retrodiction:
        return Retrodiction(self.transition, self.settings, self.monitor)

    @cached_property
    def learned(self) -> list[Learned]:
        return learned_states(self.transition, self.settings)

    @property
    def has_conditions(self) -> bool:
        return any(each.condition is not None for each in self.learned)

    @cached_property
    def conditions(self) -> ca.SX:
        return conditions(self.learned, self.prior)

    @cached_property
    def searched(self) -> list[int]:
        """The angles from whose other values a second filter starts, if the first seems to have a false solution."""
        if self.filter.covariance_steps > 1 or self.retrodiction.sensors:
            return []
        read = {sensor.state for sensor in self.initialisation.direct if sensor}
        return [index for index in self.monitor.ambiguous if index not in read]

    @property
    def heading_states(self) -> list[bool]:
        """Those that are unknown until an alignment has found the heading: the motion, and all that is learned."""
        body, size = self.initialisation.alignment, self.transition.size
        if not (body and body.heading):
            return [False] * size
        coupled, motion = self.monitor.sensors[body.velocities.channels[0]].coupled, size - len(self.system.states)
        return [i in body.heading.dependent or bool(i >= motion and coupled[i]) for i in range(size)]

    @property
    def awaits(self) -> bool:
        """Whether an estimate could pass for valid before any sensor has told it.

        In other models, a sensor that has given no sample is missing by the time that the filter has settled.
        """
        settle, body = self.steps_in(timeouts.SETTLE), self.initialisation.alignment
        is_slow = any((each.timeout or settle) + each.channel.oldest > settle for each in self.monitor.sensors)
        return is_slow or bool(self.max_stds) or bool(body and body.heading and not body.heading.is_known)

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
        scales = self._scales_by_state() * self.noise_factors.squares
        small = [
            noise.sensor_noise(transition, settings, self.budget.model_noise, self.noise_factors.of_sensors),
            noise.process_noise(transition, settings, scales, self.filter.span),
            noise.start(transition, settings),
            *wrapping.kernels(transition),
            *self.initialisation.kernels(),
            *self.retrodiction.kernels(scales),
            *([wrapping.close_loops(transition)] if self.has_loop_memory else []),
            *(attitudes.restate_attitudes(transition) if attitudes.attitudes(transition) else []),
        ]
        if self.directed_sensors:
            small.append(signs.give_signs(self.negatives, self.step_prior, settings))
        if self.has_conditions:
            purpose = "For each learned state, the sign of its `learn_while`, or 1 if it has none."
            small.append(one_stage("conditions", purpose, [], [Argument("conditions", self.conditions)]))
        return [*self.filter.equations.kernels, *([kernel] for kernel in small)]
