"""One observer on one run."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kinobs.host.observer import Observer, Trace
from kinobs.host.recordings import Recording, is_settled
from kinobs.host.scoring import errors
from kinobs.support.samples import Floats
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Status

_CHUNK_BYTES = 1 << 23


@dataclass(frozen=True)
class RunScore:
    """Means over the steps that count. They are NaN where there is nothing to take one of."""

    squared_errors: Floats
    """For each scored estimate."""
    squared_innovations: Floats
    """For each sensor."""
    nees: float
    """For each of its `freedoms`: the scored estimates, and their rates."""
    freedoms: int
    nis: float
    has_diverged: bool


def score_run(observer: Observer, recording: Recording, scored: Sequence[str], skip: float | None) -> RunScore:
    names = [signal.name for signal in observer.interface.estimates]
    with_rates = dict.fromkeys([*scored, *(f"{name}_rate" for name in scored)])
    judged = {name: names.index(name) for name in with_rates if name in names and name in recording.truth}
    counted = is_settled(recording.samples.time, skip)
    if not counted.any():
        raise KinobsError("leaves no step to score", "--skip")
    observer.reset()
    length, parts = max(_CHUNK_BYTES // (16 * len(names) ** 2), 1), []
    for rows in (slice(first, first + length) for first in range(0, len(counted), length)):
        trace = observer.trace(recording.samples[rows], beliefs=bool(judged))
        misses = errors(trace.estimates, {name: column[rows] for name, column in recording.truth.items()})
        parts.append(_terms(trace, {index: misses[name] for name, index in judged.items()}))
    squares, innovations, nees, nis, diverged = (np.concatenate(each)[counted] for each in zip(*parts, strict=True))
    return RunScore(
        known_mean(squares[:, : len(scored)]),
        known_mean(innovations),
        float(known_mean(nees)),
        len(judged),
        float(known_mean(nis.ravel())),
        bool(diverged.any()),
    )


def _terms(trace: Trace, misses: dict[int, Floats]) -> tuple[NDArray[Any], ...]:
    table = np.column_stack([np.empty((len(trace.innovations), 0)), *misses.values()])
    with np.errstate(all="ignore"):
        nees = _nees(trace, list(misses), table) if misses else np.full(len(table), np.nan)
        nis = trace.innovations**2 / trace.variances
        return table**2, trace.innovations**2, nees, nis, trace.estimates.status & Status.DIVERGED.value


def _nees(trace: Trace, indices: list[int], misses: Floats) -> Floats:
    """States count with their correlations. An output has only its own deviation, and counts alone."""
    assert trace.posteriors
    scores, covariances = misses / trace.estimates.stds[:, indices], trace.posteriors.p
    own = [place for place, index in enumerate(indices) if index < covariances.shape[1]]
    states = [indices[place] for place in own]
    block = covariances[:, states][:, :, states]
    stds = np.sqrt(np.einsum("kii->ki", block))
    correlations = np.tile(np.eye(len(indices)), (len(scores), 1, 1))
    correlations[:, np.array(own, int)[:, None], own] = np.nan_to_num(block / stds[:, None] / stds[..., None])
    correlations += 1e-12 * np.eye(len(indices))
    return np.abs(np.sum(scores * np.linalg.solve(correlations, scores[..., None])[..., 0], axis=1)) / len(indices)


def known_mean(values: ArrayLike) -> Floats:
    """Down the columns, of what is not NaN."""
    values = np.asarray(values, float)
    with np.errstate(invalid="ignore"):
        return np.nansum(values, axis=0) / np.sum(~np.isnan(values), axis=0)
