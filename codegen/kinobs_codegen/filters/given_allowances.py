"""What a model says that its tolerances add to its deviations: `observer.allowances`."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from kinobs_codegen.errors import located, unknown
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.physics.system import System
from kinobs_codegen.tolerances.allowances import Allowance, Term
from kinobs_codegen.tolerances.budget import Budget

PLACE = "observer.allowances"


@dataclass(frozen=True)
class _WithGiven(Budget):
    given: Collection[str] = ()

    def main_source(self, estimate: str) -> str:
        return PLACE if estimate in self.given else super().main_source(estimate)


def with_given_allowances(budget: Budget, reduced: Reduced) -> Budget:
    """Their variances add to those that the analysis of the tolerances has found."""
    system = reduced.system
    stand_ins = [name + ending for name in reduced.parametrisation.stand_ins for ending in ("", "_rate")]
    units = {name: each.unit for name, each in system.model.outputs.items()} | _units(system)
    reported, added = {*reduced.names, *stand_ins, *system.model.outputs}, {}
    for name, given in system.model.observer.allowances.items():
        with located(f"{PLACE}.{name}"):
            if name not in reported and name not in units:
                raise unknown("estimate", name, sorted(reported))
            floor = system.scope.positive(given.floor, units.get(name, ""), or_zero=True)
            share = system.scope.positive(given.share, or_zero=True)
            terms = [Term(name, share, system.scope.number(given.about, units.get(name, "")))] if share else []
        if name in reported and (floor or terms) and not system.model.observer.exact_model:
            found = budget.allowances.get(name, Allowance(0.0))
            added[name] = found._replace(floor=math.hypot(found.floor, floor), terms=(*found.terms, *terms))
    return _WithGiven(**vars(replace(budget, allowances=budget.allowances | added)), given=tuple(added))


def _units(system: System) -> dict[str, str]:
    """Of all that may be a state, since the options choose the coordinates, the sensors and what is estimated."""
    coordinates = system.mechanism.coordinates
    return (
        {name: system.scope.unit_of(each.value) for name, each in system.model.parameters.items()}
        | {channel.bias_name: channel.unit for channel in system.unused_channels}
        | {name: each.unit for name, each in coordinates.items()}
        | {f"{name}_{end}": f"{each.unit}/s" for name, each in coordinates.items() for end in ("rate", "speed")}
        | {name: each.unit for name, each in system.states.items()}
    )
