"""Runs a bundle, and keeps what it reported and what it remembered after each step."""

from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinobs.host.observer import Beliefs, Observer, pointer
from kinobs.host.reference_filter import ReferenceObserver
from kinobs.reference.filters.base import Belief, ReferenceFilter
from kinobs.reference.filters.late import Lag, Link, Present
from kinobs.reference.filters.late_multirate import LateBelief
from kinobs.reference.filters.learning import Learning
from kinobs.reference.filters.monitor import Mask, Monitor
from kinobs.reference.filters.setup import Setup
from kinobs.reference.filters.signs import Signs
from kinobs.support import structs
from kinobs.support.declarations import declared_structs
from kinobs.support.samples import Estimates, Samples
from kinobs_codegen.interface import Bundle, Status
from kinobs_codegen.symbolic.vectors import Floats

POSE_FLAGS = int(Status.OUT_OF_RANGE | Status.NEAR_SINGULAR)


@dataclass(frozen=True)
class Run:
    samples: Samples
    estimates: Estimates
    innovations: Floats
    """For each step, a row of innovations and a row of their variances."""
    posteriors: Floats
    predictions: Beliefs
    """These two have the whole turns that the estimates have."""
    memory: NDArray[np.void]
    """The observer's struct."""
    conversions: Floats
    """By how much the receivers' samples in the origin's axes differ from the simulated ones, where all came."""

    @property
    def pose_flags(self) -> list[int]:
        return [int(status) & POSE_FLAGS for status in self.estimates.status]

    @property
    def variances(self) -> Floats:
        """The states', from P as it was last whole. A multirate bundle works on P in place, over several steps."""
        core, stored = self.memory["core"], np.diagonal(self.predictions.p, axis1=1, axis2=2)
        if self.estimates.interface.covariance_steps == 1:
            return stored
        return np.square(core["multirate"]["std"][:, : stored.shape[1]]).astype(float)

    @property
    def is_withheld(self) -> Mask:
        """Where the search for a false solution says CONVERGING."""
        return self.memory["search"]["withheld"] > 0 if self._searches else np.zeros(len(self.memory), bool)

    @property
    def is_replaced(self) -> Mask:
        """Where the search's second filter has taken the observer's place, or an alignment has started it again."""
        start, is_aligned = self.memory["core"]["initialisation"], np.zeros(len(self.memory), bool)
        if "alignment" in (start.dtype.names or ()):
            is_aligned = np.diff(start["alignment"]["restarts"], prepend=0) != 0
        if not self._searches:
            return is_aligned
        own, rival = (core["belief"]["x"] for core in (self.memory["core"], self.memory["search"]["rival"]))
        return np.asarray((own == rival).all(axis=1) & self.is_withheld | is_aligned)

    @property
    def has_heading(self) -> Mask:
        """False while an alignment has yet to find it."""
        start = self.memory["core"]["initialisation"]
        if "alignment" in (start.dtype.names or ()) and "has_heading" in (start["alignment"].dtype.names or ()):
            return np.asarray(start["alignment"]["has_heading"])
        return np.ones(len(self.memory), bool)

    @property
    def is_starting(self) -> Mask:
        """The steps in which first samples may set the state."""
        return np.append(True, self.memory["core"]["initialisation"]["is_active"][:-1])

    @property
    def has_failed(self) -> Mask:
        """The steps that say DIVERGED as something in them was not finite. They leave no innovations to judge."""
        core = self.memory["core"]
        is_recovering = core["has_failed"] | np.append(False, core["has_failed"][:-1])
        is_unjudged = np.isfinite(self.innovations[:, 0]) & (core["health"]["last"] != self.samples.sensors)
        return np.asarray((self.estimates.status & Status.DIVERGED != 0) & (is_recovering | is_unjudged.any(axis=1)))

    @property
    def is_unchecked(self) -> Mask:
        """The steps that the reference cannot follow, and after which it takes over the bundle's memory."""
        return self.is_starting | self.is_replaced | self.has_failed

    def learning(self, k: int, blank: Learning) -> Learning:
        if not len(blank.weight):
            return blank
        core, names = self.memory["core"][k], {field.name for field in fields(Learning)} - {"speed_band"}
        arrays = {name: core["learning"][name].astype(float) for name in names}
        return Learning(**arrays, speed_band=int(core["speed_band"]))

    def with_lag(self, belief: Belief, k: int, reference: ReferenceObserver) -> Belief:
        """With the smoother of late samples as the bundle had it after step k."""
        if not (smoother := reference.filter.smoother):
            return belief
        stored, read, size = self.memory["core"]["lag"][k], reference.design.retrodiction.read, len(smoother.lagged)
        own = {name: stored[name].astype(float) for name in stored.dtype.names if name != "links"}
        links = [
            Link(**{name: link[name].astype(float) for name in link.dtype.names})
            for link in np.roll(stored["links"][::-1], stored["newest"] + 1)
        ]
        links = [replace(link, spread=np.tril(link.spread) + np.tril(link.spread, -1).T) for link in links]
        links[0] = replace(links[0], path=links[0].path[: stored["length"] + 1])
        rows = np.zeros((len(smoother.sensors), len(belief.x)))
        rows[:, read] = own["rows"].reshape(len(rows), -1)
        matrices = own["backward"].reshape(size, size).T, own["noise"].reshape(size, size)
        present = Present(own["prior"], own["readings"], rows, *matrices, own["correction"])
        belief = replace(belief, lag=Lag(tuple(links), present, int(stored["known"]), own["motion"]))
        if isinstance(belief, LateBelief):
            whole, earlier = np.zeros_like(belief.p), np.zeros_like(belief.earlier)
            whole[read], whole[:, read], earlier[smoother.indices] = own["columns"], own["columns"].T, own["accepted"]
            used = np.zeros_like(belief.rows)
            used[np.ix_(smoother.indices, read)] = own["used_rows"]
            return replace(belief, whole=whole, earlier=earlier, rows=used)
        return belief

    def restore(self, monitor: Monitor, k: int) -> None:
        """Gives the reference's monitor the bundle's memory after step k."""
        _restore(monitor, self.memory["core"][k])

    @property
    def _searches(self) -> bool:
        return "search" in (self.memory.dtype.names or ())


