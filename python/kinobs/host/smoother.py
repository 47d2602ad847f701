"""Rauch, Tung and Striebel's fixed-interval smoother over the compiled filter, a stretch of the log at a time.

The first pass keeps only the observer at the start of each stretch. Going back, each stretch is filtered again, so
memory holds the covariances of one stretch however long the log is.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinobs.host.building import build_with
from kinobs.host.cache import BINDING
from kinobs.host.observer import Observer, beliefs_in, pointer
from kinobs.support import structs
from kinobs.support.progress import Progress, silent
from kinobs.support.samples import Estimates, Floats, Samples
from kinobs_codegen.errors import located
from kinobs_codegen.interface import Bundle, Interface, Status
from kinobs_codegen.options import DEFAULTS, Options

if TYPE_CHECKING:
    from kinobs.loading.modelfile import ModelSource
    from kinobs_codegen.model.model import Model

STRETCH_BYTES = 1 << 22
_JITTER = 1e-13


class Change(NamedTuple):
    """What later samples add to a mean, kept as a column, and to a covariance. Being a difference, it has no turns."""

    x: Floats
    p: Floats


def gains(cross: Floats, predicted: Floats) -> Floats:
    """G = Cᵀ P⁻¹. States of very different sizes are scaled alike first."""
    scales = np.sqrt(np.einsum("kii->ki", predicted))[..., None]
    correlations = predicted / scales / _turned(scales) + _JITTER * np.eye(predicted.shape[-1])
    return _turned(np.linalg.solve(correlations, cross / scales) / scales)


def carried(gain: Floats, later: Change, own: Change) -> Change:
    return Change(own.x + gain @ later.x, own.p + gain @ later.p @ _turned(gain))


def backwards(gain: Floats, own: Change) -> Change:
    """Solves total[k] = carried(gain[k], total[k + 1], own[k]), where nothing follows the last step.

    Joining the steps in pairs halves the problem, so NumPy does the looping.
    """
    if len(gain) == 1:
        return own
    total, pairs = Change(own.x.copy(), own.p.copy()), len(gain) // 2
    first, second = slice(0, 2 * pairs, 2), slice(1, None, 2)
    _put(total, first, carried(gain[first], _take(own, second), _take(own, first)))
    joined = gain[::2].copy()
    joined[:pairs] = gain[first] @ gain[second]
    _put(total, slice(0, None, 2), backwards(joined, _take(total, slice(0, None, 2))))
    between = slice(1, -1, 2)
    _put(total, between, carried(gain[between], _take(total, slice(2, None, 2)), _take(own, between)))
    return total


def _take(changes: Change, rows: slice) -> Change:
    return Change(changes.x[rows], changes.p[rows])


def _put(changes: Change, rows: slice, new: Change) -> None:
    changes.x[rows], changes.p[rows] = new


def _turned(matrices: Floats) -> Floats:
    return matrices.swapaxes(-1, -2)


def build_smoother(model: "ModelSource", options: Options = DEFAULTS) -> "Smoother":
    """Always in double precision: the backward pass subtracts covariances that are nearly equal."""
    return Smoother(*build_with(_bundle_and_delays, BINDING.with_name("smoother.c"), model, options))


def _bundle_and_delays(model: "Model", options: Options) -> tuple[Bundle, list[tuple[int, float]]]:
    """With each sensor's delay, and the greatest age that its samples may bring, in steps."""
    from kinobs.host.generation import generate_code
    from kinobs_codegen.model.variants import with_options
    from kinobs_codegen.physics.resolution import resolve

    with located(file=model.file):
        delays = [(channel.delay, channel.most_age) for channel in resolve(with_options(model, options)).channels]
    sensors = model.sensors.items()
    prompt = model.but(sensors={k: s.but(delay=0.0, max_age=None if s.max_age is None else 0.0) for k, s in sensors})
    return generate_code(prompt, replace(options, precision="double", covariance_step=0)), delays


