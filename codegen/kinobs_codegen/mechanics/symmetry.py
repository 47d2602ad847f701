"""Finds the positions that nothing depends on, such as a vehicle's place and heading on a flat road."""

from collections import defaultdict

import casadi as ca
import numpy as np

from kinobs_codegen.mechanics.equations import Equations
from kinobs_codegen.mechanics.kinematics import Kinematics
from kinobs_codegen.symbolic.graphs import function_of
from kinobs_codegen.symbolic.vectors import Floats, stack

_TRIALS, _SHAKES = 3, 16
_ANALYTIC = {ca.OP_ADD, ca.OP_SUB, ca.OP_MUL, ca.OP_NEG, ca.OP_TWICE, ca.OP_SQ, ca.OP_SIN, ca.OP_COS}
_ANALYTIC |= {ca.OP_INPUT, ca.OP_OUTPUT, ca.OP_CONST}


def ignorable(kinematics: Kinematics, equations: Equations) -> set[str]:
    observer, pose = kinematics.system.model.observer, kinematics.pose
    wanted = {*observer.coordinates, *observer.initial, *observer.initial_std}
    wanted |= {name for group in kinematics.parametrisation.loops.groups for name in group.names}
    carriers = (pose.axes.turns.get(pose.nodes[name]) for name in kinematics.solver.names)
    wanted |= {turn.previous.coordinates[0].name for turn in carriers if turn and turn.previous}
    candidates = {name for name in kinematics.positions if name in kinematics.free and name not in wanted}
    candidates -= {name for name in candidates if pose.nodes[name].kind == "attitude"}
    free = pose.variables({name: kinematics.drivers[name].value for name in kinematics.free})
    symbols = stack(symbol for name in free for symbol in pose.symbols_of(name))
    equations = equations.substitute(symbols, stack(pose.values_of(name, value) for name, value in free.items()))
    while candidates:
        kept = [
            rate
            for name, rate in zip(kinematics.positions, equations.position_rates.nonzeros(), strict=True)
            if name not in candidates
        ]
        mattering = _mattering(kinematics, stack([*kept, *equations.columns()[1:]]), candidates)
        if not mattering:
            break
        candidates -= mattering
    return candidates


def _mattering(kinematics: Kinematics, expression: ca.SX, candidates: set[str]) -> set[str]:
    """A few random trials settle it, since every argument of a function that could hide a dependence is tried too."""
    graph = function_of(expression)[0]
    nodes = graph.instructions_sx().nonzeros()
    hiding = [
        (node, graph.instruction_id(index))
        for index, node in enumerate(nodes)
        if graph.instruction_id(index) not in _ANALYTIC
    ]
    arguments = [node.dep(i) for node, op in hiding for i in range(op == ca.OP_DIV, node.n_dep())]
    function, symbols = function_of(stack([expression, *arguments]))
    hashes = [symbol.element_hash() for symbol in symbols.nonzeros()]
    random, found = np.random.default_rng(0), set[str]()
    for _ in range(_TRIALS):
        values = defaultdict(lambda: random.uniform(0.1, 0.4), kinematics.probe.scatter(random, spread=0.1))
        for variable in kinematics.system.variables.values():  # an input at zero would hide what it multiplies
            values[variable.symbol.element_hash()] = variable.value * 1.01 or random.uniform(0.1, 0.4)
        point = np.array([values[key] for key in hashes])
        before, noise = _with_noise(function, point, random)
        for name in candidates - found:
            shift = np.equal(hashes, kinematics.positions[name].element_hash()) * random.uniform(0.5, 1.5)
            after, other_noise = _with_noise(function, point + shift, random)
            if not np.all(np.abs(after - before) <= 10 * (noise + other_noise) + 1e-11 * np.abs(before) + 1e-14):
                found.add(name)
    return found


def _with_noise(function: ca.Function, point: Floats, random: np.random.Generator) -> tuple[Floats, Floats]:
    """A value that is zero but for rounding jumps between a few levels, so it takes many shakes to see its noise."""
    shakes = 1 + 1e-11 * random.normal(size=(len(point), _SHAKES))
    value = function(point).full()
    return value, np.abs(function(point[:, None] * shakes).full() - value).max(axis=1, keepdims=True)
