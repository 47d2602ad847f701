"""Initialises the state from the first measurements."""

from dataclasses import dataclass, replace
from functools import cached_property

import casadi as ca

from kinobs_codegen.errors import unknown
from kinobs_codegen.filters.equations import periodic_readings
from kinobs_codegen.filters.kernel import Kernel
from kinobs_codegen.filters.settings import Settings
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.graphs import uses
from kinobs_codegen.vectors import stack, zeros


@dataclass(frozen=True)
class Seed:
    """A sensor that reads gain × one state + offset. Its first sample can set that state."""

    state: int
    gain: float
    offset: float
    tied: int = -1
    """Another state that it sets, to `ratio` times the first."""
    ratio: float = 0.0


@dataclass(frozen=True, eq=False)
class Initialisation:
    transition: Transition
    settings: Settings

    @cached_property
    def seeds(self) -> list[Seed | None]:
        return seeds(self.transition, periodic_readings(self.transition), self.settings.given)

    def kernels(self) -> list[Kernel]:
        return []

    def constants(self) -> dict[str, object]:
        """For `ko_initialise.h`."""
        return {"SEEDS": any(self.seeds)}


def seeds(transition: Transition, readings: ca.SX, given: set[str]) -> list[Seed | None]:
    """For each sensor, the state that it sets: one that it reads directly, and whose start is not `given`."""
    reduced, found = transition.reduced, list[Seed | None]()
    taken = {index for index, name in enumerate(reduced.names) if name in given}
    counts = stack(slot.symbol for slot in transition.slots if slot.is_count)
    for reading in ca.substitute(readings, counts, zeros(counts.numel())).nonzeros():
        read = [index for index, flag in enumerate(uses(reading, reduced.state.nonzeros())) if flag]
        seed = None
        if len(read) == 1 == len(ca.symvar(reading)) and read[0] not in taken:
            gain = ca.densify(ca.jacobian(reading, reduced.state[read[0]]))
            if gain.is_constant() and not gain.is_zero():
                seed = Seed(
                    read[0], float(gain), float(ca.evalf(ca.substitute(reading, reduced.state[read[0]], ca.SX(0))))
                )
                taken.add(read[0])
        found.append(seed)
    return _with_ties(found, transition, given)


def _with_ties(found: list[Seed | None], transition: Transition, given: set[str]) -> list[Seed | None]:
    system, names = transition.reduced.system, transition.reduced.names
    for name, (other, ratio) in system.model.observer.initial_ties.items():
        place = f"observer.initial_ties.{name}"
        for missing in sorted({name, other} - set(names)):
            raise unknown("state", missing, names, place)
        for index, seed in enumerate(found):
            if seed and names[seed.state] == name and other not in given:
                found[index] = replace(seed, tied=names.index(other), ratio=system.scope.number(ratio, place=place))
    return found
