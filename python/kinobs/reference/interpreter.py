"""A quicker interpreter for CasADi's instructions, which gives the same bits.

CasADi's own branches on every instruction. This one sorts them into runs of one operation. It is compiled once for all
models, where compiling a large model's equations would take longer than simulating it.
"""

import ctypes
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import casadi as ca
import numpy as np
from numpy.typing import NDArray

from kinobs.support.cache import LIBRARY_SUFFIX, compile_into, entry, read_intact
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

_NONE = -1
_OF_ONE = "exp log sqrt sin cos tan asin acos atan floor ceil fabs erf sinh cosh tanh asinh acosh atanh log1p expm1"
_OF_TWO = "pow fmod copysign fmin fmax atan2 hypot remainder"
_FORMULAS = {
    ca.OP_ADD: "a + b",
    ca.OP_SUB: "a - b",
    ca.OP_MUL: "a * b",
    ca.OP_DIV: "a / b",
    ca.OP_NEG: "-a",
    ca.OP_SQ: "a * a",
    ca.OP_TWICE: "2 * a",
    ca.OP_INV: "1 / a",
    ca.OP_CONSTPOW: "pow(a, b)",
    ca.OP_LT: "a < b",
    ca.OP_LE: "a <= b",
    ca.OP_EQ: "a == b",
    ca.OP_NE: "a != b",
    ca.OP_NOT: "!a",
    ca.OP_AND: "a && b",
    ca.OP_OR: "a || b",
    ca.OP_SIGN: "a < 0 ? -1 : a > 0 ? 1 : a",
    ca.OP_IF_ELSE_ZERO: "a != 0 ? b : 0",
    ca.OP_OUTPUT: "a",
    **{getattr(ca, f"OP_{name.upper()}"): f"{name}(a)" for name in _OF_ONE.split()},
    **{getattr(ca, f"OP_{name.upper()}"): f"{name}(a, b)" for name in _OF_TWO.split()},
}
_PLUS_PRODUCT, _MINUS_PRODUCT, _PRODUCT_MINUS, _CODES = range(max(_FORMULAS) + 1, max(_FORMULAS) + 5)
_FUSED = {_PLUS_PRODUCT: "c + a * b", _MINUS_PRODUCT: "c - a * b", _PRODUCT_MINUS: "a * b - c"}
"""Each is rounded twice, like the two instructions that it stands for."""


class Program(NamedTuple):
    inputs: list[Floats]
    outputs: list[Floats]
    evaluate: Callable[[], object]


def is_available() -> bool:
    return _library() is not None


def translate(function: ca.Function) -> Program | None:
    """For an SX function with dense arguments. None without a C compiler, or if it has an operation unknown here."""
    if (library := _library()) is None:
        return None
    count, listing = function.n_instructions(), function.str(True).partition("Algorithm:\n")[2] + "\n"
    nodes, writers = np.empty((count, 4), np.int32), np.full(function.sz_w(), _NONE, np.int32)
    if library.read_listing(listing.encode(), count, _address(nodes), len(writers), _address(writers)) < count:
        return None
    codes, slots = nodes[:, 0], np.full(count, _NONE, np.int32)
    rare = np.flatnonzero(codes == _NONE).tolist()
    codes[rare] = list(map(function.instruction_id, rare))
    if not np.isin(codes, [*_FORMULAS, ca.OP_INPUT, ca.OP_CONST]).all():
        return None
    sizes = [*map(function.nnz_in, range(function.n_in())), *map(function.nnz_out, range(function.n_out()))]
    starts = np.cumsum([0, *sizes]).tolist()
    for code, place, first in (
        (ca.OP_INPUT, function.instruction_input, 0),
        (ca.OP_OUTPUT, function.instruction_output, function.n_in()),
    ):
        lines = np.flatnonzero(codes == code).tolist()
        slots[lines] = [starts[first + argument] + offset for argument, offset in map(place, lines)]
    constants = np.flatnonzero(codes == ca.OP_CONST).tolist()
    slots[constants] = starts[-1] + np.arange(len(constants))
    codes[(codes == ca.OP_INPUT) | (codes == ca.OP_CONST)] = _NONE
    firsts, table = np.full(count, _NONE, np.int32), np.full(2 << count.bit_length(), _NONE, np.int32)
    library.merge_repeats(count, _address(nodes), _address(firsts), len(table) - 1, _address(table))
    _fuse_products(nodes)
    program, scratch = np.empty((2 * count + 1, 4), np.uint32), np.zeros(9 * count, np.int32)
    fixed = starts[-1] + len(constants)
    size = library.schedule(count, _address(nodes), _address(slots), fixed, _address(program), _address(scratch))
    work = np.zeros(size)
    work[starts[-1] : fixed] = list(map(function.instruction_constant, constants))
    arrays = np.split(work, starts[1:])[:-1]
    evaluate = partial(library.evaluate, _address(program), _address(work))
    return Program(arrays[: function.n_in()], arrays[function.n_in() :], evaluate)


def _fuse_products(nodes: NDArray[np.int32]) -> None:
    """A sum or difference takes in a product that nothing else reads, which saves a third of the instructions."""
    codes, operands = nodes[:, 0], nodes[:, 1:]
    is_lone_product = (codes == ca.OP_MUL) & (np.bincount(operands[operands != _NONE], minlength=len(nodes)) == 1)
    for code, side, fused in (
        (ca.OP_ADD, 1, _PLUS_PRODUCT),
        (ca.OP_ADD, 0, _PLUS_PRODUCT),
        (ca.OP_SUB, 1, _MINUS_PRODUCT),
        (ca.OP_SUB, 0, _PRODUCT_MINUS),
    ):
        lines = np.flatnonzero((codes == code) & is_lone_product[operands[:, side]])
        products = operands[lines, side]
        operands[lines] = np.column_stack([operands[products, :2], operands[lines, 1 - side]])
        codes[lines], codes[products] = fused, _NONE


def _address(array: NDArray[Any]) -> ctypes.c_void_p:
    """It keeps the array alive."""
    return array.ctypes.data_as(ctypes.c_void_p)


@cache
def _library() -> ctypes.CDLL | None:
    operations = " ".join(f"OPERATION({code}, {formula})" for code, formula in (_FORMULAS | _FUSED).items())
    macros = {name: getattr(ca, f"OP_{name}") for name in ("ADD", "SUB", "MUL", "DIV", "OUTPUT")} | {"CODES": _CODES}
    source = "".join(f"#define {name} {value}\n" for name, value in (macros | {"OPERATIONS": operations}).items())
    source += Path(__file__).with_suffix(".c").read_text(encoding="utf-8")
    try:
        if not read_intact(path := entry([source], LIBRARY_SUFFIX)):
            compile_into(path, {"interpreter.c": source}, "interpreter.c", "-funroll-loops")
        return ctypes.CDLL(str(path))
    except (KinobsError, OSError):
        return None
