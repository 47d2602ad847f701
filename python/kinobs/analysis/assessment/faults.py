"""The faults that are injected into a machine's samples."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from kinobs.simulation.readings import Instrument
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.interface import Interface

SENSOR_KINDS = ("missing", "zero", "frozen", "railed", "offset", "drift", "noisy", "spike", "first_sample")
LOST, WRONG_START = "lost", "wrong_start"
OFFSET, NOISIER, SPIKE = 20.0, 10.0, 100.0
"""In standard deviations of the sensor's noise."""
ALL_ONES = 65535.0
ONSETS, SHARE, LONGEST = (0.3, 0.5), 0.25, 5.0
"""A fault begins between these shares of the run, and lasts for this share of it or for this many seconds."""


class Fault(NamedTuple):
    source: str
    """A sensor, an input, or for a wrong start an angle."""
    kind: str


def faults_of(interface: Interface, angles: list[str]) -> list[Fault]:
    return [
        *(Fault(signal.name, kind) for signal in interface.sensors for kind in SENSOR_KINDS),
        *(Fault(signal.name, LOST) for signal in interface.inputs),
        *(Fault(name, WRONG_START) for name in angles),
    ]


def span_of(samples: Samples, step: float, random: np.random.Generator) -> slice:
    first = int(random.uniform(*ONSETS) * len(samples))
    return slice(first, first + max(round(min(SHARE * len(samples), LONGEST / step)), 1))


def with_lost_input(samples: Samples, column: int, span: slice) -> Samples:
    inputs = samples.inputs.copy()
    inputs[span, column] = np.nan
    return replace(samples, inputs=inputs)


def with_faulty_sensor(
    samples: Samples, column: int, kind: str, span: slice, instrument: Instrument, random: np.random.Generator
) -> tuple[Samples, slice]:
    """And the steps in which a flag counts as its detection. A slow sensor may have no sample to spoil.

    A fault that lasts must be noticed before it ends. One wrong sample may show only against the next two.
    """
    sampled = np.flatnonzero(samples.fresh[:, column])
    rows = sampled[:1] if kind == "first_sample" else sampled[(sampled >= span.start) & (sampled < span.stop)]
    rows = rows[:1] if kind == "spike" else rows
    if not rows.size:
        return samples, slice(0, 0)
    sensors, fresh = samples.sensors.copy(), samples.fresh.copy()
    sensors[rows, column] = _readings(kind, sensors[rows, column], sensors[sampled, column], instrument, random)
    fresh[rows, column] = kind != "missing"
    last = rows[-1] if len(rows) > 1 else sampled[sampled >= rows[0]][:3][-1]
    return replace(samples, sensors=sensors, fresh=fresh), slice(int(rows[0]), int(last) + 1)


def _readings(
    kind: str, healthy: Floats, whole_run: Floats, instrument: Instrument, random: np.random.Generator
) -> Floats | float:
    sign, noise = random.choice([-1.0, 1.0]), instrument.noise
    rail = instrument.range if np.isfinite(instrument.range) else 2 * np.abs(whole_run).max() + SPIKE * noise
    by_kind: dict[str, Floats | float] = {
        "missing": np.nan,
        "zero": 0.0,
        "frozen": healthy[0],
        "railed": sign * rail,
        "offset": healthy + sign * OFFSET * noise,
        "drift": healthy + sign * OFFSET * noise * np.linspace(0, 1, len(healthy)),
        "noisy": healthy + np.sqrt(NOISIER**2 - 1) * noise * random.standard_normal(len(healthy)),
        "spike": healthy + sign * SPIKE * noise,
        "first_sample": ALL_ONES,
    }
    return by_kind[kind]
