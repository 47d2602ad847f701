"""Sets the reference filter up as a bundle's design asks. This is all that the two are both told."""

from collections.abc import Callable
from typing import Any

import casadi as ca
import numpy as np

from kinobs.reference.filters import transforms
from kinobs.reference.filters.base import Outcome, Place, ReferenceFilter
from kinobs.reference.filters.discrete import DiscreteModel, Dynamics
from kinobs.reference.filters.dynamics import BundleDynamics
from kinobs.reference.filters.ekf import ContinuousEkf, Ekf, PriorLinearisedEkf
from kinobs.reference.filters.joint_sigma_point import JointSigmaPoint
from kinobs.reference.filters.late import LateSensor, Smoother
from kinobs.reference.filters.late_multirate import LateMultirate
from kinobs.reference.filters.learning import Learned, Learner, Prior, SpeedBands
from kinobs.reference.filters.monitor import Rules, Sensor
from kinobs.reference.filters.multirate import Multirate
from kinobs.reference.filters.setup import Setup
from kinobs.reference.filters.sigma_point import SigmaPoint, SplitStepSigmaPoint
from kinobs_codegen.emit.sample_fields import tags_of
from kinobs_codegen.filters import attitudes, ekf, joint_sigma_point, multirate, noise, sigma_point, timeouts
from kinobs_codegen.filters.base import KalmanFilter
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.monitor import MonitoredSensor
from kinobs_codegen.physics.system import values_of
from kinobs_codegen.symbolic.vectors import Floats, numbers, stack
from kinobs_codegen.tolerances.budget import Budget


class ReferenceObserver:
    def __init__(self, design: Design, values: dict[str, float]) -> None:
        """`values` has every parameter and setting, in the design's order."""
        reduced, self.design = design.reduced, design
        self.dynamics = BundleDynamics(design.system, reduced.parametrisation.freedoms, reduced.names, values)
        self.model, self.setup = _discretised(design, self.dynamics), setup_of(design, values)
        self.filter = _FILTERS[design.filter.name](design.filter, self.model, self.setup)
        self.filter.smoother = _smoother(design, self.model, self.setup)
        coordinates = list(reduced.parametrisation.stand_ins)
        self.outputs: Callable[..., Floats] = self.dynamics.value_reporter(coordinates)
        self.gradients: Callable[..., Floats] = self.dynamics.gradient_reporter(coordinates)

    def estimates(self, outcome: Outcome) -> tuple[Floats, Floats]:
        """The states and the outputs, and their standard deviations."""
        if not self.design.outputs:
            return outcome.x, self.setup.with_tolerances(outcome.x, np.sqrt(np.diag(outcome.p)), *outcome.centre[1:])
        places: tuple[Place, Place] = outcome.places or (outcome.centre, outcome.centre)
        carrying = self.gradients(*places[0])
        spreading = carrying if places[1] is places[0] else self.gradients(*places[1])
        outputs = self.outputs(*outcome.centre) + carrying @ (outcome.x - outcome.centre[0])
        variances = [*np.diag(outcome.p), *np.abs(np.diag(spreading @ outcome.p @ spreading.T))]
        values = np.concatenate([outcome.x, outputs])
        return values, self.setup.with_tolerances(values, np.sqrt(variances), *outcome.centre[1:])


def _ekf(generated: ekf.Ekf, model: DiscreteModel, setup: Setup) -> ReferenceFilter:
    if generated.is_continuous:
        return ContinuousEkf(model, setup, generated.form)
    return (PriorLinearisedEkf if generated.linearises_once else Ekf)(model, setup, generated.form)


def _multirate(generated: multirate.Multirate, model: DiscreteModel, setup: Setup) -> ReferenceFilter:
    weighed = int(np.count_nonzero(np.array(generated.schedule.first_tasks) == 0)) - 1
    kind = LateMultirate if any(sensor.delay for sensor in setup.rules.sensors) else Multirate
    return kind(model, setup, generated.steps, generated.schedule.linearised, weighed)


