"""A CAN signal's values in many frames at once. Each is cut out by itself, so signals may overlap."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from kinobs.logs.formats.value_tables import missing_codes
from kinobs.support.samples import Floats


class Payloads:
    """The data of frames, a row for each."""

    def __init__(self, frames: list[bytes]) -> None:
        self.lengths = np.array([len(data) for data in frames])
        width = int(self.lengths.max())
        padded = b"".join(data.ljust(width, b"\0") for data in frames)
        self.bytes = np.frombuffer(padded, np.uint8).reshape(len(frames), width)


@dataclass(frozen=True, eq=False)
class Signal:
    name: str
    layout: Any
    """cantools's signal."""
    multiplexer: "Signal | None"
    texts: Mapping[int, str]
    is_j1939: bool

    @property
    def unit(self) -> str:
        return self.layout.unit or ""

    def values(self, payloads: Payloads) -> Floats:
        """NaN in a frame that is too short for it, is of another page, or has a code for no measurement."""
        codes, present = self._codes(payloads)
        values = self._physical(codes)
        return np.where(present & ~self._is_missing(codes, values), values, np.nan)

    def _codes(self, payloads: Payloads) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The bits as an unsigned number."""
        start, is_intel = self.layout.start, self.layout.byte_order == "little_endian"
        # Bits are counted as they follow each other in the signal: in a byte upwards for Intel, downwards for Motorola.
        first = start if is_intel else start ^ 7
        last = first + self.layout.length - 1
        codes = np.zeros(len(payloads.lengths), np.int64 if self.layout.length < 63 else object)
        for byte in range(first // 8, min(last // 8 + 1, payloads.bytes.shape[1])):
            low, high = max(first - 8 * byte, 0), min(last - 8 * byte, 7)
            part = payloads.bytes[:, byte].astype(codes.dtype) >> (low if is_intel else 7 - high)
            place = 8 * byte + low - first if is_intel else last - 8 * byte - high
            codes |= (part & (1 << high - low + 1) - 1) << place
        present = payloads.lengths > last // 8
        if self.multiplexer and self.layout.multiplexer_ids:
            pages, has_page = self.multiplexer._codes(payloads)
            present &= has_page & np.isin(pages, self.layout.multiplexer_ids)
        return codes, present

    def _physical(self, codes: NDArray[Any]) -> Floats:
        bits = self.layout.length
        if self.layout.is_float:
            codes = codes.astype(f"u{bits // 8}").view(f"f{bits // 8}")
        elif self.layout.is_signed:
            codes = codes - (codes >> bits - 1 << bits)
        with np.errstate(invalid="ignore", over="ignore"):
            return codes.astype(float) * self.layout.scale + self.layout.offset

    def _is_missing(self, codes: NDArray[Any], values: Floats) -> NDArray[np.bool_]:
        layout, bits = self.layout, self.layout.length
        is_scaled = (layout.scale, layout.offset) != (1, 0)
        has_range = layout.minimum is not None and layout.maximum is not None and layout.minimum < layout.maximum
        margin = abs(layout.scale) / 2
        outside = has_range and (values < layout.minimum - margin) | (values > layout.maximum + margin)
        missing = np.zeros(len(codes), bool)
        if self.texts and not layout.is_float:
            missing |= np.isin(
                codes, [each % 2**bits for each in missing_codes(self.texts, bits, self.unit, is_scaled)]
            )
            if is_scaled:
                missing |= outside & np.isin(codes, [each % 2**bits for each in self.texts])
        if self.is_j1939 and bits >= 8 and not (layout.is_signed or layout.is_float):
            # J1939-71 keeps a highest byte above 0xFA for errors and "not available". Counters and checksums use it.
            reserved = codes >= (0xFB << bits - 8 if bits % 8 == 0 else 2**bits - 5)
            missing |= reserved & (outside | (is_scaled or bool(self.unit)))
        return missing
