"""One observer on one machine, healthy and with faults."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinobs.analysis.assessment import faults
from kinobs.analysis.assessment.faults import Fault
from kinobs.analysis.assessment.machines import Population
from kinobs.host.observer import Observer
from kinobs.host.recordings import is_settled
from kinobs.host.scoring import errors
from kinobs.support.samples import Estimates, Floats, Samples

Flags = NDArray[np.bool_]
BAND, MISLEADING = 3.0, 5.0
"""In the estimate's own standard deviations."""
BINS = 60
NARROWED = 0.5
"""The sensors tell an angle if its deviation falls to this share of the first guess's."""


@dataclass(frozen=True)
class Run:
    """The arrays have a row for each step, and a column for each estimate that has a truth."""

    estimates: Estimates
    names: list[str]
    errors: Floats
    stds: Floats
    valid: Flags
    settled: Flags

    @property
    def sigmas(self) -> Floats:
        """Each error in standard deviations, or zero where the estimate is not valid."""
        with np.errstate(all="ignore"):
            sigmas = np.where(self.errors == 0, 0.0, np.abs(self.errors) / self.stds)
        return np.where(self.valid, np.where(np.isnan(sigmas), np.inf, sigmas), 0.0)

    @property
    def counted(self) -> Flags:
        return self.valid & self.settled[:, None]


def observe(observer: Observer, samples: Samples, truth: dict[str, Floats], skip: float | None) -> Run:
    observer.reset()
    estimates = observer.replay(samples)
    misses = errors(estimates, truth)
    columns = [k for k, signal in enumerate(observer.interface.estimates) if signal.name in misses]
    is_known = np.column_stack([np.isfinite(truth[name]) for name in misses])
    return Run(
        estimates,
        list(misses),
        np.column_stack(list(misses.values())),
        estimates.stds[:, columns].astype(float),
        estimates.valid[:, columns] & is_known,
        is_settled(samples.time, skip),
    )


def mean_where(values: Floats | Flags, where: Flags) -> Floats:
    """Down the columns; NaN where nothing counts."""
    with np.errstate(all="ignore"):
        return np.sum(values, axis=0, where=where) / np.sum(where, axis=0)


@dataclass(frozen=True)
class Score:
    """Of a healthy run: for each estimate, means over the steps. Errors and variances count where it is valid."""

    names: list[str]
    squares: Floats
    variances: Floats
    within: Floats
    misleading: Floats
    invalid: Floats
    worst: Floats
    """In standard deviations."""
    false_alarms: Floats
    """For each input and sensor."""
    history: Floats
    """Squared errors and variances, in `BINS` equal parts of the run."""


def score(run: Run) -> Score:
    sigmas, squares, variances = run.sigmas, run.errors**2, run.stds**2
    firsts = np.arange(BINS) * len(squares) // BINS
    sums = [np.add.reduceat(np.where(run.valid, each, 0.0), firsts) for each in (squares, variances, 1.0)]
    with np.errstate(invalid="ignore"):
        history = np.array(sums[:2]) / sums[2]
    return Score(
        run.names,
        mean_where(squares, run.counted),
        mean_where(variances, run.counted),
        mean_where(sigmas <= BAND, run.valid),
        np.mean(sigmas > MISLEADING, axis=0),
        mean_where(~run.valid, np.broadcast_to(run.settled[:, None], run.valid.shape)),
        sigmas.max(axis=0),
        run.estimates.faults.mean(axis=0),
        history,
    )


@dataclass(frozen=True)
class Trial:
    """Of a run with one fault, from its onset. What the healthy run has in the same step is not the fault's doing."""

    fault: Fault
    delay: float
    """Until the first flag, in seconds; NaN if there is none."""
    is_named: bool
    blames_another: bool
    misleading: float
    invalid: float
    worst_errors: Floats
    """For each estimate, the largest while it is valid and the fault is not yet detected."""
    worst_sigmas: Floats
    shifts: Floats
    """How far the fault has moved each estimate by then, in standard deviations."""
    misleading_by_estimate: Floats


def try_fault(
    observer: Observer,
    population: Population,
    fault: Fault,
    samples: Samples,
    truth: dict[str, Floats],
    healthy: Run,
    random: np.random.Generator,
) -> Trial | None:
    """None if the sensor has no sample to spoil, or if no sensor could put the wrong start right."""
    interface, span = observer.interface, faults.span_of(samples, population.step, random)
    channels, settings = [signal.name for signal in interface.inputs + interface.sensors], observer.parameters
    own = None if fault.kind == faults.WRONG_START else channels.index(fault.source)
    if own is None:
        guess, span = f"{fault.source}_initial", slice(0, len(samples))
        if not healthy.estimates[f"{fault.source}_std"].min() < NARROWED * settings[f"{guess}_std"]:
            return None
        observer.set({guess: settings[guess] + random.uniform(math.pi / 2, 3 * math.pi / 2)})
    elif fault.kind == faults.LOST:
        samples = faults.with_lost_input(samples, own, span)
    else:
        column, instrument = own - len(interface.inputs), population.instruments[fault.source]
        samples, span = faults.with_faulty_sensor(samples, column, fault.kind, span, instrument, random)
    if span.start == span.stop:
        return None
    run = observe(observer, samples, truth, 0.0)
    observer.set(settings)
    return _compared(fault, run, healthy, own, span)


def _compared(fault: Fault, run: Run, healthy: Run, own: int | None, span: slice) -> Trial:
    found, usual, after = run.estimates, healthy.estimates, slice(span.start, None)
    named = (found.faults & ~usual.faults)[span]
    is_flagged = ((found.status & ~usual.status) != 0)[span] | named.any(axis=1)
    steps = int(is_flagged.argmax()) if is_flagged.any() else None
    before = slice(span.start, None if steps is None else span.start + steps)
    sigmas = run.sigmas
    misleads = (sigmas[after] > MISLEADING) & (healthy.sigmas[after] <= BAND)
    with np.errstate(all="ignore"):
        shifts = np.abs(run.errors[before] - healthy.errors[before]) / run.stds[before]
    return Trial(
        fault,
        math.nan if steps is None else steps * found.interface.step,
        own is not None and bool(named[:, own].any()),
        bool(np.delete(named, [] if own is None else [own], axis=1).any()),
        float(misleads.any(axis=1).mean()),
        float((healthy.valid & ~run.valid)[after].any(axis=1).mean()),
        np.max(np.abs(run.errors[before]), axis=0, where=run.valid[before], initial=0.0),
        sigmas[before].max(axis=0, initial=0.0),
        np.nan_to_num(shifts).max(axis=0, where=run.valid[before], initial=0.0),
        misleads.mean(axis=0),
    )
