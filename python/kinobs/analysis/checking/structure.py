"""The degrees of freedom, and the loops with their redundant constraints."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from kinobs.analysis.checking.findings import DegreeOfFreedom, Loop
from kinobs_codegen.mechanics.loops import Group, Loops, rank
from kinobs_codegen.mechanics.reduction import Reduced
from kinobs_codegen.mechanics.tree import Cut, between


def freedoms(reduced: Reduced) -> list[DegreeOfFreedom]:
    chosen, own = reduced.parametrisation.chosen, reduced.parametrisation.freedoms
    coordinates = reduced.system.mechanism.coordinates
    return [
        DegreeOfFreedom(
            name,
            coordinates[name].unit,
            has_speed=name in chosen.moving,
            in_state=used in reduced.positions,
            replaced_by=None if used == name else used,
        )
        for name, used in zip(chosen.positions, own.positions, strict=True)
    ]


def loops_of(reduced: Reduced) -> list[Loop]:
    loops, found = reduced.parametrisation.loops, []
    cuts = {cut.name: cut for cut in loops.tree.cuts}
    iterated = reduced.iterated()
    mapped = [curve.group for curve in reduced.parametrisation.curves]
    for joints, groups in _clusters(loops):
        constraints = sum((3 if cuts[name].is_ball else 6) if name in cuts else 1 for name in joints)
        redundant = constraints - sum(rank(group.jacobian()) for group in groups)
        out_of_plane = sum(_out_of_plane(cuts[name], loops) for name in joints if name in cuts)
        methods: list[Any] = [
            "map" if group in mapped else "newton" if iterated & set(group.names) else "closed form" for group in groups
        ]
        names = [name for group in groups for name in group.names]
        found.append(Loop(joints, names, constraints, redundant, min(out_of_plane, redundant), sorted(set(methods))))
    return found


def _clusters(loops: Loops) -> Iterator[tuple[list[str], list[Group]]]:
    """One joint's equations may fall into several groups, or, where nothing can move against them, into none."""
    order = list(dict.fromkeys(equation.joint for equation in loops.equations))
    clusters = [{name} for name in order]
    for group in loops.groups:
        touched = [cluster for cluster in clusters if cluster & set(group.joints)]
        clusters = [cluster for cluster in clusters if cluster not in touched] + [set().union(*touched)]
    for joints in sorted((sorted(cluster, key=order.index) for cluster in clusters), key=lambda c: order.index(c[0])):
        yield joints, [group for group in loops.groups if group.joints[0] in joints]


def _out_of_plane(cut: Cut, loops: Loops) -> int:
    """A loop that moves in a plane needs no holding across it: one translation and, but for a ball, two rotations."""
    moves = [c for node in between(cut.end, loops.tree.carriers[cut.joint.child])[1] for c in node.coordinates]
    hinges = [move.axis for move in moves if move.kind != "translation"]
    slides = np.reshape([move.axis for move in moves if move.kind == "translation"], (-1, 3))
    is_planar = rank(np.array(hinges)) == 1 and not rank(slides @ hinges[0][:, None]) if hinges else rank(slides) == 2
    return is_planar * (1 if cut.is_ball else 3)
