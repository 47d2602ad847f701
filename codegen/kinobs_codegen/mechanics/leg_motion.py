"""The motion of a leg and the loads on its neighbours, from its two ends alone: with no angle and no trigonometry."""

from collections.abc import Iterator
from typing import NamedTuple

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.closures import Strut
from kinobs_codegen.mechanics.frames import Frames
from kinobs_codegen.mechanics.reactions import inertial_wrench
from kinobs_codegen.physics.legs import End, Leg, is_round, scattered
from kinobs_codegen.physics.motion import Frame, Loads, Travel, Wrench
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import stack, tidy, unit, zeros


class _Need(NamedTuple):
    """What one half of a leg needs for its motion: a force at its end, and a moment about that.

    Most of both is a weighted sum of four vectors: the accelerations of the two ends less gravity, the rate of the gap
    between them, and the gap. The weights depend on the leg's length alone, which keeps the derivatives short.
    """

    force_weights: ca.SX
    bending_weights: ca.SX
    """The moment is the leg's axis × their sum."""
    force: ca.SX
    torque: ca.SX
    axial: ca.SX
    """The inertia of its round bodies about the axis. `torque` leaves out what that needs."""


class _Twist(NamedTuple):
    """A leg's spin about its own axis, as its guide forces it."""

    rate: ca.SX
    change: ca.SX
    normal: ca.SX
    """The direction about which the guide lets the leg no turn. Its part along the leg is one."""
    lever: ca.SX
    """The leg's axis × the normal."""


