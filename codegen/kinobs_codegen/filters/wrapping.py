"""Keeps a state that grows without end small, and so precise: its whole periods are counted apart."""

import casadi as ca

from kinobs_codegen.filters.kernel import Argument, Kernel, one_stage
from kinobs_codegen.filters.transition import Transition
from kinobs_codegen.mechanics.memory import whole_turns
from kinobs_codegen.vectors import stack


def kernels(transition: Transition) -> list[Kernel]:
    return [wrap(transition), unwrap(transition)]


def wrap(transition: Transition) -> Kernel:
    x, memory = ca.SX.sym("x", transition.size), ca.SX.sym("memory", len(transition.slots))
    changed: dict[str, dict[int, ca.SX]] = {"x": {}, "memory": {}}
    for index, (slot, period) in transition.reduced.turns.items():
        place = transition.slots.index(slot)
        changed["x"][index] = ca.remainder(x[index], period)
        changed["memory"][place] = memory[place] + whole_turns(x[index], period)
    outputs = [
        Argument(name, stack(new.values()), [f"{name}[{index}]" for index in new]) for name, new in changed.items()
    ]
    return one_stage(
        "wrap",
        "Moves whole turns from the state to their counts.",
        [Argument("x", x), Argument("memory", memory)],
        outputs,
    )


def unwrap(transition: Transition) -> Kernel:
    x = ca.SX.sym("x", transition.size)
    whole = x.nonzeros()
    for index, (slot, period) in transition.reduced.turns.items():
        whole[index] += period * slot.symbol
    return one_stage("unwrap", "The state with its whole turns.", [Argument("x", x)], [Argument("whole", stack(whole))])
