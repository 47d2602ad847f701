"""How well a filter's innovations fit the variances that it predicts for them.

The filter takes its sensors one at a time, so the innovations are independent and their log-likelihoods add.
"""

import math
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from kinobs.analysis.fitting.unknowns import Unknown, values_at
from kinobs.host.observer import Observer
from kinobs.host.recordings import Recording, is_settled, lost_inputs
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.interface import Interface

OUTLIER_SHARE, OUTLIER_WIDTH = 0.003, 3.0
"""A sample is Gaussian, or else from a Cauchy distribution this many deviations wide. However wild, it then pulls on
the fit no harder than an ordinary one."""
BLOCKS = 16
"""Stretches of the logs, long enough to count as independent even where the innovations are not."""
_CHUNK_STEPS = 1 << 14
_NUDGE = 1e-6
_WILDEST = 1e12


@dataclass(frozen=True)
class Derivatives:
    """The cost's gradient and Fisher's information, for each block."""

    gradients: Floats
    informations: Floats


@dataclass(frozen=True)
class _Chunk:
    samples: Samples
    is_first: bool
    counted: NDArray[np.bool_]


class Likelihood:
    """The cost is the negative log-likelihood of the samples from `skip` seconds into each recording."""

    def __init__(
        self, observer: Observer, unknowns: Sequence[Unknown], recordings: Sequence[Recording], skip: float | None
    ) -> None:
        self.unknowns = unknowns
        # One more for each unknown: going over the logs side by side, they need memory for one chunk only.
        self._observers = [Observer(observer.interface, observer.library) for _ in range(1 + len(unknowns))]
        for each in self._observers:
            each.set(observer.parameters)
        self._chunks = [chunk for each in recordings for chunk in _chunks(each.samples, observer.interface, skip)]
        self.count = sum(int(chunk.counted.sum()) for chunk in self._chunks)

    def cost(self, offsets: Floats) -> float:
        return sum(
            float(np.sum(log_variances / 2 - np.log(sum(_densities(scores)))))
            for scores, log_variances in self._innovations(self._observers[0], offsets)
        )

    def derivatives(self, offsets: Floats, nudge: float = _NUDGE) -> Derivatives:
        size, done = len(offsets), 0
        gradients, informations = np.zeros((BLOCKS, size)), np.zeros((BLOCKS, size, size))
        points = offsets + nudge * np.eye(size + 1, size, k=-1)
        for both in self._side_by_side(points):
            scores, (score_derivatives, log_derivatives) = both[0, 0], ((both[1:] - both[0]) / nudge).swapaxes(0, 1)
            mean_derivatives, weights = score_derivatives + scores * log_derivatives / 2, _weights(scores)
            edges = np.clip(np.arange(BLOCKS + 1) * self.count // BLOCKS - done, 0, len(scores))
            for block, rows in enumerate(map(slice, edges, edges[1:])):
                mean, spread, weight, score = (
                    mean_derivatives[:, rows],
                    log_derivatives[:, rows],
                    weights[rows],
                    scores[rows],
                )
                gradients[block] += mean @ (weight * score) + spread @ (1 - weight * score**2) / 2
                informations[block] += (mean * weight) @ mean.T + spread @ spread.T / 2
            done += len(scores)
        return Derivatives(gradients, informations)

    def is_smooth(self, offsets: Floats) -> bool:
        """Whether the derivatives mean anything: they must not depend on the size of the nudge."""
        fine, *coarse = (
            np.log1p(np.diag(self.derivatives(offsets, factor * _NUDGE).informations.sum(axis=0)))
            for factor in (1, 30, -30)
        )
        # One way may happen to carry a sample over the gate.
        return bool(np.all(np.abs(fine - coarse).min(axis=0) < 0.5))

    def scores(self, offsets: Floats) -> list[Floats]:
        """For each sensor, its innovations over their standard deviations."""
        return self._by_sensor([scores for scores, _ in self._innovations(self._observers[0], offsets)])

    def innovations(self, offsets: Floats) -> list[Floats]:
        """For each sensor, in its unit."""
        parts = self._innovations(self._observers[0], offsets)
        return self._by_sensor([scores * np.exp(log_variances / 2) for scores, log_variances in parts])

    def estimates(self, offsets: Floats) -> tuple[Floats, Floats]:
        """Their values and deviations, in the counted steps of the first chunk."""
        observer, chunk = self._observers[0], self._chunks[0]
        observer.set(values_at(self.unknowns, offsets))
        observer.reset()
        found, rows = observer.replay(chunk.samples), chunk.counted.any(axis=1)
        return found.values[rows].astype(float), found.stds[rows].astype(float)

    def _by_sensor(self, parts: Sequence[Floats]) -> list[Floats]:
        whole, sensors = np.concatenate(parts), np.concatenate([np.nonzero(c.counted)[1] for c in self._chunks])
        return [whole[sensors == index] for index in range(len(self._observers[0].interface.sensors))]

    def _side_by_side(self, points: Floats) -> Iterator[Floats]:
        """Chunk by chunk, the innovations at every point. The C runs outside Python's lock, so threads help."""
        runs = list(map(self._innovations, self._observers, points))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for _ in self._chunks:
                yield np.array(list(pool.map(next, runs)))

    def _innovations(self, observer: Observer, offsets: Floats) -> Iterator[tuple[Floats, Floats]]:
        observer.set(values_at(self.unknowns, offsets))
        for chunk in self._chunks:
            if chunk.is_first:
                observer.reset()
            trace = observer.trace(chunk.samples)
            variances = trace.variances[chunk.counted]
            with np.errstate(all="ignore"):
                scores, log_variances = trace.innovations[chunk.counted] / np.sqrt(variances), np.log(variances)
            # A filter that breaks down must score badly, and not escape the count.
            is_sound = (np.abs(scores) < _WILDEST) & np.isfinite(log_variances)
            yield np.where(is_sound, scores, _WILDEST), np.where(is_sound, log_variances, 0.0)


def _chunks(samples: Samples, interface: Interface, skip: float | None) -> Iterator[_Chunk]:
    """While an input is lost, the innovations say nothing about the model."""
    is_fair = is_settled(samples.time, skip) & ~lost_inputs(samples, interface).any(axis=1)
    counted = samples.fresh & np.isfinite(samples.sensors) & is_fair[:, None]
    for first in range(0, len(samples), _CHUNK_STEPS):
        rows = slice(first, first + _CHUNK_STEPS)
        yield _Chunk(samples[rows], first == 0, counted[rows])


def _densities(scores: Floats) -> tuple[Floats, Floats]:
    ordinary = (1 - OUTLIER_SHARE) / math.sqrt(math.tau) * np.exp(-np.minimum(scores**2, 400) / 2)
    return ordinary, OUTLIER_SHARE * OUTLIER_WIDTH / math.pi / (OUTLIER_WIDTH**2 + scores**2)


def _weights(scores: Floats) -> Floats:
    """The slope of each sample's cost over its score: one for an ordinary sample, and nearly zero for a wild one."""
    ordinary, wild = _densities(scores)
    return (ordinary + wild * 2 / (OUTLIER_WIDTH**2 + scores**2)) / (ordinary + wild)
