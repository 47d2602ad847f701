"""Restates a model for a filter with other independent coordinates than its own."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.settings import Settings, settle
from kinobs_codegen.mechanics.choice import choose, choose_instead
from kinobs_codegen.mechanics.evaluation import Evaluator
from kinobs_codegen.mechanics.loops import Loops
from kinobs_codegen.mechanics.reduction import Reduced, reduce_system
from kinobs_codegen.model import units
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.model import EVERY, Model, Output
from kinobs_codegen.options import Options
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import Floats

_ENDINGS = ("_initial", "_initial_std", "_process_noise")


def in_coordinates(model: Model, options: Options) -> tuple[Model, Options]:
    """The coordinates that give way become outputs. What was set for them is converted in the first pose.

    Values are converted exactly. Deviations and noise lose their correlations.
    """
    if not options.coordinates:
        return model, options
    loops = Loops(system := resolve(model))
    own, wanted = choose(loops), choose_instead(loops, options.coordinates)
    old, new = (
        [name for name in one if name not in other] for one, other in ((own.positions, wanted), (wanted, own.positions))
    )
    if not old:
        return model, options
    for name in (name for name in old if f"{name}_rate" not in own.speeds):
        raise KinobsError(f"'{name}' cannot give way, because its rate is not one of the speeds", "--coordinates")
    gone, added = _outputs(system, old), _outputs(system, new)
    reduced = reduce_system(resolve(model.but(outputs=added)), "double")
    stems = {*gone, *(name + ending for name in old for ending in ("_phase", "_phase_rate"))}
    moved = {name: options.values[name] for stem in stems for end in _ENDINGS if (name := stem + end) in options.values}
    restated = _Conversion(reduced, list(gone), list(added), moved).restated(model)
    looped = {*model.observer.coordinates, *(name for group in loops.groups for name in group.names), *new}
    observer = restated.observer.but(coordinates=tuple(name for name in wanted if name in looped))
    outputs = gone | {name: output for name, output in model.outputs.items() if name not in added}
    values = {name: value for name, value in options.values.items() if name not in moved}
    return restated.but(observer=observer, outputs=outputs), replace(options, values=values)


def _outputs(system: System, coordinates: Sequence[str]) -> dict[str, Output]:
    found = {}
    for name in coordinates:
        unit = system.mechanism.coordinates[name].unit
        found[name], found[f"{name}_rate"] = (
            Output(value=name, unit=unit),
            Output(value=f"{name}_rate", unit=units.per_second(unit)),
        )
    return found


class _Conversion:
    """`old` and `new` have each coordinate followed by its rate. The new ones are the last outputs of `reduced`."""

    def __init__(self, reduced: Reduced, old: list[str], new: list[str], values: Mapping[str, Value]) -> None:
        self._reduced, self._old, self._new, self._values = reduced, old, new, values
        self._evaluator, self._settings = Evaluator(reduced), settle(reduced, values)
        self._outputs = reduced.outputs.rows(list(range(reduced.outputs.value.numel()))[-len(new) :])

    def restated(self, model: Model) -> Model:
        """A table that says nothing of the old coordinates leaves the new ones their defaults."""
        settings, observer = self._settings, model.observer
        initial, jacobian = self._at(settings)
        by_position, by_speed = np.zeros_like(jacobian), np.zeros_like(jacobian)
        count = len(self._reduced.positions)
        by_position[::2, :count], by_speed[1::2, count:] = jacobian[::2, :count], jacobian[1::2, count:]
        stds = [settings.variables[f"{each.name}_initial_std"].value for each in settings.elements]
        noise = [settings.variables[each.noise_name].value if each.noise_name else 0 for each in settings.elements]
        tables = {
            "initial": (initial, "_initial"),
            "initial_std": (np.linalg.norm((by_position + by_speed) * stds, axis=1), "_initial_std"),
            "process_noise": (np.linalg.norm(by_speed * noise, axis=1), "_process_noise"),
        }
        changes = {
            key: self._table(getattr(observer, key), found, any(name.endswith(ending) for name in self._values))
            for key, (found, ending) in tables.items()
        }
        changes["process_noise"] = {
            name: value for name, value in changes["process_noise"].items() if name not in self._new[::2]
        }
        start = self._table(model.start, self._at(settle(self._as_started(), {}))[0], False)
        return model.but(start=start, observer=observer.but(**changes))

    def _table(self, given: Mapping[str, Value], converted: Floats, is_set: bool) -> dict[str, Value]:
        kept = {name: value for name, value in given.items() if name not in self._old}
        is_said = is_set or len(kept) < len(given) or EVERY in given
        return kept | (dict(zip(self._new, map(_rounded, converted), strict=True)) if is_said else {})

    def _as_started(self) -> Reduced:
        system = self._reduced.system
        model = system.model.but(observer=system.model.observer.but(initial={}))
        return replace(self._reduced, system=replace(system, model=model))

    def _at(self, settings: Settings) -> tuple[Floats, Floats]:
        """The new coordinates and rates in the initial state, and their Jacobian."""
        evaluator, state = self._evaluator, np.array(settings.initial())
        memory, closes = evaluator.close_loops([each.drawn for each in settings.elements], state)
        if not closes:
            raise KinobsError("a loop cannot close, or is nearly singular, at the start", "observer.initial")
        return evaluator.values(self._outputs.value)(state, memory), evaluator.jacobian(self._outputs)(state, memory)


def _rounded(value: float) -> float:
    """So that another computer's last digits do not change the C."""
    return float(f"{round(value, 13):.10g}")
