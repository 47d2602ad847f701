"""The true system behind a model, as `[simulation]` and `[start]` describe it."""

from dataclasses import dataclass

from kinobs.reference.reduced import Reduced
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.mechanics.choice import choose_freedoms
from kinobs_codegen.model import units
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.variants import plant
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.system import System, values_of
from kinobs_codegen.symbolic.vectors import Floats


@dataclass(frozen=True, eq=False)
class Plant:
    reduced: Reduced
    start: Floats
    """x at t = 0."""

    @property
    def system(self) -> System:
        return self.reduced.system


def plant_of(model: Model) -> Plant:
    system = resolve(plant(model))
    reduced = Reduced(system, choose_freedoms(system))
    start = _start(reduced)
    with located("start"):
        reduced.pose(start, values_of(system.inputs), values_of(system.parameters), 0.0)
    return Plant(reduced, start)


def state_units(reduced: Reduced) -> dict[str, str]:
    """The unit of each entry of x."""
    coordinates, freedoms = reduced.system.mechanism.coordinates, reduced.freedoms
    found = [coordinates[name].unit for name in freedoms.positions]
    found += [units.per_second(coordinates[name].unit) for name in freedoms.moving]
    return dict(zip(reduced.names, found + [state.unit for state in reduced.system.states.values()], strict=True))


def _start(reduced: Reduced) -> Floats:
    system, known, x = reduced.system, state_units(reduced), reduced.drawn.copy()
    for name, value in system.model.start.items():
        with located(f"start.{name}"):
            if name in known:
                x[reduced.names.index(name)] = system.scope.number(value, known[name])
            elif name not in system.model.outputs or name not in system.model.simulation.signals:
                raise _not_free(name, reduced)
    return x


def _not_free(name: str, reduced: Reduced) -> KinobsError:
    coordinate = reduced.system.mechanism.coordinates.get(name.removesuffix("_rate"))
    if coordinate is None:
        return unknown("coordinate, speed or state", name, reduced.names)
    if coordinate.prescribed:
        return KinobsError(f"'{coordinate.name}' follows its 'motion', so it has no start of its own")
    free = ", ".join([*reduced.freedoms.positions, *reduced.freedoms.speeds])
    return KinobsError(f"'{name}' follows from the others, so it cannot be set; the free ones are {free}")
