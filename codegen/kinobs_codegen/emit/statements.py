"""Single instructions as C."""

import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.lowering import Operand
from kinobs_codegen.symbolic.normal_form import ONE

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
