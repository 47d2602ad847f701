"""Where the runs come from. A source is sent to the workers, and gives the same run for a seed on any of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from kinobs.host.recordings import Recording
from kinobs.simulation import Truth


class RunSource(Protocol):
    def runs(self, seeds: Sequence[int]) -> Iterator[Recording]: ...


@dataclass(frozen=True)
class Logged:
    recording: Recording

    def runs(self, seeds: Sequence[int]) -> Iterator[Recording]:
        yield self.recording


@dataclass(frozen=True)
class Simulated:
    """The model's own simulation, with new sensor noise in each run."""

    truth: Truth

    def runs(self, seeds: Sequence[int]) -> Iterator[Recording]:
        instruments = [self.truth.instruments[name] for name in self.truth.observed]
        fresh = np.column_stack([np.isfinite(each.at_own_rate(self.truth.time)) for each in instruments])
        for seed in seeds:
            samples = replace(self.truth.samples(seed), fresh=fresh)
            yield Recording(f"seed {seed}", samples, self.truth.true_values(seed), [])
