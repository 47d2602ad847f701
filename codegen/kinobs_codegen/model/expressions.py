"""The arithmetic of model files. Text is parsed and walked, and never run."""

import ast
import operator
import re
from collections.abc import Callable
from functools import cache, reduce
from typing import Any, Protocol

import casadi as ca

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model import units
from kinobs_codegen.model.tolerance import NUMBER, toleranced
from kinobs_codegen.symbolic.vectors import Expression, stack

MAX_LENGTH = 4000
MAX_DEPTH = 200

_TOKEN = re.compile(rf"(?P<number>(?>{NUMBER}))(?: *(?P<unit>{units.PATTERN}))?|(?P<name>[^\W\d]\w*)|(?P<quote>['\"#])")

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: lambda value: value,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}

FUNCTIONS: dict[str, Callable[..., Expression]] = {
    **{name: getattr(ca, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sqrt", "exp")},
    **{name: getattr(ca, name) for name in ("log", "sinh", "cosh", "tanh", "sign", "floor", "dot", "cross")},
    "abs": ca.fabs,
    "min": lambda first, *rest: reduce(ca.fmin, rest, first),
    "max": lambda first, *rest: reduce(ca.fmax, rest, first),
    "clip": lambda value, low, high: ca.fmin(ca.fmax(value, low), high),
    "where": lambda condition, yes, no: ca.if_else(condition, yes, no),
    "wrap": lambda angle: ca.remainder(angle, 2 * ca.pi),
    "norm": lambda vector: _length(ca.sumsqr(vector)),
    "hypot": lambda first, second: _length(first**2 + second**2),
}


def _length(square: Expression) -> Expression:
    """With a derivative at zero too, so that a drag of norm(v) * v can start from rest."""
    return ca.sqrt(square if square.is_constant() else square + 1e-30)


class Names(Protocol):
    def lookup(self, name: str) -> Expression: ...
    def lookup_point(self, name: str) -> Expression: ...
    def call(self, name: str, arguments: list[ast.expr]) -> Expression: ...


def _protect(match: re.Match[str]) -> str:
    """Rewrite a token so that Python's parser takes a unit, and a name such as `lambda`."""
    if match["quote"]:
        raise SyntaxError(f"{match['quote']} has no meaning here")
    if match["name"]:
        return "_" + match["name"]
    number = repr(float(match["number"])).replace("inf", "1e999")
    return f"quantity({number}, {match['unit']!a})".replace("^", "**") if match["unit"] else number


@cache
def parse(text: str) -> ast.expr:
    """Of a value with a tolerance, the nominal value."""
    if found := toleranced(text):
        parse(found.bound)
        return parse(found.nominal)
    if len(text) > MAX_LENGTH:
        raise KinobsError(f"an expression may have {MAX_LENGTH} characters; split it with [variables]")
    try:
        source = _TOKEN.sub(_protect, " ".join(text.replace("−", "-").split())).replace("^", "**")
        tree = ast.parse(source, mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise KinobsError(f"cannot read '{text}' as arithmetic: {getattr(error, 'msg', 'too deeply nested')}") from None
    if isinstance(tree, ast.Tuple):
        raise KinobsError(f"'{text}' has a comma: write decimals with a point, and vectors as [x, y, z]")
    level: list[ast.AST] = [tree]
    for _ in range(MAX_DEPTH):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise KinobsError(f"an expression may be {MAX_DEPTH} operations deep; split it with [variables]")
    return tree


def name_of(node: ast.expr) -> str | None:
    return node.id[1:] if isinstance(node, ast.Name) else None


def names_in(text: str) -> set[str]:
    return {node.id[1:] for node in ast.walk(parse(text)) if isinstance(node, ast.Name) and node.id != "quantity"}


def evaluate(node: ast.expr, names: Names) -> Expression:
    match node:
        case ast.Constant(value=float(value)):
            return ca.SX(value)
        case ast.Call(func=ast.Name(id="quantity"), args=[ast.Constant(float(size)), ast.Constant(str(unit))]):
            return ca.SX(size * units.in_si(unit).magnitude)
        case ast.Name(id=name):
            return names.lookup(name[1:])
        case ast.List(elts=items) if len(items) in (2, 3):
            return stack([*(evaluate(item, names) for item in items), 0][:3])
        case ast.Attribute(value=owner, attr="_x" | "_y" | "_z" as axis):
            return _apply(operator.getitem, evaluate_vector(owner, names), "xyz".index(axis[1]))
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](evaluate(operand, names))
        case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]) if type(op) in _OPERATORS:
            return _combine(op, left, right, names)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name[1:] in FUNCTIONS:
                return _apply(FUNCTIONS[name[1:]], *(evaluate(argument, names) for argument in arguments))
            return names.call(name[1:], arguments)
    raise KinobsError(
        "only numbers, names, + - * / ^, one of < > == !=, [x, y, z], .x .y .z and function calls are allowed; "
        "a choice is where(a < b, yes, no), and two conditions both hold in (a < b) * (c < d)"
    )


def _combine(op: ast.AST, left: ast.expr, right: ast.expr, names: Names) -> Expression:
    first = evaluate(left, names)
    try:
        second = evaluate(right, names)
    except KinobsError as error:
        if error.cause.startswith("unknown name") and not error.place and ast.unparse(left).startswith("quantity("):
            error.cause += " (a unit has no spaces around its * and /)"
        raise
    if isinstance(op, ast.Add | ast.Sub) and first.shape != second.shape:
        raise KinobsError("cannot add a number and a vector; write the number as [x, y, z]")
    return _apply(_OPERATORS[type(op)], first, second)


def evaluate_vector(node: ast.expr, names: Names) -> Expression:
    """Where a vector is expected, a bare name is a point before it is anything else."""
    vector = names.lookup_point(name) if (name := name_of(node)) else evaluate(node, names)
    if vector.shape != (3, 1):
        raise KinobsError("a vector is needed here, not a number")
    return vector


def _apply(function: Callable[..., Any], *arguments: Expression) -> Expression:
    try:
        return function(*arguments)
    except (TypeError, RuntimeError, NotImplementedError):
        raise KinobsError("a function has the wrong number of arguments, or a vector in place of a number") from None


def dimension(node: ast.expr, lookup: Callable[[str], Any]) -> Any:
    """A pint quantity in the expression's unit, or None where a plain number, which may have any unit, hides it."""
    match node:
        case ast.Call(func=ast.Name(id="quantity"), args=[_, ast.Constant(str(unit))]):
            return units.in_si(unit).units * 1.0
        case ast.Name(id=name):
            return lookup(name[1:])
        case ast.UnaryOp(operand=operand):
            return dimension(operand, lookup)
        case ast.BinOp(base, ast.Pow(), ast.Constant(float(power))):
            return None if (found := dimension(base, lookup)) is None else found**power
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            first, second = dimension(left, lookup), dimension(right, lookup)
            if first is not None and second is not None and first.dimensionality != second.dimensionality:
                spelt = [units.spelling(term) or "a pure number" for term in (first, second)]
                raise KinobsError(f"wrong unit: cannot add {spelt[0]} and {spelt[1]}")
            return second if first is None else first
        case ast.BinOp(left, ast.Mult() | ast.Div() as op, right):
            first, second = dimension(left, lookup), dimension(right, lookup)
            return None if first is None or second is None else _OPERATORS[type(op)](first, second)
    return None
