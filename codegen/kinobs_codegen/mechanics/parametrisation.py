"""Decides how each group of loops is solved, and with that the filter's coordinates."""

from dataclasses import dataclass, replace

import casadi as ca

from kinobs_codegen.mechanics.choice import choose
from kinobs_codegen.mechanics.curves import Curve, follow
from kinobs_codegen.mechanics.loops import Group, Loops
from kinobs_codegen.physics.freedoms import Freedoms
from kinobs_codegen.symbolic.graphs import uses


@dataclass(frozen=True, eq=False)
class Parametrisation:
    loops: Loops
    chosen: Freedoms
    """In the user's terms."""
    freedoms: Freedoms
    """The filter's: a chosen coordinate that reaches a dead point gives way to its curve's parameter."""
    curves: list[Curve]
    """Those that are tabulated."""
    stand_ins: dict[str, Curve]
    """By the chosen coordinate that gave way."""


def parametrise(loops: Loops, tabulate: bool = True) -> Parametrisation:
    chosen = choose(loops)
    curves, stand_ins = [], {}
    for group in loops.groups:
        drivers = [c for c in group.coordinates if c.prescribed or c.name in chosen.positions]
        if group.mobility != 1 or _is_explicit(group, drivers[0].name):
            continue
        name = drivers[0].name
        curve = follow(group, name, may_replace=name in chosen.moving)
        is_tabulated = tabulate and not group.varies and curve is not None and curve.is_whole
        if curve and is_tabulated:
            curves.append(curve)
        if curve and curve.parameter != name and (is_tabulated or not curve.phase):
            stand_ins[name] = curve

    def replaced(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(stand_ins[name].parameter if name in stand_ins else name for name in names)

    phases = {curve.parameter: curve.phase for curve in stand_ins.values() if curve.phase}
    freedoms = replace(chosen, positions=replaced(chosen.positions), moving=replaced(chosen.moving), phases=phases)
    return Parametrisation(loops, chosen, freedoms, curves, stand_ins)


def _is_explicit(group: Group, driver: str) -> bool:
    """Whether the other coordinates are plain formulas of the driver, as in a gear train."""
    others = [index for index, name in enumerate(group.names) if name != driver]
    return not any(uses(ca.densify(group.symbolic_jacobian[:, others]), group.moves.nonzeros()))
