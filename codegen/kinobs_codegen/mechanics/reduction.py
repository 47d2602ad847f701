"""Reduces a system to x' = f(x) and y = h(x), with their derivatives: all that a filter needs of it."""

from contextlib import suppress
from dataclasses import dataclass, replace

import casadi as ca
import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.mechanics import maps
from kinobs_codegen.mechanics.choice import choose
from kinobs_codegen.mechanics.collection import Collector
from kinobs_codegen.mechanics.condensation import condense
from kinobs_codegen.mechanics.descriptor import Descriptor, derive_condensed, differentiate
from kinobs_codegen.mechanics.equations import Equations, MassMatrix, Quantities, derive, drawn_inertias
from kinobs_codegen.mechanics.frames import floating_base
from kinobs_codegen.mechanics.implicit import Balance, Implicit, Smooth
from kinobs_codegen.mechanics.kinematics import Kinematics, Variables
from kinobs_codegen.mechanics.loops import Loops
from kinobs_codegen.mechanics.memory import Memory, Slot
from kinobs_codegen.mechanics.parametrisation import Parametrisation, parametrise
from kinobs_codegen.mechanics.recursive import suits_recursion
from kinobs_codegen.mechanics.symmetry import ignorable
from kinobs_codegen.mechanics.tracks import Track
from kinobs_codegen.mechanics.travel import integrating_states, unbounded_positions
from kinobs_codegen.physics.system import System, symbols_of
from kinobs_codegen.symbolic.graphs import uses, work
from kinobs_codegen.symbolic.identities import simplified
from kinobs_codegen.symbolic.polynomials import in_powers_of
from kinobs_codegen.symbolic.vectors import Floats, stack

MAX_STATES = 128
MAX_COLLECTED = 24


@dataclass(frozen=True, eq=False)
class Reduced:
    """Expressions use `state`, the symbols of `memory`, and the system's time, inputs and parameters."""

    system: System
    parametrisation: Parametrisation
    positions: list[str]
    """The independent positions, less those that nothing depends on."""
    state: ca.SX
    """The positions, each within half a period of zero if it has one, and less its offset; the speeds; the system's
    states."""
    turns: dict[int, tuple[Slot, float]]
    """For each position that has a period, by its index: the count of whole periods, and the period."""
    offsets: dict[int, Slot]
    """For each other state that single precision could not follow far, by its index: the count of its whole units."""
    memory: list[Slot]
    rate: Smooth
    measurements: Smooth
    outputs: Smooth
    gathered_rate: ca.SX | None
    """The rate as a polynomial in the speeds, if that is short: dearer for one state, cheaper for many in one pose."""
    senses_acceleration: bool
    range_margins: ca.SX
    loop_margins: ca.SX
    inertias: Floats
    tables: list[maps.Table]
    kinematics: Kinematics
    """That of the mechanism without its legs, if it has any."""
    quantities: Quantities
    """Only for comments. One that the equations do without may be left with symbols that nothing defines."""

    @property
    def names(self) -> list[str]:
        return [*self.positions, *self.parametrisation.freedoms.speeds, *self.system.states]

    def iterated(self) -> set[str]:
        """The coordinates of the loops that take Newton steps."""
        solved, groups = set(self.kinematics.solver.iterated()), self.kinematics.parametrisation.loops.groups
        return {name for group in groups if solved & set(group.names) for name in group.names}

    @property
    def counts(self) -> dict[int, tuple[Slot, float]]:
        """The turns and the offsets, each with the size of what it counts."""
        return self.turns | {index: (slot, 1.0) for index, slot in self.offsets.items()}

    @property
    def periods(self) -> list[float]:
        return [self.turns[index][1] if index in self.turns else 0.0 for index in range(self.state.numel())]


def reduce_system(system: System, precision: str) -> Reduced:
    loops = Loops(system)
    if (count := len((chosen := choose(loops)).positions) + len(chosen.moving) + len(system.states)) > MAX_STATES:
        raise KinobsError(f"the observer would have {count} states, but the limit is {MAX_STATES}", "joints")
    with suppress(maps.UnfittableError):
        return _in_best_coordinates(parametrise(loops), precision)
    return _in_best_coordinates(parametrise(loops, tabulate=False), precision)


