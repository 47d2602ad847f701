"""Turns a `Graph` into single instructions: fused multiply-adds wherever they fit, and each division once."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

from kinobs_codegen.symbolic.normal_form import ONE, Graph, Value, constant

Operand = Value
"""A constant, or plus or minus an instruction's result: an FPU negates an operand for nothing."""


class Instruction(NamedTuple):
    op: str
    operands: tuple[Operand, ...] = ()
    detail: Any = None


class Program:
    """Instructions in an order that works. Each belongs to the first stage in which its operands are known."""

    def __init__(self, graph: Graph, outputs: list[Value], stage_of_input: Callable[[Any], int]) -> None:
        self._graph, self._reads = graph, graph.live(outputs)
        self.instructions, self.stages = [Instruction("one")], [0]
        self._numbers: dict[Instruction, int] = {}
        self._made: dict[int, Operand] = {ONE: constant(1.0)}
        self._stage_of_input = stage_of_input
        self._demand = self._count_demand()
        # A store cannot negate, but a sum can be formed with either sign.
        self._negated = {node for factor, node in outputs if factor == -1} - {
            node for factor, node in outputs if factor == 1
        }
        for index in range(len(graph.nodes)):
            if index != ONE and self._reads[index] and not self._waits_for_reader(index):
                self._made[index] = self._lower(index)
        self.outputs = [self._operand(value) for value in outputs]

    def _waits_for_reader(self, index: int) -> bool:
        """A product or an inverse that is read once may become part of the instruction that reads it."""
        return (
            self._graph.nodes[index].op in ("product", "inverse")
            and self._reads[index] == 1
            and self._depth(index) < 20
        )

    def _depth(self, index: int) -> int:
        return max(
            (self._depth(node) + 1 for _, node in self._graph.nodes[index].arguments if node not in self._made),
            default=0,
        )

    def _emit(self, op: str, *operands: Operand, detail: Any = None) -> Operand:
        instruction = Instruction(op, operands, detail)
        if instruction not in self._numbers:
            self._numbers[instruction] = len(self.instructions)
            self.instructions.append(instruction)
            self.stages.append(self._stage_of_input(detail) if op == "input" else max(map(self._stage, operands)))
        return Value(1.0, self._numbers[instruction])

    def _stage(self, operand: Operand) -> int:
        return self.stages[operand.node]

    def _operand(self, value: Value) -> Operand:
        if value.node not in self._made:
            self._made[value.node] = self._lower(value.node)
        return self._multiply(constant(value.factor), self._made[value.node])

    def _multiply(self, a: Operand, b: Operand) -> Operand:
        a, b = sorted((a, b), key=lambda operand: operand.node)
        if a.node == ONE and (b.node == ONE or abs(abs(a.factor) - 1) < 1e-13):
            return b.times(a.factor if b.node == ONE else round(a.factor))
        sign = -1.0 if a.factor * b.factor < 0 else 1.0
        return self._emit("*", Value(abs(a.factor), a.node), Value(1.0, b.node)).times(sign)

    def _lower(self, index: int) -> Operand:
        op, arguments, detail = self._graph.nodes[index]
        if op == "sum":
            sign = -1.0 if index in self._negated else 1.0
            return self._sum(tuple(term.times(sign) for term in arguments)).times(sign)
        if op == "product":
            for numerator, other in (arguments, arguments[::-1]):
                if self._is_waiting(other.node, "inverse"):
                    divisor = self._operand(self._graph.nodes[other.node].arguments[0])
                    if self._stage(divisor) >= self._stage(top := self._operand(numerator.times(other.factor))):
                        return self._emit("/", top, divisor)
            return self._multiply(*map(self._operand, arguments))
        if op == "inverse":
            return self._emit("/", constant(1.0), self._operand(arguments[0]))
        if op == "remainder":
            value, count, period = map(self._operand, arguments)
            return self._add_product(value, period.times(-1), count)
        return self._emit(op, *map(self._operand, arguments), detail=detail)

    def _is_waiting(self, node: int, op: str) -> bool:
        return node not in self._made and self._graph.nodes[node].op == op

    def _fusible(self, node: int) -> bool:
        arguments = self._graph.nodes[node].arguments
        return self._is_waiting(node, "product") and not any(self._is_waiting(n, "inverse") for _, n in arguments)

    def _count_demand(self) -> Counter[tuple[float, int]]:
        """How many sums could use a given multiple of a node as one factor of a term."""
        demand: Counter[tuple[float, int]] = Counter()
        for index, node in enumerate(self._graph.nodes):
            if node.op == "sum" and self._reads[index]:
                for factor, term in node.arguments:
                    if self._graph.nodes[term].op == "product":
                        demand.update({(abs(factor * own), part) for own, part in self._graph.nodes[term].arguments})
        return demand

    def _sum(self, terms: tuple[Value, ...]) -> Operand:
        """Terms that share a factor are added first, and multiplied by it once."""
        groups: dict[tuple[int, float], list[tuple[Operand, Operand]]] = defaultdict(list)
        for term in terms:
            size, a, b = self._split(term)
            groups[max(self._stage(a), self._stage(b)), size].append((a, b))
        pairs = []
        for (_, size), members in groups.items():
            if size == 1:
                pairs += members
            else:
                pairs.append((constant(size), self._chain(members)))
        return self._chain(pairs)

    def _split(self, term: Value) -> tuple[float, Operand, Operand]:
        """The term as size × a × b. The size goes into a factor where that is shared, or known a stage earlier."""
        size, sign = abs(term.factor), -1.0 if term.factor < 0 else 1.0
        if term.node == ONE:
            return 1.0, constant(1.0), term
        if not self._fusible(term.node):
            return size, constant(1.0), self._operand(Value(sign, term.node))
        factors = self._graph.nodes[term.node].arguments
        if size != 1:
            stages = [self._stage(self._operand(Value(1.0, node))) for _, node in factors]
            shares = [self._demand[abs(size * factor), node] > 1 or abs(factor) != 1 for factor, node in factors]
            which = min((0, 1), key=lambda index: (stages[index], not shares[index]))
            if stages[0] != stages[1] or shares[which]:
                return 1.0, self._operand(factors[which].times(term.factor)), self._operand(factors[1 - which])
        return size, self._operand(factors[0].times(sign)), self._operand(factors[1])

    def _chain(self, pairs: list[tuple[Operand, Operand]]) -> Operand:
        """Σ a b. It starts from a term that needs no product, and adds the terms of early stages first."""
        pairs = sorted(pairs, key=lambda pair: (max(map(self._stage, pair)), pair[0] != constant(1.0)))
        total = self._multiply(*pairs[0])
        for a, b in pairs[1:]:
            total = self._add_product(total, a, b)
        return total

    def _add_product(self, total: Operand, a: Operand, b: Operand) -> Operand:
        if a.node == ONE and abs(a.factor) == 1:
            return self._add(total, b.times(a.factor))
        return self._emit("fma", a, b, total)

    def _add(self, a: Operand, b: Operand) -> Operand:
        if a.factor < 0 and b.factor < 0:
            return self._emit("+", a.times(-1), b.times(-1)).times(-1)
        return self._emit("+", *((b, a) if a.factor < 0 else (a, b)))
