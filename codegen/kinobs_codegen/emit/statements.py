"""Single instructions, and the tables that stand for many, as C."""

from collections.abc import Iterable, Sequence

import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.lowering import Operand
from kinobs_codegen.symbolic.normal_form import ONE

RUN = 16
"""Entries in one pass of a loop over a table."""
COMPARISONS = ("<", "<=", "==", "!=")


def literal(number: float, precision: str) -> str:
    if not abs(number) < (3e38 if precision == "single" else 1e308):
        raise KinobsError(f"the equations hold the constant {number:g}, which {precision} precision cannot")
    if precision == "double":
        return repr(float(number) + 0.0)
    return str(np.float32(number if abs(number) > 2e-38 else 0.0)) + "F"


def operand_text(operand: Operand, precision: str) -> str:
    return literal(operand.factor, precision) if operand.node == ONE else f"{'-' * (operand.factor < 0)}v{operand.node}"


def formula(op: str, texts: list[str], precision: str) -> str:
    """The right-hand side of an instruction that has one result."""
    zero, one = literal(0, precision), literal(1, precision)
    if op == "+" and texts[1].startswith("-"):
        return f"{texts[0]} - {texts[1][1:]}"
    if op in ("+", "*", "/"):
        return f" {op} ".join(texts)
    if op in COMPARISONS:
        return f"({texts[0]} {op} {texts[1]}) ? {one} : {zero}"
    if op == "select":
        return f"({texts[0]} != {zero}) ? {texts[1]} : {zero}"
    return f"ko_{op}({', '.join(texts)})"


def lane_constants(constants: Sequence[Sequence[Operand]], precision: str) -> list[str]:
    """A table with a row for each lane, and the pointer `constants` to the row of the lane at hand."""
    rows = [_braced(operand_text(each, precision) for each in row) for row in zip(*constants, strict=True)]
    if not rows:
        return []
    table = f"KO_TABLE static const ko_real table[{len(rows)}][{len(constants)}] = {_braced(rows)};"
    return [table, "const ko_real *const constants = table[lane];"]


def table_loop(table: str, indices: Sequence[int], statement: str) -> list[str]:
    """Declares the table, and does the statement for each of its entries, which it knows as `table[k]`."""
    if not indices:
        return []
    kind, whole = "uint16_t" if max(indices) < 2**16 else "uint32_t", len(indices) // RUN * RUN
    lines = [f"KO_TABLE static const {kind} {table}[{len(indices)}] = {_braced(f'{index}U' for index in indices)};"]
    if whole:
        inner = f"    KO_UNROLL_WHOLE for (int32_t k = first; k < (first + {RUN}); k++) {{"
        lines += [
            f"for (int32_t first = 0; first < {whole}; first += {RUN}) {{",
            inner,
            f"        {statement}",
            "    }",
            "}",
        ]
    if whole < len(indices):
        lines += [f"for (int32_t k = {whole}; k < {len(indices)}; k++) {{", f"    {statement}", "}"]
    return lines


def _braced(texts: Iterable[str]) -> str:
    return "{" + ", ".join(texts) + "}"
