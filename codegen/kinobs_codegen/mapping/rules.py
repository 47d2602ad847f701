"""A mapping's rules as expressions of its channels."""

import ast
import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import casadi as ca
from scipy.spatial.transform import Rotation

from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.interface import Signal
from kinobs_codegen.mapping.description import Channel, Mapping, Rule
from kinobs_codegen.mapping.units import logged_in_si
from kinobs_codegen.model import expressions, units
from kinobs_codegen.model.base import Value
from kinobs_codegen.symbolic.vectors import Expression, stack, tidy


@dataclass(frozen=True, eq=False)
class Raw:
    """A channel, as the firmware gives it."""

    name: str
    column: str
    unit: str
    trust_log: bool
    symbol: ca.SX


@dataclass(frozen=True, eq=False)
class Result:
    signal: Signal
    value: ca.SX
    valid: ca.SX
    """1 or 0."""
    whole_sign: int = 0
    """For a latitude or a longitude, the sign with which its channel's whole part passes."""


class Rules:
    """Every name in a rule is a vector or a channel. An undeclared channel is the log's column of that name."""

    def __init__(self, mapping: Mapping, signals: Sequence[Signal], degrees: Collection[Signal] = ()) -> None:
        """`degrees` are the latitudes and longitudes among the signals."""
        self._mapping, self._raws = mapping, dict[str, Raw]()
        rules = {signal: mapping.signals.get(signal.name, Rule()) for signal in signals}
        self._declared = dict(mapping.channels)
        for signal, rule in rules.items():
            with located(f"signals.{signal.name}"):
                self._declare(signal, rule)
        self._angles = {signal: self._angle(signal, rules[signal]) for signal in degrees}
        self.results = [self._result(signal, rule) for signal, rule in rules.items()]
        self.raws = self.read_by(stack(part for each in self.results for part in (each.value, each.valid)))

    @property
    def degrees(self) -> dict[Raw, float]:
        """The channels that are latitudes or longitudes, each with the degrees in its unit."""
        return {raw: _in_degrees(raw.unit) for raw in self.raws if any(raw is each for each in self._angles.values())}

    def read_by(self, expression: ca.SX) -> list[Raw]:
        return [raw for raw in self._raws.values() if ca.depends_on(expression, raw.symbol)]

    def _declare(self, signal: Signal, rule: Rule) -> None:
        """A channel that is a signal's whole value has that signal's unit, unless it is given another."""
        name = _sole_name(rule.value) if rule.value else signal.name
        if name is None or name in self._mapping.vectors:
            return
        if rule.model_fields_set & Channel.model_fields.keys() and name in self._mapping.channels:
            raise KinobsError(f"describes the channel '{name}', but so does [channels]")
        own = Channel(column=rule.column or signal.column, unit=rule.unit, trust_log=rule.trust_log)
        channel = self._declared.setdefault(name, Channel() if rule.value else own)
        if not channel.unit:
            self._declared[name] = channel.but(unit=signal.unit)
        elif signal.unit and logged_in_si(channel.unit).units != logged_in_si(signal.unit).units:
            raise KinobsError(f"wrong unit: '{name}' is in {channel.unit}, but this needs {signal.unit}")

    def _angle(self, signal: Signal, rule: Rule) -> Raw:
        """Its whole part passes by the arithmetic, which single precision would round to a metre."""
        with located(f"signals.{signal.name}"):
            name = expressions.name_of(expressions.parse(rule.value)) if rule.value else signal.name
            if name is None or name in self._mapping.vectors or rule.offset:
                raise KinobsError("a latitude or a longitude is one channel, with a 'unit' and a 'sign' at most")
            self._channel(name)
        return self._raws[name]

    def _result(self, signal: Signal, rule: Rule) -> Result:
        with located(f"signals.{signal.name}"):
            if raw := self._angles.get(signal):
                return Result(signal, rule.sign * raw.symbol, self._validity(rule), rule.sign)
            value = self._scalar(rule.value, signal.unit) if rule.value else self.lookup(signal.name)
            if not self.read_by(value):
                raise KinobsError("reads no channel, so it would never have a sample")
            with located(f"signals.{signal.name}.offset"):
                offset = self._constant(rule.offset, signal.unit)
            return Result(signal, rule.sign * (value - offset), self._validity(rule))

    def _validity(self, rule: Rule) -> ca.SX:
        return ca.SX(math.prod((self._condition(text) for text in rule.valid), start=ca.SX(1)))

    def _condition(self, text: str) -> ca.SX:
        value = self._scalar(text, "")
        return value if isinstance(expressions.parse(text), ast.Compare) else ca.fabs(value) > 0  # NaN is not valid

    def _scalar(self, text: str, unit: str) -> ca.SX:
        tree = expressions.parse(text)
        value = ca.SX(expressions.evaluate(tree, self))
        if not value.is_scalar():
            raise KinobsError("a number is needed here, not a vector: pick .x, .y or .z")
        if (found := expressions.dimension(tree, self._dimension)) is not None and unit:
            units.require(found, unit, text)
        return value

    def _constant(self, value: Value, unit: str) -> float:
        number = self._scalar(value, unit) if isinstance(value, str) else ca.SX(value)
        if not number.is_constant() or not math.isfinite(float(number)):
            raise KinobsError(f"must be a number, or text such as \"0.3 deg/s\", but is '{value}'")
        return float(number)

    def _dimension(self, name: str) -> object:
        unit = self._declared.get(name, Channel()).unit
        return logged_in_si(unit) if unit else None

    # What `expressions.evaluate` asks for

    def lookup(self, name: str) -> Expression:
        if name == "pi":
            return ca.SX(math.pi)
        if any(raw.name == name for raw in self._angles.values()):
            raise KinobsError(f"'{name}' is a latitude or a longitude, so no arithmetic may use it")
        return self.lookup_point(name) if name in self._mapping.vectors else self._channel(name)

    def lookup_point(self, name: str) -> Expression:
        if name not in self._mapping.vectors:
            raise unknown("vector", name, self._mapping.vectors)
        vector = self._mapping.vectors[name]
        with located(f"vectors.{name}"):
            turn = Rotation.from_euler("xyz", [self._constant(angle, "rad") for angle in vector.mounting]).as_matrix()
            return ca.densify(ca.sparsify(tidy(ca.SX(ca.DM(turn)))) @ stack(map(self._channel, vector.channels)))

    def call(self, name: str, arguments: list[ast.expr]) -> Expression:
        raise unknown("function", name, expressions.FUNCTIONS)

    def _channel(self, name: str) -> ca.SX:
        if not (name.isascii() and name.isidentifier() and name[0] != "_"):
            raise KinobsError(f"'{name}' cannot be a name in C; give that column another under [channels]")
        channel = self._declared.get(name, Channel())
        if name not in self._raws:
            self._raws[name] = Raw(name, channel.column or name, channel.unit, channel.trust_log, ca.SX.sym(name))
        with located(f"channels.{name}"):
            return self._raws[name].symbol * (logged_in_si(channel.unit).magnitude if channel.unit else 1)


def _sole_name(text: str) -> str | None:
    tree = expressions.parse(text)
    return expressions.name_of(tree.operand if isinstance(tree, ast.UnaryOp) else tree)


def _in_degrees(unit: str) -> float:
    return float(logged_in_si(unit).magnitude / logged_in_si("deg").magnitude)
