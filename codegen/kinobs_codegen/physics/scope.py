"""Gives the model's values meaning: resolves names on demand, checks units and finds circular definitions."""

import ast
import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import casadi as ca
import numpy as np

from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.model import expressions, units
from kinobs_codegen.model.base import Curve, Value, Vector
from kinobs_codegen.model.geometry import Intersection, Point, Polar
from kinobs_codegen.model.model import Inequality, Model
from kinobs_codegen.physics.memo import Memo
from kinobs_codegen.symbolic.graphs import function_of, instructions
from kinobs_codegen.symbolic.vectors import Expression, Floats, as_sx, interpolate, numbers, stack, tidy, unit

DEVIATION = "deviation__"
"""Starts the name of a parameter that stands for a tolerance. What must be constant is taken without it."""
_AXES = {
    sign + name: float(sign + "1") * np.eye(3)[index] for index, name in enumerate("xyz") for sign in ("", "+", "-")
}


class Scope:
    """Parameters, points and tables. Those in `symbols` stay variables, with `nominal` values; the rest are folded."""

    def __init__(self, model: Model, symbols: Mapping[str, ca.SX], nominal: Mapping[str, float]) -> None:
        self.model, self.symbols, self.nominal = model, symbols, nominal
        self._definitions: dict[str, Callable[[], Expression]] = {"pi": lambda: ca.SX(math.pi)}
        self._values, self._dimensions = Memo(), Memo()
        self.inequalities: list[Inequality] = []
        """All that `positive` and `is_below` were asked. An assembly's bound the parameters that are estimated."""
        for name, parameter in model.parameters.items():
            self._definitions[name] = partial(self.scalar, parameter.value, place=f"parameters.{name}")
        self._values.known.update(symbols)

    def __getattr__(self, name: str) -> Expression:
        """Lets a Python expression write `scene.mass`."""
        if name.startswith("_"):
            raise AttributeError(name)
        return self.lookup(name)

    def __getitem__(self, name: str) -> Expression:
        """For a name that Python or this class uses itself, such as `lambda` or `position`."""
        return self.lookup(name)

    def lookup(self, name: str) -> Expression:
        if name in self._values.known or name in self._definitions:
            return self._values.get(name, lambda: self._definitions[name]())
        if name in self.model.points:
            return self.lookup_point(name)
        raise unknown("name", name, [*self._definitions, *self._values.known, *self.model.points])

    def lookup_point(self, name: str) -> Expression:
        if name in self.model.points:
            return self._values.get(f"points.{name}", lambda: self._point(self.model.points[name], f"points.{name}"))
        if name in self._definitions:
            return self.lookup(name)
        raise unknown("point", name, self.model.points)

    def call(self, name: str, arguments: list[ast.expr]) -> Expression:
        if name not in self.model.tables:
            raise unknown("function", name, [*expressions.FUNCTIONS, *self.model.tables])
        if len(arguments) != 1:
            raise KinobsError(f"the table '{name}' takes one argument")
        return self.table(name, expressions.evaluate(arguments[0], self))

    def table(self, name: str, x: Expression) -> ca.SX:
        return self.curve(self.model.tables[name], x, place=f"tables.{name}")

    def curve(self, curve: Curve, x: Expression, x_unit: str = "", y_unit: str = "", *, place: str) -> ca.SX:
        xs = np.array([self.fixed(row[0], x_unit, place=place) for row in curve])
        ys = np.array([self.fixed(row[1], y_unit, place=place) for row in curve])
        if len(xs) < 2 or np.any(np.diff(xs) <= 0):
            raise KinobsError("a table needs two or more [x, y] pairs, with x rising", place)
        return interpolate(x, xs, ys)

    def value(self, value: Value, si_unit: str = "", *, place: str = "") -> ca.SX:
        """A number or a vector. `si_unit` is checked where it and the value's unit are both known."""
        with located(place):
            if isinstance(value, str):
                result = expressions.evaluate(expressions.parse(value), self)
                if (found := self.dimension(value)) is not None and si_unit:
                    units.require(found, si_unit, value)
            else:
                result = self._called(value) if callable(value) else ca.SX(value)
            if result.is_constant() and not np.all(np.isfinite(numbers(result))):
                raise KinobsError(f"'{value}' is not a finite number")
            return ca.densify(result)

    def scalar(self, value: Value, si_unit: str = "", *, place: str = "") -> ca.SX:
        result = self.value(value, si_unit, place=place)
        if not result.is_scalar():
            raise KinobsError("a number is needed here, not a vector: pick .x, .y or .z", place)
        return result

    def vector(self, vector: Vector, si_unit: str = "", *, place: str = "") -> ca.SX:
        with located(place):
            if isinstance(vector, str):
                return tidy(expressions.evaluate_vector(expressions.parse(vector), self))
            if callable(vector):
                return stack([*ca.vertsplit(self.value(vector)), 0, 0][:3])
            return tidy(stack([*(self.scalar(item, si_unit) for item in vector), 0][:3]))

    def axis(self, vector: Vector, *, place: str = "") -> Floats:
        """A unit vector, which may not change with a tunable parameter."""
        if isinstance(vector, str) and vector.strip().lower() in _AXES and vector not in self.model.points:
            return _AXES[vector.strip().lower()] + 0.0
        direction = self.vector(vector, place=place)
        if np.linalg.norm(self.nominal_of(direction)) < 1e-12:
            raise KinobsError("an axis cannot have zero length", place)
        return numbers(tidy(ca.DM(self._frozen(unit(direction), place))))

    def number(self, value: Value, si_unit: str = "", *, place: str = "") -> float:
        """A setting: its value with every parameter at its nominal one."""
        return float(self.nominal_of(self.scalar(value, si_unit, place=place))[0])

    def fixed(self, value: Value, si_unit: str = "", *, place: str = "") -> float:
        """A number that is built into the C."""
        return float(self._frozen(self.scalar(value, si_unit, place=place), place)[0])

    def positive(self, value: Value, si_unit: str = "", *, place: str = "", or_zero: bool = False) -> float:
        number = self.number(value, si_unit, place=place)
        if number < 0 or (number == 0 and not or_zero):
            raise KinobsError(f"must be {'zero or more' if or_zero else 'above zero'}, but is {number:g}", place)
        self.inequalities.append(Inequality(0.0, value, or_zero))
        return number

    def is_below(self, low: Value, high: Value, *, place: str = "", or_equal: bool = False) -> bool:
        """For a check that an estimated parameter must pass too."""
        self.inequalities.append(Inequality(low, high, or_equal))
        gap = self.number(high, place=place) - self.number(low, place=place)
        return gap > 0 or (gap == 0 and or_equal)

    def nominal_of(self, expression: Expression) -> Floats:
        if (expression := as_sx(expression)).is_constant():
            return numbers(expression)
        names = list(self.nominal)
        values = ca.SX(ca.DM([self.nominal[name] for name in names]))
        result = ca.substitute(expression, stack(self.symbols[name] for name in names), values)
        if not result.is_constant():
            raise KinobsError("must be constant: it may use parameters, but not inputs, states or motion")
        return numbers(result)

    def dimension(self, value: Value) -> Any:
        if not isinstance(value, str):
            return None
        return expressions.dimension(expressions.parse(value), self._parameter_dimension)

    def unit_of(self, value: Value) -> str:
        return "" if (found := self.dimension(value)) is None else units.spelling(found)

    def _called(self, function: Callable[..., Any]) -> ca.SX:
        """A Python user's function. Python's own maths and `if` fail on symbols, or quietly make NaN of them."""
        advice = "use CasADi's functions, such as ca.sin, ca.fmax and ca.if_else, in place of math, max and if"
        try:
            returned = function(self)
            result = stack(returned) if isinstance(returned, list | tuple) else ca.SX(returned)
        except KinobsError:
            raise
        except Exception as error:
            first_line = str(error).partition("\n")[0]
            cause = advice if "truth value" in first_line else f"{type(error).__name__}: {first_line}"
            raise KinobsError(f"its function fails, or returns no expression: {cause}") from error
        for step in instructions(function_of(result)[0]):
            if step.op == ca.OP_CONST and math.isnan(step.detail):
                raise KinobsError(f"its function gives NaN; {advice}")
            if step.op == ca.OP_CALL and not step.detail.is_a("SXFunction"):
                raise KinobsError(f"'{step.detail.name()}' has no form in C; for a lookup use scene.table(name, x)")
        return result

    def _parameter_dimension(self, name: str) -> Any:
        parameter = self.model.parameters.get(name)
        return parameter and self._dimensions.get(name, lambda: self.dimension(parameter.value))

    def _frozen(self, expression: ca.SX, place: str) -> Floats:
        for name in self.nominal:
            if (
                not name.startswith(DEVIATION)
                and np.abs(self.nominal_of(ca.jacobian(expression, self.symbols[name]))).max() > 1e-12
            ):
                raise KinobsError(f"cannot depend on '{name}', which is tunable or estimated", place)
        return self.nominal_of(expression)

    def _point(self, point: Point, place: str) -> ca.SX:
        with located(place):
            if isinstance(point, Polar):
                angle = self.scalar(point.angle, "rad")
                offset = self.scalar(point.length, "m") * tidy(stack([ca.cos(angle), ca.sin(angle), 0]))
                return self.vector(point.origin, "m") + offset
            return self._intersection(point) if isinstance(point, Intersection) else self.vector(point, "m")

    def _intersection(self, point: Intersection) -> ca.SX:
        start, end = (self.vector(centre, "m") for centre in point.between)
        first, second = (self.scalar(length, "m") for length in point.lengths)
        a, b, gap = self.nominal_of(stack([first, second, ca.norm_2(end - start)]))
        if not abs(a - b) < gap < a + b:
            raise KinobsError(f"the loop cannot close: links of {a:g} m and {b:g} m cannot span a gap of {gap:g} m")
        span, axis = end - start, self.axis(point.axis)
        if abs(self.nominal_of(span) @ axis) > 1e-9 * gap:
            raise KinobsError("the two points must lie in a plane normal to 'axis'")
        along = (1 + (first**2 - second**2) / ca.sumsqr(span)) / 2
        across = ca.sqrt(first**2 / ca.sumsqr(span) - along**2) * (1 if point.side == "left" else -1)
        return tidy(start + along * span + across * ca.cross(ca.SX(ca.DM(axis)), span))
