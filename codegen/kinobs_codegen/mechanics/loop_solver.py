"""Finds the variables that loops determine, block by block, each in the cheapest form that suits it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import casadi as ca

from kinobs_codegen.mechanics.blocks import SMALL_BLOCK, Block, solve, solve_blocks, split, volume
from kinobs_codegen.mechanics.closed_forms import NEAR_SINGULAR, closed_form
from kinobs_codegen.mechanics.closures import Equation, derivatives
from kinobs_codegen.mechanics.gimbals import gimbals
from kinobs_codegen.mechanics.loops import Group
from kinobs_codegen.mechanics.memory import Memory
from kinobs_codegen.mechanics.pivots import reachable_poses, safe_pivots
from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.mechanics.probe import Probe
from kinobs_codegen.symbolic.graphs import reusable, uses
from kinobs_codegen.symbolic.polynomials import in_powers_of
from kinobs_codegen.symbolic.vectors import Expression, stack, zeros

NEWTON_STEPS = {"single": 3, "double": 6}
LONGEST_STEP = 0.5
CLOSED = 1e-4
"""A loop whose residual passes this share of the mechanism's size has not been closed."""


class Closure(NamedTuple):
    definitions: list[tuple[ca.SX, ca.SX]]
    """Pose symbols and their values, each in terms of the other variables and those before it."""
    margins: list[ca.SX]
    """One is below zero where a block is nearly singular, on another branch or not closed, or a gimbal locks."""


