"""The bundle's input and output structs as NumPy records, so that a whole log crosses to C in one piece."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from kinobs.support.samples import Estimates, Floats, Samples
from kinobs_codegen.interface import Interface


def real_type(interface: Interface) -> type[np.floating]:
    return np.float32 if interface.precision == "single" else np.float64


def input_record(interface: Interface) -> np.dtype:
    return _input_record(np.dtype(real_type(interface)), len(interface.inputs), len(interface.sensors))


def output_record(interface: Interface) -> np.dtype:
    return _output_record(
        np.dtype(real_type(interface)), len(interface.estimates), len(interface.inputs + interface.sensors)
    )


@cache  # making a dtype takes as long as thirty steps of a small observer
def _input_record(real: np.dtype, inputs: int, sensors: int) -> np.dtype:
    return np.dtype(
        [("inputs", real, (inputs,)), ("sensors", real, (sensors,)), ("fresh", bool, (sensors,))], align=True
    )


@cache
def _output_record(real: np.dtype, count: int, channels: int) -> np.dtype:
    return np.dtype(
        [("estimates", real, (count, 2)), ("valid", bool, (count,)), ("faults", bool, (channels,))], align=True
    )


def pack(interface: Interface, samples: Samples) -> NDArray[np.void]:
    records = np.zeros(len(samples), input_record(interface))
    with np.errstate(over="ignore"):  # too large for single precision becomes infinite, which the step flags
        records["inputs"], records["sensors"], records["fresh"] = samples.inputs, samples.sensors, samples.fresh
    return records


def unpack(interface: Interface, time: Floats, status: NDArray[np.uint32], records: NDArray[np.void]) -> Estimates:
    pairs = records["estimates"]
    return Estimates(interface, time, status, pairs[:, :, 0], pairs[:, :, 1], records["valid"], records["faults"])
