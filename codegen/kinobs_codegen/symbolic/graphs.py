"""Reading and building CasADi's expression graphs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import casadi as ca

from kinobs_codegen.symbolic.vectors import stack

_NUMBER = ca.SX.sym("number")
NEAREST = ca.Function("nearest", [_NUMBER], [_NUMBER - ca.remainder(_NUMBER, 1)], {"never_inline": True})
"""Rounds to a whole number. CasADi has no such operation, so the C printer knows this call."""

COMMON = "common"
"""Names a function's last input, if many calls give it the same values. The C printer then stores those once."""

_SWITCHES = {ca.OP_FMIN, ca.OP_FMAX, ca.OP_FABS, ca.OP_LT, ca.OP_LE, ca.OP_IF_ELSE_ZERO, ca.OP_SIGN, ca.OP_COPYSIGN}


class Instruction(NamedTuple):
    """Values are numbered in the order in which they are made. A call makes one for each of its outputs."""

    op: int
    arguments: tuple[int, ...]
    detail: Any = None
    """A constant's value; (argument, entry) for an input or an output; the function of a call."""


def instructions(function: ca.Function) -> Iterator[Instruction]:
    held: dict[int, int] = {}
    count, nodes = 0, None
    for index in range(function.n_instructions()):
        op, reads, writes = (
            function.instruction_id(index),
            function.instruction_input(index),
            function.instruction_output(index),
        )
        if op == ca.OP_OUTPUT:
            yield Instruction(op, (held[reads[0]],), tuple(writes))
            continue
        if op == ca.OP_INPUT:
            yield Instruction(op, (), tuple(reads))
        elif op == ca.OP_CONST:
            yield Instruction(op, (), function.instruction_constant(index))
        elif op == ca.OP_CALL:
            nodes = function.instructions_sx() if nodes is None else nodes
            yield Instruction(op, tuple(held[slot] for slot in reads), nodes[index].which_function())
        else:
            yield Instruction(op, tuple(held[slot] for slot in reads))
        for slot in writes:
            held[slot], count = count, count + 1


def function_of(expression: ca.SX) -> tuple[ca.Function, ca.SX]:
    """The expression as a function of whatever symbols it has, and those symbols."""
    symbols = stack(ca.symvar(expression))
    return ca.Function("expression", [symbols], [ca.densify(expression)], {"cse": True}), symbols


def operate(op: int, operands: Sequence[ca.SX]) -> ca.SX:
    return ca.SX.unary(op, operands[0]) if len(operands) == 1 else ca.SX.binary(op, *operands)


def size(expression: ca.SX) -> int:
    return function_of(expression)[0].n_instructions()


def work(expression: ca.SX) -> int:
    """Like `size`, but with what its calls do. A call of a table counts as one."""
    called = (step.detail for step in instructions(function_of(expression)[0]) if step.op == ca.OP_CALL)
    return size(expression) + sum(each.n_instructions() for each in called if each.is_a("SXFunction"))


def uses(expression: ca.SX, symbols: Sequence[ca.SX]) -> list[bool]:
    """Which symbols appear. Unlike a Jacobian's pattern, this sees through comparisons and calls."""
    present = {symbol.element_hash() for symbol in ca.symvar(expression)}
    return [symbol.element_hash() in present for symbol in symbols]


def switches_on(expression: ca.SX, symbols: Sequence[ca.SX]) -> bool:
    """Whether a limit, a comparison or another choice has an operand that depends on one of the symbols."""
    function, used = function_of(expression)
    is_own, depends = uses(stack(symbols), used.nonzeros()), list[bool]()
    for op, arguments, detail in instructions(function):
        found = is_own[detail[1]] if op == ca.OP_INPUT else any(depends[argument] for argument in arguments)
        if found and op in _SWITCHES:
            return True
        depends += [found] * (detail.nnz_out() if op == ca.OP_CALL else op != ca.OP_OUTPUT)
    return False


def reusable(name: str, arguments: Sequence[ca.SX], result: ca.SX, limit: int) -> Callable[..., ca.SX]:
    """`result` as a function of `arguments`. Up to `limit` operations each use is a copy; beyond, a call in the C."""
    own = {symbol.element_hash() for symbol in stack(arguments).nonzeros()}
    context = stack(symbol for symbol in ca.symvar(result) if symbol.element_hash() not in own)
    options = {"cse": True, "never_inline": size(result) > limit}
    function = ca.Function(name, [*arguments, context], [ca.densify(result)], options)
    return lambda *values: function(*map(ca.SX, values), context)
