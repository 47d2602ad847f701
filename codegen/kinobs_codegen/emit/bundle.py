"""Puts an observer's C together."""

from dataclasses import replace

from kinobs_codegen.emit import names
from kinobs_codegen.emit.configuration import configuration
from kinobs_codegen.emit.sources import assemble, interface_of, print_kernels
from kinobs_codegen.emit.tables import checksum, sine_table
from kinobs_codegen.filters.design import Design
from kinobs_codegen.interface import Bundle, Interface


def bundle(design: Design) -> Bundle:
    interface = interface_of(design)
    _require_distinct_fields(interface)
    printer = print_kernels(design, design.kernels())
    saved = sum(each.is_saved for each in design.learned)
    reals = saved * (saved + 3) // 2
    has_sine_table = design.precision == "single" and any(
        "ko_sincos(" in line for function in printer.functions for line in function.lines
    )
    maps = [table.rows for table in design.reduced.tables if table.name in printer.used_tables]
    interface = replace(interface, table_checksum=checksum([sine_table()] * has_sine_table + maps, design.precision))
    return assemble(
        "observer",
        design,
        interface,
        printer,
        config=configuration(design, printer),
        saved_words=3 + reals * (1 if design.precision == "single" else 2),
        has_sine_table=has_sine_table,
    )


def _require_distinct_fields(interface: Interface) -> None:
    fresh = [f"{sensor.name}_fresh" for sensor in interface.sensors]
    names.require_distinct([*(signal.field for signal in interface.inputs + interface.sensors), *fresh], "inputs")
    fields = [name for e in interface.estimates for name in (e.field, f"{e.name}_std", f"{e.name}_valid")]
    fields += [f"{signal.name}_fault" for signal in interface.inputs + interface.sensors]
    names.require_distinct(["t_s", "status", *fields], "outputs")
    names.require_distinct((signal.field for signal in interface.parameters), "parameters")
