"""What is remembered of one sensor: its recent innovations, and the signs that it is stuck or faulty.

The fields have the names of the runtime's, so that `verify` can set them from a running observer.
"""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from kinobs.reference.filters import thresholds as limits
from kinobs_codegen.interface import Status

SENSOR_FAULTS = int(Status.MISSING_SAMPLES | Status.STUCK_SENSOR | Status.FAULTY_SENSOR)


class Reading(NamedTuple):
    value: float
    innovation: float
    variance: float
    """Of the innovation."""
    noise: float
    """The sensor's own share of that variance."""

    @property
    def nis(self) -> float:
        return self.innovation**2 / self.variance

    @property
    def spread(self) -> float:
        """The variance of the prediction."""
        return self.variance - self.noise


@dataclass
class Stuck:
    """While a sensor repeats one value. Here and below, `gate` is the squared gate."""

    anchor: float = 0.0
    sum: float = 0.0
    sum_variance: float = 0.0
    count: float = 0.0
    change: float = 0.0
    repeats: int = 0
    middle: int = 0
    last_repeat: int = 0
    resting_steps: int = 0
    moves_before: int = 0
    has_agreed: bool = False
    is_sudden: bool = False
    is_suspect: bool = False
    has_left: bool = False
    is_contradicted: bool = False

    @property
    def is_believed(self) -> bool:
        """It stopped gradually and only the model objects, so the estimate goes on following it."""
        return self.has_left and not (self.is_sudden or self.is_contradicted)

    def acquit(self) -> None:
        self.sum = self.sum_variance = self.count = self.resting_steps = 0
        self.is_suspect = self.has_left = False

    def end_repeats(self, reading: Reading, last: float) -> bool:
        """Whether to wait for the sample halfway through this count: a coarse sensor that has stepped is ahead."""
        was_used, self.middle = self.repeats >= self.middle, 0
        if self.repeats > 1:
            before, self.change = self.change, abs(reading.value - last)
            if abs(self.change - before) < limits.SAME_CHANGE * self.change:
                self.middle = self.repeats // 2 * (self.change**2 < limits.COARSEST * reading.noise)
        self.repeats = 0
        return was_used and self.middle > 0

    def is_pulled(self, reading: Reading, gate: float) -> bool:
        """Whether its innovations, with a fading memory, lie to one side."""
        fading = 1 - limits.AGREEING / (2 * gate)
        self.sum = fading * self.sum + reading.innovation
        self.sum_variance = fading * self.sum_variance + reading.variance
        self.count = fading * self.count + 1
        return self.sum**2 / self.sum_variance > max(gate, limits.PULLED * self.count)

    def watch(self, reading: Reading, interval: int, timeout: int, can_halt: bool, moves: int) -> None:
        """A suspect is acquitted if the prediction stays with it, unless nothing could have stopped it so suddenly."""
        if reading.innovation**2 / reading.noise > limits.BAND_OF_REST:
            self.has_left, self.resting_steps = True, 0
        else:
            self.resting_steps += interval
        if self.resting_steps >= timeout:
            if not can_halt:
                self.has_left, self.resting_steps = True, 0
            else:
                self.acquit()  # unless others have moved meanwhile, as they do when it is at a turning point
                self.is_suspect, self.moves_before = moves != self.moves_before, moves


@dataclass
class Isolation:
    """While a sensor is left out."""

    offset: float = 0.0
    reading: float = 0.0
    recent: float = 0.0
    largest: float = 0.0
    most_spread: float = 0.0
    steps: int = 0
    samples: int = 0
    agreements: int = 0
    repeated_steps: int = 0
    departures: int = 0
    trial_end: int = 0
    next_trial: int = 0
    is_isolated: bool = False
    is_frozen: bool = False
    is_offset: bool = False
    has_repeated: bool = False

    @staticmethod
    def at(onset: Reading, is_abrupt: bool, was_proven: bool, first_trial: int) -> "Isolation":
        """A jump may be the start of either signature: a frozen reading, or an offset."""
        size, spread = onset.innovation, limits.WITNESSED * onset.spread
        found = Isolation(offset=size, reading=onset.value, recent=size, largest=abs(size), most_spread=spread)
        return replace(
            found, is_isolated=True, is_frozen=is_abrupt, is_offset=is_abrupt and was_proven, next_trial=first_trial
        )

    def follow_offset(self, reading: Reading, last: float, gate: float) -> None:
        """The offset is over if the reading jumps back by half of it, or the innovation is clearly elsewhere."""
        half, is_new = self.offset**2 / 2, self.samples < limits.FEW_SAMPLES
        has_jumped = self.departures > 0 or (last - reading.value) * self.offset > half
        is_back = has_jumped and (self.recent - reading.innovation) * self.offset > half
        fits = reading.nis < limits.AGREEING * gate and self.offset**2 > gate * reading.variance
        if is_back or ((fits or is_new) and abs(reading.innovation - self.offset) > abs(self.offset) / 2):
            self.departures += 1
        else:
            self.departures = 0
            self.recent += limits.RECENT_WEIGHT * (reading.innovation - self.recent)
        self.is_offset &= self.departures <= (0 if is_new else limits.FEW_SAMPLES)

    def follow_freeze(self, reading: Reading, last: float, gate: float, interval: int, timeout: int) -> None:
        is_repeated, is_near = reading.value == last, (reading.value - self.reading) ** 2 < gate * reading.noise
        has_thawed = self.repeated_steps >= timeout and (reading.value - last) ** 2 > gate * reading.noise
        self.is_offset &= not has_thawed
        self.repeated_steps = min(self.repeated_steps + interval, timeout) if is_repeated else 0
        self.is_frozen = is_repeated or (self.is_frozen and is_near and not self.has_repeated)
        self.has_repeated = is_repeated


