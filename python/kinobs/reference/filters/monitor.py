"""Decides which samples the filter may use, when it has settled or diverged, and which estimates are valid."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from kinobs.reference.filters import thresholds as limits
from kinobs.reference.filters.health import Health, Isolation, Reading
from kinobs_codegen.interface import Status
from kinobs_codegen.symbolic.vectors import Floats

Mask = NDArray[np.bool_]
NONE_VALID = Status.CONVERGING | Status.OUT_OF_RANGE | Status.NEAR_SINGULAR | Status.DIVERGED | Status.BAD_CALIBRATION
SENSOR_OUT = Status.MISSING_SAMPLES | Status.STUCK_SENSOR | Status.FAULTY_SENSOR
SOME_VALID = SENSOR_OUT | Status.LOST_INPUT | Status.UNBOUNDED | Status.PARAMETER_LIMIT


@dataclass(frozen=True)
class Sensor:
    timeout: int
    """Zero if it is learned from the samples."""
    delay: int
    reads: Mask
    observes: Mask
    """The states that it reads, and those that drive them."""
    coupled: Mask
    """The states that its samples can move."""
    detect_stuck: bool
    can_halt: bool
    is_inertial: bool
    is_alone: bool
    reads_forces: bool = False
    own_share: float = 1.0


@dataclass(frozen=True)
class Rules:
    """What the monitor is told of a model. Times are in steps."""

    gate: float
    """Squared."""
    r: Floats
    sensors: list[Sensor]
    default_inputs: Floats
    input_timeouts: NDArray[np.int64]
    input_affects: Mask
    needs: Mask
    angles: Mask
    learned: Mask
    max_stds: Floats
    """Infinite for an estimate with no limit."""
    caps: Floats
    positions: int
    inflations: Floats
    """What a divergence adds at once to each variance."""
    settle_steps: int
    lost_steps: int
    stuck_steps: int
    offset_steps: int
    mean_steps: int
    soft_steps: int
    learns_noise: bool = False
    raised: Mask | bool = False
    """The states whose process noise rises with the innovations."""
    degraded: float = limits.DEGRADED
    heading_states: Mask | bool = False
    """Those that are unknown until an alignment has found the heading."""


@dataclass
class Monitor:
    """A step is `begin`, then `admit` or `miss` for each sensor, `end`, and `validity`. They gather its `status`."""

    rules: Rules
    health: list[Health]
    input: Floats
    input_ages: NDArray[np.int64]
    milestone: Floats
    healthy_std: Floats
    last_degraded: int
    last_divergence: int
    status: int = 0
    questioned: tuple[int, ...] = ()
    """The sensors whose jump, found in this step, may be that of a parameter which they read."""
    steps: int = 0
    unsettled: int = 0
    distrust: int = 0
    soft_steps: int = 0
    divergences: int = 0
    unsettled_steps: int = 0
    moves: int = 0
    biased_steps: int = 0
    process_scale: float = 1.0
    has_updated: bool = False
    has_settled: bool = False
    is_adrift: bool = False
    wants_trial: bool = False
    is_converging: bool = True
    has_heading: bool = True
    """The reference has no alignment, so it must be told."""

    @staticmethod
    def start(rules: Rules, variances: Floats) -> "Monitor":
        health = [Health(sensor.timeout or rules.settle_steps) for sensor in rules.sensors]
        ages, stds = np.zeros(len(rules.default_inputs), int), np.zeros(len(rules.needs))
        long_ago = -rules.lost_steps - 1, -rules.offset_steps
        monitor = Monitor(rules, health, rules.default_inputs, ages, variances, stds, *long_ago)
        monitor._restart(variances)
        return monitor

    def copy(self) -> "Monitor":
        """Its arrays are replaced and never changed, so they can be shared."""
        return replace(self, health=[each.copy() for each in self.health])

    @property
    def noise(self) -> Floats:
        """The sensors' variances, as they have been learned, and larger in a soft start."""
        left = self.soft_steps / (self.rules.soft_steps or 1)
        return self.rules.r * [each.noise_scale for each in self.health] * (1 + limits.SOFTNESS * left**16) ** 2

    @property
    def process_scales(self) -> Floats:
        return np.where(self.rules.raised, self.process_scale, 1.0)

    @property
    def may_learn(self) -> bool:
        """Not while it distrusts the sensors; but if the filter will not settle, what it has learned may be why."""
        return not self.distrust or self.unsettled_steps >= limits.MOST_DISTRUST * self.rules.settle_steps

    @property
    def inflations(self) -> int:
        """How often this step widens P: for a divergence or a sensor's trial, and for a singular pose."""
        is_lost = self.unsettled > 0 and (self.wants_trial or bool(self.status & Status.DIVERGED))
        return is_lost + bool(self.status & Status.NEAR_SINGULAR)

    @property
    def is_newly_lost(self) -> bool:
        """After `end`: whether this step has the first divergence since the filter settled."""
        return bool(self.status & Status.DIVERGED) and self.divergences == 1

    @property
    def lost_inputs(self) -> Mask:
        return self.input_ages > self.rules.input_timeouts

    @property
    def faults(self) -> Mask:
        return np.array([*self.lost_inputs, *(each.is_faulty for each in self.health)], bool)

    def begin(self, u: Floats, variances: Floats) -> int:
        """Holds inputs that are not finite. Says how often P must be widened: once for each lost input that is back."""
        self.status, self.questioned = 0, ()
        if self.steps % limits.CHECK_STEPS == limits.CHECK_STEPS // 4:
            self._test_means()
        if self.steps % limits.CHECK_STEPS == limits.CHECK_STEPS // 2 and self.rules.learns_noise:
            self._learn_noise()
        is_given = np.isfinite(u)
        returns = int(np.count_nonzero(self.lost_inputs & is_given))
        if returns:
            self._restart(variances + returns * self.rules.inflations)
        self.input, self.input_ages = np.where(is_given, u, self.input), np.where(is_given, 0, self.input_ages + 1)
        if not is_given.all():
            self.status |= Status.INVALID_SAMPLE
        if self.lost_inputs.any():
            self.status |= Status.LOST_INPUT
            self.distrust, self.unsettled_steps = self.rules.settle_steps, 0
        return returns

    def miss(self, j: int) -> None:
        health, sensor = self.health[j], self.rules.sensors[j]
        health.age, health.is_routine = health.age + 1, False
        health.flags &= Status.STUCK_SENSOR | Status.FAULTY_SENSOR
        if health.age > health.timeout + sensor.delay:
            health.flags |= Status.MISSING_SAMPLES
        self.status |= health.flags

    def admit(self, j: int, reading: Reading) -> bool:
        """Whether the filter may use this sample."""
        health, sensor, gate = self.health[j], self.rules.sensors[j], self.rules.gate
        if not math.isfinite(reading.value):
            self.miss(j)
            health.flags |= Status.INVALID_SAMPLE
            self.status |= health.flags
            return False
        if not reading.variance > 0:
            health.flags, self.unsettled = int(Status.REJECTED_SAMPLE | Status.DIVERGED), self.rules.settle_steps
            self.status |= health.flags
            return False
        is_repeat = sensor.detect_stuck and reading.value == health.last
        variance = (
            reading.variance
            if sensor.is_alone
            else min(reading.variance, health.usual_variance(reading, sensor.own_share))
        )
        if health.is_routine and not is_repeat and reading.innovation**2 < limits.CONSISTENT * gate * variance:
            self._average(health, reading.nis, reading.innovation)
            self.has_updated = is_used = True
        else:
            is_used = self._judge(j, reading, is_repeat)
        if not sensor.timeout:
            health.learn_timeout()
        agreement = math.copysign(1, reading.innovation * health.innovation)
        health.correlation += limits.SIGN_WEIGHT * (agreement - health.correlation)
        health.age, health.last, health.innovation, health.variance = 0, *reading[:3]
        return is_used

    def end(self, variances: Floats) -> int:
        """From the next step's variances. Gives the step's `inflations`."""
        inflations = self.inflations
        if self.unsettled:
            self.unsettled_steps += 1
            if self.status & Status.DIVERGED:
                self._try_next_sensor()
            elif not self.wants_trial:
                self._settle(variances)
            self.status |= Status.CONVERGING
        if inflations:
            self._restart(variances + inflations * self.rules.inflations)
        self.steps += 1
        self.soft_steps, self.distrust = max(self.soft_steps - 1, 0), max(self.distrust - 1, 0)
        return inflations

    def start_over(self, variances: Floats) -> None:
        """The first samples have been contradicted, so what was held against a sensor no longer counts."""
        for health in self.health:
            health.isolation = Isolation()
        self._restart(variances)

    @property
    def unknown(self) -> Mask:
        """The states that no sensor has told yet."""
        observes = np.array([sensor.observes for sensor in self.rules.sensors])
        has_come = np.array([each.last < limits.NO_SAMPLE for each in self.health])
        return np.asarray(
            ~has_come @ observes & ~(has_come @ observes) | self.rules.heading_states & (not self.has_heading)
        )

    def flag_unknown(self, status: int) -> int:
        return status | Status.UNBOUNDED * bool(not status & (NONE_VALID | SOME_VALID) and self.unknown.any())

    def validity(self, status: int, stds: Floats, implausible: Mask) -> Mask:
        """`stds` are those of all the estimates, and `implausible` marks the states that are such parameters."""
        rules = self.rules
        valid = (stds <= rules.max_stds) & (not status & NONE_VALID)
        if not status & SOME_VALID:
            return valid
        has_grown = np.zeros(len(stds), bool)
        if status & SENSOR_OUT:
            is_onset = self.steps - self.last_degraded > rules.lost_steps
            if is_onset:
                self.healthy_std = stds
            if not (is_onset and self.is_converging):  # an inflated deviation is no measure of growth
                self.last_degraded = self.steps
            has_grown = stds > rules.degraded * self.healthy_std
        unobserved, corrupted = self._unreliable_states(stds[: len(rules.caps)], implausible)
        is_informed = np.isfinite(rules.max_stds) | ~(has_grown | rules.needs @ unobserved)
        is_spoilt = rules.needs @ (corrupted | self.unknown) | self.lost_inputs @ rules.input_affects
        return np.asarray(valid & is_informed & ~is_spoilt)

    def _unreliable_states(self, stds: Floats, implausible: Mask) -> tuple[Mask, Mask]:
        """Those that no sound sensor tells, and those that a stuck one or a wild parameter has pulled along."""
        rules, is_out = self.rules, np.array([each.is_faulty for each in self.health])
        observes = np.array([sensor.observes for sensor in rules.sensors])
        coupled = np.array([sensor.coupled for sensor in rules.sensors])
        deprived = is_out @ coupled
        self.is_adrift = bool((deprived & rules.angles & (stds > rules.degraded * self.healthy_std[: len(stds)])).any())
        unobserved = (is_out @ observes & ~(~is_out @ observes)) | (stds**2 > limits.NEARLY_CAPPED * rules.caps)
        misleads = np.array([each.is_misleading for each in self.health])
        is_unchecked = (implausible & deprived & (~is_out @ observes)).any()  # the rest may agree only because of it
        return unobserved | (deprived & self.is_adrift), misleads @ coupled | implausible | (deprived & is_unchecked)

    def _judge(self, j: int, reading: Reading, is_repeat: bool) -> bool:
        health = self.health[j]
        if is_repeat:
            flags, is_used = self._judge_repeat(j, reading)
        else:
            flags, is_used = 0, not health.stuck.end_repeats(reading, health.last) or self._is_needed(reading)
            health.is_followed |= bool(health.flags & Status.STUCK_SENSOR)  # it jumps back
        health.count_run(reading, self.rules.gate)
        if is_used or health.isolation.is_isolated:
            flags |= self._isolate(j, reading) or self._gate(health, reading)
            is_used &= not flags & Status.REJECTED_SAMPLE
        is_sound = is_used and not flags
        if self.is_adrift and health.is_faulty and is_sound:
            self.is_adrift, self.is_converging = False, True
            self._unsettle_for(self.rules.settle_steps)
        health.is_routine = is_sound and not (health.age or health.stuck.repeats or health.run or health.is_followed)
        health.flags = int(flags)
        self.status |= flags
        return is_used

    def _gate(self, health: Health, reading: Reading) -> int:
        """For a sensor that is not to blame. The gate widens with each rejection, until the filter follows it."""
        rules, limit = self.rules, health.nis_limit(self.rules.gate)
        is_within = reading.nis <= limit
        self._average(health, min(reading.nis, limit), reading.innovation if is_within else None)
        is_inconsistent, is_lost = (health.filtered_nis > rules.gate * at for at in (limits.CONSISTENT, limits.LOST))
        self.has_updated |= is_within
        health.is_followed = is_inconsistent or (health.is_followed and not is_within)
        if self.is_converging and is_inconsistent:
            self._unsettle_for(rules.settle_steps)
        elif is_lost or health.run >= limits.FEW_SAMPLES:
            self._unsettle_for(limits.UPSET_SAMPLES * health.interval)
        if not is_lost:
            health.strikes = 0
        elif reading.nis > rules.gate:
            health.strikes += health.interval if health.age < health.timeout else 1
        return Status.REJECTED_SAMPLE * (not is_within) | Status.DIVERGED * (health.strikes >= rules.lost_steps)

    def _isolate(self, j: int, reading: Reading) -> int:
        """The flags of a sensor that is left out, or zero."""
        health, gate = self.health[j], self.rules.gate
        if health.isolation.is_isolated:
            health.isolation.is_isolated = self._stays_isolated(j, reading)
            health.is_followed, own = not health.isolation.is_isolated, health.isolation
            if own.is_isolated and not own.has_repeated and own.samples == limits.QUESTIONING_SAMPLES:
                self.questioned += (j,)
        elif not health.is_followed:
            sensor = self.rules.sensors[j]
            is_abrupt = not sensor.is_alone and health.is_abrupt(reading, gate, sensor.own_share)
            if is_abrupt or (reading.nis > health.nis_limit(gate) and not self.is_converging):
                # Soon after a divergence, a jump may be the end of a fault that the filter has followed.
                is_proven = self.has_settled and self.steps - self.last_divergence >= self.rules.offset_steps
                health.isolation = Isolation.at(reading, is_abrupt, is_proven, self.rules.lost_steps)
        if not health.isolation.is_isolated:
            return 0
        return Status.REJECTED_SAMPLE | Status.FAULTY_SENSOR * (health.isolation.samples >= limits.FEW_SAMPLES)

    def _stays_isolated(self, j: int, reading: Reading) -> bool:
        """It does while it shows a fault's signature, or while the other sensors bear witness against it."""
        rules, health = self.rules, self.health[j]
        own, gate, witnesses = health.isolation, rules.gate, self._witnesses(j)
        is_weakly_tried = own.trial_end > 0 and reading.variance > limits.WITNESSED * reading.noise
        is_young, agrees = own.steps < rules.lost_steps, reading.nis < gate * (is_weakly_tried or limits.AGREEING)
        own.follow_offset(reading, health.last, gate)
        own.is_offset &= own.steps < rules.offset_steps * (limits.POSITION_OFFSETS if rules.sensors[j].can_halt else 1)
        own.follow_freeze(reading, health.last, gate, health.interval, rules.stuck_steps)
        own.steps, own.samples = own.steps + health.interval, own.samples + 1
        own.largest, own.agreements = max(own.largest, abs(reading.innovation)), (own.agreements + 1) * agrees
        if own.steps < own.trial_end:
            return True
        if own.has_repeated or (own.is_frozen and witnesses and not agrees):
            return own.agreements < rules.stuck_steps or own.largest**2 <= gate * reading.variance
        if own.is_offset and (witnesses or not is_young):
            return True
        if agrees:
            return bool(witnesses) and not is_young and own.agreements < limits.FEW_SAMPLES
        is_witnessed = self._is_witnessed(j, reading, witnesses)
        if is_witnessed and own.steps >= own.next_trial and own.samples >= limits.FEW_SAMPLES:
            own.trial_end = own.steps + rules.settle_steps
            own.next_trial = rules.offset_steps + limits.TRIAL_SPACING * own.steps
            self.wants_trial, self.unsettled = True, rules.settle_steps
        if not own.trial_end and health.run >= limits.FEW_SAMPLES:  # it may yet be right
            self._unsettle_for(limits.UPSET_SAMPLES * health.interval)
        return is_witnessed

    def _is_witnessed(self, j: int, reading: Reading, witnesses: list[Sensor]) -> bool:
        """Whether enough others agree with the model, and can tell what this sensor should read."""
        own, observed = self.health[j].isolation, np.any([self.rules.learned, *(w.observes for w in witnesses)], axis=0)
        is_old = own.steps >= self.rules.offset_steps
        is_pinned = is_old or own.trial_end > 0 or reading.spread <= own.most_spread
        is_enough = len(witnesses) >= (1 if is_old else limits.WITNESSES)
        return is_pinned and is_enough and bool(observed[self.rules.sensors[j].reads].all())

    def _witnesses(self, j: int) -> list[Sensor]:
        """The related sensors that agree with the model. None counts if one disagrees with no fault of its own."""
        rules, found = self.rules, []
        for i, other in enumerate(self.health):
            its, is_silent = other.isolation, other.flags & (Status.MISSING_SAMPLES | Status.STUCK_SENSOR)
            is_faulty = its.is_isolated and (its.has_repeated or its.steps >= rules.lost_steps)
            if i != j and not (is_faulty or is_silent) and rules.sensors[i].coupled @ rules.sensors[j].coupled:
                if other.run >= limits.FEW_SAMPLES:
                    return []
                if not self.is_converging or other.filtered_nis <= limits.WELL_AGREEING * rules.gate:
                    found.append(rules.sensors[i])
        return found

    def _judge_repeat(self, j: int, reading: Reading) -> tuple[int, bool]:
        """The flags of a sensor that repeats its value, and whether the sample may go on to the gate."""
        health, sensor, gate = self.health[j], self.rules.sensors[j], self.rules.gate
        stuck, is_disputed = health.stuck, self._watch_others(j) or reading.nis > gate
        if not stuck.repeats:
            stuck.acquit()
            stuck.moves_before, stuck.is_contradicted = self.moves, False
            stuck.has_agreed = health.filtered_nis < limits.CONSISTENT * gate
            was_lively = self.steps - stuck.last_repeat > limits.LONG_UNREPEATED * health.interval
            stuck.is_suspect = stuck.is_sudden = was_lively and (sensor.is_inertial or reading.value != 0)
        stuck.last_repeat, stuck.repeats = self.steps, min(stuck.repeats + 1, limits.MOST_REPEATS)
        is_lasting = stuck.repeats >= limits.FEW_REPEATS
        is_far = reading.nis > limits.CONSISTENT * gate
        is_needed = self._is_needed(reading) or (sensor.is_inertial and not self.has_settled)
        if stuck.is_suspect:
            stuck.watch(reading, health.interval, self.rules.stuck_steps, sensor.can_halt, self.moves)
        elif is_needed and is_lasting and self.has_settled and (stuck.is_pulled(reading, gate) or is_far):
            stuck.has_left, stuck.is_suspect = True, stuck.is_sudden
        others_move = self.moves - stuck.moves_before >= limits.CONTRADICTING_MOVES
        stuck.is_contradicted |= is_lasting and stuck.has_agreed and is_disputed and others_move
        if stuck.is_contradicted or (is_lasting and stuck.has_left and stuck.is_sudden):
            return Status.STUCK_SENSOR | Status.REJECTED_SAMPLE, False
        if stuck.is_believed:
            return Status.STUCK_SENSOR, True
        is_chosen = stuck.repeats == (stuck.middle or 1)  # one repeat may be chance
        return 0, stuck.repeats == 1 if stuck.is_suspect else is_chosen or is_needed

    def _is_needed(self, reading: Reading) -> bool:
        """Otherwise a repeat is not, since it repeats its rounding error too."""
        return reading.nis > limits.CONSISTENT * self.rules.gate or reading.variance > limits.VAGUE * reading.noise

    def _watch_others(self, j: int) -> bool:
        """Counts the clear moves of the sensors that do not repeat. Says whether one of those is inconsistent."""
        others = [(i, other) for i, other in enumerate(self.health) if i != j and not other.stuck.repeats]
        for i, other in others:
            if not other.flags and abs(other.last - other.stuck.anchor) > math.sqrt(limits.MOVED * self.rules.r[i]):
                other.stuck.anchor, self.moves = other.last, self.moves + 1
        return any(other.filtered_nis > limits.CONSISTENT * self.rules.gate for _, other in others)

    def _average(self, health: Health, nis: float, innovation: float | None) -> None:
        """The mean is of the NIS with its innovation's sign. A rejected sample has no part in it."""
        health.filtered_nis += limits.NIS_WEIGHT * (nis - health.filtered_nis)
        if innovation is not None:
            signed = math.copysign(min(nis, limits.CONSISTENT * self.rules.gate), innovation)
            health.mean += (signed - health.mean) * min(
                health.interval / self.rules.mean_steps, limits.MOST_MEAN_WEIGHT
            )

    def _test_means(self) -> None:
        """Innovations that keep to one side show an estimate that is wrong. If that lasts, the filter has diverged."""
        limit = limits.BIASED * self.rules.gate
        if any(abs(each.mean) > limit for each in self.health if not each.is_faulty):
            self.biased_steps += limits.CHECK_STEPS
            self._unsettle_for(self.rules.settle_steps)
        else:
            self.biased_steps = 0
        if self.biased_steps > self.rules.mean_steps:
            self.status |= Status.DIVERGED

    def _learn_noise(self) -> None:
        """White innovations that are too large are the sensor's doing, and correlated ones the model's."""
        rises, is_open = [-limits.SETTLING], bool(np.any(self.rules.raised))
        least = limits.FAINT if self.process_scale < limits.USUAL_PROCESS_SCALE else limits.WORSE
        for health, sensor in zip(self.health, self.rules.sensors, strict=True):
            if not (health.is_faulty or health.isolation.is_isolated):
                is_coloured = health.correlation > limits.COLOURED
                health.learn_noise(not is_coloured or (is_open and sensor.reads_forces))
                if is_coloured and not sensor.reads_forces and health.filtered_nis > least:
                    rises.append(limits.RISING * max(health.excess, health.pace))
        self.process_scale = min(max(self.process_scale * (1 + max(rises)), 1), limits.MOST_PROCESS_SCALE)

    def _unsettle_for(self, steps: int) -> None:
        self.unsettled = min(self.unsettled + steps, self.rules.settle_steps)
        self.distrust = max(self.distrust, self.unsettled)

    def _restart(self, variances: Floats) -> None:
        rules = self.rules
        self.unsettled = self.distrust = rules.settle_steps
        self.has_updated, self.is_converging, self.soft_steps, self.biased_steps = False, True, rules.soft_steps, 0
        self.wants_trial = False
        self.milestone = np.where(np.arange(len(variances)) < rules.positions, variances / 2, 0)
        for health in self.health:
            health.filtered_nis, health.mean, health.strikes = 1.0, 0.0, 0

    def _settle(self, variances: Floats) -> None:
        """The countdown starts again whenever a position's variance has halved. Each step looks at one state."""
        i = self.unsettled % len(variances)
        if self.is_converging and variances[i] < self.milestone[i]:
            self.milestone = np.where(np.arange(len(variances)) == i, variances / 2, self.milestone)
            self.unsettled = self.rules.settle_steps
        else:
            self.unsettled -= self.has_updated
        if not self.unsettled:
            self.has_settled, self.is_converging, self.unsettled_steps = True, False, 0
            if not any(each.isolation.is_isolated for each in self.health):  # or the wrong one would be tried again
                self.divergences = 0

    def _try_next_sensor(self) -> None:
        """From the second divergence on, each sensor in turn is left out, to see whether the others then agree."""
        rules, turn = self.rules, self.divergences % (len(self.health) + 1) - 1
        for j, health in enumerate(self.health):
            health.isolation.is_isolated &= health.isolation.is_frozen or health.isolation.is_offset
            health.is_followed = True
            can_be_tried = len(self.health) > limits.WITNESSES and not rules.sensors[j].is_alone
            if j == turn and can_be_tried and not health.isolation.is_isolated:
                trial = Isolation(is_isolated=True, trial_end=rules.settle_steps, next_trial=rules.offset_steps)
                health.isolation, health.is_routine = trial, False
        self.divergences, self.last_divergence = self.divergences + 1, self.steps
