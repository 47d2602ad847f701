"""Adds a mapping to a bundle. One that only renames columns adds no C."""

import hashlib
from dataclasses import replace

import casadi as ca

from kinobs_codegen.emit import names
from kinobs_codegen.emit.legend import Legend, vector
from kinobs_codegen.emit.printer import Printer
from kinobs_codegen.emit.rendering import render
from kinobs_codegen.emit.sources import spelling
from kinobs_codegen.errors import located, unknown
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.interface import Bundle, ChannelMap, Interface, Signal
from kinobs_codegen.mapping import overdue
from kinobs_codegen.mapping.description import Mapping, parse_mapping
from kinobs_codegen.mapping.rules import Result, Rules
from kinobs_codegen.options import MappingFile
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import stack


def with_mapping(bundle: Bundle, system: System, file: MappingFile | None) -> Bundle:
    if file is None:
        return bundle
    with located(file=file.name):
        mapping = parse_mapping(file.text)
        _require_known(mapping, system)
        interface = replace(bundle.interface, time_column=mapping.time.label(bundle.interface.time_column))
        rules = Rules(mapping, interface.inputs + interface.sensors)
        columns = [_plain_column(rules, result) for result in rules.results]
        interface, files = (_renamed(interface, columns), {}) if all(columns) else _compiled(interface, rules)
    return Bundle(interface, bundle.files | files | {"manifest.json": interface.to_json()})


def _require_known(mapping: Mapping, system: System) -> None:
    """Sensors that this observer leaves out may be mapped too."""
    known = [*system.inputs, *(channel.name for channel in system.channels + system.unused_channels)]
    for name in (name for name in mapping.signals if name not in known):
        raise unknown("sensor or input", name, known, "signals")


def _plain_column(rules: Rules, result: Result) -> str:
    """Empty unless the rule does no more than name a column."""
    raw, *_ = rules.read_by(result.value)
    is_plain = result.value.is_symbolic() and result.valid.is_one() and raw.trust_log
    return raw.column if is_plain and raw.unit == result.signal.unit else ""


def _renamed(interface: Interface, columns: list[str]) -> Interface:
    pairs, count = zip(interface.inputs + interface.sensors, columns, strict=True), len(interface.inputs)
    signals = tuple(replace(signal, column=column) for signal, column in pairs)
    return replace(interface, inputs=signals[:count], sensors=signals[count:])


def _compiled(interface: Interface, rules: Rules) -> tuple[Interface, dict[str, str]]:
    channels = {raw: Signal(raw.name, names.field_name(raw.name), raw.unit, raw.column) for raw in rules.raws}
    fields = [field for channel in channels.values() for field in (channel.field, f"{channel.name}_fresh")]
    names.require_distinct(fields, "channels")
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
    return replace(interface, mapping=ChannelMap(tuple(channels.values()), as_logged, digest)), files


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