def _in_best_coordinates(parametrisation: Parametrisation, precision: str) -> Reduced:
    if not (condensed := condense(parametrisation, precision)):
        return _in_best_axes(Kinematics(parametrisation), precision)
    kinematics = Kinematics(condensed.parametrisation)
    equations, descriptor = derive_condensed(condensed, kinematics)
    reduced = _Reduction(kinematics, equations, precision, descriptor).reduced(collect=False)
    return replace(reduced, system=parametrisation.loops.system, parametrisation=parametrisation)


def _in_best_axes(kinematics: Kinematics, precision: str) -> Reduced:
    """A floating base's axes keep the zeros of what it carries, and the world's those of the road and of gravity."""
    bases = dict.fromkeys([kinematics.pose.tree.ground, floating_base(kinematics.pose)])
    found = [_reduced(kinematics, derive(kinematics, base), precision) for base in bases]
    best = min(found, key=lambda each: each.rate.effort) if len(found) > 1 else found[0]
    if not suits_recursion(kinematics):
        return best
    recursive = _reduced(kinematics, derive(kinematics, kinematics.pose.tree.ground, recursive=True), precision)
    return min(best, recursive, key=_operations)


def _operations(reduced: Reduced) -> int:
    """Of a usual step: the rate and the sensors with their Jacobians, and the rate once more."""
    both = reduced.rate.beside(reduced.measurements)
    return work(stack([both.value, *both.jacobian.nonzeros()])) + work(reduced.rate.value)


def _reduced(kinematics: Kinematics, equations: Equations, precision: str) -> Reduced:
    if len(kinematics.tracks) == 1 and not kinematics.solver.names:
        with suppress(maps.UnfittableError):
            return _Reduction(kinematics, equations, precision).reduced(collect=True)
    return _Reduction(kinematics, equations, precision).reduced(collect=False)