def _sigma_point(generated: sigma_point.SigmaPoint, model: DiscreteModel, setup: Setup) -> ReferenceFilter:
    """With a split step, the points are drawn after the positions' first half step."""
    transition, basis = generated.transition, np.eye(generated.transition.size)
    if generated.drifts:
        basis += numbers(ca.densify(ca.jacobian(transition.drift, transition.reduced.state))).reshape(basis.shape)
    return (SplitStepSigmaPoint if generated.splits_step else SigmaPoint)(model, setup, _transform(generated), basis)


def _joint_sigma_point(
    generated: joint_sigma_point.JointSigmaPoint, model: DiscreteModel, setup: Setup
) -> ReferenceFilter:
    permutation = np.eye(generated.transition.size)[generated.order]
    return JointSigmaPoint(model, setup, _transform(generated), permutation, generated.linear_sensors)


_FILTERS: dict[str, Callable[[Any, DiscreteModel, Setup], ReferenceFilter]] = {
    "ekf": _ekf,
    "multirate": _multirate,
    "sigma_point": _sigma_point,
    "joint_sigma_point": _joint_sigma_point,
}
"""By the name of a filter of the generator, what makes its reference from it."""


def _smoother(design: Design, model: DiscreteModel, setup: Setup) -> Smoother | None:
    generated, channels = design.retrodiction, design.system.channels
    if not generated.sensors:
        return None
    places = {tag.name: place for place, tag in enumerate(tags_of(channels))}

    def sensor(j: int) -> LateSensor:
        timing = channels[j].delay, channels[j].most_age, channels[j].oldest
        tags = (places.get(name) for name in (channels[j].age_name, channels[j].accuracy_name))
        return LateSensor(j, *timing, float(np.sqrt(setup.r[j])), *tags)

    return Smoother(
        model, list(map(sensor, generated.sensors)), generated.lagged, generated.rotations, generated.stride
    )


def _transform(generated: KalmanFilter) -> transforms.Transform:
    known = {"ukf": transforms.unscented, "ssukf": transforms.spherical_simplex, "cdkf": transforms.central_difference}
    return known[generated.transition.reduced.system.model.observer.filter]


def _discretised(design: Design, dynamics: Dynamics) -> DiscreteModel:
    system = design.system
    lower, upper = np.transpose(
        [system.states[name].range if name in system.states else (-np.inf, np.inf) for name in design.reduced.names]
    )
    return DiscreteModel(dynamics, system.model.observer.integrator, system.step, (lower, upper))


