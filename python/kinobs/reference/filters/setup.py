"""What every reference filter is told of an observer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from kinobs.reference.filters.kalman import shortest
from kinobs.reference.filters.learning import Learner
from kinobs.reference.filters.monitor import Rules
from kinobs.support.samples import Samples
from kinobs_codegen.symbolic.vectors import Floats


@dataclass(frozen=True)
class Setup:
    initial: Floats
    initial_variances: Floats
    densities: Floats
    """Of the white noise on each element of the state."""
    periods: Floats
    """Of the state's elements; zero for none."""
    integrals: dict[int, int]
    """For each speed that is a position's rate, that position."""
    r: Floats
    """As stated. The monitor's has the tolerances' share too."""
    gate: float
    delays: list[int]
    direct_measurements: dict[int, int]
    """By sensor, the state that its first sample sets."""
    ties: dict[int, tuple[int, float]]
    """By such a state, another that is set with it, and its ratio to the first."""
    attitudes: list[tuple[list[int], list[int]]]
    adaptive: bool
    inflations: Floats
    rules: Rules
    learner: Learner
    fit: tuple[Sequence[int], Sequence[int]] = ((), ())
    """The sensors that tell of the first pose through the kinematics, and the positions that they set.

    Only single precision needs the fit near the prior."""
    allowances: Floats = field(default_factory=lambda: np.zeros((0, 6)))
    """What the tolerances add to the variances, as `Budget.allowance_table` gives it."""
    step: float = 0.0
    correlations: Floats | float = 0.0
    """Between the noises on different elements of the state."""
    steady: Sequence[int] = ()
    """The positions whose speeds' noise is held over a step, and is not white within it."""
    ranges: Floats | float = np.inf
    """Of the sensors."""
    noise_factors: Callable[[Floats, Floats], Floats | float] = field(default=lambda x, u: 1.0)
    """From a state and the inputs, the factors on `densities`."""
    conditions: Callable[[Floats, Floats], Floats | float] = field(default=lambda x, u: 1.0)
    """Likewise, the sign of each learned state's `learn_while`."""
    negatives: Callable[[Floats, Floats], Floats] | None = None
    """Likewise, whether each sensor's `negative_while` holds."""
    predicts_in_place: bool = False
    """The prediction then has replaced the prior when `noise_factors` are found."""
    sensor_variances: Callable[[Floats, Floats], Floats] | None = None
    """From a state and the inputs, what takes the place of the monitor's `r`."""

    def rules_at(self, rules: Rules, x: Floats, u: Floats) -> Rules:
        """With the sensors' noise as it is in this state."""
        return replace(rules, r=self.sensor_variances(x, u)) if self.sensor_variances else rules

    def with_tolerances(self, values: Floats, stds: Floats, inputs: Floats, time: float) -> Floats:
        """Of the first so many estimates, in the step that begins at this time."""
        estimate, along, share, centre, limit, period = self.allowances[self.allowances[:, 0] < len(values)].T
        regressors = np.concatenate([values, inputs, [time + self.step, 1.0]])[along.astype(int)]
        added = (share * np.minimum(np.abs(shortest(regressors - centre, period)), limit)) ** 2
        return np.asarray(np.sqrt(stds**2 + np.bincount(estimate.astype(int), added, len(values))))

    def unsaturated(self, samples: Samples) -> Samples:
        is_saturated = np.isfinite(self.ranges) & (np.abs(samples.sensors) >= self.ranges)
        return replace(samples, fresh=samples.fresh & ~is_saturated)

    def process_noise(self, h: float, scales: Floats | float = 1.0) -> Floats:
        """Q over a time h, with the densities multiplied by `scales`."""
        spreads = np.sqrt(self.densities * scales)
        densities = np.outer(spreads, spreads) * (np.eye(len(spreads)) + self.correlations)
        integration = np.zeros_like(densities)
        integration[list(self.integrals.values()), list(self.integrals)] = 1
        reached = integration @ densities
        is_steady = np.isin(np.arange(len(spreads)), self.steady)
        twice = reached @ integration.T / np.where(is_steady[:, None] | is_steady, 4, 3)
        return np.asarray(densities * h + (reached + reached.T) * h**2 / 2 + twice * h**3)
