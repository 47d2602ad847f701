"""Finds the coordinates and states that may grow until single precision cannot add a step's change to them."""

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.kinematics import Kinematics
from kinobs_codegen.physics.mechanism import Coordinate
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.graphs import uses

FAR = 1e3
"""In metres: further than a spring lets anything go."""
NARROW = 8.0
"""In metres or radians: a range within this of zero keeps a coordinate precise."""


def unbounded_positions(kinematics: Kinematics, imbalance: ca.SX, positions: list[str]) -> list[str]:
    """Those of `positions` that no narrow range, loop or spring holds. One between two free bodies holds neither."""
    coordinates, nodes = kinematics.system.mechanism.coordinates, kinematics.pose.nodes
    free = set(coordinates) - _in_linkages(kinematics)
    wide = [coordinates[name] for name in positions if name in free and not _is_narrow(coordinates[name])]
    slides = [each for each in wide if each.kind == "translation"]
    on_ground = [slide for slide in slides if nodes[slide.name].turning.parent is None]

    def shifted(slide: Coordinate, together: list[Coordinate], distance: float) -> dict[str, float]:
        way = distance * nodes[slide.name].sign * slide.axis
        return {each.name: each.drawn + nodes[each.name].sign * float(each.axis @ way) for each in together}

    def is_held(slide: Coordinate) -> bool:
        if slide.name not in kinematics.freedoms.moving:
            return False
        effort = imbalance[kinematics.freedoms.moving.index(slide.name)]
        groups = [[slide], *([on_ground] if slide in on_ground else [])]
        poses = [shifted(slide, group, way) for group in groups for way in (FAR, 10 * FAR, -FAR, -10 * FAR)]
        drawn, *efforts = kinematics.probe.posed(effort, [{}, *poses]).ravel().tolist()
        changes = [abs(each - drawn) for each in efforts]
        return all(further > 5 * far > 1e-3 for far, further in zip(changes[::2], changes[1::2], strict=True))

    winding = [each.name for each in wide if each.kind == "rotation" and each.range]  # the others count their turns
    return [*(slide.name for slide in slides if not is_held(slide)), *winding]


def integrating_states(system: System, rates: ca.SX) -> list[str]:
    """The model's own states that change, and have no way back to their own rates. An odometer is one."""
    symbols, changes = [state.symbol for state in system.states.values()], rates.nonzeros()
    reads = np.array([uses(change, symbols) for change in changes], bool).reshape(len(symbols), len(symbols))
    reaches = reads
    for _ in symbols:
        reaches = reaches | reaches @ reads
    states = zip(system.states, changes, reaches.diagonal(), strict=True)
    return [name for name, change, fades in states if name in system.model.states and not (fades or change.is_zero())]


def _is_narrow(coordinate: Coordinate) -> bool:
    return coordinate.range is not None and max(map(abs, coordinate.range)) <= NARROW


def _in_linkages(kinematics: Kinematics) -> set[str]:
    """The coordinates that a loop limits. Gears and racks set no limit."""
    couplings, parametrisation = kinematics.system.mechanism.couplings, kinematics.parametrisation
    groups = [group for group in parametrisation.loops.groups if not set(group.joints) <= set(couplings)]
    return {name for group in [*groups, *(curve.group for curve in parametrisation.curves)] for name in group.names}
