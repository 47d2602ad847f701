"""Reads a CasADi function into a `Graph`, in terms of the few operations that the runtime has."""

from collections.abc import Callable, Sequence

import casadi as ca

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.graphs import COMMON, NEAREST, instructions
from kinobs_codegen.symbolic.normal_form import ONE, ZERO, Graph, Value, constant

_PLAIN = {
    ca.OP_EXP: "exp",
    ca.OP_LOG: "log",
    ca.OP_TANH: "tanh",
    ca.OP_ATAN: "atan",
    ca.OP_ATAN2: "atan2",
    ca.OP_FLOOR: "floor",
    ca.OP_FMIN: "min",
    ca.OP_FMAX: "max",
    ca.OP_COPYSIGN: "copysign",
    ca.OP_LT: "<",
    ca.OP_LE: "<=",
    ca.OP_EQ: "==",
    ca.OP_NE: "!=",
}


def translate(function: ca.Function, graph: Graph, inputs: Sequence[Value]) -> list[Value]:
    """The values of its outputs' entries, given those of its inputs', all in order."""
    starts_in, starts_out = [0], [0]
    for index in range(function.n_in()):
        starts_in.append(starts_in[-1] + function.nnz_in(index))
    for index in range(function.n_out()):
        starts_out.append(starts_out[-1] + function.nnz_out(index))
    made: list[Value] = []
    outputs, rules = [ZERO] * starts_out[-1], _rules(graph)
    for op, arguments, detail in instructions(function):
        values = [made[argument] for argument in arguments]
        if op in rules:
            made.append(rules[op](*values))
        elif op in _PLAIN:
            made.append(graph.node(_PLAIN[op], values))
        elif op == ca.OP_CONST:
            made.append(constant(detail))
        elif op == ca.OP_INPUT:
            made.append(inputs[starts_in[detail[0]] + detail[1]])
        elif op == ca.OP_OUTPUT:
            outputs[starts_out[detail[0]] + detail[1]] = values[0]
        elif op == ca.OP_CALL:
            made += _call(graph, detail, values)
        else:
            name = next(name for name in dir(ca) if name.startswith("OP_") and getattr(ca, name) == op)
            raise KinobsError(f"an expression uses {name[3:].lower()}(), which has no form in the generated C")
    return outputs


class Callee:
    """Makes a CasADi function usable as part of a key."""

    def __init__(self, function: ca.Function, times: dict[int, float]) -> None:
        """`times` has the arguments that grow with the clock, and by how much in a step. If there are any, a call
        begins with the clock's digits, and gives those arguments without their growth."""
        self.function, self.name, self.times = function, function.name(), times

    def __hash__(self) -> int:
        return hash(self.name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Callee) and (hash(self.function), self.times) == (hash(other.function), other.times)


def _call(graph: Graph, function: ca.Function, arguments: list[Value]) -> list[Value]:
    if function.name() == NEAREST.name():
        return [graph.node("nearest", arguments)]
    times = {}
    for index, argument in enumerate(arguments) if function.is_a("SXFunction") else ():
        if graph.clock and (step := graph.seconds_per_step(argument)):
            arguments[index], times[index] = graph.apart(argument)[0], step
    if function.name_in()[-1] == COMMON:
        own = len(arguments) - function.nnz_in(COMMON)
        arguments = [*arguments[:own], graph.node("block", arguments[own:])]
    digits = [Value(1.0, digit) for digit in graph.clock] if times else []
    call = graph.node("call", [*digits, *arguments], Callee(function, times))
    return [graph.node("result", [call], index) for index in range(function.nnz_out())]


def _rules(g: Graph) -> dict[int, Callable[..., Value]]:
    one = constant(1.0)

    def add(a: Value, b: Value) -> Value:
        return g.sum([a, b])

    def subtract(a: Value, b: Value) -> Value:
        return g.sum([a, b.times(-1)])

    def divide(a: Value, b: Value) -> Value:
        return g.product(a, g.inverse(b))

    def square(a: Value) -> Value:
        return g.product(a, a)

    def other_leg(a: Value) -> Value:
        """√(1 - a²), safe where rounding has pushed a sine past one."""
        return g.root(g.node("max", [subtract(one, square(a)), ZERO]))

    def power(base: Value, exponent: Value) -> Value:
        halves = exponent.factor * 2
        if exponent.node != ONE or halves != round(halves) or abs(halves) > 32:
            return g.node("pow", [base, exponent])
        result = g.root(base) if halves % 2 else one
        for _ in range(int(abs(halves)) // 2):
            result = g.product(result, base)
        return g.inverse(result) if halves < 0 else result

    def remainder(a: Value, period: Value) -> Value:
        if period.node != ONE:
            return subtract(a, g.product(period, g.node("nearest", [divide(a, period)])))
        a = g.without_periods(a, period.factor)
        return g.node("remainder", [a, g.node("nearest", [a.times(1 / period.factor)]), period])

    def hyperbolic(a: Value, sign: int) -> Value:
        rising = g.node("exp", [a])
        return add(rising, g.inverse(rising).times(sign)).times(0.5)

    def differs(a: Value) -> Value:
        return g.node("!=", [a, ZERO])

    return {
        ca.OP_ASSIGN: lambda a: a,
        ca.OP_ADD: add,
        ca.OP_SUB: subtract,
        ca.OP_MUL: g.product,
        ca.OP_DIV: divide,
        ca.OP_NEG: lambda a: a.times(-1),
        ca.OP_TWICE: lambda a: a.times(2),
        ca.OP_SQ: square,
        ca.OP_INV: g.inverse,
        ca.OP_SQRT: g.root,
        ca.OP_FABS: g.absolute,
        ca.OP_POW: power,
        ca.OP_CONSTPOW: power,
        ca.OP_REMAINDER: remainder,
        ca.OP_SIN: lambda a: g.sine_and_cosine(a)[0],
        ca.OP_COS: lambda a: g.sine_and_cosine(a)[1],
        ca.OP_TAN: lambda a: divide(*g.sine_and_cosine(a)),
        ca.OP_ASIN: lambda a: g.node("atan2", [a, other_leg(a)]),
        ca.OP_ACOS: lambda a: g.node("atan2", [other_leg(a), a]),
        ca.OP_SINH: lambda a: hyperbolic(a, -1),
        ca.OP_COSH: lambda a: hyperbolic(a, 1),
        ca.OP_HYPOT: lambda a, b: g.root(add(square(a), square(b))),
        ca.OP_CEIL: lambda a: g.node("floor", [a.times(-1)]).times(-1),
        ca.OP_SIGN: lambda a: subtract(g.node("<", [ZERO, a]), g.node("<", [a, ZERO])),
        ca.OP_NOT: lambda a: g.node("==", [a, ZERO]),
        ca.OP_AND: lambda a, b: g.product(differs(a), differs(b)),
        ca.OP_OR: lambda a, b: g.node("max", [differs(a), differs(b)]),
        ca.OP_IF_ELSE_ZERO: lambda condition, a: g.node("select", [condition, a]),
    }
