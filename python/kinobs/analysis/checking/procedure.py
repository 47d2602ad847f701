"""Gathers the findings on one model."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from kinobs.analysis.checking import reach, structure
from kinobs.analysis.checking.findings import EstimatedParameter, Findings, Observability, SingularPose, Stiffness
from kinobs.analysis.checking.mistakes import likely_mistakes
from kinobs.analysis.checking.observability import observability
from kinobs.analysis.checking.paths import Columns, Lineariser, Path, rest_of
from kinobs.analysis.checking.stiffness import stiffness_of
from kinobs.analysis.checking.tolerances import tolerances
from kinobs.loading.modelfile import ModelSource, load
from kinobs.simulation import true_motion
from kinobs.support.progress import Progress, silent
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.drafting import draft, require_sound
from kinobs_codegen.mechanics.gimbals import gimbals
from kinobs_codegen.mechanics.reduction import Reduced, reduce_system
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import DEFAULTS, Options
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.system import values_of

MOST_STEPS = 5000


def check(model: ModelSource, options: Options = DEFAULTS, *, progress: Progress | None = None) -> Findings:
    """A model that `generate` refuses for its step, its start or its lack of sensors still has findings."""
    model, progress = load(model), progress or silent
    with located(file=model.file):
        progress("Reducing", 0.0)
        return _Inspection(model, options, progress).findings()


class _Inspection:
    def __init__(self, model: Model, options: Options, progress: Progress) -> None:
        self._model, self._options, self._progress = model, options, progress
        self._design = draft(model, options)
        self._lineariser, system = Lineariser(self._design), self._design.system
        duration = system.scope.positive(model.simulation.duration, "s", place="simulation.duration")
        self._steps = int(np.clip(round(duration / system.step), 1, MOST_STEPS))
        self._gimbals = list(gimbals(system, self._design.reduced.parametrisation.loops.tree))
        self._warnings: list[str] = []
        self._notes: list[str] = []

    def findings(self) -> Findings:
        design, reduced, system = self._design, self._rigid(), self._design.system
        values, motion = self._motion()
        self._progress("Following the loops", 0.0)
        sweeps = reach.sweeps_of(reduced.parametrisation)
        self._progress("Checking the steps", 0.3)
        stiffness, refusal = stiffness_of(design, motion), _refusal(design)
        self._progress("Checking the sensors", 0.6)
        in_motion, at_rest = observability(design, motion, len(motion.time)) if motion else None, self._at_rest()
        return Findings(
            model=system.model.name,
            step_s=system.step,
            integrator=system.model.observer.integrator,
            sensors=[channel.name for channel in system.channels],
            states={element.name: element.unit for element in design.settings.elements},
            freedoms=structure.freedoms(reduced),
            loops=structure.loops_of(reduced),
            ranges=reach.ranges(reduced.parametrisation, sweeps, values),
            parameters=[
                EstimatedParameter(name, state.unit, state.value, state.range, system.model.parameters[name].save)
                for name, state in system.states.items()
                if name in system.model.parameters
            ],
            tolerances=tolerances(design),
            singular_poses=[*(pose for sweep in sweeps for pose in sweep.singular_poses()), *self._locks()],
            stiffness=stiffness,
            in_motion=in_motion,
            at_rest=at_rest,
            refusal=refusal,
            warnings=[
                *likely_mistakes(design, motion),
                *self._warnings,
                *_hazards(design, motion, None if refusal else stiffness),
            ],
            notes=self._notes,
        )

    def _locks(self) -> Iterator[SingularPose]:
        for gimbal in self._gimbals:
            name = gimbal.middle.name
            yield from (SingularPose("gimbal lock", name, {name: lock}) for lock in gimbal.locks())

    def _rigid(self) -> Reduced:
        """The mechanism with its loops closed, even if the filter lets them open."""
        if self._design.system.model.observer.formulation != "penalty":
            return self._design.reduced
        self._notes.append(
            "Degrees of freedom and loops are given as matrix-r has them; with penalty, springs close the loops."
        )
        return reduce_system(resolve(self._design.system.model), self._design.precision)

    def _motion(self) -> tuple[Columns, Path | None]:
        duration = self._steps * self._design.system.step
        try:
            truth = true_motion(self._model, self._options, duration=duration, progress=self._progress)
        except KinobsError as error:
            if error.place:  # a mistake in the model, and not something that its motion ran into
                raise
            self._warnings.append(f"The simulation fails: {error.cause}.")
            return {}, None
        path = self._lineariser.along(truth.time, truth.values, np.array(list(truth.inputs.values())))
        usable = self._usable_steps(path, truth.values)
        if usable < len(truth.time):
            self._notes.append(f"The motion is linearised only up to t = {truth.time[usable]:g} s.")
        return truth.values, path[:usable] if usable else None

    def _usable_steps(self, path: Path, values: Columns) -> int:
        """Up to a derivative that is not finite, a gimbal lock, or an attitude that the truth restates."""
        is_broken = ~np.isfinite(np.concatenate([path.dynamics, path.sensors], axis=1)).all(axis=(1, 2))
        is_locked = self._near_lock(path, values)
        if (is_broken & ~is_locked).any():
            when = path.time[(is_broken & ~is_locked).argmax()]
            self._warnings.append(
                f"A force or a sensor has no finite derivative at t = {when:g} s, as sqrt(0) has none."
            )
        is_broken |= is_locked
        for name, coordinate in self._design.system.mechanism.coordinates.items():
            if coordinate.kind == "attitude" and name in self._design.reduced.positions:
                is_broken[1:] |= np.abs(np.diff(values[name])) > np.pi
        return int(is_broken.argmax()) if is_broken.any() else len(is_broken)

    def _near_lock(self, path: Path, values: Columns) -> NDArray[np.bool_]:
        """From the first step near a gimbal lock on. There the angles' rates have no bound, whatever the step."""
        is_locked = np.zeros(len(path.time), bool)
        for gimbal in self._gimbals:
            angles = values[gimbal.middle.name]
            if (is_near := gimbal.is_near(angles)).any():
                first = int(is_near.argmax())
                self._warnings.append(
                    f"At t = {path.time[first]:g} s the simulated motion nears {gimbal.describe(angles[first])}."
                )
                is_locked[first:] = True
        return is_locked

    def _at_rest(self) -> Observability | None:
        try:
            values = rest_of(with_options(self._model, self._options))
        except KinobsError:
            values = None
        if values is None:
            self._notes.append("There is no rest near the start with the inputs at their defaults.")
            return None
        path = self._lineariser.along(np.zeros(1), values, np.array(values_of(self._design.system.inputs)))
        if np.isfinite(path.dynamics).all() and np.isfinite(path.sensors).all():
            return observability(self._design, path, self._steps)
        self._warnings.append("A force or a sensor has no finite derivative at rest, as sqrt(0) has none.")
        return None


def _refusal(design: Design) -> str | None:
    try:
        require_sound(design)
    except KinobsError as error:
        return str(error)
    return None


def _hazards(design: Design, motion: Path | None, stiffness: Stiffness | None) -> Iterator[str]:
    integrator, step = design.system.model.observer.integrator, design.system.step
    if stiffness and (largest := stiffness.largest_step_s[integrator]) < step:
        yield f"In the simulated motion {integrator} needs a step under {largest:.3g} s, but the step is {step:g} s."
    if motion:
        events = {"a loop is nearly singular": motion.is_singular, "a joint leaves its range": motion.is_out_of_range}
        for event, steps in events.items():
            if steps.any():
                yield f"In the simulated motion {event}, first at t = {motion.time[steps.argmax()]:g} s."