@dataclass
class Health:
    timeout: int
    innovation: float = 0.0
    variance: float = 0.0
    filtered_nis: float = 1.0
    mean: float = 0.0
    correlation: float = 0.0
    noise_scale: float = 1.0
    last: float = math.inf
    flags: int = 0
    age: int = 0
    jitter: int = 0
    strikes: int = 0
    run: int = 0
    is_routine: bool = True
    """Its last sample came on time and raised no flag."""
    is_followed: bool = False
    """It disagrees, and the estimate is to blame."""
    stuck: Stuck = field(default_factory=Stuck)
    isolation: Isolation = field(default_factory=Isolation)

    def copy(self) -> "Health":
        return replace(self, stuck=replace(self.stuck), isolation=replace(self.isolation))

    @property
    def interval(self) -> int:
        """The steps since the sample before this one."""
        return self.age + 1

    @property
    def is_faulty(self) -> bool:
        return bool(self.flags & SENSOR_FAULTS)

    @property
    def is_misleading(self) -> bool:
        """It is stuck, and the estimate follows it."""
        return bool(self.flags & Status.STUCK_SENSOR) and self.stuck.is_believed and not self.isolation.is_isolated

    def nis_limit(self, gate: float) -> float:
        return gate * (1 + max(self.filtered_nis, 1)) / 2

    def usual_variance(self, reading: Reading, own_share: float) -> float:
        return (self.filtered_nis * reading.variance + own_share * reading.noise) / 2

    def is_abrupt(self, reading: Reading, gate: float, own_share: float) -> bool:
        """Whether the innovation has leapt far from zero, mostly because the reading did."""
        jump, limit = reading.innovation - self.innovation, gate * self.usual_variance(reading, own_share)
        has_leapt = math.isfinite(self.last) and min(jump**2, reading.innovation**2) > limit
        return has_leapt and (reading.value - self.last) / jump > 1 / 2

    def count_run(self, reading: Reading, gate: float) -> None:
        """Of samples that lie far to one side."""
        before = self.run if reading.innovation * self.innovation > 0 else 0
        self.run = 0 if reading.nis < limits.CONSISTENT * gate else min(before + 1, limits.FEW_SAMPLES)

    @property
    def pace(self) -> float:
        """A slow sensor has had few samples since the last check."""
        return 1.0 if self.is_routine else 2 / max(self.timeout, 2)

    @property
    def excess(self) -> float:
        return self.pace * (min(self.filtered_nis, 9) - 1)

    def learn_noise(self, may_rise: bool) -> None:
        """It starts only for a NIS far above one, and then goes on until the noise is as declared again."""
        is_rising = may_rise and self.filtered_nis > limits.NOISIER
        if is_rising or self.noise_scale > 1:
            rate = limits.RISING if is_rising else limits.SETTLING
            change = rate * self.excess if may_rise else -limits.RISING * self.pace
            scale = min(max(self.noise_scale * (1 + change), 1), limits.MOST_SENSOR_SCALE)
            self.filtered_nis, self.noise_scale = self.filtered_nis * self.noise_scale / scale, scale

    def learn_timeout(self) -> None:
        """For a sensor with no declared rate: twice its last gap, or its longest short one."""
        if self.age <= limits.JITTER:
            self.jitter = max(self.jitter, self.age)
        self.timeout = 2 * max(self.age, self.jitter) + 1
