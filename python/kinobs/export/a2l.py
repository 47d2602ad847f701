"""An ASAM MCD-2 MC (A2L) description of an observer's parameters and signals, for calibration tools."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from kinobs.support.structs import real_type
from kinobs_codegen.emit.rendering import render
from kinobs_codegen.interface import STATUS_MEANINGS, Interface

ROLES = {"observer": "instance", "inputs": "in", "outputs": "out", "status": "status"}
"""The firmware's variables, and how the guide's names for them end."""


class Location(NamedTuple):
    symbol: str
    address: int


class Entry(NamedTuple):
    name: str
    meaning: str
    link: str
    """The C expression, by which other tools find the address."""
    address: int
    unit: str = ""
    is_flag: bool = False
    is_signed: bool = True
    is_integer: bool = False


def usual_symbol(interface: Interface, role: str) -> str:
    return f"{interface.prefix}_{ROLES[role]}"


def a2l_text(interface: Interface, places: Mapping[str, Location] | None = None, *, little_endian: bool = True) -> str:
    """`places` has the variables by role. Without it, each has its usual name and stands at address zero."""
    found = places or {role: Location(usual_symbol(interface, role), 0) for role in ROLES}
    measurements = list(_outputs(interface, found["outputs"]))
    measurements += _inputs(interface, found["inputs"]) if "inputs" in found else []
    parameters = list(_parameters(interface, found["observer"]))
    return render(
        "calibration.a2l",
        interface.prefix,
        interface=interface,
        is_located=places is not None,
        little_endian=little_endian,
        parameters=parameters,
        measurements=measurements,
        units=list(dict.fromkeys(entry.unit for entry in parameters + measurements)),
        status=found.get("status"),
        statuses=STATUS_MEANINGS,
    )


class _Struct:
    """Hands out the fields of one variable in their order. Reals come before flags, so there is no padding."""

    def __init__(self, interface: Interface, group: str, place: Location) -> None:
        self._group, (self._symbol, self._address) = f"{interface.prefix}.{group}", place
        self._real_bytes = np.dtype(real_type(interface)).itemsize

    def real(self, field: str, meaning: str, unit: str, is_signed: bool = True) -> Entry:
        return self._next(field, meaning, self._real_bytes)._replace(unit=unit, is_signed=is_signed)

    def integer(self, field: str, meaning: str, unit: str) -> Entry:
        return self._next(field, meaning, 4)._replace(unit=unit, is_integer=True)

    def flag(self, field: str, meaning: str) -> Entry:
        return self._next(field, meaning, 1)._replace(is_flag=True)

    def _next(self, field: str, meaning: str, size: int) -> Entry:
        self._address += size
        return Entry(f"{self._group}.{field}", meaning, f"{self._symbol}.{field}", self._address - size)


def parameter_meanings(interface: Interface) -> dict[str, str]:
    """Of the observer's settings. The other parameters are the model's own."""
    meanings = {f"{s.name}_noise": f"Standard deviation of one sample of {s.name}" for s in interface.sensors}
    for name in (state.name for state in interface.states):
        for owner in (name, name.removesuffix("_rate")):  # a speed's noise goes by its coordinate's name
            meanings[f"{owner}_process_noise"] = f"White noise that drives {owner}"
        meanings[f"{name}_initial"] = f"First guess of {name}, read at a start"
        meanings[f"{name}_initial_std"] = f"Standard deviation of the first guess of {name}, read at a start"
    meanings["tolerance_scale"] = "Factor on what the tolerances add to the deviations and to the sensors' noise"
    return meanings | {"gate": "Standard deviations from its prediction at which a sample is rejected"}


def _parameters(interface: Interface, observer: Location) -> Iterator[Entry]:
    struct = _Struct(interface, "parameters", observer._replace(symbol=f"{observer.symbol}.parameters"))
    meanings = parameter_meanings(interface)
    for signal in interface.parameters:
        is_signed = signal.name not in meanings or signal.name.endswith("_initial")
        yield struct.real(signal.field, meanings.get(signal.name, "Parameter of the model"), signal.unit, is_signed)


def _inputs(interface: Interface, place: Location) -> Iterator[Entry]:
    struct = _Struct(interface, "inputs", place)
    yield from (struct.real(signal.field, "Input", signal.unit) for signal in interface.inputs)
    yield from (struct.real(signal.field, "Sensor", signal.unit) for signal in interface.given_sensors)
    yield from (struct.real(tag.field, f"The sample's {tag.kind}", tag.unit) for tag in interface.tags)
    yield from (struct.integer(f"{interface.sensors[j].name}_e7", "Sensor", "1e-7 deg") for j in interface.degrees)
    yield from (struct.flag(f"{signal.name}_fresh", "The sample is new") for signal in interface.sensors)


def _outputs(interface: Interface, place: Location) -> Iterator[Entry]:
    struct = _Struct(interface, "outputs", place)
    for signal in interface.estimates:
        yield struct.real(signal.field, "Estimate", signal.unit)
        yield struct.real(f"{signal.name}_std", "Standard deviation", signal.unit, is_signed=False)
    yield from (struct.flag(f"{signal.name}_valid", "A controller may act on it") for signal in interface.estimates)
    for signal in interface.inputs + interface.sensors:
        yield struct.flag(f"{signal.name}_fault", "It is lost, missing, stuck or faulty")
