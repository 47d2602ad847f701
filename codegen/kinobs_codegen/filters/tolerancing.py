"""Finds a design's error budget, from the model in which its uncertain quantities vary."""

from dataclasses import replace

import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.settings import open_speeds, settle
from kinobs_codegen.mechanics.reduction import Reduced, reduce_system
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.tolerances.allowances import TIME
from kinobs_codegen.tolerances.budget import Budget, Names, budget
from kinobs_codegen.tolerances.operating_points import OperatingPoints
from kinobs_codegen.tolerances.search import Noise
from kinobs_codegen.tolerances.sources import Varied, varied


def variation_of(reduced: Reduced) -> Varied:
    """A model that gives every speed its process noise has been tuned, and gets no default tolerances."""
    return varied(reduced, with_defaults=bool(open_speeds(reduced)))


def budget_of(reduced: Reduced, room: int) -> Budget:
    """It follows from the model alone, so that a setting means the same whether it is given now or in the C."""
    system = reduced.system
    if system.model.observer.exact_model or not system.channels:
        return Budget()
    variation = variation_of(reduced)
    inputs = np.array([system.scope.number(each.noise) for each in system.model.inputs.values()])
    if not variation.sources and not inputs.any():
        return Budget()
    try:
        own = reduce_system(resolve(variation.model), "double")
    except KinobsError as error:
        cause = f"{error.cause}, once the tolerances vary; take the tolerance off this part, or give --exact-model"
        raise KinobsError(cause, error.place) from None
    elements, channels = settle(own, {}).elements, own.system.channels
    drawn, start, stds = (np.array([getattr(each, key) for each in elements]) for key in ("drawn", "initial", "std"))
    points = OperatingPoints(own, drawn, start, stds).linearised(variation.sources)
    if points is None:
        return Budget(variation.sources)
    noise = Noise(
        stds,
        np.array([each.noise or 0.0 for each in elements]),
        np.isin(own.names, open_speeds(own)),
        np.array([each.noise for each in channels]),
        np.array([max(each.interval, 1) for each in channels]),
        inputs,
        np.array([each.reads_forces for each in channels]),
        np.isin(own.names, [name for name in system.model.states if system.states[name].noise]),
        np.isin(own.names, [each.bias_name for each in channels]),
    )
    moving, taken = own.parametrisation.chosen.moving, system.model.observer.unknown_forces
    forces = {
        k: len(own.positions) + moving.index(each.joint)
        for k, each in enumerate(variation.sources)
        if each.joint in moving and each.joint not in taken
    }
    coordinates = own.system.mechanism.coordinates
    names = Names(
        [*own.names, *_outputs(own)],
        [each.name for each in channels],
        forces,
        list(system.inputs),
        [name for name in own.names if _is_angle(own, name)],
        {name: float(value) for name, value in zip(own.names, start, strict=True) if name in coordinates},
    )
    found = budget(points, noise, variation.sources, system.step, names, room if noise.is_open.any() else 0)
    known = [*reduced.names, *_outputs(reduced)]
    # The varied model may have other states, such as an angle that only an imbalance makes matter.
    allowances = {
        name: each._replace(terms=tuple(term for term in each.terms if term.along in [*known, *system.inputs, TIME]))
        for name, each in found.allowances.items()
        if name in known
    }
    return replace(found, allowances=allowances)


def _is_angle(reduced: Reduced, name: str) -> bool:
    coordinate = reduced.system.mechanism.coordinates.get(name)
    return coordinate.kind != "translation" if coordinate else name in reduced.positions


def _outputs(reduced: Reduced) -> list[str]:
    stand_ins = [name + ending for name in reduced.parametrisation.stand_ins for ending in ("", "_rate")]
    return [*stand_ins, *reduced.system.model.outputs]
