"""Changes the independent coordinates as a motion goes on, so that it never meets their dead points."""

from functools import cached_property

import casadi as ca
import numpy as np
from scipy.linalg import qr

from kinobs.reference import rotations
from kinobs.reference.reduced import Quantity, Reduced
from kinobs_codegen.physics.freedoms import Freedoms
from kinobs_codegen.symbolic.vectors import Floats, stack

MAX_LEVERAGE = 4.0
"""How many times as fast as a degree of freedom another coordinate may move."""
MAX_TURN = 1.0
"""Radians by which an attitude may leave the origin from which it counts."""


class Chart:
    """One choice of freedoms, and what a simulation asks of it."""

    def __init__(self, reduced: Reduced, recorded: ca.SX) -> None:
        self.reduced, self.freedoms, equations = reduced, reduced.freedoms, reduced.equations
        self.record, self.signals = reduced.quantity(recorded), reduced.quantity(equations.scene.signals())
        names = [*self.freedoms.positions, *self.freedoms.moving]
        scales = np.outer(1 / equations.scales(equations.system.mechanism.coordinates), equations.scales(names))
        leverage = ca.horzcat(*reduced.form.leverage()) * scales
        self.leverage = reduced.quantity(ca.vec(leverage))
        self.strain = reduced.quantity(stack([ca.mmax(stack([0, ca.vec(ca.fabs(leverage))])), self._overturn()]))

    @cached_property
    def motion(self) -> Quantity:
        """The pose, velocities and attitudes, each attitude taken the short way round."""
        natural = self.reduced.equations.natural
        turns = natural.quaternions.values()
        short = stack(ca.if_else(turn[0] < 0, -turn, turn) for turn in turns)
        return self.reduced.quantity(stack([ca.substitute(natural.pose, stack(turns), short), natural.velocity, short]))

    def _overturn(self) -> ca.SX:
        """Above zero once an attitude is far from its origin, or more than half a turn from the drawn one."""
        form = self.reduced.form
        turns = ca.reshape(stack(form.natural.quaternions.values()), len(rotations.NO_TURN), -1)
        nearness = ca.sum1(turns * ca.reshape(form.origins, turns.shape))
        return ca.mmax(stack([0, ca.vec(np.cos(MAX_TURN / 2) - nearness), ca.vec(-turns[0, :])]))


class Atlas:
    """`recorded` is a column of expressions that every chart can evaluate."""

    def __init__(self, reduced: Reduced, recorded: ca.SX) -> None:
        self.chart, self._recorded, self._limit = Chart(reduced, recorded), recorded, MAX_LEVERAGE
        self._charts = {(reduced.freedoms.positions, reduced.freedoms.speeds): self.chart}

    def review(self, x: Floats, u: Floats, p: Floats, t: float) -> Floats | None:
        """If the chart has become a poor one, move to a better one and give x in it."""
        leverage, overturn = self.chart.strain(x, u, p, t)
        if leverage <= self._limit and overturn <= 0:
            return None
        x = self._move(self.chart, x, u, p, t)
        x = self._move(self._best_chart(x, u, p, t), x, u, p, t)
        self._limit = max(MAX_LEVERAGE, 2 * self.chart.strain(x, u, p, t)[0])
        return x

    def _move(self, chart: Chart, x: Floats, u: Floats, p: Floats, t: float) -> Floats:
        equations = chart.reduced.equations
        ends = np.cumsum([equations.natural.pose.numel(), equations.natural.velocity.numel()])
        pose, velocity, origins = np.split(self.chart.motion(x, u, p, t), ends)
        self.chart = chart
        return chart.reduced.place(pose, velocity, x[len(x) - equations.states.numel() :], p, origins)

    def _best_chart(self, x: Floats, u: Floats, p: Floats, t: float) -> Chart:
        reduced = self.chart.reduced
        names = list(reduced.system.mechanism.coordinates)
        leverage = self.chart.leverage(x, u, p, t).reshape(-1, len(names))
        by_position, by_speed = np.split(leverage, [len(reduced.freedoms.positions)])
        freedoms = Freedoms(_pivots(by_position, names), _pivots(by_speed, names))
        if (key := (freedoms.positions, freedoms.speeds)) not in self._charts:
            self._charts[key] = Chart(Reduced(reduced.system, freedoms, reduced.equations), self._recorded)
        return self._charts[key]


def _pivots(motions: Floats, names: list[str]) -> tuple[str, ...]:
    """The coordinates that tell these motions, one in each row, apart best."""
    if not motions.size:
        return ()
    order = qr(np.linalg.qr(motions.T)[0].T, mode="r", pivoting=True)[1]
    return tuple(names[index] for index in sorted(order[: len(motions)]))
