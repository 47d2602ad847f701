"""What the C of an observer and of a plant are both made from."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import casadi as ca

from kinobs_codegen import __version__
from kinobs_codegen.emit import names
from kinobs_codegen.emit.amalgamation import Amalgamation, port_file
from kinobs_codegen.emit.configuration import macro_text
from kinobs_codegen.emit.legend import legend_of
from kinobs_codegen.emit.printer import Clock, Printer
from kinobs_codegen.emit.rendering import render
from kinobs_codegen.emit.sample_fields import receivers_of, tags_of
from kinobs_codegen.emit.statements import literal
from kinobs_codegen.emit.tables import stored
from kinobs_codegen.filters import wrapping
from kinobs_codegen.filters.base import Constants
from kinobs_codegen.filters.continuation import most_strides
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.kernel import Argument, Kernel
from kinobs_codegen.interface import STATUS_MEANINGS, Bundle, Interface, Signal
from kinobs_codegen.physics.system import System
from kinobs_codegen.symbolic.vectors import stack


def print_kernels(design: Design, kernels: Iterable[Sequence[Kernel]]) -> Printer:
    system, slots = design.system, design.transition.slots
    readable: list[tuple[ca.SX, str]] = [
        (v.symbol, f"c->parameters->{names.field_name(name)}") for name, v in design.settings.variables.items()
    ]
    arrays = {"input": [v.symbol for v in system.inputs.values()], "memory": [slot.symbol for slot in slots]}
    readable += [(symbol, f"c->core->{place}") for place, symbol in design.core_symbols.items()]
    readable += [(symbol, f"c->core->{name}[{i}]") for name, array in arrays.items() for i, symbol in enumerate(array)]
    context = Argument("c", stack(symbol for symbol, _ in readable), [text for _, text in readable])
    whole = {slot.symbol.element_hash() for slot in slots if slot.is_count}
    tables = stored(design.reduced.tables)
    printer = Printer(design.precision, context, whole, tables, Clock(system.time, system.step), legend_of(design))
    for alternatives in kernels:
        printer.add(alternatives)
    return printer


def _signal(name: str, unit: str, column: str = "", value: float = 0.0, timeout: float = 0.0) -> Signal:
    return Signal(name, names.field_name(name), unit, column, value, timeout)


def signals_of(system: System) -> Interface:
    """As much of an interface as it takes to read a log: no estimates, and no parameters."""
    observer = system.model.observer
    return Interface(
        name=system.model.name,
        prefix=names.prefix(system.model.name),
        version=__version__,
        model_hash="",
        filter=observer.filter,
        integrator=observer.integrator,
        formulation=observer.formulation,
        precision="double",
        step=system.step,
        time_column=observer.time_column,
        inputs=tuple(_signal(name, v.unit, v.column, v.value, v.timeout) for name, v in system.inputs.items()),
        sensors=tuple(_signal(channel.name, channel.unit, channel.column) for channel in system.channels),
        estimates=(),
        parameters=(),
        states=(),
        map_error=None,
        tags=tags_of(system.channels),
        receivers=receivers_of(system.channels),
    )


def interface_of(design: Design) -> Interface:
    """Still without its hash."""
    states = tuple(_signal(element.name, element.unit) for element in design.settings.elements)
    return replace(
        signals_of(design.system),
        precision="single" if design.precision == "single" else "double",
        estimates=states + tuple(_signal(name, unit) for name, unit in design.outputs.items()),
        parameters=tuple(_signal(name, v.unit, value=v.value) for name, v in design.settings.variables.items()),
        states=states,
        map_error=max((table.error for table in design.reduced.tables), default=None),
        derived_noise=design.derived_noise,
        covariance_steps=design.filter.covariance_steps,
    )


def bundle_of(kind: str, design: Design, interface: Interface, printer: Printer, **view: Any) -> Bundle:
    """`kind` is "observer" or "plant", and names the templates of the header, the source and the example."""
    view = {
        "kind": kind,
        "design": design,
        "printer": printer,
        "tables": [table for table in design.reduced.tables if table.name in printer.used_tables],
        "coarse_estimates": wrapping.coarse_estimates(design.transition) if kind == "observer" else [],
        "statuses": STATUS_MEANINGS,
        "macro_text": partial(macro_text, precision=design.precision),
        **spelling(interface),
        **view,
        "config": {**view["config"], "MOST_STRIDES": most_strides(design)},
    }
    m = interface.prefix

    def text(template: str) -> str:
        return render(template, m, interface=interface, **view)

    parts = {"ko_config.h": text("config.h"), "ko_model.h": text("model.h"), f"{m}.c": text(f"{kind}.c")}
    files = amalgamate(m, parts, {**view["config"], "UNFUSED": design.is_unfused})
    digest = hashlib.sha256("".join([*files.values(), text(f"{kind}.h")]).encode()).hexdigest()
    interface = replace(interface, model_hash=digest)
    files |= {f"{m}.h": text(f"{kind}.h"), "main.c": text(f"{kind}_main.c")}
    files |= {"CMakeLists.txt": text("CMakeLists.txt"), "manifest.json": interface.to_json()}
    signals = interface.inputs + interface.sensors + interface.estimates + interface.parameters
    names.require_no_macros((signal.field for signal in signals), files[f"{m}.h"])
    return Bundle(interface, files)


def spelling(interface: Interface) -> dict[str, str | Callable[[float], str]]:
    """How a template writes the real type and a number of it."""
    real = "float" if interface.precision == "single" else "double"
    return {"real": real, "literal": partial(literal, precision=interface.precision)}


def amalgamate(m: str, parts: dict[str, str], config: Constants) -> dict[str, str]:
    """Three files for a reviewer to read in turn: the elementary functions, the model, and the filter."""
    joined = Amalgamation({f"KO_{name}": value for name, value in config.items()}, parts)
    files = {f"{m}_{part}.h": joined.expand(render(f"{part}_file.h", m, config=config)) for part in ("math", "model")}
    source = parts[f"{m}.c"].replace('#include "ko_model.h"', f'#include "{m}_model.h"')
    return files | {f"{m}.c": joined.expand(source)} | port_file()