class LegMotion:
    """A rod counts as its first half."""

    def __init__(self, leg: Leg, system: System, frames: Frames, gravity: ca.SX, tolerance: float) -> None:
        self.leg, self._strut, self._system, self._tolerance = leg, Strut.of(leg, system.scope), system, tolerance
        self._neighbours = {end: frames.bodies[end.neighbour] for end in leg.ends}
        self._points = {end: self._neighbours[end].point(end.joint.at) for end in leg.ends}
        self._halves, self._drawn_axis = leg.ends[: 2 if leg.slide else 1], tidy(unit(leg.span))
        gap, length = self._strut.gap(frames), self._strut.length(frames)
        self._inverse, self._gap, self._length, self._gravity = 1 / length.value, gap, length, gravity
        self._scope = scattered(system.scope, with_tolerances=True)
        self._vectors = ca.horzcat(
            *(each.acceleration - gravity for each in self._points.values()), gap.rate, gap.value
        )
        stretching = length.rate * self._inverse
        swinging = stack([-1, 1, -2 * stretching, 2 * stretching**2 - length.acceleration * self._inverse])
        self._swinging = swinging * self._inverse
        """The weights of the axis's acceleration."""
        axis = gap.value * self._inverse
        rate = (gap.rate - length.rate * axis) * self._inverse
        self._axis = Travel(axis, rate, self._vectors @ self._swinging)
        self.multiplier = ca.SX.sym("multiplier")
        """Of the constraint on its length. Its force is part of the loads, where it costs nothing."""
        self._twists = {guide: self._twist(guide) for guide in dict.fromkeys(map(leg.guide, leg.ends))}
        self._guided = {guide: self._frame(guide) for guide in self._twists}
        self.frames = {name: self._frame_at(end) for end in self._halves for name in end.bodies}
        self._on_neighbours: dict[End, list[Wrench]] = {end: [] for end in leg.ends}
        self._needs: dict[End, _Need] = {}

    def coordinates(self) -> Iterator[tuple[str, Travel]]:
        """The angles of its guides, each within half a turn of its drawn value."""
        for guide in self._guided:
            (parent, child), moves = self._sides(guide), guide.joint.coordinates
            inner, outer = parent.direction(moves[0].axis), child.direction(moves[-1].axis)
            spin = child.angular_velocity - parent.angular_velocity
            rates = [ca.dot(dual, spin) for dual in self._duals(guide)]
            change = child.angular_acceleration - parent.angular_acceleration - ca.cross(parent.angular_velocity, spin)
            if guide.is_hinge:
                angles = [_angle(parent.direction(self._drawn_axis), self._axis.value, inner)]
            else:
                change -= rates[0] * rates[1] * ca.cross(inner, outer)
                angles = [
                    _angle(parent.direction(moves[1].axis), outer, inner),
                    _angle(inner, child.direction(moves[0].axis), outer),
                ]
            for move, angle, rate, dual in zip(moves, angles, rates, self._duals(guide), strict=True):
                yield move.name, Travel(move.drawn + angle, rate, ca.dot(dual, change))

    def pass_on(self, loads: Loads) -> Loads:
        """The loads with those on this leg, its weight and its inertia moved to its neighbours and its stroke.

        They differ from the true ones by a force along the leg, or across its hinge, which its constraints take up.
        """
        axis = self._axis.value
        self._needs = {end: self._need(end, loads) for end in self._halves}
        bending = zeros()
        for guide, twist in self._twists.items():
            needs = [need for end, need in self._needs.items() if self.leg.guide(end) is guide]
            driving, axial = self._driving(guide, loads), sum(need.axial for need in needs)
            torque = sum(need.torque for need in needs) - driving
            held = ca.dot(torque, axis) + axial * twist.change
            gyroscopic = ca.cross(self._gap.rate, axis) * (axial * twist.rate * self._inverse)
            bending += ca.cross(torque, axis) + held * twist.lever + gyroscopic
            self._on_neighbours[guide].append(
                Wrench(zeros(), -held * twist.normal - driving, self._points[guide].value)
            )
        weights = sum(need.bending_weights for need in self._needs.values()) * self._inverse
        weights[3] += self.multiplier / self._strut.drawn_length
        across = bending * self._inverse
        for end, sign in zip(self.leg.ends, (1, -1), strict=True):
            need = self._needs.get(end, _Need(zeros(4), zeros(4), zeros(), zeros(), ca.SX(0)))
            force = self._vectors @ (sign * weights - need.force_weights) + (sign * across - need.force)
            self._on_neighbours[end].append(Wrench(force, zeros(), self._points[end].value))
        angles = {move.name for end in self.leg.ends for move in end.joint.coordinates}
        wrenches = [(body, wrench) for body, wrench in loads.wrenches if body not in self.frames]
        wrenches += [(end.neighbour, wrench) for end, own in self._on_neighbours.items() for wrench in own]
        efforts = [(name, effort) for name, effort in loads.efforts if name not in angles]
        if stroke := self.leg.stroke:  # what `across` has is at right angles to the leg
            along = (
                ca.dot(self._vectors[:, :2] @ weights[:2], axis)
                + weights[2] * self._length.rate
                + weights[3] * self._length.value
            )
            efforts.append((stroke.name, self._strut.sign * along))
        return Loads(wrenches, efforts)

    def reaction(self, joint: str, held: Wrench) -> Wrench:
        """`held` is what its constraints exert on its second neighbour."""
        totals = {}
        for end, sign in zip(self.leg.ends, (-1, 1), strict=True):
            own = [*self._on_neighbours[end], Wrench(sign * held.force, sign * held.torque, held.position)]
            point = self._points[end].value
            totals[end] = Wrench(sum(w.force for w in own), sum(w.moment_about(point) for w in own), point)
            if joint == end.name:
                way = 1 if end.joint.child == end.neighbour else -1
                return Wrench(way * totals[end].force, way * totals[end].torque, point)
        need, (force, torque, point) = self._needs[self.leg.ends[1]], totals[self.leg.ends[1]]
        (axis, rate, _), twist = self._axis, self._twists[self.leg.guide(self.leg.ends[1])]
        bending = ca.cross(axis, self._vectors @ need.bending_weights) + need.axial * (
            twist.change * axis + twist.rate * rate
        )
        return Wrench(force + need.force + self._vectors @ need.force_weights, torque + need.torque + bending, point)

    def _twist(self, guide: End) -> _Twist:
        """The leg spins about its own axis just so that it does not turn about the guide's normal."""
        (axis, rate, acceleration), neighbour = self._axis, self._neighbours[guide]
        (inner, outer, along), carried = self._guide_axes(guide), neighbour.angular_velocity
        if guide.is_hinge:
            change = ca.dot(neighbour.angular_acceleration, axis) + ca.dot(carried, rate)
            return _Twist(ca.dot(carried, axis), change, axis, zeros())
        if along.is_zero() and _cosine(guide, self._tolerance).is_zero():
            return self._square_twist(inner, neighbour)
        normal, swing = ca.cross(inner, outer), ca.cross(axis, rate)
        scale = 1 / ca.dot(axis, normal)
        twist = ca.dot(carried - swing, normal) * scale
        spin, across = swing + twist * axis, ca.cross(axis, acceleration) + twist * rate
        turning = ca.cross(ca.cross(carried, inner), outer) + ca.cross(inner, ca.cross(spin, outer))
        change = (ca.dot(neighbour.angular_acceleration - across, normal) + ca.dot(carried - spin, turning)) * scale
        return _Twist(twist, change, normal * scale, ca.cross(axis, normal) * scale)

    def _square_twist(self, inner: ca.SX, neighbour: Frame) -> _Twist:
        """The usual universal joint, whose axis in the leg is square to the leg and to `inner`, needs no root."""
        (axis, rate, _), carried, gap = self._axis, neighbour.angular_velocity, self._gap
        lean, side, inner_rate = ca.dot(inner, axis), ca.cross(inner, axis), ca.cross(carried, inner)
        normal, scale, stretching = axis - lean * inner, 1 / (1 - lean**2), self._length.rate * self._inverse
        sway = ca.dot(gap.rate, side) * self._inverse
        sway_rate = ca.dot(gap.acceleration, side) * self._inverse - 2 * stretching * sway
        sway_rate += ca.dot(rate, ca.cross(inner_rate, axis))
        lean_rate = ca.dot(inner, gap.rate) * self._inverse - stretching * lean + ca.dot(inner_rate, axis)
        twist = (ca.dot(carried, normal) + lean * sway) * scale
        change = ca.dot(neighbour.angular_acceleration, normal) + ca.dot(carried, rate - lean_rate * inner)
        change += lean * sway_rate + lean_rate * (sway + 2 * lean * twist)
        return _Twist(twist, change * scale, normal * scale, side * (lean * scale))

    def _frame(self, guide: End) -> Frame:
        (axis, rate, acceleration), twist = self._axis, self._twists[guide]
        _, outer, along = self._guide_axes(guide)
        drawn = tidy(_triad(self._drawn_axis, ca.SX(ca.DM(guide.axes[-1])), along))
        spin = ca.cross(axis, rate) + twist.rate * axis
        change = ca.cross(axis, acceleration) + twist.rate * rate + twist.change * axis
        return Frame(_triad(axis, outer, along) @ drawn.T, guide.joint.at, self._points[guide], spin, change)

    def _guide_axes(self, guide: End) -> tuple[ca.SX, ca.SX, ca.SX]:
        """The one in the neighbour; the one in the leg; and the cosine of the latter's angle to the leg."""
        axis, (drawn_inner, drawn_outer) = self._axis.value, (ca.SX(ca.DM(guide.axes[index])) for index in (0, -1))
        inner, along = self._neighbours[guide].direction(drawn_inner), ca.dot(drawn_outer, self._drawn_axis)
        if abs(self._scope.nominal_of(along)[0]) <= self._tolerance:
            along = ca.SX(0)
        if guide.is_hinge:
            return inner, inner, along
        lean, between = ca.dot(inner, axis), _cosine(guide, self._tolerance)
        scale = 1 / (1 - lean**2)
        p, q = (between - lean * along) * scale, (along - lean * between) * scale
        side = np.sign(self._system.scope.nominal_of(ca.dot(ca.cross(drawn_inner, self._drawn_axis), drawn_outer)))
        room = ca.sqrt(ca.fabs((1 - p * between - q * along) * scale))
        return inner, p * inner + q * axis + float(side[0]) * room * ca.cross(inner, axis), along

    def _frame_at(self, end: End) -> Frame:
        frame = self._guided[self.leg.guide(end)]
        return Frame(
            frame.rotation, end.joint.at, self._points[end], frame.angular_velocity, frame.angular_acceleration
        )

    def _sides(self, guide: End) -> tuple[Frame, Frame]:
        """The frames of the joint's first and second body."""
        neighbour, own = self._neighbours[guide], self._guided[guide]
        return (neighbour, own) if guide.joint.parent == guide.neighbour else (own, neighbour)

    def _duals(self, guide: End) -> list[ca.SX]:
        """For each of the joint's angles, the torque on its second body that a unit effort is."""
        (parent, child), moves = self._sides(guide), guide.joint.coordinates
        first, last = parent.direction(moves[0].axis), child.direction(moves[-1].axis)
        if guide.is_hinge:
            return [first]
        cosine = _cosine(guide, self._tolerance)
        return [(one - cosine * other) / (1 - cosine**2) for one, other in ((first, last), (last, first))]

    def _driving(self, guide: End, loads: Loads) -> ca.SX:
        """The torque on the leg of the efforts on a guide's angles."""
        duals = dict(zip((move.name for move in guide.joint.coordinates), self._duals(guide), strict=True))
        torque = sum((effort * duals[name] for name, effort in loads.efforts if name in duals), zeros())
        return torque if guide.joint.parent == guide.neighbour else -torque

    def _need(self, end: End, loads: Loads) -> _Need:
        frame = self._frame_at(end)
        felt = stack([*(float(each is end) for each in self.leg.ends), 0, 0])
        pushing, bending, force, torque, axial = zeros(4), zeros(4), zeros(), zeros(), ca.SX(0)
        for body in (self._system.mechanism.bodies[name] for name in end.bodies):
            if is_round(body, self.leg, self._scope, self._tolerance):
                reach = ca.dot(body.centre - end.joint.at, self._drawn_axis)
                along = ca.dot(self._drawn_axis, body.inertia @ self._drawn_axis)
                across = (ca.trace(body.inertia) - along) / 2
                pushing += body.mass * felt + body.mass * reach * self._swinging
                bending += body.mass * reach * felt + (body.mass * reach**2 + across) * self._swinging
                is_slender = self._scope.nominal_of(ca.fabs(along) - self._tolerance * across)[0] <= 0
                axial += 0 if is_slender else along
            else:
                own = inertial_wrench(body, frame, self._gravity)
                force, torque = force + own.force, torque + own.moment_about(frame.origin.value)
        for wrench in (wrench for name, wrench in loads.wrenches if name in end.bodies):
            force, torque = force - wrench.force, torque - wrench.moment_about(frame.origin.value)
        return _Need(pushing, bending, force, torque, axial)


def _cosine(guide: End, tolerance: float) -> ca.SX:
    """Of the angle between a universal joint's axes."""
    cosine = float(guide.axes[0] @ guide.axes[1])
    return ca.SX(cosine if abs(cosine) > tolerance else 0)


def _triad(axis: ca.SX, other: ca.SX, cosine: ca.SX) -> ca.SX:
    across = (other - cosine * axis) * (1 / ca.sqrt(1 - cosine**2))
    return ca.horzcat(axis, across, ca.cross(axis, across))


def _angle(start: ca.SX, end: ca.SX, axis: ca.SX) -> ca.SX:
    """Of the turn about `axis` that takes one vector to the other."""
    return ca.atan2(ca.dot(axis, ca.cross(start, end)), ca.dot(start, end) - ca.dot(start, axis) * ca.dot(end, axis))
