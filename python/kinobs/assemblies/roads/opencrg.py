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
KEEP_LAST = 2
"""The border mode in which the edge's height holds beyond it."""
ROW_SPACING = SECTION_SPACING = 0.01
"""In metres, where the header gives no increment."""


class OpenCrg:
    """The blocks $ROAD_CRG, $ROAD_CRG_OPTS and $KD_DEFINITION are read. Modifiers are refused."""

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
        inside = min(max(along, 0), len(self.headings))
        step = self._border("u") if along != inside else 0.0
        step += 0.0 if self._sections[0] <= across <= self._sections[-1] else self._border("v")
        along = inside
        row = min(int(along), len(self.headings) - 1)
        first, second = (np.interp(across, self._sections, self._heights[each]) for each in (row, row + 1))
        return float(first + (along - row) * (second - first)) + step

    def _border(self, axis: str) -> float:
        """What is added to the edge's height beyond it. The road ends there unless the options keep it."""
        is_kept = self._keys.get(f"border_mode_{axis}") == KEEP_LAST
        return self._keys.get(f"border_offset_{axis}", 0.0) if is_kept else math.nan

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
        width = self._keys.get("long_section_v_increment", SECTION_SPACING) * (len(names) - 1)
        right = self._keys.get("long_section_v_right", self._keys.get("long_section_v_left", width / 2) - width)
        return np.linspace(right, self._keys.get("long_section_v_left", right + width), len(names))


def _read(content: bytes) -> tuple[dict[str, float], list[str], Floats]:
    parts = re.split(rb"(?m)^\$\$\$\$.*\n", content, maxsplit=1)
    if len(parts) < 2:
        raise ValueError("no line of $$$$ ends its header")
    blocks = _blocks(parts[0].decode("latin-1").lower())
    for name in ("road_crg_mods", "road_crg_file"):
        if blocks.get(name):
            raise ValueError(f"the block ${name.upper()} is not supported")
    settings = (line.partition("=") for name in ("road_crg", "road_crg_opts") for line in blocks.get(name, ()))
    keys = {"reference_line_increment": ROW_SPACING} | {key.strip(): float(value) for key, _, value in settings}
    for key in ("border_smooth_ubeg", "border_smooth_uend"):
        if keys.get(key):
            raise ValueError(f"the option {key.upper()} is not supported")
    if not keys["reference_line_increment"] > 0:
        raise ValueError("REFERENCE_LINE_INCREMENT must be above zero")
    definitions = blocks["kd_definition"]
    channels = [line[2:].partition(",")[0].strip() for line in definitions if line.startswith("d:")]
    form = next((line[2:6].upper() for line in definitions if line.startswith("#:")), "KRBI")
    if not channels:
        raise ValueError("it defines no channel")
    return keys, channels, _table(_values(parts[1], form), len(channels), keys)


def _table(values: Floats, width: int, keys: dict[str, float]) -> Floats:
    """Without an end, the road has all the rows but those that only pad the last record with NaN."""
    if "reference_line_end_u" in keys:
        length = keys["reference_line_end_u"] - keys.get("reference_line_start_u", 0.0)
        rows = round(length / keys["reference_line_increment"]) + 1
    else:
        rows = int(np.flatnonzero(np.isfinite(values))[-1]) // width + 1
    if len(values) < rows * width:
        raise ValueError(f"it has {len(values):,} values, but its header promises {rows * width:,}")
    return values[: rows * width].reshape(-1, width)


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
