"""A kernel as an ordered list of instructions, and what that costs."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import NamedTuple

import casadi as ca

from kinobs_codegen.filters.kernel import Argument, Entry, Kernel
from kinobs_codegen.symbolic.lanes import Phase, phases
from kinobs_codegen.symbolic.lowering import Operand, Program
from kinobs_codegen.symbolic.normal_form import ONE, ZERO, Graph, Value
from kinobs_codegen.symbolic.rerolling import rerolled
from kinobs_codegen.symbolic.scheduling import schedule
from kinobs_codegen.symbolic.translation import translate
from kinobs_codegen.symbolic.vectors import stack

_COSTS = {"input": 0, "result": 0, "/": 3, "sqrt": 3, "sincos": 20, "call": 10, "fraction": 6, "extract": 0}
LONG = 2500
"""In a stage with more instructions, flash counts for more than the few that it costs to share code."""
SHORTER = 0.9
CLOCK_RADIX = 2**22
"""As in `ko_context.h`. Time is the number of steps in two digits, so that a phase can be found exactly."""


class Input(NamedTuple):
    """Where an input is read. Stage None is the context, which every stage can read. With no text it is zero."""

    stage: int | None
    entry: Entry
    is_whole: bool


class Store(NamedTuple):
    stage: int
    entry: Entry
    operand: Operand


class Listing:
    def __init__(
        self, kernel: Kernel, context: Argument, whole: Collection[int], times: Mapping[int, float], defer_factors: bool
    ) -> None:
        """`whole` has the hashes of the symbols that are whole numbers. `times` has the inputs that grow by so much in
        each step, by their index. If there are any, the first two inputs are the digits of the number of steps."""
        self.kernel, stages = kernel, list(enumerate(kernel.stages))
        owners = [(None, context), *((index, argument) for index, stage in stages for argument in stage.inputs)]
        self.inputs = [
            Input(index, entry, entry.value.element_hash() in whole)
            for index, argument in owners
            for entry in argument.elements()
        ]
        graph = Graph(defer_factors)
        inputs = [graph.node("input", detail=index) for index in range(len(self.inputs))]
        graph.whole = {value.node for value, given in zip(inputs, self.inputs, strict=True) if given.is_whole}
        if times:
            graph.clock = [digit.node for digit in inputs[:2]]
            steps = graph.sum([inputs[0], inputs[1].times(CLOCK_RADIX)])
            for index, step in times.items():
                inputs[index] = graph.sum([inputs[index] if self.inputs[index].entry.text else ZERO, steps.times(step)])
        results = [(index, argument) for index, stage in stages for argument in stage.outputs]
        columns = ([stack(argument.value for _, argument in pairs)] for pairs in (owners, results))
        body = ca.Function("kernel", *columns, {"cse": True}) if kernel.function is None else kernel.function
        outputs = translate(body, graph, inputs[len(inputs) - body.nnz_in() :])
        self._graph = graph.flattened(outputs)
        self._targets = [(index, entry) for index, argument in results for entry in argument.elements()]
        self._lower(*self._graph)

    def _stage_of_input(self, index: int) -> int:
        return self.inputs[index].stage or 0

    def _lower(self, graph: Graph, outputs: list[Value]) -> None:
        self.program = Program(graph, outputs, self._stage_of_input)
        self.stores = [Store(*target, value) for target, value in zip(self._targets, self.program.outputs, strict=True)]
        needed = {store.operand.node for store in self.stores}
        for index in reversed(range(len(self.program.instructions))):
            needed.update(node for _, node in self.program.instructions[index].operands if index in needed)
        self._needed = sorted(needed - {ONE})

    @cached_property
    def phases(self) -> dict[int, Phase]:
        return phases(self.program, self._needed)

    @cached_property
    def order(self) -> list[int]:
        """Phase by phase."""
        numbers, phased = {phase: n for n, phase in enumerate(sorted(set(self.phases.values())))}, copy(self.program)
        phased.stages = [
            numbers[self.phases[index]] if index in self.phases else 0 for index in range(len(phased.instructions))
        ]
        return schedule(phased, [store.operand.node for store in self.stores])

    def with_lanes(self) -> "Listing":
        """With one copy of the code for the subgraphs that a long stage repeats, if that is much shorter."""
        sizes = Counter(self.program.stages[index] for index in self._needed)
        stages = [index for index, stage in enumerate(self.kernel.stages) if stage.calls == 1 and sizes[index] > LONG]
        if not stages or not (found := rerolled(*self._graph, self._stage_of_input, stages)):
            return self
        other = copy(self)
        other._lower(*found)
        return other if other.cost() < SHORTER * self.cost() else self

    def cost(self) -> float:
        """About as many instructions as a step spends here. A constant, or an earlier stage's value, costs a load.

        What has lanes counts once.
        """
        stages, instructions = self.program.stages, self.program.instructions
        reads = {
            (stages[index], node) for index in self._needed for _, node in instructions[index].operands if node != ONE
        }
        total = float(sum(self.kernel.stages[stage].calls for stage, node in reads if stages[node] < stage))
        for index in self._needed:
            op, operands, _ = self.program.instructions[index]
            constants = [abs(factor) for factor, node in operands if node == ONE and factor]
            if any(not 1e-31 < size < 1e25 for size in constants):
                total += 1e6  # too near the ends of single precision's range
            total += (_COSTS.get(op, 1) + len(constants)) * self.kernel.stages[self.program.stages[index]].calls
        return total


def cheapest(
    kernels: Sequence[Kernel], context: Argument, whole: Collection[int], times: Mapping[int, float]
) -> Listing:
    """Of kernels that do the same, each in either normal form."""
    listings = (Listing(kernel, context, whole, times, defers) for defers in (True, False) for kernel in kernels)
    return min(listings, key=Listing.cost).with_lanes()
