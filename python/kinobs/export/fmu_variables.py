"""An FMU's variables, and the member of the C unit that holds each."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kinobs_codegen.interface import Interface


class Variable(NamedTuple):
    name: str
    member: str
    causality: str
    type: str = "Real"
    unit: str = ""
    start: float | str | None = None
    is_read_once: bool = False

    @property
    def is_double(self) -> bool:
        """Whatever the observer's precision."""
        return self.member.startswith("degrees[")

    @property
    def variability(self) -> str:
        if self.causality == "parameter":
            return "fixed" if self.is_read_once else "tunable"
        return "continuous" if self.type == "Real" else "discrete"


def variables_of(interface: Interface, is_plant: bool) -> list[Variable]:
    status = Variable("status", "status", "output", "Integer")
    inputs = [Variable(s.name, f"inputs.{s.field}", "input", unit=s.unit, start=s.value) for s in interface.inputs]
    signals = _plant_signals(interface) if is_plant else _observer_signals(interface)
    flags = [] if is_plant else [f"{each.name}_fault" for each in interface.inputs + interface.sensors]
    faults = [Variable(flag, f"outputs.{flag}", "output", "Boolean") for flag in flags]
    return list(_named_apart([status, *signals, *inputs, *_parameters(interface), *faults]))


def _observer_signals(interface: Interface) -> Iterator[Variable]:
    for each in interface.estimates:
        yield Variable(each.name, f"outputs.{each.field}", "output", unit=each.unit)
        yield Variable(f"{each.name}_std", f"outputs.{each.name}_std", "output", unit=each.unit)
        yield Variable(f"{each.name}_valid", f"outputs.{each.name}_valid", "output", "Boolean")
    for j, each in enumerate(interface.given_sensors):
        member = f"degrees[{interface.degrees.index(j)}]" if j in interface.degrees else f"inputs.{each.field}"
        yield Variable(each.name, member, "input", unit=each.unit, start=0.0)
        yield Variable(f"{each.name}_fresh", f"inputs.{each.name}_fresh", "input", "Boolean", start="true")
    yield from (Variable(tag.name, f"inputs.{tag.field}", "input", unit=tag.unit, start=0.0) for tag in interface.tags)
    if interface.receivers:
        for k, name in enumerate(("latitude", "longitude")):
            yield Variable(f"origin_{name}", f"degrees[{len(interface.degrees) + k}]", "output", unit="deg")
        for name in ("height", "east", "north", "up"):
            yield Variable(f"origin_{name}", f"origin.{name}", "output", unit="m")


def _plant_signals(interface: Interface) -> Iterator[Variable]:
    yield from (Variable(each.name, f"sensors.{each.field}", "output", unit=each.unit) for each in interface.sensors)
    for each in interface.estimates:
        yield Variable(f"ref_{each.name}", f"truth.{each.field}", "output", unit=each.unit)


def _parameters(interface: Interface) -> Iterator[Variable]:
    at_start = {state.name + end for state in interface.states for end in ("_initial", "_initial_std")}
    for each in interface.parameters:
        member, is_read_once = f"model.parameters.{each.field}", each.name in at_start
        yield Variable(each.name, member, "parameter", unit=each.unit, start=each.value, is_read_once=is_read_once)


def _named_apart(variables: Iterable[Variable]) -> Iterator[Variable]:
    """C keeps a sensor and an estimate of one name in different structs. Here the later gets its causality added."""
    taken = {"time"}
    for variable in variables:
        name = variable.name
        while name in taken:
            name += f"_{variable.causality}"
        taken.add(name)
        yield variable._replace(name=name)
