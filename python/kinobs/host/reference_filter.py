"""Sets the reference filter up as a bundle's design asks. This is all that the two are both told."""

from collections.abc import Callable

import casadi as ca
import numpy as np

from kinobs.reference.filters.dynamics import BundleDynamics
from kinobs.reference.filters.kalman import Dynamics, Kalman
from kinobs.reference.filters.learning import Learned, Learner, Prior, SpeedBands
from kinobs.reference.filters.monitor import Rules, Sensor
from kinobs.reference.filters.rounds import RoundTwin
from kinobs.reference.filters.twin import Outcome, Place, Setup, Twin
from kinobs_codegen.filters import attitudes, noise, timeouts
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.ekf import Ekf
from kinobs_codegen.filters.joint_sigma_point import JointSigmaPoint
from kinobs_codegen.filters.monitor import MonitoredSensor
from kinobs_codegen.filters.multirate import Multirate
from kinobs_codegen.filters.sigma_point import SigmaPoint
from kinobs_codegen.physics.system import values_of
from kinobs_codegen.symbolic.vectors import Floats, numbers, stack


class ReferenceObserver:
    def __init__(self, design: Design, values: dict[str, float]) -> None:
        """`values` has every parameter and setting, in the design's order."""
        reduced, self.design = design.reduced, design
        self.dynamics = BundleDynamics(design.system, reduced.parametrisation.freedoms, reduced.names, values)
        self.kalman, self.setup = kalman_of(design, self.dynamics), setup_of(design, values)
        self.twin = twin_of(design, self.kalman, self.setup)
        coordinates = list(reduced.parametrisation.stand_ins)
        self.outputs: Callable[..., Floats] = self.dynamics.value_reporter(coordinates)
        self.gradients: Callable[..., Floats] = self.dynamics.gradient_reporter(coordinates)

    def estimates(self, outcome: Outcome) -> tuple[Floats, Floats]:
        """The states and the outputs, and their standard deviations."""
        if not self.design.outputs:
            return outcome.x, np.sqrt(np.diag(outcome.p))
        places: tuple[Place, Place] = outcome.places or (outcome.centre, outcome.centre)
        carrying = self.gradients(*places[0])
        spreading = carrying if places[1] is places[0] else self.gradients(*places[1])
        outputs = self.outputs(*outcome.centre) + carrying @ (outcome.x - outcome.centre[0])
        variances = [*np.diag(outcome.p), *np.abs(np.diag(spreading @ outcome.p @ spreading.T))]
        return np.concatenate([outcome.x, outputs]), np.sqrt(variances)


def twin_of(design: Design, kalman: Kalman, setup: Setup) -> Twin:
    if not isinstance(rounds := design.filter, Multirate):
        return Twin(kalman, setup)
    weighed = int(np.count_nonzero(np.array(rounds.schedule.first_tasks) == 0)) - 1
    return RoundTwin(kalman, setup, rounds.steps, rounds.schedule.linearised, weighed)


def kalman_of(design: Design, dynamics: Dynamics) -> Kalman:
    observer, step, drift = design.system.model.observer, design.system.step, None
    if isinstance(design.filter, SigmaPoint) and design.transition.drift is not None:
        drift = np.eye(design.transition.size) + numbers(
            ca.densify(ca.jacobian(design.transition.drift, design.reduced.state))
        ).reshape(design.transition.size, -1)
    linear = None
    if isinstance(design.filter, JointSigmaPoint):
        linear, drift = design.filter.linear_sensors, np.eye(design.transition.size)[design.filter.order]
    states = design.system.states
    lower, upper = np.transpose(
        [states[name].range if name in states else (-np.inf, np.inf) for name in design.reduced.names]
    )
    once = design.filter.linearises_once if isinstance(design.filter, Ekf) else True
    return Kalman(dynamics, observer.filter, observer.integrator, step, once, drift, linear, (lower, upper))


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
    eps = float(np.finfo(np.float32 if design.precision == "single" else np.float64).eps)
    steps = design.filter.covariance_steps
    scales = [0.0] * design.transition.positions + design.monitor.inverse_speeds + [0.0] * len(design.system.states)
    bands = SpeedBands(design.monitor.speed_bands, np.array(scales))
    learned = [Learned(e.state, e.lower, e.upper, e.thresholds, e.is_parameter) for e in design.learned]
    return Setup(
        initial=initial,
        initial_variances=stds**2,
        densities=np.array([values.get(element.noise_name, 0.0) for element in elements]) ** 2,
        periods=np.array(design.reduced.periods),
        integrals={names.index(name): names.index(name.removesuffix("_rate")) for name in speeds},
        r=r,
        gate=values["gate"],
        delays=[channel.delay for channel in channels],
        seeds={sensor: seed.state for sensor, seed in enumerate(design.initialisation.seeds) if seed},
        ties={seed.state: (seed.tied, seed.ratio) for seed in design.initialisation.seeds if seed and seed.tied >= 0},
        attitudes=attitudes.attitudes(design.transition),
        adaptive=design.system.model.observer.adaptive,
        inflations=inflations,
        rules=_rules(design, values["gate"], r, inflations, caps),
        learner=Learner(learned, Prior(initial, stds**2, inflations), bands, design.system.step, steps, eps),
    )


def _sensor(given: MonitoredSensor) -> Sensor:
    return Sensor(
        timeout=given.timeout,
        delay=given.channel.delay,
        reads=given.reads,
        observes=given.observes,
        coupled=given.coupled,
        detect_stuck=given.channel.sensor.detect_stuck,
        can_halt=given.can_halt,
        is_inertial=given.is_inertial,
        is_alone=given.is_alone,
    )


def _rules(design: Design, gate: float, r: Floats, inflations: Floats, caps: Floats) -> Rules:
    tables, limits, names = design.monitor, design.max_stds, [*design.reduced.names, *design.outputs]
    spans = timeouts.SETTLE, timeouts.LOST, timeouts.STUCK, timeouts.OFFSET, timeouts.MEAN
    settle, lost, stuck, offset, mean = map(design.steps_in, spans)
    return Rules(
        gate=gate**2,
        r=r,
        sensors=[_sensor(each) for each in tables.sensors],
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
    )