class Recorder(Observer):
    def run(self, bundle: Bundle, samples: Samples, reference: ReferenceFilter) -> Run:
        """From a new start."""
        periods, layout, records = reference.setup.periods, _layout(bundle), structs.pack(self.interface, samples)
        own, memory = (
            self._memory.view(np.uint8)[: layout.itemsize],
            np.empty((len(samples), layout.itemsize), np.uint8),
        )
        self.reset()
        for k in range(len(samples)):
            self._c.kb_step(self._handle, pointer(records[k : k + 1]), self._step_arguments[2])
            memory[k] = own
        self.reset()
        trace = self.trace(samples, beliefs=True)
        assert trace.posteriors and trace.predictions
        whole = trace.estimates.values[:, : len(periods)].astype(float)
        posteriors, predicted = (
            each.x + periods * np.round((whole - each.x) / np.where(periods > 0, periods, np.inf))
            for each in (trace.posteriors, trace.predictions)
        )
        innovations, predictions = (
            np.stack([trace.innovations, trace.variances], 1),
            Beliefs(predicted, trace.predictions.p),
        )
        states, samples = memory.view(layout)[:, 0], reference.screened(samples)
        samples = _with_signs(samples, reference.setup, predicted, states["core"]["input"])
        health, late = states["core"]["health"], reference.smoother.indices if reference.smoother else []
        is_judged = samples.fresh & (health["age"] == 0) & (health["variance"] > 0)
        if "multirate" in (layout["core"].names or ()):
            is_judged &= states["core"]["multirate"]["has_forecast"][:, None]
        innovations[:, :, late] = np.where(is_judged[:, None, late], innovations[:, :, late], np.nan)
        # The monitor compares a sample with the one before, so the reference must have the very same numbers.
        is_converted = np.isin(np.arange(health.shape[1]), [each.sensors for each in self.interface.receivers])
        sensors = np.where(is_judged & is_converted, health["last"], samples.sensors)
        is_whole = (samples.fresh & np.isfinite(samples.sensors))[:, is_converted].all(axis=1)
        conversions = np.abs(sensors - samples.sensors)[np.ix_(is_whole, is_converted)]
        samples = replace(samples, sensors=sensors)
        return Run(samples, trace.estimates, innovations, posteriors, predictions, states, conversions)


def _with_signs(samples: Samples, setup: Setup, predicted: Floats, held: Floats) -> Samples:
    """As the reference would take them at the bundle's priors. A bundle that differs shows in its innovations."""
    inputs = held[:, : samples.inputs.shape[1]]
    signed = map(Signs(setup.negatives, setup.r).give, samples.sensors, [setup.initial, *predicted], inputs)
    return replace(samples, sensors=np.array(list(signed)))


def _layout(bundle: Bundle) -> np.dtype:
    """Of the observer's struct, as its header declares it."""
    prefix = bundle.interface.prefix
    ffi = declared_structs(bundle.files[f"{prefix}.h"])

    def dtype_of(kind: Any) -> np.dtype:
        if kind.kind == "array":
            return np.dtype((dtype_of(kind.item), (kind.length,)))
        if kind.kind == "primitive":
            return np.dtype({"float": "f4", "_Bool": "?"}.get(kind.cname, kind.cname.removesuffix("_t")))
        names, members = zip(*kind.fields, strict=True)
        formats, offsets = [dtype_of(each.type) for each in members], [each.offset for each in members]
        return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": ffi.sizeof(kind)})

    return dtype_of(ffi.typeof(f"{prefix}_observer"))


def _restore(target: Any, stored: np.void) -> None:
    for name in {field.name for field in fields(target)}.intersection(stored.dtype.names or ()):
        own, value = getattr(target, name), stored[name]
        if isinstance(own, list):
            for pair in zip(own, value, strict=True):
                _restore(*pair)
        elif is_dataclass(own):
            _restore(own, value)
        elif isinstance(own, np.ndarray):
            setattr(target, name, value[: len(own)].astype(own.dtype))
        else:  # a count of steps may be one from before the start, which has wrapped around
            setattr(target, name, (value.astype(np.int32) if value.dtype.kind == "u" else value).item())