class Smoother(Observer):
    """An observer that can also look ahead. It moves out-of-sequence measurements to their own steps."""

    def __init__(self, observer: Observer, delays: Sequence[tuple[int, float]]) -> None:
        tags = (replace(tag, most_steps=min(delays[j][1] for j in tag.sensors)) for tag in observer.interface.tags)
        super().__init__(replace(observer.interface, tags=tuple(tags)), observer.library)
        self._delays, n = delays, len(self.interface.states)
        shapes = {"posterior": (n + 1, n), "prediction": (n + 1, n), "cross": (n, n), "prior": (n,), "stored": (n,)}
        formats = [np.dtype((float, shape)) for shape in shapes.values()]
        self._record = np.dtype({"names": list(shapes), "formats": formats, "itemsize": self._c.kb_record_size()})

    def smooth(self, samples: Samples, progress: Progress = silent) -> Estimates:
        """Each step's estimates from all the samples. Its status, validity and faults are the filter's."""
        if self.interface.receivers:  # the filter takes its origin from the fix that comes first
            start = self._memory.copy()
            self.replay(samples)
            origin, self._memory[:] = self.origin, start
            if origin != self.origin:
                self.origin = origin
        samples = _undelayed(self.interface, samples, self._delays)
        length = max(STRETCH_BYTES // self._record.itemsize, 1)
        stretches = [samples[first : first + length] for first in range(0, len(samples), length)]
        starts, parts = [], list[Estimates]()
        for stretch in stretches:
            progress("Filtering", len(parts) / len(stretches))
            starts.append(self._memory.copy())
            parts.append(self.replay(stretch))
        end, after = self._memory.copy(), None
        for index in reversed(range(len(stretches))):
            progress("Smoothing", 1 - index / len(stretches))
            self._memory[:] = starts[index]
            records, status = self._records(stretches[index])
            after = _smooth_posteriors(records, status, after)
            self._report(stretches[index], records, parts[index])
        self._memory[:] = end
        return Estimates.joined(parts)

    def _records(self, samples: Samples) -> tuple[NDArray[Any], NDArray[np.uint32]]:
        records, status = np.zeros(len(samples), self._record), np.empty(len(samples), np.uint32)
        inputs = structs.pack(self.interface, samples)
        self._c.kb_record_steps(self._handle, len(samples), *map(pointer, (inputs, status, records)))
        return records, status

    def _report(self, samples: Samples, records: NDArray[Any], estimates: Estimates) -> None:
        stale = structs.pack(self.interface, replace(samples, fresh=np.zeros_like(samples.fresh)))
        outputs = np.empty(len(samples), structs.output_record(self.interface))
        self._c.kb_report(self._handle, len(samples), *map(pointer, (stale, records, outputs)))
        smoothed = structs.unpack(self.interface, samples.time, estimates.status, outputs)
        is_sound = estimates.status & Status.DIVERGED.value == 0
        estimates.values[is_sound], estimates.stds[is_sound] = smoothed.values[is_sound], smoothed.stds[is_sound]
        estimates.valid[...] &= np.isfinite(estimates.values) & np.isfinite(estimates.stds)


def _undelayed(interface: Interface, samples: Samples, delays: Sequence[tuple[int, float]]) -> Samples:
    """Each sample in the step nearest to when it was taken, with the rest of its age. Of two there, the later wins."""
    tags = np.zeros((len(samples), len(interface.tags))) if samples.tags is None else samples.tags
    columns = {"sensors": samples.sensors, "fresh": samples.fresh, "logged": samples.logged}
    given: dict[str, Any] = {name: table for name, table in columns.items() if table is not None}
    moved, moved_tags = {name: np.zeros_like(table) for name, table in given.items()}, np.zeros_like(tags)
    for j, (delay, most_age) in enumerate(delays):
        rows, own = np.flatnonzero(samples.fresh[:, j]), np.flatnonzero([j in tag.sensors for tag in interface.tags])
        brought, back = tags[np.ix_(rows, own)], np.zeros(len(rows), int)
        if most_age:  # its age is its first tag. One that is impossible stays so.
            ages = brought[:, 0] / interface.step
            back = np.rint(np.where((ages > 0) & (ages <= most_age), ages, 0)).astype(int)
            brought[:, 0] -= back * interface.step
        is_kept = (places := rows - delay - back) >= 0
        moved_tags[np.ix_(places[is_kept], own)] = brought[is_kept]
        for name, table in given.items():
            moved[name][places[is_kept], j] = table[rows[is_kept], j]
    return replace(samples, tags=moved_tags, **moved)


def _smooth_posteriors(records: NDArray[Any], status: NDArray[np.uint32], after: Floats | None) -> Floats:
    """In place. `after` is the result for the next stretch: its first smoothed belief, then that prior."""
    posteriors, predictions = beliefs_in(records["posterior"]), beliefs_in(records["prediction"])
    own = np.concatenate([posteriors.x[:, None], posteriors.p, records["prior"][:, None]], axis=1)
    following = np.concatenate([own[1:], own[-1:] if after is None else after[None]])
    # Nothing is carried back over a restart, a prediction without its input, or a sample that set the state outright.
    is_linked = status & (Status.DIVERGED | Status.LOST_INPUT).value == 0
    is_linked &= (following[:, -1] == records["stored"]).all(axis=1)
    is_linked &= np.isfinite(following).all(axis=(1, 2))
    is_linked[-1] &= after is not None
    gain, news = np.zeros_like(predictions.p), Change(np.zeros_like(own[:, 0, :, None]), np.zeros_like(predictions.p))
    gain[is_linked] = gains(records["cross"][is_linked], predictions.p[is_linked])
    news.x[is_linked] = (following[is_linked, 0] - following[is_linked, -1])[..., None]
    news.p[is_linked] = following[is_linked, 1:-1] - predictions.p[is_linked]
    change = backwards(gain, carried(gain, news, Change(np.zeros_like(news.x), np.zeros_like(news.p))))
    own[:, 0] += change.x[..., 0]
    own[:, 1:-1] += change.p
    records["posterior"] = own[:, :-1]
    return own[0]
