"""Reads OpenCRG files: a grid of heights along a reference line that may bend, climb and bank."""

import math
import re
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

RECORD = 80
TEXT_WIDTHS, BINARY_TYPES = {"LRFI": 10, "LDFI": 20}, {"KRBI": ">f4", "KDBI": ">f8"}


class OpenCrg:
    """The blocks $ROAD_CRG and $KD_DEFINITION are read. Modifiers and options are refused."""

    def __init__(self, file: Path) -> None:
        try:
            self._keys, channels, table = _read(file.read_bytes())
            self._lay_out(channels, table)
        except (ValueError, KeyError, IndexError) as error:
            raise KinobsError(f"{file.name} is not an OpenCRG file that can be read: {error}") from None
        self._tree = KDTree(self.line[:-1] + np.diff(self.line, axis=0) / 2)

    def height(self, x: float, y: float) -> float:
        row = int(self._tree.query((x, y))[1])
        dx, dy = x - self.line[row, 0], y - self.line[row, 1]
        cos, sin = math.cos(self.headings[row]), math.sin(self.headings[row])
        along, across = row + (cos * dx + sin * dy) / self._increment, cos * dy - sin * dx
        if not (0 <= along <= len(self.headings) and self._sections[0] <= across <= self._sections[-1]):
            return math.nan
        row = min(int(along), len(self.headings) - 1)
        first, second = (np.interp(across, self._sections, self._heights[each]) for each in (row, row + 1))
        return float(first + (along - row) * (second - first))

    def _lay_out(self, channels: list[str], table: Floats) -> None:
        """A row's heading and slope are those of the stride that ends in it."""
        self._increment = self._keys["reference_line_increment"]

        def channel(name: str, key: str) -> Floats:
            full = f"reference line {name}"
            return table[:, channels.index(full)] if full in channels else np.full(len(table), self._start(key))

        self.headings = channel("phi", "phi")[1:]
        strides = self._increment * np.column_stack([np.cos(self.headings), np.sin(self.headings)])
        self.line = np.cumsum(np.vstack([[self._start("x"), self._start("y")], strides]), axis=0)
        climb = np.cumsum(np.concatenate([[self._start("z")], self._increment * channel("slope", "s")[1:]]))
        columns = [index for index, name in enumerate(channels) if name.startswith("long section")]
        if len(table) < 2 or len(columns) < 2 or not np.isfinite(self.line).all():
            raise ValueError("it needs a reference line, and a grid of at least two rows and two long sections")
        self._sections = self._offsets([channels[index] for index in columns])
        grid = np.array([_filled(row, self._sections) for row in table[:, columns]])
        self._heights = grid + climb[:, None] + np.outer(channel("banking", "b"), self._sections)

    def _start(self, key: str) -> float:
        return self._keys.get(f"reference_line_start_{key}", 0.0)

    def _offsets(self, names: list[str]) -> Floats:
        if all("=" in name for name in names):
            return np.array([float(name.partition("=")[2]) for name in names])
        return np.linspace(self._keys["long_section_v_right"], self._keys["long_section_v_left"], len(names))


def _read(content: bytes) -> tuple[dict[str, float], list[str], Floats]:
    parts = re.split(rb"(?m)^\$\$\$\$.*\n", content, maxsplit=1)
    if len(parts) < 2:
        raise ValueError("no line of $$$$ ends its header")
    blocks = _blocks(parts[0].decode("latin-1").lower())
    for name in ("road_crg_mods", "road_crg_file", "road_crg_opts"):
        if blocks.get(name):
            raise ValueError(f"the block ${name.upper()} is not supported")
    keys = {key.strip(): float(value) for key, _, value in (line.partition("=") for line in blocks["road_crg"])}
    definitions = blocks["kd_definition"]
    channels = [line[2:].partition(",")[0].strip() for line in definitions if line.startswith("d:")]
    form = next((line[2:6].upper() for line in definitions if line.startswith("#:")), "KRBI")
    length = keys["reference_line_end_u"] - keys.get("reference_line_start_u", 0.0)
    count = (round(length / keys["reference_line_increment"]) + 1) * len(channels)
    values = _values(parts[1], form)
    if len(values) < count:
        raise ValueError(f"it has {len(values):,} values, but its header promises {count:,}")
    return keys, channels, values[:count].reshape(-1, len(channels))


def _blocks(header: str) -> dict[str, list[str]]:
    blocks: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in (line.partition("!")[0].strip() for line in header.split("\n")):
        if line.startswith("$"):
            lines = blocks.setdefault(line[1:], [])
        elif line and not line.startswith("*"):
            lines.append(line)
    return blocks


def _values(data: bytes, form: str) -> Floats:
    if form in BINARY_TYPES:
        kind = np.dtype(BINARY_TYPES[form])
        return np.frombuffer(data, kind, len(data) // kind.itemsize).astype(float)
    width, lines = TEXT_WIDTHS[form], (line.rstrip()[:RECORD] for line in data.decode("latin-1").splitlines())
    cells = (line[start : start + width] for line in lines for start in range(0, len(line), width))
    return np.array([math.nan if "*" in cell else float(cell) for cell in cells])


def _filled(row: Floats, offsets: Floats) -> Floats:
    """Gaps in a survey take the heights beside them."""
    known = np.isfinite(row)
    return np.interp(offsets, offsets[known], row[known]) if known.any() else row
