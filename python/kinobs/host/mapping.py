"""A bundle's compiled channel mapping, so that a replay sees the very signals that the firmware does."""

import os
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinobs.host.cache import entry
from kinobs.support import structs
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import ChannelMap, Interface


def mapping_library(mapping: ChannelMap) -> Path:
    """Where `building.ready_for_logs` puts it."""
    return entry([mapping.digest], ".dll" if os.name == "nt" else ".so")


@cache
def _open(library: Path) -> tuple[Any, Any]:
    from cffi import FFI

    if not library.exists():
        raise KinobsError("the mapping has not been compiled; take the interface from kinobs.build", file=str(library))
    ffi = FFI()
    ffi.cdef("size_t kb_mapper_size(void); void kb_map(void *, void *, size_t, const void *, void *);")
    return ffi, ffi.dlopen(str(library))


class Mapper:
    """Each call goes on from where the last one ended."""

    def __init__(self, interface: Interface, mapping: ChannelMap) -> None:
        self._ffi, self._c = _open(mapping_library(mapping))
        self._interface, self._degrees, shape = interface, list(mapping.degrees), (len(mapping.channels),)
        self._to_degrees = [mapping.channels[k].value for k in mapping.degrees]
        whole = "e7", np.int32, (len(mapping.degrees),)
        self._record: np.dtype[Any] = np.dtype(
            [("values", structs.real_type(interface), shape), whole, ("fresh", bool, shape)], align=True
        )
        self._memory = np.zeros(self._c.kb_mapper_size() // 8 + 1, np.float64)
        self._held = np.zeros(1, structs.input_record(interface))
        self._held["inputs"] = np.nan
        self.sampled = np.zeros(len(interface.inputs) + len(interface.sensors), bool)

    def samples(self, time: Floats, values: Floats, fresh: NDArray[np.bool_]) -> Samples:
        """`values` and `fresh` have a line for each channel."""
        channels: NDArray[Any] = np.zeros(len(time), self._record)
        found: NDArray[Any] = np.zeros(len(time), self._held.dtype)
        with np.errstate(over="ignore"):  # the observer flags what is not finite
            given = values.T.copy()
            given[:, self._degrees] *= self._to_degrees
            channels["values"], channels["e7"] = structs.split_degrees(given, self._degrees)
            channels["fresh"] = fresh.T
        memory, held, source, target = map(self._ffi.from_buffer, (self._memory, self._held, channels, found))
        self._c.kb_map(memory, held, len(time), source, target)
        self.sampled |= np.r_[~np.isnan(found["inputs"]).all(axis=0), found["fresh"].any(axis=0)]
        sensors, tags = found["sensors"].astype(float), found["tags"].astype(float) if self._interface.tags else None
        sensors[:, self._interface.degrees] += found["e7"] / 1e7
        is_fresh = found["fresh"].copy()
        return Samples(time, found["inputs"].astype(float), np.where(is_fresh, sensors, 0), is_fresh, tags)
