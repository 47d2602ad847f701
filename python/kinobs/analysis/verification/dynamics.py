"""The compiled kernels against the reference: at random states near the simulated motion, and along each map."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
from scipy.integrate import solve_ivp

from kinobs.analysis.verification.checks import Check, Limits
from kinobs.analysis.verification.recording import Run
from kinobs.analysis.verification.scales import Motion, Scales
from kinobs.host.observer import Observer
from kinobs.host.reference_filter import ReferenceObserver
from kinobs.reference.filters.base import ReferenceFilter
from kinobs.reference.filters.integrators import NEEDS_JACOBIAN
from kinobs.reference.filters.kalman import shortest
from kinobs.support.structs import real_type
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Status
from kinobs_codegen.mechanics.gimbals import gimbals
from kinobs_codegen.physics.mechanism import RANGE_SLACK
from kinobs_codegen.symbolic.vectors import Floats

STATES = 40
INTEGRATED_STATES = 8
FLAGGED_STEPS = 20
NOISES = 100
"""A reading counts as at least this many of its standard deviations."""
REGULAR = 0.02
"""The reference's regularity above which no loop is near a singular pose."""
EDGE = 1e-3
"""As a share of a joint's range, how near to an end either verdict is right."""
MOST_SKIPPED = 0.75
State = tuple[int, Floats]
"""A step of the motion, which gives the time and the inputs; and a state."""


