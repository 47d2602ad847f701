"""The bundle's input and output structs as NumPy records, so that a whole log crosses to C in one piece."""

import numpy as np
from numpy.typing import NDArray

from kinobs.samples import Estimates, Floats, Samples
from kinobs_codegen.interface import Interface


def real_type(interface: Interface) -> type[np.floating]:
    return np.float32 if interface.precision == "single" else np.float64


def input_record(interface: Interface) -> np.dtype:
    real, sensors = real_type(interface), len(interface.sensors)
    fields = [("inputs", real, (len(interface.inputs),)), ("sensors", real, (sensors,)), ("fresh", bool, (sensors,))]
    return np.dtype(fields, align=True)


def output_record(interface: Interface) -> np.dtype:
    count = len(interface.estimates)
    return np.dtype([("estimates", real_type(interface), (count, 2)), ("valid", bool, (count,))], align=True)


def pack(interface: Interface, samples: Samples) -> NDArray[np.void]:
    records = np.zeros(len(samples), input_record(interface))
    with np.errstate(over="ignore"):  # too large for single precision becomes infinite, which the step flags
        records["inputs"], records["sensors"], records["fresh"] = samples.inputs, samples.sensors, samples.fresh
    return records


def unpack(interface: Interface, time: Floats, status: NDArray[np.uint32], records: NDArray[np.void]) -> Estimates:
    pairs = records["estimates"]
    return Estimates(interface, time, status, pairs[:, :, 0], pairs[:, :, 1], records["valid"])
