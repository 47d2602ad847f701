"""Finds the parts of an expression that are equal by algebra alone, such as Rᵀ R x and x, and keeps the simplest.

Two polynomials that agree at a few random points are the same. Any other function counts as a new unknown for each
distinct argument, so nothing is assumed of it, and no guard against a singular point is lost.
"""

import math
import random
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple

import casadi as ca

from kinobs_codegen.symbolic.graphs import Instruction, function_of, instructions, operate
from kinobs_codegen.symbolic.vectors import stack

SAME = 1e-13
FAINTEST = 1e-10
"""A term with less than this share of a sum could pass for rounding, so that sum is treated as an unknown too."""

Samples = tuple[float, float, float]


class _Part(NamedTuple):
    expression: ca.SX
    samples: Samples
    faintest: float = 1.0
    """The least share that any of its terms has."""


def simplified(expression: ca.SX, circles: Iterable[tuple[ca.SX, ca.SX]] = (), beside: ca.SX | None = None) -> ca.SX:
    """`circles` are the pairs of symbols that stand for a cosine and a sine.

    `beside` is computed anyway, so its parts stay as they are and are preferred to others.
    """
    given = stack([] if beside is None else [beside])
    function, symbols = function_of(stack([given, *expression.nonzeros()]))
    steps, results = _steps(function)
    fixed, parts, inputs = _needed(steps, results[: given.numel()]), _Parts(circles), symbols.nonzeros()
    made: dict[int, _Part] = {}
    for index in sorted(_shallow_first(steps), key=lambda index: index not in fixed):
        op, arguments, detail = steps[index]
        operands = [made[argument] for argument in arguments]
        if op == ca.OP_CONST:
            made[index] = _constant(detail)
        elif op == ca.OP_INPUT:
            made[index] = parts.unknown(inputs[detail[1]])
        elif op == ca.OP_CALL:
            made[index] = parts.call(detail[0], detail[1], operands)
        else:
            own = operate(op, [operand.expression for operand in operands])
            part = parts.apply(op, own, operands)
            made[index] = part._replace(expression=own) if index in fixed else part
    return ca.SX(expression.sparsity(), stack(made[index].expression for index in results[given.numel() :]))


def _steps(function: ca.Function) -> tuple[list[Instruction], list[int]]:
    """One for each value, so a call has one for each of its outputs; and the values that are the results."""
    steps, results = list[Instruction](), [0] * function.nnz_out()
    for step in instructions(function):
        if step.op == ca.OP_OUTPUT:
            results[step.detail[1]] = step.arguments[0]
        elif step.op == ca.OP_CALL:
            steps += [step._replace(detail=(step.detail, index)) for index in range(step.detail.nnz_out())]
        else:
            steps.append(step)
    return steps, results


def _needed(steps: list[Instruction], results: list[int]) -> set[int]:
    needed = set(results)
    for index in reversed(range(len(steps))):
        if index in needed:
            needed.update(steps[index].arguments)
    return needed


def _shallow_first(steps: list[Instruction]) -> list[int]:
    depths: list[int] = []
    for step in steps:
        depths.append(1 + max((depths[argument] for argument in step.arguments), default=0))
    return sorted(range(len(steps)), key=depths.__getitem__)


def _constant(number: float) -> _Part:
    return _Part(ca.SX(number), (number, number, number))


class _Parts:
    def __init__(self, circles: Iterable[tuple[ca.SX, ca.SX]]) -> None:
        self._random = random.Random(0)
        self._by_shape: dict[str, list[_Part]] = defaultdict(list)
        self._unknowns: dict[object, _Part] = {}
        self._known(_constant(1.0))
        for pair in circles:
            self._circle(*((symbol.element_hash(), symbol) for symbol in pair))

    def unknown(self, expression: ca.SX, key: object = None) -> _Part:
        key = expression.element_hash() if key is None else key
        if key not in self._unknowns:
            self._unknowns[key] = self._known(_Part(expression, self._draw()))
        return self._unknowns[key]

    def call(self, function: ca.Function, index: int, operands: list[_Part]) -> _Part:
        key = hash(function), tuple(operand.samples for operand in operands)
        if (key, index) not in self._unknowns:
            edges = accumulate(map(function.nnz_in, range(function.n_in())), initial=0)
            columns = ca.vertsplit(stack(operand.expression for operand in operands), list(edges))
            outputs = function.call([ca.SX(function.sparsity_in(i), column) for i, column in enumerate(columns)])
            for number, result in enumerate(entry for output in outputs for entry in output.nonzeros()):
                self.unknown(result, (key, number))
        return self._unknowns[key, index]

    def apply(self, op: int, expression: ca.SX, operands: list[_Part]) -> _Part:
        if expression.is_constant():
            return _constant(float(expression))
        a, b = operands[0], operands[-1]
        if op in (ca.OP_NEG, ca.OP_TWICE):
            op, b = ca.OP_MUL, _constant(-1.0 if op == ca.OP_NEG else 2.0)
        if op in (ca.OP_MUL, ca.OP_SQ):
            (x, y, z), (u, v, w) = a.samples, b.samples
            return self._known(_Part(expression, (x * u, y * v, z * w), min(a.faintest, b.faintest)))
        if op in (ca.OP_ADD, ca.OP_SUB):
            return self._sum(expression, a, b, 1 if op == ca.OP_ADD else -1)
        arguments = tuple(operand.samples for operand in operands)
        if op in (ca.OP_COS, ca.OP_SIN) and (op, arguments) not in self._unknowns:
            self._circle(*(((each, arguments), operate(each, [a.expression])) for each in (ca.OP_COS, ca.OP_SIN)))
        return self.unknown(expression, (op, arguments))

    def _sum(self, expression: ca.SX, a: _Part, b: _Part, sign: int) -> _Part:
        (x, y, z), (u, v, w) = a.samples, b.samples
        samples = x + sign * u, y + sign * v, z + sign * w
        first, second, size = (math.hypot(*each) for each in (a.samples, b.samples, samples))
        if not first or not second:
            return self._known(_Part(expression, samples, min(a.faintest, b.faintest)))
        if size <= SAME * first:
            return _constant(0.0)
        faintest = min(a.faintest * first, b.faintest * second) / max(first, second)
        return self._known(_Part(expression, samples, faintest)) if faintest > FAINTEST else self.unknown(expression)

    def _known(self, part: _Part) -> _Part:
        """As a multiple of the first part that has its shape."""
        x, y, z = part.samples
        if not 1e-100 < abs(x) < 1e100:
            return self.unknown(part.expression)
        alike = self._by_shape[f"{y / x:.7e}"]
        for other in alike:
            factor, (_, v, w) = x / other.samples[0], other.samples
            if math.hypot(y - factor * v, z - factor * w) <= SAME * math.hypot(x, y, z):
                if abs(abs(factor) - 1) <= 10 * SAME:
                    factor = round(factor)
                return _Part(
                    factor * other.expression, (factor * other.samples[0], factor * v, factor * w), other.faintest
                )
        alike.append(part)
        return part

    def _circle(self, cosine: tuple[object, ca.SX], sine: tuple[object, ca.SX]) -> None:
        x, y, z = self._draw()
        for (key, expression), wave in ((cosine, math.cos), (sine, math.sin)):
            self._unknowns[key] = self._known(_Part(expression, (wave(x), wave(y), wave(z))))

    def _draw(self) -> Samples:
        x, y, z = (self._random.choice((-1, 1)) * self._random.uniform(0.3, 1.3) for _ in range(3))
        return x, y, z