class KernelChecker:
    """Only the reference decides which states to leave out: those that are out of range or nearly singular."""

    def __init__(self, observer: Observer, reference: ReferenceObserver, motion: Motion, seed: int) -> None:
        self._observer, self._reference, self._motion = observer, reference, motion
        self._random, self._real = np.random.default_rng(seed), real_type(observer.interface)
        system, tree = reference.design.system, reference.design.reduced.parametrisation.loops.tree
        self._ranges = {name: each.range for name, each in system.mechanism.coordinates.items() if each.range}
        self._gimbals, self._misflagged = list(gimbals(system, tree)), 0
        parametrisation = reference.design.reduced.parametrisation
        # A map passes through singular poses unharmed.
        self._is_all_mapped = len(parametrisation.curves) == len(parametrisation.loops.groups)
        self._offsets = np.minimum(motion.ranges / 10, np.sqrt(reference.setup.initial_variances))
        self._pairs = self._compare((self._near(k) for k in motion.spread(STATES)), with_jacobians=True)
        # A quantity can stay near zero, as an accelerometer does in free fall. Its size is then what matters of it.
        self._least = {"rates": motion.ranges, "readings": NOISES * np.sqrt(reference.setup.r)}
        outputs = np.zeros(len(reference.design.outputs))
        if "G" in self._pairs:
            outputs = np.maximum(np.abs(self._pairs["G"][1]) @ self._offsets, np.abs(self._pairs["outputs"][1])).max(
                axis=0
            )
        self._least["outputs"] = np.maximum(outputs, 1e-6)
        self.scales = Scales(motion.ranges, self._least["outputs"])

    def near_motion(self, limits: Limits) -> Iterator[Check]:
        pairs, ranges, rounding = self._pairs, self._motion.ranges, 4 * float(np.finfo(self._real).eps)
        skipped = 1 - len(pairs["rates"][0]) / STATES if pairs else 1.0
        yield Check("dynamics", "share of random states that the reference leaves out", skipped, MOST_SKIPPED)
        names = {"rates": "accelerations and other rates", "readings": "sensor readings", "outputs": "outputs"}
        for key, error in self._value_errors(pairs).items():
            yield Check("dynamics", f"{names[key]}, of their peak", error, limits.value)
        jacobians = {
            "F": ("transition Jacobian F", ranges / 1000),
            "H": ("sensor Jacobian H", self._least["readings"]),
            "G": ("output Jacobian", self._least["outputs"]),
        }
        for key, (name, least) in jacobians.items():
            if key in pairs:
                own, reference = pairs[key]
                # F is compared less its unit diagonal, next to which rounding does not shrink.
                errors = np.maximum(np.abs(own - reference) - rounding * (key == "F") * np.eye(*own.shape[1:]), 0)
                error = _share((errors * ranges).max(axis=2), np.abs(reference * ranges).max(axis=2), least)
                yield Check("dynamics", f"{name}, of each row's peak", error, limits.jacobian)

    def along_maps(self, limits: Limits) -> Iterator[Check]:
        """In a pose in each piece of each fitted map, also those that the motion never reaches."""
        reduced = self._reference.design.reduced
        k, x = self._near(len(self._motion.states) // 2)
        for curve in reduced.parametrisation.curves:
            pieces = [len(table.rows) for table in reduced.tables if table.name == f"map_{curve.parameter}"]
            if pieces and curve.parameter in reduced.positions:
                low, high = (-curve.period / 2, curve.period / 2) if curve.period else curve.poses[[0, -1]]
                states = np.tile(x, (pieces[0], 1))
                places = (np.arange(pieces[0]) + self._random.uniform(0.05, 0.45, pieces[0])) / pieces[0]
                states[:, reduced.positions.index(curve.parameter)] = low + (high - low) * places
                errors = self._value_errors(self._compare(((k, each) for each in states), with_jacobians=False))
                name = f"fitted map along {curve.parameter}: rates, readings and outputs, of their peak"
                yield Check("dynamics", name, float(np.max(list(errors.values()) or np.nan)), limits.value)

    def pose_flags(self, run: Run) -> Check:
        """In the states compared so far, in some beyond the joints' ranges, and in the steps that have these flags."""
        positions, (k, x) = self._reference.design.reduced.positions, self._near(0)
        for name, (low, high) in self._ranges.items():
            for beyond in (low - (high - low) / 50, high + (high - low) / 50) if name in positions else ():
                self._compare([(k, np.where(np.arange(len(x)) == positions.index(name), beyond, x))], False)
        flagged = np.flatnonzero(run.pose_flags)
        for k in flagged[:: len(flagged) // FLAGGED_STEPS + 1].tolist():
            with suppress(KinobsError):
                prior, u = run.predictions.x[max(k - 1, 0)], self._motion.inputs[k]
                may, _ = self._flags(
                    [prior, run.posteriors[k], run.predictions.x[k]], u, k * self._reference.model.step
                )
                self._misflagged += bool(run.pose_flags[k] & ~may)
        return Check("monitor", "states with a wrong OUT_OF_RANGE or NEAR_SINGULAR", float(self._misflagged), 0)

    def _near(self, k: int) -> State:
        x = self._motion.states[k] + self._offsets * self._random.normal(size=len(self._offsets))
        # A motion may rest at a joint's end or pass it, as a limp arm does. Such a position is mirrored into its range.
        for index, name in enumerate(self._reference.design.reduced.positions):
            low, high = self._ranges.get(name, (-np.inf, np.inf))
            if not low <= x[index] <= high:
                x[index] = high - abs((x[index] - low) % (2 * (high - low)) - (high - low))
        return k, self._reference.model.within_ranges(x)

    def _value_errors(self, pairs: dict[str, Floats]) -> dict[str, float]:
        return {
            key: _share(pairs[key][0] - pairs[key][1], pairs[key][1], least)
            for key, least in self._least.items()
            if key in pairs
        }

    def _compare(self, states: Iterable[State], with_jacobians: bool) -> dict[str, Floats]:
        """For each quantity, the bundle's values and the reference's. Both get the same rounded numbers."""
        pairs, model = defaultdict[str, list[tuple[Floats, Floats]]](list), self._reference.model
        for k, state in states:
            x, u = (each.astype(self._real).astype(float) for each in (state, self._motion.inputs[k]))
            found, t = self._observer.probe(x, u, k), k * model.step
            with suppress(KinobsError):  # the reference cannot assemble this pose
                needs_a = with_jacobians or model.integrator in NEEDS_JACOBIAN
                a = self._reference.filter.linearise(x, u, t) if needs_a else None
                following = model.advance(x, u, t, a)
                may, must = self._flags([x, following], u, t)
                flags = int(np.where(found["margins"] >= 0, 0, [Status.OUT_OF_RANGE, Status.NEAR_SINGULAR]).sum())
                self._misflagged += bool(flags & ~may or must & ~flags)
                if not may:
                    both = self._values(found, x, u, t) | {
                        "rates": (found["change"] / model.step, (following - x) / model.step)
                    }
                    if a is not None and with_jacobians:
                        both |= self._jacobians(found, x, u, t, a)
                    for name, pair in both.items():
                        pairs[name].append(pair)
        return {name: np.array(each).swapaxes(0, 1) for name, each in pairs.items()}

    def _flags(self, states: list[Floats], u: Floats, t: float) -> tuple[int, int]:
        """The flags that a step through these states may have, and those that it must have."""
        poses, may, must = [self._reference.dynamics.pose(x, u, t) for x in states], 0, 0
        for name, (low, high) in self._ranges.items():
            beyond = [abs(pose[name] - (low + high) / 2) / (high - low) - 1 / 2 for pose, _ in poses]
            may |= Status.OUT_OF_RANGE * (max(beyond) > -EDGE)
            must |= Status.OUT_OF_RANGE * (min(beyond) > RANGE_SLACK + EDGE)
        is_locked = any(each.is_near(pose[each.middle.name]) for each in self._gimbals for pose, _ in poses)
        is_singular = not self._is_all_mapped and min(regularity for _, regularity in poses) < REGULAR
        return int(may | Status.NEAR_SINGULAR * bool(is_locked or is_singular or must)), int(must)

    def _values(self, found: dict[str, Floats], x: Floats, u: Floats, t: float) -> dict[str, tuple[Floats, Floats]]:
        dynamics = self._reference.dynamics
        readings = dynamics.measure(x, u, t)
        pairs = {"readings": (readings + shortest(found["expected"] - readings, dynamics.periods), readings)}
        return pairs | (
            {"outputs": (found["outputs"], self._reference.outputs(x, u, t))} if len(found["outputs"]) else {}
        )

    def _jacobians(
        self, found: dict[str, Floats], x: Floats, u: Floats, t: float, a: Floats
    ) -> dict[str, tuple[Floats, Floats]]:
        pairs = {"G": (found["gradients"], self._reference.gradients(x, u, t))} if len(found["outputs"]) else {}
        if (transition := self._reference.filter.transition_jacobian(a)) is not None:
            unit = np.eye(len(x))
            pairs["F"] = found["transition"] - unit, transition - unit
            pairs["H"] = found["jacobian"], self._reference.dynamics.measure_jacobian(x, u, t)
        return pairs


def _share(errors: Floats, reference: Floats, least: Floats) -> float:
    sizes = np.maximum(np.abs(reference).max(axis=0), np.maximum(least, 1e-6))
    return float((np.abs(errors).max(axis=0) / sizes).max())


def integrator_check(reference: ReferenceFilter, motion: Motion) -> Check:
    model, errors = reference.model, []
    for k in motion.spread(INTEGRATED_STATES):
        x, u, t = motion.states[k], motion.inputs[k], k * model.step
        with suppress(KinobsError):
            stepped = model.advance(x, u, t, reference.linearise(x, u, t))
            span, tolerance = (t, t + model.step), 1e-11 * motion.ranges
            exact = solve_ivp(
                lambda t, x, u: model.dynamics.rate(x, u, t), span, x, "LSODA", args=(u,), rtol=1e-10, atol=tolerance
            )
            errors.append(np.abs((stepped - exact.y[:, -1]) / motion.ranges).max())
    name = f"{model.integrator}'s error in one step against a converged solution, of each state's range"
    return Check("integrator", name, float(max(errors, default=np.nan)), None)
