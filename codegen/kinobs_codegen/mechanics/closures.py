"""The equations that cut joints, links, gears and rolling contacts add to the tree's pose."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from typing import Self

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.frames import Frames, swing
from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.mechanics.tree import Cut, Node, between
from kinobs_codegen.physics.legs import Leg
from kinobs_codegen.physics.mechanism import Coordinate, Coupling, Link, Mechanism, Roller
from kinobs_codegen.physics.motion import Travel
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Floats, entries, numbers, stack, triad


@dataclass(frozen=True, eq=False)
class Strut(Link):
    """A link that stands for a leg. It is longer than drawn by `sign` times its stroke's travel."""

    stroke: Coordinate | None = None
    sign: int = 0
    hinge: tuple[int, Floats] | None = None
    """Which of its two bodies holds it in a plane, and that plane's normal."""

    @classmethod
    def of(cls, leg: Leg, scope: Scope) -> Self:
        (first, second), stroke = leg.ends, leg.stroke
        sign = int(np.sign(stroke.axis @ scope.nominal_of(leg.span))) if stroke else 0
        hinge = next(((side, end.axes[0]) for side, end in enumerate(leg.ends) if end.is_hinge), None)
        return cls((first.neighbour, second.neighbour), (first.joint.at, second.joint.at), stroke, sign, hinge)

    @property
    def drawn_length(self) -> ca.SX:
        return ca.norm_2(self.points[1] - self.points[0])

    def length(self, frames: Frames) -> Travel:
        if not self.stroke:
            return Travel(self.drawn_length, ca.SX(0), ca.SX(0))
        rates = (self.sign * each[self.stroke.name] for each in (frames.rates, frames.second_rates))
        return Travel(self.length_in(frames.pose), *rates)

    def length_in(self, pose: Pose) -> ca.SX:
        travel = pose.value[self.stroke.name] - self.stroke.drawn if self.stroke else 0
        return self.drawn_length + self.sign * travel

    def gap(self, frames: Frames) -> Travel:
        start, end = (frames.bodies[body].point(point) for body, point in zip(self.bodies, self.points, strict=True))
        return Travel(*(b - a for a, b in zip(start, end, strict=True)))


def as_strut(link: Link) -> Strut:
    return link if isinstance(link, Strut) else Strut(link.bodies, link.points)


@dataclass(frozen=True, eq=False)
class Equation:
    joint: str
    residual: ca.SX
    is_length: bool
    link: Link | None = None
    motion: Callable[[Frames], tuple[ca.SX, ca.SX]] | None = None
    """For a link, the residual's two derivatives. Cross products cost less than the derivatives of rotations."""
    is_stretch: bool = False


def position_equations(mechanism: Mechanism, pose: Pose) -> list[Equation]:
    found = [equation for cut in pose.tree.cuts for equation in _weld(cut, pose)]
    found += [each for name, link in mechanism.links.items() for each in _hold(name, as_strut(link), pose)]
    for name, coupling in mechanism.couplings.items():
        is_length = mechanism.coordinates[coupling.driven].kind == "translation"
        found.append(Equation(name, _backlash(coupling, mechanism, pose), is_length))
    return found + [Equation(name, _height(roller, pose), True) for name, roller in mechanism.rollers.items()]


def derivatives(equations: list[Equation], pose: Pose, rates: dict[str, ca.SX]) -> tuple[ca.SX, ca.SX, ca.SX]:
    """The residuals' rates, their second derivatives while no variable accelerates, and the rates' Jacobian."""
    symbols, held = stack(rates.values()), cache(lambda node: Frames.held(pose, node, rates))
    firsts, seconds, jacobians = [], [], [ca.SX(0, len(rates))]
    for equation in equations:
        if (link := equation.link) and equation.motion:
            frames = held(_Span(pose, *(pose.tree.carriers[body] for body in link.bodies)).root)
            (first, second), options = equation.motion(frames), {"allow_forward": False}
        else:
            first = pose.derivative(equation.residual, rates)
            second, options = pose.derivative(first, rates), {}
        firsts.append(first)
        seconds.append(second)
        jacobians.append(ca.jacobian(first, symbols, options))
    return stack(firsts), stack(seconds), ca.vertcat(*jacobians)


def derivatives_in(equations: list[Equation], frames: Frames) -> tuple[ca.SX, ca.SX]:
    """The residuals' first and second derivatives in the motion of these frames."""
    pairs = [
        each.motion(frames) if each.motion else (first := frames.derivative(each.residual), frames.derivative(first))
        for each in equations
    ]
    return stack(first for first, _ in pairs), stack(second for _, second in pairs)


def slip_equations(mechanism: Mechanism, pose: Pose, rates: dict[str, ca.SX]) -> list[Equation]:
    """The velocity over the plane of each wheel's contact, for these rates of the pose's variables."""
    found = []
    for name, roller in mechanism.rollers.items():
        centre, rotation = _wheel_on_plane(roller, pose)
        contact = rim(rotation @ pose.local(pose.tree.carriers[roller.body], roller.axis), ca.DM([0, 0, 1]), roller)
        turning = ca.reshape(pose.derivative(ca.vec(rotation), rates), 3, 3)
        slip = pose.derivative(centre, rates) + turning @ (rotation.T @ contact)
        found += [Equation(name, part, True) for part in entries(slip[:2])]
    return found


