"""Puts an observer's files together."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import casadi as ca
import jinja2

from kinobs_codegen import __version__
from kinobs_codegen.emit import names
from kinobs_codegen.emit.configuration import configuration
from kinobs_codegen.emit.printer import Printer
from kinobs_codegen.emit.statements import literal
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.kernel import Argument
from kinobs_codegen.interface import STATUS_MEANINGS, Bundle, Interface, Signal
from kinobs_codegen.shipped import RUNTIME
from kinobs_codegen.vectors import stack

TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)
TEMPLATES.filters["comment"] = names.comment_text


def bundle(design: Design) -> Bundle:
    interface, printer = _interface(design), _print_kernels(design)
    tables = [table for table in design.reduced.tables if table.name in printer.used_tables]
    view: dict[str, Any] = {
        "design": design,
        "printer": printer,
        "tables": tables,
        "config": configuration(design, printer),
        "statuses": STATUS_MEANINGS,
        "real": "float" if design.precision == "single" else "double",
        "literal": partial(literal, precision=design.precision),
        "m": interface.prefix,
        "M": interface.prefix.upper(),
    }

    def render(template: str) -> str:
        return TEMPLATES.get_template(f"{template}.jinja").render(view, interface=interface)

    files = {f"{interface.prefix}.c": render("observer.c"), f"{interface.prefix}_model.h": render("model.h")}
    files |= _runtime(files.values())
    digest = hashlib.sha256("".join([*files.values(), render("observer.h")]).encode()).hexdigest()
    interface = replace(interface, model_hash=digest)
    files |= {f"{interface.prefix}.h": render("observer.h"), "main.c": render("main.c")}
    files |= {"CMakeLists.txt": render("CMakeLists.txt"), "manifest.json": interface.to_json()}
    signals = interface.inputs + interface.sensors + interface.estimates + interface.parameters
    names.require_no_macros((signal.field for signal in signals), files[f"{interface.prefix}.h"])
    return Bundle(interface, files)


def _print_kernels(design: Design) -> Printer:
    system, slots = design.system, design.transition.slots
    readable: list[tuple[ca.SX, str]] = [(system.time, "c->time")]
    readable += [
        (v.symbol, f"c->parameters->{names.field_name(name)}") for name, v in design.settings.variables.items()
    ]
    arrays = {"input": [v.symbol for v in system.inputs.values()], "memory": [slot.symbol for slot in slots]}
    arrays["noise_scale"] = [scale for scale in design.noise_scales.nonzeros() if scale.is_symbolic()]
    readable += [(symbol, f"c->core->{name}[{i}]") for name, array in arrays.items() for i, symbol in enumerate(array)]
    context = Argument("c", stack(symbol for symbol, _ in readable), [text for _, text in readable])
    whole = {slot.symbol.element_hash() for slot in slots if slot.is_count}
    printer = Printer(
        design.precision, context, whole, {table.name: len(table.rows) for table in design.reduced.tables}
    )
    for alternatives in design.kernels():
        printer.add(alternatives)
    return printer


def _interface(design: Design) -> Interface:
    system, observer = design.system, design.system.model.observer

    def signal(name: str, unit: str, column: str = "", value: float = 0.0) -> Signal:
        return Signal(name, names.field_name(name), unit, column, value)

    states = tuple(signal(element.name, element.unit) for element in design.settings.elements)
    interface = Interface(
        name=system.model.name,
        prefix=names.prefix(system.model.name),
        version=__version__,
        model_hash="",
        filter=observer.filter,
        integrator=observer.integrator,
        formulation=observer.formulation,
        precision="single" if design.precision == "single" else "double",
        step=system.step,
        time_column=observer.time_column,
        inputs=tuple(signal(name, v.unit, v.column, v.value) for name, v in system.inputs.items()),
        sensors=tuple(signal(channel.name, channel.unit, channel.column) for channel in system.channels),
        estimates=states + tuple(signal(name, unit) for name, unit in design.outputs.items()),
        parameters=tuple(signal(name, v.unit, value=v.value) for name, v in design.settings.variables.items()),
        states=states,
        map_error=max((table.error for table in design.reduced.tables), default=None),
    )
    _require_distinct_fields(interface)
    return interface


def _require_distinct_fields(interface: Interface) -> None:
    fresh = [f"{sensor.name}_fresh" for sensor in interface.sensors]
    names.require_distinct([*(signal.field for signal in interface.inputs + interface.sensors), *fresh], "inputs")
    fields = [name for e in interface.estimates for name in (e.field, f"{e.name}_std", f"{e.name}_valid")]
    names.require_distinct(["t_s", "status", *fields], "outputs")
    names.require_distinct((signal.field for signal in interface.parameters), "parameters")


def _runtime(sources: Iterable[str]) -> dict[str, str]:
    """The runtime's headers that these sources include, and those that they include in turn."""
    found: dict[str, str] = {}
    waiting = list(sources)
    while waiting:
        for name in re.findall(r'^#include "(ko_\w+\.h)"', waiting.pop(), re.MULTILINE):
            if name not in found:
                waiting.append(found.setdefault(name, (RUNTIME / name).read_text(encoding="utf-8")))
    return dict(sorted(found.items()))
