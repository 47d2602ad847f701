"""Every variable of the tree, with its rate and acceleration, from the independent positions and speeds."""

import math
from collections.abc import Mapping

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.axes import SOLVED, Axes
from kinobs_codegen.mechanics.blocks import solve_blocks, split
from kinobs_codegen.mechanics.closures import position_equations, slip_equations
from kinobs_codegen.mechanics.loop_solver import LoopSolver
from kinobs_codegen.mechanics.parametrisation import Parametrisation
from kinobs_codegen.mechanics.pose import Pose
from kinobs_codegen.mechanics.probe import Probe
from kinobs_codegen.mechanics.tracks import track_of
from kinobs_codegen.physics.motion import Travel
from kinobs_codegen.symbolic.vectors import Expression, entries, stack, zeros

Variables = dict[str, Expression]


class Kinematics:
    """Expressions are in the pose's symbols, the tracks' symbols, and `positions`, `speeds` and `accelerations`."""

    def __init__(self, parametrisation: Parametrisation) -> None:
        self.parametrisation, self.freedoms = parametrisation, parametrisation.freedoms
        self.system, tree = parametrisation.loops.system, parametrisation.loops.tree
        sources = self._sources()
        self.pose = pose = Pose(tree, Axes(self.system, tree, sources))
        self.probe = Probe(self.system, pose)
        self.tracks = [track_of(curve, pose) for curve in parametrisation.curves]
        for track in self.tracks:
            self.probe.set(track.symbols.nonzeros(), track.sample(np.array([track.curve.drawn]))[:, 0])
        self.free = [name for name in pose.names if name not in sources]
        solved = [name for name in pose.names if sources.get(name) == SOLVED]
        equations = position_equations(self.system.mechanism, pose)
        self.solver = LoopSolver(equations, solved, pose, self.probe, parametrisation.loops.groups)

        self.positions = {name: ca.SX.sym(f"z_{name}") for name in self.freedoms.positions}
        self.speeds = stack(ca.SX.sym(name) for name in self.freedoms.speeds)
        self.accelerations = stack(ca.SX.sym(f"{name}_change") for name in self.freedoms.speeds)
        self.drivers = self._drivers()
        """How each independent or prescribed coordinate moves."""
        self.rates, self.second_rates = self._spread(self.drivers)

    def values(self) -> Variables:
        """Of the variables that need no solving."""
        found = self.pose.variables({name: self.drivers[name].value for name in self.free})
        for track in self.tracks:
            along = self.drivers[track.curve.parameter].value
            found |= {name: track.slopes[name] * along + wave.value for name, wave in track.waves.items()}
        return found

    def rates_for(self, drivers: Mapping[str, Expression], drift: Expression = 0) -> Variables:
        """Matrix R: the rate of every variable, for these rates of the drivers."""
        found = self._unsolved(drivers)
        return found | self.solver.rates(found, drift)

    def _unsolved(self, drivers: Mapping[str, Expression]) -> Variables:
        found = self.pose.variables({name: drivers[name] for name in self.free}, order=1)
        for track in self.tracks:
            along = drivers[track.curve.parameter]
            found |= {name: (track.slopes[name] + wave.rate) * along for name, wave in track.waves.items()}
        return found

    def _spread(self, drivers: Mapping[str, Travel]) -> tuple[Variables, Variables]:
        """Rates R z' and accelerations R z'' + R' z'. R depends on the pose alone, so it is formed once."""
        probes = {name: ca.SX.sym(f"unit_{name}") for name in drivers}
        linear = self.rates_for(probes)
        matrix = ca.sparsify(ca.jacobian(stack(linear.values()), stack(probes.values())))
        rates, second = (
            dict(zip(linear, entries(matrix @ stack(travel[order] for travel in drivers.values())), strict=True))
            for order in (1, 2)
        )
        for track in self.tracks:
            for name, wave in track.waves.items():
                second[name] += wave.acceleration * drivers[track.curve.parameter].rate ** 2
        for name, bias in self.solver.rates({}, self.solver.curvature(rates)).items():
            second[name] += bias
        return rates, second

    def _sources(self) -> dict[str, str]:
        loops = self.parametrisation.loops
        given = {*self.freedoms.positions, *(name for name, c in loops.coordinates.items() if c.prescribed)}
        sources = {name: SOLVED for name in loops.coordinates if name not in given}
        return sources | {name: curve.parameter for curve in self.parametrisation.curves for name in curve.group.names}

    def _drivers(self) -> dict[str, Travel]:
        coordinates = self.parametrisation.loops.coordinates
        drivers = {name: Travel(*c.prescribed) for name, c in coordinates.items() if c.prescribed}
        own = zip(self.freedoms.moving, self.speeds.nonzeros(), self.accelerations.nonzeros(), strict=True)
        drivers |= {name: Travel(self.positions[name], speed, change) for name, speed, change in own}
        rolled = [name for name in self.positions if name not in drivers]
        for name in rolled:
            drivers[name] = Travel(self.positions[name], ca.SX.sym(f"rate_{name}"), ca.SX.sym(f"change_{name}"))
        for yaw, pair in self.freedoms.headings.items():
            drivers |= _along_heading(drivers[yaw], {name: drivers[name] for name in pair})
        return self._roll(drivers, rolled) if rolled else drivers

    def _roll(self, drivers: dict[str, Travel], rolled: list[str]) -> dict[str, Travel]:
        """Solve the no-slip conditions for the rates and accelerations of the positions without a speed."""
        pose, (rates, second) = self.pose, self._spread(drivers)
        held = {name: ca.SX.sym(f"rate_{name}") for name in pose.names}
        slip = stack(equation.residual for equation in slip_equations(self.system.mechanism, pose, held))

        def with_rates(expression: ca.SX, values: Variables) -> ca.SX:
            return ca.substitute(expression, stack(held.values()), stack(values[name] for name in held))

        unknowns = [stack(drivers[name][order] for name in rolled) for order in (1, 2)]
        conditions = [
            with_rates(slip, rates),
            with_rates(pose.derivative(slip, held), rates) + with_rates(slip, second),
        ]
        jacobian = ca.jacobian(conditions[0], unknowns[0])
        blocks = split(jacobian, self.probe.drawn(jacobian))
        speed, change = (
            solve_blocks(blocks, jacobian, -ca.substitute(condition, unknown, zeros(len(rolled))))
            for condition, unknown in zip(conditions, unknowns, strict=True)
        )
        solved = stack([speed, ca.substitute(change, unknowns[0], speed)])
        return {
            name: Travel(*ca.substitute(list(travel), [stack(unknowns)], [solved])) for name, travel in drivers.items()
        }

    def period(self, name: str) -> float:
        """After how much an independent position brings the pose back, or zero if it stays within bounds."""
        for track in self.tracks:
            if track.curve.parameter == name:
                return track.curve.period
        coordinate = self.system.mechanism.coordinates[name]
        return math.tau if coordinate.kind == "rotation" and not coordinate.range else 0.0


def _along_heading(yaw: Travel, slides: dict[str, Travel]) -> dict[str, Travel]:
    x, y = slides.values()
    turn = ca.blockcat([[ca.cos(yaw.value), -ca.sin(yaw.value)], [ca.sin(yaw.value), ca.cos(yaw.value)]])
    rates = turn @ stack([x.rate, y.rate])
    changes = turn @ stack([x.acceleration - yaw.rate * y.rate, y.acceleration + yaw.rate * x.rate])
    return {name: Travel(slides[name].value, rates[index], changes[index]) for index, name in enumerate(slides)}
