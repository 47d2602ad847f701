"""Adds a mapping to a bundle. One that only renames columns adds no C."""

import ast
import hashlib
from dataclasses import replace

import casadi as ca

from kinobs_codegen.emit import names
from kinobs_codegen.emit.legend import Legend, vector
from kinobs_codegen.emit.printer import Printer
from kinobs_codegen.emit.rendering import render
from kinobs_codegen.emit.sample_fields import tags_of
from kinobs_codegen.emit.sources import spelling
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.interface import Bundle, ChannelMap, Interface, Signal, Tag
from kinobs_codegen.mapping import overdue
from kinobs_codegen.mapping.description import Mapping, Rule, parse_mapping
from kinobs_codegen.mapping.rules import Result, Rules
from kinobs_codegen.mapping.units import logged_in_si
from kinobs_codegen.model import expressions
from kinobs_codegen.options import MappingFile
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import stack


def with_mapping(bundle: Bundle, system: System, file: MappingFile | None) -> Bundle:
    if file is None:
        return bundle
    with located(file=file.name):
        mapping = parse_mapping(file.text)
        _require_known(mapping, system)
        mapping = _with_ages_as_stamps(mapping, bundle.interface)
        interface = replace(bundle.interface, time_column=mapping.time.label(bundle.interface.time_column))
        interface = replace(interface, tags=tuple(_with_stamp(tag, mapping) for tag in interface.tags))
        sensors = interface.given_sensors
        tags = tuple(Signal(tag.name, tag.field, tag.unit) for tag in interface.tags if tag.name in mapping.signals)
        rules = Rules(mapping, interface.inputs + sensors + tags, [sensors[j] for j in interface.degrees])
        columns = {result.signal.name: _plain_column(rules, result) for result in rules.results}
        interface, files = (_renamed(interface, columns), {}) if all(columns.values()) else _compiled(interface, rules)
    return Bundle(interface, bundle.files | files | {"manifest.json": interface.to_json()})


def _require_known(mapping: Mapping, system: System) -> None:
    """Sensors that this observer leaves out may be mapped too."""
    channels = system.channels + system.unused_channels
    known = [*system.inputs, *(channel.name for channel in channels)]
    known += [name for tag in tags_of(channels) for name in (tag.name, *[tag.stamp_name] * (tag.kind == "age"))]
    for name in (name for name in mapping.signals if name not in known):
        for device in {channel.device for channel in channels}:
            if name in (f"{device}_age", f"{device}_time"):
                cause = f"the sensor '{device}' takes no age; give it a 'max_age' in the model"
                raise KinobsError(f'{cause}, as in max_age = "250 ms"', f"signals.{name}")
        raise unknown("sensor or input", name, known, "signals")


def _with_ages_as_stamps(mapping: Mapping, interface: Interface) -> Mapping:
    """An age that is the log's time less a column names the samples' times, whose digits no float could hold."""
    signals, time = dict(mapping.signals), mapping.time.column or interface.time_column
    for tag in interface.tags:
        rule = signals.get(tag.name)
        if tag.kind == "age" and rule and rule.model_fields_set == {"value"} and tag.stamp_name not in signals:
            with located(f"signals.{tag.name}"):
                tree = expressions.parse(rule.value)
            if not (isinstance(tree, ast.BinOp) and isinstance(tree.op, ast.Sub)):
                continue
            if expressions.name_of(tree.left) == time and (then := expressions.name_of(tree.right)):
                del signals[tag.name]
                own = Rule(column=then, unit=mapping.time.unit)
                signals[tag.stamp_name] = Rule(value=then) if then in mapping.channels else own
    return mapping.but(signals=signals)


def _with_stamp(tag: Tag, mapping: Mapping) -> Tag:
    """Only a log has such times, and they need all their digits. A firmware gives the age."""
    if tag.kind != "age" or (rule := mapping.signals.get(tag.stamp_name)) is None:
        return tag
    with located(f"signals.{tag.stamp_name}"):
        if rule.model_fields_set - {"column", "unit", "value"} or not (rule.value or "t").isidentifier():
            raise KinobsError("the time of a sample is one column, with a 'unit' at most")
        channel = mapping.channels.get(rule.value, rule)
        if logged_in_si(unit := channel.unit or "s").units != logged_in_si("s").units:
            raise KinobsError(f"wrong unit: it is in {unit}, but this needs s")
    return replace(tag, stamp_column=channel.column or rule.value or tag.stamp_name, stamp_unit=unit)


def _plain_column(rules: Rules, result: Result) -> str:
    """Empty unless the rule does no more than name a column."""
    raw, *_ = rules.read_by(result.value)
    is_plain = result.value.is_symbolic() and result.valid.is_one() and raw.trust_log
    return raw.column if is_plain and raw.unit == result.signal.unit else ""


def _renamed(interface: Interface, columns: dict[str, str]) -> Interface:
    inputs, sensors = (
        tuple(replace(signal, column=columns[signal.name]) for signal in signals)
        for signals in (interface.inputs, interface.sensors)
    )
    tags = tuple(replace(tag, column=columns.get(tag.name, "")) for tag in interface.tags)
    return replace(interface, inputs=inputs, sensors=sensors, tags=tags)


def _compiled(interface: Interface, rules: Rules) -> tuple[Interface, dict[str, str]]:
    degrees = rules.degrees
    channels = {
        raw: Signal(raw.name, names.field_name(raw.name), raw.unit, raw.column, degrees.get(raw, 0.0))
        for raw in rules.raws
    }
    fields = [field for channel in channels.values() for field in (channel.field, f"{channel.name}_fresh")]
    names.require_distinct([*fields, *(f"{raw.name}_e7" for raw in degrees)], "channels")
    view: dict[str, object] = {
        "interface": interface,
        "channels": list(channels.values()),
        "rules": rules,
        "overdue": overdue,
        "watched": [
            (result.signal, raw)
            for result in rules.results
            if result.signal.timeout
            for raw in rules.read_by(result.value)
        ],
        **spelling(interface),
    }
    view["printer"] = _printed(rules, interface.precision)
    m = interface.prefix
    files = {f"{m}_mapping.{end}": render(f"mapping.{end}", m, **view) for end in "hc"}
    digest = hashlib.sha256("".join([interface.model_hash, *files.values()]).encode()).hexdigest()
    as_logged = tuple(raw.name for raw in rules.raws if not raw.trust_log)
    others = rules.results[len(interface.inputs) :]
    sensors, tags = others[: len(interface.sensors)], others[len(interface.sensors) :]
    sources = tuple(tuple(map(rules.raws.index, rules.read_by(each.value))) for each in sensors)
    further = sources, tuple(map(rules.raws.index, degrees)), tuple(each.signal.name for each in tags)
    return replace(interface, mapping=ChannelMap(tuple(channels.values()), as_logged, digest, *further)), files


def _printed(rules: Rules, precision: str) -> Printer:
    outputs = [
        Argument(name, ca.densify(stack(getattr(result, name) for result in rules.results)))
        for name in ("value", "valid")
    ]
    raw = Argument("raw", stack(raw.symbol for raw in rules.raws))
    signals = [result.signal.name for result in rules.results]
    arrays = {
        "raw": vector("the channels", [raw.name for raw in rules.raws]),
        "value": vector("the inputs and sensors", signals),
        "valid": vector("zero for one that is not valid", signals, "whether {} is valid"),
    }
    printer = Printer(precision, Argument("c", stack([])), set(), {}, legend=Legend(arrays))
    printer.add([Kernel("map", [Stage("map", "Each input and sensor, and whether it is valid.", [raw], outputs)])])
    return printer
