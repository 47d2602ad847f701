"""Keeps a state that grows without end small, and so precise: its whole turns or units are counted apart."""

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.mechanics.evaluation import Evaluator
from kinobs_codegen.mechanics.memory import RADIX, Slot, whole_turns
from kinobs_codegen.symbolic.vectors import stack

EPSILON = float(np.finfo(np.float32).eps)
FAR, GROWTH = 1e12, 1e3
"""A value grows without end if a count this large changes it by so much, and by so many times itself."""


def kernels(transition: Transition) -> list[Kernel]:
    return [wrap(transition), excess(transition), unwrap(transition), add_offsets(transition)]


def wrap(transition: Transition) -> Kernel:
    slots, x = transition.slots, ca.SX.sym("x", transition.size)
    memory = ca.SX.sym("memory", len(slots))
    remainders: dict[int, ca.SX] = {}
    counts: dict[int, ca.SX] = {}
    for index, (slot, unit) in transition.reduced.counts.items():
        remainders[index] = ca.remainder(x[index], unit)
        counts[slots.index(slot)] = memory[slots.index(slot)] + whole_turns(x[index], unit)
    for place, slot in enumerate(slots):
        if slot.carry:
            count = counts.get(place, memory[place])
            counts[place] = ca.remainder(count, RADIX)
            counts[slots.index(slot.carry)] = memory[slots.index(slot.carry)] + whole_turns(count, RADIX)
    outputs = [
        Argument(name, stack(new.values()), [f"{name}[{index}]" for index in new])
        for name, new in (("x", remainders), ("memory", counts))
    ]
    purpose = "Moves whole turns and offsets from the state to their counts."
    return one_stage("wrap", purpose, [Argument("x", x), Argument("memory", memory)], outputs)


def excess(transition: Transition) -> Kernel:
    x = ca.SX.sym("x", transition.size)
    turns = stack(whole_turns(x[index], unit) for index, (_, unit) in transition.reduced.counts.items())
    purpose = "Zero unless the state has a whole turn or offset."
    return one_stage("excess", purpose, [Argument("x", x)], [Argument("excess", stack([ca.sumsqr(turns)]))])


def unwrap(transition: Transition) -> Kernel:
    """Past RADIX / 2 turns, floats lie an eighth of a radian apart, so an angle is reported without its turns. It keeps
    them if a sensor tells one turn from another."""
    reduced, x = transition.reduced, ca.SX.sym("x", transition.size)
    whole = _with_offsets(transition, x)
    plain = [j for j, channel in enumerate(reduced.system.channels) if not channel.period]
    readings = stack(reduced.measurements.value[j] for j in plain)
    growth = _growth(transition, readings, [slot for slot, _ in reduced.turns.values()])
    for (index, (slot, period)), grows in zip(reduced.turns.items(), growth, strict=True):
        turns = ca.if_else(slot.carry.symbol, 0, slot.symbol) if slot.carry and not grows.any() else slot.total
        whole[index] += period * turns
    purpose = "The state with its whole turns and offsets."
    return one_stage("unwrap", purpose, [Argument("x", x)], [Argument("whole", stack(whole))])


def add_offsets(transition: Transition) -> Kernel:
    x, moved = ca.SX.sym("x", transition.size), list(transition.reduced.offsets)
    whole = _with_offsets(transition, x)
    result = Argument("x", stack(whole[index] for index in moved), [f"x[{index}]" for index in moved])
    return one_stage("add_offsets", "Gives a state its offsets back, for tracing.", [Argument("x", x)], [result])


def coarse_estimates(transition: Transition) -> list[int]:
    """The states and outputs that may grow until single precision rounds them by more than their deviations."""
    reduced, counts = transition.reduced, [slot for slot in transition.slots if slot.carry]
    outputs = np.flatnonzero(_growth(transition, reduced.outputs.value, counts).any(axis=0)) + transition.size
    return sorted([*(index for index, (slot, _) in reduced.counts.items() if slot.carry), *outputs.tolist()])


def rounding_variances(transition: Transition) -> ca.SX:
    """For each sensor that reads a counted distance or angle, what rounding adds to a sample and to its prediction."""
    reduced, counts, variances = transition.reduced, [slot for slot in transition.slots if slot.carry], []
    for channel, reading in zip(reduced.system.channels, reduced.measurements.value.nonzeros(), strict=True):
        gains = [] if channel.period else [(ca.densify(ca.jacobian(reading, slot.symbol)), slot) for slot in counts]
        size = sum(gain * slot.total for gain, slot in gains if gain.is_constant())
        variances.append((EPSILON * size) ** 2 / 6)
    return stack(variances)


def _with_offsets(transition: Transition, x: ca.SX) -> list[ca.SX]:
    offsets = transition.reduced.offsets
    return [value + offsets[index].total if index in offsets else value for index, value in enumerate(x.nonzeros())]


def _growth(transition: Transition, values: ca.SX, counts: list[Slot]) -> NDArray[np.bool_]:
    """For each count, which values grow without end as it does. Those that cannot be evaluated count as growing."""
    reduced, evaluator = transition.reduced, Evaluator(transition.reduced)
    known = {name: coordinate.drawn for name, coordinate in reduced.system.mechanism.coordinates.items()}
    known |= {name: state.value for name, state in reduced.system.states.items()}
    at, state = evaluator.values(values), [known.get(name, 0.1) for name in reduced.names]
    near = at(state, evaluator.drawn_memory)
    far = np.reshape([at(state, evaluator.memory_with(slot, FAR)) for slot in counts], (len(counts), len(near)))
    with np.errstate(invalid="ignore"):
        return ~(np.abs(far - near) <= GROWTH * (1 + np.abs(near)))


def close_loops(transition: Transition) -> Kernel:
    following = stack(slot.following for slot in transition.slots)
    arguments = [Argument("x", transition.reduced.state)], [Argument("memory", following)]
    return one_stage("close_loops", "The memory in a pose near the last one.", *arguments, inline=False)