class LoopSolver:
    def __init__(
        self, equations: list[Equation], names: list[str], pose: Pose, probe: Probe, groups: list[Group]
    ) -> None:
        self.names, self._pose, self._probe = names, pose, probe
        self._mapped = {name for group in groups if group.mobility == 1 for name in group.names} - set(names)
        unknown = [symbol for name in names for symbol in pose.symbols_of(name)]
        self.equations = equations = [equation for equation in equations if any(uses(equation.residual, unknown))]
        self.residuals = stack(equation.residual for equation in equations)
        self._held = {name: ca.SX.sym(f"rate_{name}") for name in pose.names}
        self._rate, self._curvature, self.jacobian = derivatives(equations, pose, self._held)
        self._jacobian = self.jacobian[:, [pose.names.index(name) for name in names]]
        blocks = split(self._pattern(), probe.drawn(self._jacobian))
        self._blocks = [self._with_inverse(self._with_pivots(block, groups)) for block in blocks]

    def rates(self, others: Mapping[str, Expression], drift: Expression = 0) -> dict[str, ca.SX]:
        """Rates that keep the loops closed, when the other variables have these and the residuals also `drift`."""
        found = solve_blocks(self._blocks, self._jacobian, -(self._at(self._rate, others) + drift))
        return dict(zip(self.names, found.nonzeros(), strict=True))

    def response(self) -> ca.SX:
        """The rates of all variables, for a unit drift of each residual."""
        drift = ca.SX.sym("drift", self.residuals.numel())
        found = self.rates({}, drift)
        return ca.sparsify(ca.jacobian(stack(found.get(name, 0) for name in self._pose.names), drift))

    def curvature(self, rates: Mapping[str, ca.SX]) -> ca.SX:
        """The residuals' second derivative while no variable accelerates."""
        return self._at(in_powers_of(stack(self._held.values()), self._curvature), rates)

    def positions(self, memory: Memory, scales: Mapping[str, float], size: float, precision: str) -> Closure:
        closure = Closure([], self._gimbal_margins())
        for block in self._blocks:
            names, residuals = [self.names[column] for column in block.columns], self.residuals[block.rows]
            jacobian = self._jacobian[block.rows, block.columns]
            found = closed_form(residuals, names, self._pose, self._probe)
            if found:
                values = [self._from_direction(name, found.values[name], memory) for name in names]
            else:
                moves = dict(zip(names, solve(jacobian, residuals, block.pivots).nonzeros(), strict=True))
                values = self._newton(self._pose.value_rates(moves), names, memory, scales, NEWTON_STEPS[precision])
                closure.margins.append((CLOSED * size) ** 2 - ca.sumsqr(residuals))
            if found and found.margin is not None:
                closure.margins.append(found.margin)
            else:
                determinant = volume(jacobian, block.pivots)
                closure.margins.append(determinant / self._probe.drawn(determinant).item() - NEAR_SINGULAR)
            symbols = stack(symbol for name in names for symbol in self._pose.symbols_of(name))
            closure.definitions.append((symbols, stack(values)))
        return closure

    def iterated(self) -> list[str]:
        """The variables that have no closed form, and so take Newton steps."""
        blocks = [(self.residuals[block.rows], [self.names[i] for i in block.columns]) for block in self._blocks]
        return [name for block in blocks if not closed_form(*block, self._pose, self._probe) for name in block[1]]

    def _gimbal_margins(self) -> list[ca.SX]:
        """A loop with one degree of freedom is followed along its curve, which passes a lock or ends before it."""
        pose, margins = self._pose, []
        for gimbal in gimbals(pose.axes.system, pose.tree):
            if (name := gimbal.middle.name) not in self._mapped:
                in_variable = gimbal._replace(lock=pose.variable(name, gimbal.lock, {}))
                margins.append(in_variable.margin(pose.cos[name], pose.sin[name]))
        return margins

    def _at(self, expression: ca.SX, rates: Mapping[str, Expression]) -> ca.SX:
        return ca.substitute(expression, stack(self._held.values()), stack(rates.get(name, 0) for name in self._held))

    def _pattern(self) -> ca.SX:
        """The Jacobian's, with the three parameters of a rotation matrix kept in one block."""
        pattern = ca.DM(ca.sparsify(self._jacobian).sparsity(), 1).full()
        for node in self._pose.matrices:
            columns = [self.names.index(coordinate.name) for coordinate in node.coordinates]
            pattern[:, columns] = pattern[:, columns].max(axis=1, keepdims=True)
        return ca.SX(ca.DM(pattern))

    def _with_inverse(self, block: Block) -> Block:
        """A platform's block is solved for so many columns that its inverse pays."""
        if not any(self._pose.nodes[self.names[column]] in self._pose.matrices for column in block.columns):
            return block
        unit = ca.SX.eye(len(block.rows))
        return replace(block, inverse=solve(self._jacobian[block.rows, block.columns], unit, block.pivots))

    def _with_pivots(self, block: Block, groups: list[Group]) -> Block:
        if not len(block.rows) == len(block.columns) > SMALL_BLOCK:
            return block
        group = next(group for group in groups if self.names[block.columns[0]] in group.names)
        if poses := reachable_poses(group, set(group.names) - set(self.names)):
            return replace(
                block, pivots=safe_pivots(self._probe.posed(self._jacobian[block.rows, block.columns], poses))
            )
        return block

    def _from_direction(self, name: str, found: ca.SX, memory: Memory) -> ca.SX:
        if found.is_scalar():
            return self._pose.values_of(name, found)
        last = memory.slot(f"last_{name}", self._probe.variables[name])
        angle = last.symbol + ca.remainder(ca.atan2(found[1], found[0]) - last.symbol, math.tau)
        return self._pose.values_of(name, memory.follow_angle(last, angle), found)

    def _newton(
        self, step: ca.SX, names: list[str], memory: Memory, scales: Mapping[str, float], steps: int
    ) -> list[ca.SX]:
        """A fixed number of steps from where the loop was last closed."""
        slots = [memory.slot(f"last_{name}", self._probe.variables[name]) for name in names]
        moved = stack(ca.SX.sym(f"moved_{name}") for name in names)
        wholes = {}
        for name, slot, move in zip(names, slots, moved.nonzeros(), strict=True):
            slot.following = slot.symbol + move
            wholes[name] = memory.follow_angle(slot, slot.following) if name in self._pose.cos else slot.following
        values = self._pose.values_together(wholes)
        symbols = stack(symbol for name in names for symbol in self._pose.symbols_of(name))
        step /= ca.sqrt(ca.fmax(1, ca.sumsqr(step / (LONGEST_STEP * ca.DM([scales[name] for name in names])))))
        improve = reusable(f"close_{names[0]}", [moved], moved - ca.substitute(step, symbols, stack(values)), limit=60)
        solution = reduce(lambda guess, _: improve(guess), range(steps), zeros(len(names)))
        for slot in memory.slots:
            slot.following = ca.substitute(slot.following, moved, solution)
        return ca.substitute(values, [moved], [solution])
