"""The bundle's input and output structs as NumPy records, so that a whole log crosses to C in one piece."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from kinobs.support import geodesy
from kinobs.support.samples import Estimates, Floats, Samples
from kinobs_codegen.interface import Interface


def real_type(interface: Interface) -> type[np.floating]:
    return np.float32 if interface.precision == "single" else np.float64


def input_record(interface: Interface) -> np.dtype:
    counts = interface.inputs, interface.sensors, interface.tags, interface.degrees
    return _input_record(np.dtype(real_type(interface)), *map(len, counts))


def output_record(interface: Interface) -> np.dtype:
    return _output_record(
        np.dtype(real_type(interface)), len(interface.estimates), len(interface.inputs + interface.sensors)
    )


@cache  # making a dtype takes as long as thirty steps of a small observer
def _input_record(real: np.dtype, inputs: int, sensors: int, tags: int, degrees: int) -> np.dtype:
    reals = [("inputs", real, (inputs,)), ("sensors", real, (sensors,)), ("tags", real, (tags,))]
    return np.dtype([*reals, ("e7", np.int32, (degrees,)), ("fresh", bool, (sensors,))], align=True)


@cache
def _output_record(real: np.dtype, count: int, channels: int) -> np.dtype:
    return np.dtype(
        [("estimates", real, (count, 2)), ("valid", bool, (count,)), ("faults", bool, (channels,))], align=True
    )


def pack(interface: Interface, samples: Samples) -> NDArray[np.void]:
    records = np.zeros(len(samples), input_record(interface))
    sensors = samples.sensors
    if interface.receivers:
        sensors = geodesy.as_received(interface.receivers, sensors) if samples.logged is None else samples.logged
        sensors, records["e7"] = split_degrees(sensors, interface.degrees)
    with np.errstate(over="ignore"):  # too large for single precision becomes infinite, which the step flags
        records["inputs"], records["sensors"], records["fresh"] = samples.inputs, sensors, samples.fresh
        if samples.tags is not None and interface.tags:
            records["tags"] = samples.tags
    return records


def split_degrees(values: Floats, columns: Sequence[int]) -> tuple[Floats, NDArray[np.int32]]:
    """Takes the whole 1e-7 degrees out of these columns. An angle that is impossible stays whole, to be flagged."""
    rest, degrees = values.copy(), values[..., columns]
    is_possible = np.abs(degrees) <= 360
    within = np.where(is_possible, degrees - 360 * (degrees > 180) + 360 * (degrees < -180), 0)
    whole = np.rint(within * 1e7)
    rest[..., columns] = np.where(is_possible, np.round(within - whole / 1e7, 13), degrees)
    return rest, whole.astype(np.int32)


def unpack(interface: Interface, time: Floats, status: NDArray[np.uint32], records: NDArray[np.void]) -> Estimates:
    pairs = records["estimates"]
    return Estimates(interface, time, status, pairs[:, :, 0], pairs[:, :, 1], records["valid"], records["faults"])
