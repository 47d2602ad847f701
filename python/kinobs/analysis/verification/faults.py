"""Puts faults into a simulated log."""

from dataclasses import replace

import numpy as np

from kinobs.reference.filters.monitor import Rules
from kinobs.support.samples import Samples

OUTLIER, OFFSET = 1000, 30
"""In standard deviations of the sensor's noise."""
GAP = 5
EVENTS = (0.3, 0.4, 0.44, 0.48, 0.54, 0.62, 0.7, 0.8, 0.88, 0.94)
"""As shares of a long run: a healthy moment, three brief faults, then the start and the end of three lasting ones."""


def with_brief_faults(samples: Samples, rules: Rules, shares: tuple[float, ...] = (0.6, 0.7, 0.8)) -> Samples:
    """An outlier, a sample that is not a number, impossible ages and accuracies, and a gap in all the sensors."""
    sensors, fresh = samples.sensors.copy(), samples.fresh.copy()
    outlier, invalid, gap = (int(share * len(samples)) for share in shares)
    sensors[outlier, 0] += OUTLIER * np.sqrt(rules.r[0])
    sensors[invalid, -1] = np.nan
    fresh[gap : gap + GAP] = False
    tags = None if samples.tags is None else samples.tags.copy()
    if tags is not None:
        tags[invalid + 1], tags[invalid + 2] = -1.0, np.nan
    return replace(samples, sensors=sensors, fresh=fresh, tags=tags)


def with_all_faults(samples: Samples, rules: Rules) -> Samples:
    """Also a lasting offset, a frozen sensor and a dead input; or, if no input has a timeout, a silent sensor too."""
    faulty = with_brief_faults(samples, rules, EVENTS[1:4])
    offset, frozen, dead = (slice(*span) for span in np.reshape(event_steps(len(samples))[4:], (3, 2)))
    faulty.sensors[offset, -1] += OFFSET * np.sqrt(rules.r[-1])
    faulty.sensors[frozen, 0] = faulty.sensors[frozen.start, 0]
    inputs, timeouts = samples.inputs.copy(), rules.input_timeouts
    if len(timeouts):
        inputs[dead, timeouts.argmin()] = np.nan
    if not (timeouts < dead.stop - dead.start).any():
        faulty.fresh[dead, len(rules.r) // 2] = False
    return replace(faulty, inputs=inputs)


def event_steps(count: int) -> list[int]:
    return [int(share * count) for share in EVENTS]