def setup_of(design: Design, values: dict[str, float]) -> Setup:
    elements, channels, names = design.settings.elements, design.system.channels, design.reduced.names
    speeds = [
        name
        for name in design.reduced.parametrisation.freedoms.speeds
        if name.removesuffix("_rate") in design.reduced.positions
    ]
    variables = stack(variable.symbol for variable in design.settings.variables.values())
    _, inflations, caps = (
        numbers(ca.substitute(column, variables, stack(values.values()))) ** 2
        for column in noise.spreads(design.transition, design.settings)
    )
    initial, stds = (np.array([values[f"{name}_{key}"] for name in names]) for key in ("initial", "initial_std"))
    r = np.array([values[f"{channel.name}_noise"] for channel in channels]) ** 2
    scale, budget = values.get("tolerance_scale", 0.0), design.budget
    added = scale * np.array([budget.model_noise.get(channel.name, 0.0) for channel in channels])
    factors, evaluator = design.noise_factors, design.prior.evaluator
    sensor_factors = evaluator(factors.of_sensors, values)
    eps = float(np.finfo(np.float32 if design.precision == "single" else np.float64).eps)
    steps = design.filter.covariance_steps
    scales = [0.0] * design.transition.positions + design.monitor.inverse_speeds + [0.0] * len(design.system.states)
    bands = SpeedBands(design.monitor.speed_bands, np.array(scales))
    learned = [Learned(e.state, e.lower, e.upper, e.thresholds, e.is_parameter) for e in design.learned]
    direct = {sensor: each for sensor, each in enumerate(design.initialisation.direct_sensors) if each}
    return Setup(
        initial=initial,
        initial_variances=stds**2,
        densities=np.array([values.get(element.noise_name, 0.0) for element in elements]) ** 2,
        periods=np.array(design.reduced.periods),
        integrals={names.index(name): names.index(name.removesuffix("_rate")) for name in speeds},
        r=r,
        gate=values["gate"],
        delays=[channel.delay for channel in channels],
        direct_measurements={sensor: each.state for sensor, each in direct.items()},
        ties={each.state: (each.tied, each.ratio) for each in direct.values() if each.tied >= 0},
        attitudes=attitudes.attitudes(design.transition),
        adaptive=design.system.model.observer.adaptive,
        inflations=inflations,
        rules=_rules(design, values["gate"], r + added**2, inflations, caps),
        learner=Learner(learned, Prior(initial, stds**2, inflations), bands, design.system.step, steps, eps),
        allowances=budget.allowance_table([*names, *design.outputs], list(design.system.inputs), scale),
        step=design.system.step,
        correlations=budget.correlation_matrix(names),
        steady=noise.steady_positions(design.transition),
        ranges=design.saturation * np.array([channel.range for channel in channels]),
        noise_factors=evaluator(factors.squares, values),
        conditions=evaluator(design.conditions, values),
        negatives=design.step_prior.evaluator(design.negatives, values) if design.directed_sensors else None,
        predicts_in_place=bool(design.filter.constants(design.filter.is_small, set()).get("PREDICTS_IN_PLACE")),
        sensor_variances=lambda x, u: r + (added * sensor_factors(x, u)) ** 2,
    )


def _sensor(given: MonitoredSensor, budget: Budget) -> Sensor:
    return Sensor(
        timeout=given.timeout,
        delay=given.channel.oldest,
        reads=given.reads,
        observes=given.observes,
        coupled=given.coupled,
        detect_stuck=given.channel.sensor.detect_stuck,
        can_halt=given.can_halt,
        is_inertial=given.is_inertial,
        is_alone=given.is_alone,
        reads_forces=given.channel.reads_forces and not budget.forces,
        own_share=budget.own_share(given.channel.name, given.channel.noise),
    )


def _rules(design: Design, gate: float, r: Floats, inflations: Floats, caps: Floats) -> Rules:
    tables, limits, names = design.monitor, design.max_stds, [*design.reduced.names, *design.outputs]
    spans = timeouts.SETTLE, timeouts.LOST, timeouts.STUCK, timeouts.OFFSET, timeouts.MEAN
    settle, lost, stuck, offset, mean = map(design.steps_in, spans)
    return Rules(
        gate=gate**2,
        r=r,
        sensors=[_sensor(each, design.budget) for each in tables.sensors],
        default_inputs=np.array(values_of(design.system.inputs)),
        input_timeouts=np.array(tables.input_timeouts, np.int64),
        input_affects=np.array(tables.input_affects, bool).reshape(-1, len(names)),
        needs=tables.needs,
        learned=np.array(tables.learned),
        angles=np.array(tables.angles),
        max_stds=np.array([limits.get(name, np.inf) for name in names]),
        caps=caps,
        positions=design.transition.positions,
        inflations=inflations * (design.filter.covariance_steps == 1),
        settle_steps=settle,
        lost_steps=lost,
        stuck_steps=stuck,
        offset_steps=offset,
        mean_steps=mean,
        soft_steps=design.soft_steps,
        learns_noise=design.learns_noise,
        raised=np.isin(design.reduced.names, design.raised_states),
        heading_states=np.array(design.heading_states),
    )
