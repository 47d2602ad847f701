"""Puts an observer's C together."""

from collections.abc import Sequence
from dataclasses import replace

from kinobs_codegen.emit import names
from kinobs_codegen.emit.configuration import configuration
from kinobs_codegen.emit.saved_blocks import ORIGIN_WORDS, Layout, readings
from kinobs_codegen.emit.sources import bundle_of, interface_of, print_kernels
from kinobs_codegen.emit.tables import checksum, sine_table
from kinobs_codegen.filters.design import Design
from kinobs_codegen.interface import Bundle, Interface


def bundle(design: Design, earlier: Sequence[Layout] = ()) -> Bundle:
    """`earlier` has the layouts of other bundles' saved blocks, which this observer also takes."""
    interface = interface_of(design)
    _require_distinct_fields(interface)
    printer = print_kernels(design, design.kernels())
    layouts = readings(design, earlier)
    blocks = {"LAYOUTS": len(layouts), "READS_BINARY64": int(any(layout.is_binary64 for layout in layouts))}
    receivers = interface.receivers
    geodesy = {"RECEIVERS": len(receivers)} | ({"STATES_ORIGIN": int(bool(receivers[0].origin))} if receivers else {})
    has_sine_table = design.precision == "single" and printer.needs_sine
    maps = [table.rows for table in design.reduced.tables if table.name in printer.used_tables]
    interface = replace(interface, table_checksum=checksum([sine_table()] * has_sine_table + maps, design.precision))
    return bundle_of(
        "observer",
        design,
        interface,
        printer,
        config={**configuration(design, printer), **blocks, **design.retrodiction.constants(), **geodesy},
        layouts=layouts,
        saved_words=1 + max(layout.checksum for layout in layouts) + ORIGIN_WORDS[design.precision] * bool(receivers),
        has_sine_table=has_sine_table,
    )


def _require_distinct_fields(interface: Interface) -> None:
    fresh = [f"{sensor.name}_fresh" for sensor in interface.sensors]
    given = [each.field for each in interface.inputs + interface.sensors] + [tag.field for tag in interface.tags]
    names.require_distinct([*given, *(f"{interface.sensors[j].name}_e7" for j in interface.degrees), *fresh], "inputs")
    fields = [name for e in interface.estimates for name in (e.field, f"{e.name}_std", f"{e.name}_valid")]
    fields += [f"{signal.name}_fault" for signal in interface.inputs + interface.sensors]
    names.require_distinct(["t_s", "status", *fields], "outputs")
    names.require_distinct((signal.field for signal in interface.parameters), "parameters")
