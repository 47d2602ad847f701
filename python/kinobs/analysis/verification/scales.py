"""Where the checks look, and what they measure errors against. A bundle that diverges can widen none of these."""

from dataclasses import dataclass

import numpy as np

from kinobs.host.reference_filter import ReferenceObserver
from kinobs.simulation import Truth
from kinobs.support.samples import Estimates
from kinobs_codegen.symbolic.vectors import Floats


@dataclass(frozen=True)
class Scales:
    states: Floats
    outputs: Floats


@dataclass(frozen=True)
class Motion:
    """The simulated motion in the observer's states, a row for each step."""

    states: Floats
    inputs: Floats
    ranges: Floats
    """Of each state: from its least value to its greatest, but no less than its initial deviation."""

    def spread(self, count: int) -> list[int]:
        return np.linspace(0, len(self.states) - 1, count).astype(int).tolist()


def motion_of(reference: ReferenceObserver, truth: Truth, estimates: Estimates, seed: int) -> Motion:
    """The truth lacks some states, such as a loop's phase or an unknown force. The estimate stands in for those,
    with a range of at most ten times what the state's prior, its process noise or its period suggest."""
    setup, values, names = reference.setup, truth.true_values(seed), reference.design.reduced.names
    guesses = np.nan_to_num(estimates.values.astype(float), posinf=0, neginf=0)
    states = np.column_stack([values.get(name, guesses[:, i]) for i, name in enumerate(names)])
    stds = np.sqrt(setup.initial_variances)
    most = np.maximum(np.sqrt(stds**2 + setup.densities * truth.time[-1]), setup.periods)
    ranges = np.minimum(np.ptp(states, axis=0), np.where(np.isin(names, list(values)), np.inf, 10 * most))
    return Motion(states, truth.samples(seed).inputs, np.maximum(ranges, stds))
