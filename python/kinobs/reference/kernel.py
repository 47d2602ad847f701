"""Evaluates expressions many times over: by CasADi at first, and by a quicker interpreter once that pays."""

from collections.abc import Sequence

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from kinobs.reference.interpreter import Program, translate
from kinobs_codegen.symbolic.vectors import Floats, stack

BREAK_EVEN_CALLS = 150
"""Translating costs what it saves in this many calls, since both grow with the operations."""
LEAST_OPERATIONS = 200


class Kernel:
    """Expressions as a function of arrays, without the 50 µs that CasADi takes to convert arguments.

    The next call overwrites the arrays that a call returns.
    """

    def __init__(self, inputs: Sequence[ca.SX], outputs: Sequence[ca.SX]) -> None:
        self.function = ca.Function("kernel", list(inputs), [stack([ca.vec(output.T)]) for output in outputs])
        self._buffer, evaluate = self.function.buffer()
        arguments, results = ([np.zeros(each.numel()) for each in side] for side in (inputs, outputs))
        self._program = Program(arguments, results, evaluate)
        for index, array in enumerate(self._program.inputs):
            self._buffer.set_arg(index, array.data)
        for index, array in enumerate(self._program.outputs):
            self._buffer.set_res(index, array.data)
        self._calls_to_wait, self.is_translated = BREAK_EVEN_CALLS, False

    def __call__(self, *arguments: ArrayLike) -> list[Floats]:
        """Matrices come flat, row by row."""
        inputs, outputs, evaluate = self._program
        for array, argument in zip(inputs, arguments, strict=True):
            array[:] = argument
        evaluate()
        self._calls_to_wait -= 1
        if self._calls_to_wait == 0 and self.function.n_instructions() >= LEAST_OPERATIONS:
            self._translate()
        return outputs

    def expect(self, calls: int) -> None:
        """Saves the wait for the calls to prove that they are many."""
        if calls > BREAK_EVEN_CALLS:
            self._calls_to_wait = min(self._calls_to_wait, 1)

    def _translate(self) -> None:
        """The translation reads a listing whose form CasADi may change, so it must first repeat the last call."""
        if (program := translate(self.function)) is None:
            return
        for array, argument in zip(program.inputs, self._program.inputs, strict=True):
            array[:] = argument
        program.evaluate()
        if np.allclose(np.hstack(program.outputs), np.hstack(self._program.outputs), rtol=1e-9, equal_nan=True):
            self._program, self.is_translated = program, True