def rim(axis: ca.SX, normal: ca.SX, roller: Roller) -> ca.SX:
    """From a wheel's centre to its contact."""
    lean = ca.dot(axis, normal)
    return (axis * lean - normal) * (roller.radius / ca.sqrt(1 - lean**2))


class _Span:
    """Two nodes, seen from just far enough up the tree."""

    def __init__(self, pose: Pose, first: Node, second: Node) -> None:
        self._pose, self.nodes = pose, (first, second)
        self._ancestor, path = between(first, second)
        above = self._ancestor.turning
        continued = any(pose.axes.turns[node].previous is above for node in path if node in pose.axes.turns)
        self.root = pose.axes.turns[above].base if continued else above

    def gap(self, start: ca.SX, end: ca.SX) -> ca.SX:
        ends = [
            self._pose.reach(*pair, self._ancestor, self.root) for pair in zip(self.nodes, (start, end), strict=True)
        ]
        return ends[1] - ends[0]

    def rotation(self, which: int) -> ca.SX:
        return self._pose.rotation(self.nodes[which], self.root)


def _weld(cut: Cut, pose: Pose) -> list[Equation]:
    body = pose.tree.carriers[cut.joint.child]
    span = _Span(pose, cut.end, body)
    found = [Equation(cut.name, part, True) for part in entries(span.gap(cut.joint.at, cut.joint.at))]
    if cut.is_ball:
        return found
    twist = _planar_twist(cut.end.turning, body.turning, pose)
    if twist is not None:
        return [*found, Equation(cut.name, twist, False)]
    own, target = span.rotation(0), span.rotation(1) @ pose.local(body, pose.axes.of[cut.end])
    # The first two leave out a last hinge's angle, which then has the third to itself.
    return found + [Equation(cut.name, ca.dot(target[:, i], own[:, j]), False) for i, j in ((0, 2), (1, 2), (0, 1))]


def _planar_twist(first: Node, second: Node, pose: Pose) -> ca.SX | None:
    """The angle between two frames, where both turn about one axis from one base."""
    turns = pose.axes.turns

    def angle(node: Node) -> ca.SX:
        return pose.value[node.coordinates[0].name] - turns[node].drawn

    for one, other in ((first, second), (second, first)):
        if one in turns and turns[one].base is other:
            return angle(one)
    if first not in turns or second not in turns or turns[first].base is not turns[second].base:
        return None
    return angle(first) - angle(second) if abs(turns[first].plane - turns[second].plane).max() < 1e-12 else None


def _hold(name: str, strut: Strut, pose: Pose) -> Iterator[Equation]:
    span = _Span(pose, *(pose.tree.carriers[body] for body in strut.bodies))
    gap = span.gap(*strut.points)
    stretch = (ca.sumsqr(gap) - strut.length_in(pose) ** 2) / (2 * strut.drawn_length)
    yield Equation(name, stretch, True, strut, partial(_stretching, strut), is_stretch=True)
    if strut.hinge:
        side, drawn = strut.hinge
        normal = span.rotation(side) @ pose.local(span.nodes[side], drawn)
        offset = ca.dot(ca.DM(drawn), strut.points[1] - strut.points[0])
        yield Equation(name, ca.dot(normal, gap) - offset, True, strut, partial(_leaving_plane, strut, side, drawn))


def _stretching(strut: Strut, frames: Frames) -> tuple[ca.SX, ca.SX]:
    (gap, rate, acceleration), length = strut.gap(frames), strut.length(frames)
    first = ca.dot(gap, rate) - length.value * length.rate
    second = ca.sumsqr(rate) + ca.dot(gap, acceleration) - (length.rate**2 + length.value * length.acceleration)
    return first / strut.drawn_length, second / strut.drawn_length


def _leaving_plane(strut: Strut, side: int, drawn: Floats, frames: Frames) -> tuple[ca.SX, ca.SX]:
    (gap, rate, acceleration), frame = strut.gap(frames), frames.bodies[strut.bodies[side]]
    normal = frame.direction(drawn)
    turning = ca.cross(frame.angular_velocity, normal)
    first = ca.dot(normal, rate) + ca.dot(turning, gap)
    return first, ca.dot(normal, acceleration) + 2 * ca.dot(turning, rate) + ca.dot(swing(frame, normal), gap)


def _backlash(coupling: Coupling, mechanism: Mechanism, pose: Pose) -> ca.SX:
    names = coupling.driver, coupling.driven
    driver, driven = (pose.coordinate(name, pose.value) - mechanism.coordinates[name].drawn for name in names)
    return driven - coupling.ratio * driver


def _wheel_on_plane(roller: Roller, pose: Pose) -> tuple[ca.SX, ca.SX]:
    """The wheel's centre from its contact as drawn, and its rotation, in axes whose z is the plane's normal."""
    base = pose.tree.carriers[roller.on]
    span = _Span(pose, base, pose.tree.carriers[roller.body])
    to_plane = (span.rotation(0) @ pose.local(base, triad(roller.normal))).T
    contact = roller.centre + rim(ca.SX(ca.DM(roller.axis)), ca.DM(numbers(roller.normal)), roller)
    return to_plane @ span.gap(contact, roller.centre), to_plane @ span.rotation(1)


def _height(roller: Roller, pose: Pose) -> ca.SX:
    centre, rotation = _wheel_on_plane(roller, pose)
    lean = (rotation @ pose.local(pose.tree.carriers[roller.body], roller.axis))[2]
    return centre[2] - roller.radius * ca.sqrt(1 - lean**2)
