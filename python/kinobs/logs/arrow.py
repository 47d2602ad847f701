"""NumPy to Arrow and back by their buffers. Arrow's own converters import pandas, which takes half a second."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray


def to_numpy(array: pa.Array, dtype: DTypeLike) -> NDArray[Any]:
    """What stands in the place of a null is arbitrary."""
    if array.type == pa.bool_():
        array = array.cast(pa.uint8())
    return np.frombuffer(array.buffers()[1], dtype, array.offset + len(array))[array.offset :]


def from_numpy(values: NDArray[Any], present: NDArray[np.bool_] | None = None) -> pa.Array:
    validity = None if present is None else pa.py_buffer(np.packbits(present, bitorder="little"))
    values = np.ascontiguousarray(values, np.uint8 if values.dtype == bool else None)
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [validity, pa.py_buffer(values)])
