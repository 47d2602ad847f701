"""Evaluates expressions many times over: interpreted at first, and compiled once that pays."""

import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from kinobs.support.tools import LIBRARY_FLAGS, MATH_LIBRARY, find_host_compiler, run_tool
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats, stack

BREAK_EVEN_CALLS = 7000
"""Compiling costs what it saves in this many calls, since both grow with the operations."""
TRIAL_CALLS = 500
"""Even a run that is expected to be long may end at once."""
LEAST_OPERATIONS = 500


class Kernel:
    """Expressions as a function of arrays, without the 50 µs that CasADi takes to convert arguments.

    The next call overwrites the arrays that a call returns.
    """

    def __init__(self, inputs: Sequence[ca.SX], outputs: Sequence[ca.SX]) -> None:
        self._inputs = [np.zeros(symbols.numel()) for symbols in inputs]
        self._outputs = [np.zeros(output.numel()) for output in outputs]
        self._bind(ca.Function("kernel", list(inputs), [stack([ca.vec(output.T)]) for output in outputs]))
        self._calls_to_wait = BREAK_EVEN_CALLS

    def __call__(self, *arguments: ArrayLike) -> list[Floats]:
        """Matrices come flat, row by row."""
        self._calls_to_wait -= 1
        if self._calls_to_wait == 0 and self.function.n_instructions() >= LEAST_OPERATIONS:
            self._bind(_compiled(self.function))
        for array, argument in zip(self._inputs, arguments, strict=True):
            array[:] = argument
        self._evaluate()
        return self._outputs

    def expect(self, calls: int) -> None:
        """Saves the wait for the calls to prove that they are many."""
        if calls > BREAK_EVEN_CALLS + TRIAL_CALLS:
            self._calls_to_wait = min(self._calls_to_wait, TRIAL_CALLS)

    def _bind(self, function: ca.Function) -> None:
        self._buffer, self._evaluate = function.buffer()
        self.function = function
        for index, array in enumerate(self._inputs):
            self._buffer.set_arg(index, array.data)
        for index, array in enumerate(self._outputs):
            self._buffer.set_res(index, array.data)


def _compiled(function: ca.Function) -> ca.Function:
    """The same operations in the same order, five times as fast. Without a working compiler, the function itself.

    The C is CasADi's own, so the reference shares nothing with our generator. Optimising it would take too long.
    """
    with (
        suppress(KinobsError, OSError, RuntimeError),
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
    ):
        compiler, writer = find_host_compiler(), ca.CodeGenerator("kernel.c")
        source, library = Path(folder, "kernel.c"), Path(folder, "kernel.so")
        writer.add(function)
        source.write_text(writer.dump(), encoding="utf-8")
        run_tool([*compiler, *LIBRARY_FLAGS, "-O0", "-fvisibility=default", source, *MATH_LIBRARY, "-o", library])
        return ca.external(function.name(), str(library))
    return function