class _Reduction:
    def __init__(
        self, kinematics: Kinematics, equations: Equations, precision: str, descriptor: Descriptor | None = None
    ) -> None:
        self._kinematics, self._precision, system = kinematics, precision, kinematics.system
        self._descriptor = descriptor
        self._ignored = ignorable(kinematics, equations)
        self._positions = {name: ca.SX.sym(name) for name in kinematics.positions if name not in self._ignored}
        rates = zip(kinematics.positions, equations.position_rates.nonzeros(), strict=True)
        self._equations = replace(
            equations, position_rates=stack(rate for name, rate in rates if name in self._positions)
        )
        self._equations = self._settled(self._equations)
        self._memory, self._turns = Memory(precision), dict[int, tuple[Slot, float]]()
        self._offsets: dict[int, Slot] = {}
        if precision == "single":
            self._offset_states()
        self._mass = MassMatrix(self._equations.imbalance, kinematics)
        self._inertias = drawn_inertias(kinematics, self._mass)
        state = stack([*self._positions.values(), kinematics.speeds, symbols_of(system.states)])
        self._implicit = Implicit(state, ca.SX.sym("direction", state.numel()))
        self._maps: list[maps.Map] = []
        self._define_positions()

    def reduced(self, collect: bool) -> Reduced:
        kinematics, implicit = self._kinematics, self._implicit
        if collect:
            self._collect(kinematics.tracks[0])
        else:
            for track in kinematics.tracks:
                self._fit_waves(track)
        loop_margins, changes, drift = self._define_pose()
        equations, mass = self._equations, self._mass
        # Second-order integrators want the accelerations times half a step, and then share each coefficient.
        gathered = in_powers_of(kinematics.speeds, solved := mass.accelerations(), kinematics.system.step / 2)
        implicit.define(kinematics.accelerations, solved)
        if self._descriptor:
            change, (state_rates, measurements, outputs) = differentiate(self._descriptor, implicit, changes, drift)
        else:
            change = self._imbalance_change()
            state_rates, measurements, outputs = equations.state_rates, equations.measurements, equations.outputs
        implicit.balance = Balance(kinematics.accelerations, -change, mass)
        rate = stack([equations.position_rates, kinematics.accelerations, state_rates])
        for slot in self._memory.slots:
            slot.following = implicit.close(slot.following)
        return Reduced(
            kinematics.system,
            kinematics.parametrisation,
            list(self._positions),
            implicit.state,
            self._turns,
            self._offsets,
            self._memory.slots,
            Smooth(rate, implicit),
            Smooth(measurements, implicit),
            Smooth(outputs, implicit),
            None if gathered is solved else implicit.close(ca.substitute(rate, kinematics.accelerations, gathered)),
            any(uses(equations.measurements, kinematics.accelerations.nonzeros())),
            implicit.close(stack([equations.ranges, *(fitted.margin for fitted in self._maps)])),
            implicit.close(loop_margins),
            self._inertias,
            [fitted.table for fitted in self._maps],
            kinematics,
            self._quantities,
        )

    def _imbalance_change(self) -> ca.SX:
        """With the accelerations held."""
        kinematics, implicit, equations = self._kinematics, self._implicit, self._equations
        if equations.recursion.is_empty():
            return implicit.change(equations.imbalance)
        parts = ca.reshape(equations.recursion, kinematics.speeds.numel(), -1)
        joints = stack([*(kinematics.positions[name] for name in kinematics.freedoms.moving), kinematics.speeds])
        change = implicit.change(parts[:, 0]) + parts[:, 2:] @ implicit.change(joints)
        if kinematics.system.states:  # such as an estimated mass
            states = symbols_of(kinematics.system.states)
            change += ca.jtimes(parts[:, 1], states, implicit.change(states))
        return change

    def _settled(self, equations: Equations) -> Equations:
        """With the positions that nothing depends on as drawn, before any derivative is taken."""
        kinematics, pose = self._kinematics, self._kinematics.pose
        for name in self._ignored:
            equations = equations.substitute(
                kinematics.positions[name], ca.SX(kinematics.system.mechanism.coordinates[name].drawn)
            )
            turn = pose.axes.turns.get(pose.nodes[name])
            if not (turn and turn.previous):
                equations = equations.substitute(
                    stack(pose.symbols_of(name)), pose.values_of(name, kinematics.probe.variables[name])
                )
        # A descriptor's derivatives share the equations' parts as they are.
        return equations if self._descriptor else equations.like(simplified(equations.joined(), pose.circles))

    def _offset_states(self) -> None:
        system, first = self._kinematics.system, len(self._positions) + self._kinematics.speeds.numel()
        for name in integrating_states(system, self._equations.state_rates):
            offset, symbol = self._memory.count(f"offset_{name}"), system.states[name].symbol
            self._offsets[first + list(system.states).index(name)] = offset
            self._equations = self._equations.substitute(symbol, symbol + offset.total)
            self._descriptor = self._descriptor and self._descriptor.substitute(symbol, symbol + offset.total)

    def _define_positions(self) -> None:
        kinematics, implicit = self._kinematics, self._implicit
        candidates = list(self._positions) if self._precision == "single" else []
        unbounded = unbounded_positions(kinematics, self._equations.imbalance, candidates)
        for index, (name, within) in enumerate(self._positions.items()):
            whole = within
            if period := kinematics.period(name):
                self._turns[index] = self._memory.count(f"turns_{name}"), period
                whole = within + period * self._turns[index][0].total
            elif name in unbounded:
                self._offsets[index] = self._memory.count(f"offset_{name}")
                whole = within + self._offsets[index].total
            implicit.define(kinematics.positions[name], whole)
            implicit.vary(kinematics.positions[name], implicit.direction[index])
        for name in self._ignored:
            implicit.define(kinematics.positions[name], ca.SX(kinematics.system.mechanism.coordinates[name].drawn))

    def _define_pose(self) -> tuple[ca.SX, Variables, ca.SX]:
        """Returns the loops' margins, the variables' changes, and what the system's states do to the residuals."""
        kinematics, implicit, pose = self._kinematics, self._implicit, self._kinematics.pose
        for name, value in kinematics.values().items():
            implicit.define(stack(pose.symbols_of(name)), pose.values_of(name, value))
        loops = kinematics.parametrisation.loops
        closure = kinematics.solver.positions(self._memory, loops.scales, loops.size, self._precision)
        for symbols, values in closure.definitions:
            implicit.define(symbols, values)
        moves = {name: implicit.change(travel.value) for name, travel in kinematics.drivers.items()}
        changes = kinematics.rates_for(moves, drift := implicit.change(kinematics.solver.residuals))
        implicit.vary(pose.symbols, pose.change(changes))
        return stack(closure.margins), changes, drift

    def _add_map(self, track: Track, symbols: ca.SX, functions: maps.Functions, names: list[str]) -> None:
        if symbols.numel():
            along = self._kinematics.drivers[track.curve.parameter].value
            within = self._positions.get(track.curve.parameter, along)
            self._maps.append(fitted := maps.fit(functions, names, track.curve, within, self._precision))
            self._implicit.define(symbols, fitted.values)
            self._implicit.define(slopes := ca.SX.sym("slope", symbols.numel()), fitted.slopes)
            self._implicit.vary(symbols, slopes * self._implicit.change(along))

    def _fit_waves(self, track: Track) -> None:
        """Fit the joints' own motion, for a loop that is part of something larger."""
        pose, needed = self._kinematics.pose, self._equations.joined()
        live = {name: wave for name, wave in track.waves.items() if wave.value.is_symbolic()}
        rows, names, by = [], [""], track.curve.parameter
        for index, (name, wave) in enumerate(live.items()):
            slope = track.slopes[name]
            varying = f"({name} {'-' if slope > 0 else '+'} {abs(slope):g} {by})" if slope else f"({name})"
            names += [varying[1:-1], f"d{varying}/d({by})", f"d2{varying}/d({by})2"]
            posed = any(uses(needed, pose.symbols_of(name)))
            rate, bend = uses(needed, wave[1:])
            rows += [1 + 3 * index + order for order, is_used in enumerate((posed, posed or rate, bend)) if is_used]
        symbols = stack(track.symbols[row] for row in rows)
        self._add_map(track, symbols, lambda along: track.sample(along)[rows], [names[row] for row in rows])

    def _collect(self, track: Track) -> None:
        """Fit the coefficients of the equations themselves, for a loop that is all the mechanism."""
        kinematics, pose = self._kinematics, self._kinematics.pose
        if list(self._positions) != [track.curve.parameter]:
            raise maps.UnfittableError
        solved = self._mass.accelerations()
        explicit = replace(self._equations.substitute(kinematics.accelerations, solved), imbalance=solved)
        whole = kinematics.values()
        for name, wave in track.waves.items():
            within = pose.values_of(name, track.slopes[name] * track.parameter + wave.value)
            explicit = explicit.substitute(stack(pose.symbols_of(name)), stack([whole[name], *within.nonzeros()[1:]]))
        grid = np.linspace(track.curve.poses[0], track.curve.poses[-1], 193)[1:-1]
        collected, symbols, functions = Collector(track.symbols, track.sample, grid).collect(explicit.joined())
        if symbols.numel() > MAX_COLLECTED:
            raise maps.UnfittableError
        explicit = explicit.like(collected)
        self._add_map(track, symbols, functions, self._coefficient_names(explicit, symbols))
        self._equations = replace(explicit, imbalance=kinematics.accelerations - explicit.imbalance)
        self._mass = MassMatrix(self._equations.imbalance, kinematics)

    def _coefficient_names(self, explicit: Equations, coefficients: ca.SX) -> list[str]:
        """Each is numbered, and named after the first equation that has it."""
        kinematics, system = self._kinematics, self._kinematics.system
        stood_in = [name + ending for name in kinematics.parametrisation.stand_ins for ending in ("", "_rate")]
        names = [f"{name}'" for name in (*self._positions, *kinematics.freedoms.speeds, *system.states)]
        names += [*(channel.name for channel in system.channels), *stood_in, *system.model.outputs]
        names += ["the joints' ranges"] * explicit.ranges.numel()
        users = np.array([uses(equation, coefficients.nonzeros()) for equation in explicit.joined().nonzeros()])
        return [f"coefficient {index} (of {names[column.argmax()]})" for index, column in enumerate(users.T)]

    def _quantities(self) -> tuple[list[str], ca.SX]:
        names, column = self._equations.quantities()
        moving, mass = self._kinematics.freedoms.moving, ca.triu(self._mass.matrix)
        names += [f"M({moving[i]}, {moving[j]})" for i, j in zip(*mass.sparsity().get_triplet(), strict=True)]
        names += [f"generalised force on {name}" for name in moving]
        return names, self._implicit.close(stack([column, *mass.nonzeros(), self._mass.forces]))
