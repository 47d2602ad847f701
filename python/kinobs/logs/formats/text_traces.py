"""CAN traces in text: candump, Vector ASC, PEAK TRC and SavvyCAN.

python-can's readers skip every line that they do not expect, frames among them. Here a line that starts like a data
frame is either read or a ValueError.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import NamedTuple

from kinobs.logs.formats.frames import Frame
from kinobs_codegen.errors import KinobsError

HEAD_CHARACTERS = 4096
"""So much of a file tells its format."""
_LAST_STANDARD, _ERROR_FLAG = 0x7FF, 1 << 29
_FD_LENGTHS = (*range(9), 12, 16, 20, 24, 32, 48, 64)


class Symbols(NamedTuple):
    """The names of messages, which an ASC trace may have in the place of identifiers."""

    known: Mapping[str, tuple[int, bool]]
    unknown: set[str]


def _data(cells: list[str], length: int, base: int = 16) -> bytes:
    if len(cells) < length:
        raise ValueError("its data do not have the stated length")
    return bytes([int(cell, base) for cell in cells[:length]])


_CANDUMP_LOG = re.compile(
    r"\s*\((-?[\d.]+)\)\s+(\S+)\s+([0-9A-F]+)#(?:(R\d?)|(?:#\w)?([0-9A-F.]*))(?:_\w)?(?: [RT])?\s*", re.I
)
_CANDUMP_SCREEN = re.compile(
    r"\s*(?:\(([-\d.: ]+)\))?\s*(\S+)\s+(?:[RT]X \S \S\s+)?([0-9A-F]{3,8})\s+\[(\d+)\](.*)", re.I
)


def _candump(lines: Iterable[str], head: str, symbols: Symbols) -> Iterator[Frame]:
    _require_absolute_times(head)
    for line in lines:
        if match := _CANDUMP_LOG.fullmatch(line):
            data = None if match[4] else bytes.fromhex(match[5].replace(".", ""))
        elif match := _CANDUMP_SCREEN.match(line):
            data = None if "remote request" in match[5] else _data(match[5].split(), int(match[4]))
        elif not line.strip() or line.startswith(("\t", "#", "DROPCOUNT")):  # a tab starts the details of an error
            continue
        else:
            raise ValueError(f"{line.strip()[:60]!r} is not a frame")
        if data is not None and not (identifier := int(match[3], 16)) & _ERROR_FLAG:
            yield Frame(_candump_time(match[1]), match[2], identifier, len(match[3]) > 3, data)


def _candump_time(text: str | None) -> float:
    if text is None:
        raise KinobsError("has no times; record it with candump -L or candump -ta")
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp() if ":" in text else float(text)


def _require_absolute_times(head: str) -> None:
    """`candump -td` prints intervals, which look like the times of `-tz` but do not keep rising."""
    times = [float(time) for time in re.findall(r"(?m)^\s*\((\d{3}\.\d+)\).*\[\d+\]", head)]
    if times and times[0] == 0 and 3 * sum(map(float.__ge__, times, times[1:])) >= len(times):
        raise KinobsError("counts each time from the frame before; record it with candump -L or candump -ta")


_ASC_FRAME = re.compile(r"\s*(-?\d+[.,]\d+)\s+(\d+)\s+(\S+)\s+[RT]x\s+d\s+(.*)", re.I)
_ASC_FD_FRAME = re.compile(r"\s*(-?\d+[.,]\d+)\s+CANFD\s+(\d+)\s+[RT]x\s+(?!ErrorFrame)(\S+)\s+(.*)", re.I)
_ASC_BASE = re.compile(r"(?im)^\s*base\s+(hex|dec)\b")


def _asc(lines: Iterable[str], head: str, symbols: Symbols) -> Iterator[Frame]:
    if re.search(r"(?i)timestamps\s+relative", head):
        raise KinobsError("counts each time from the event before; export it with absolute timestamps")
    base, is_open = 16, False
    for line in lines:
        if match := _ASC_FRAME.match(line):
            code, *cells = match[4].split()
            data = _data(cells, min(int(code, base), 8), base)
        elif match := _ASC_FD_FRAME.match(line):
            cells = match[4].split()
            _, _, _, length, *cells = cells if cells[0].isdigit() else cells[1:]  # after the message's name
            if not (data := _data(cells, int(length), base)):  # a remote frame
                continue
        else:
            if stated := _ASC_BASE.match(line):
                base = 16 if stated[1].lower() == "hex" else 10
            elif block := re.match(r"(?i)\s*(begin|end) triggerblock", line):
                is_open = block[1].lower() == "begin"
            continue
        if identifier := _asc_identifier(match[3], match[4], base, symbols):
            yield Frame(float(match[1].replace(",", ".")), match[2], *identifier, data)
    if is_open:
        raise KinobsError("has no last line 'End TriggerBlock', so it was cut off; to use the rest, add it")


def _asc_identifier(word: str, rest: str, base: int, symbols: Symbols) -> tuple[int, bool] | None:
    """A name such as EEC1 is a hexadecimal number too, so other evidence comes first."""
    if not word[0].isdigit():
        if stated := re.search(r"\bID = (\d+)(x?)", rest):
            return int(stated[1]), bool(stated[2]) or int(stated[1]) > _LAST_STANDARD
        if (name := re.split(r"::|\.", word)[-1]) in symbols.known:
            return symbols.known[name]
        if not re.fullmatch(r"(?i)[0-9a-f]{1,2}|[0-9a-f]+x|[0-9a-f]{7}", word):
            symbols.unknown.add(word)
            return None
    identifier = int(word.rstrip("xX"), base)
    return identifier, word[-1] in "xX" or identifier > _LAST_STANDARD


# PEAK's letters: number, offset, bus, type, identifier, reserved, direction, length (l) or its code (L), and data.
_TRC_COLUMNS = {"1.0": "NOIlD", "1.1": "NOTIlD", "1.2": "NOBTIlD", "1.3": "NOBTIRlD", "2.0": "NOTIdlD"}
_TRC_FD_TYPES = {"FD", "FB", "FE", "BI"}
_DAYS_TO_1970 = 25569


def _trc(lines: Iterable[str], head: str, symbols: Symbols) -> Iterator[Frame]:
    keys = dict(re.findall(r"(?m)^;\$(\w+)=(\S+)", head))
    version = keys.get("FILEVERSION", "1.0")
    if not (columns := keys.get("COLUMNS", "").replace(",", "") or _TRC_COLUMNS.get(version)):
        raise KinobsError(f"is a TRC trace of version {version} that does not name its columns")
    start = (float(keys["STARTTIME"].replace(",", ".")) - _DAYS_TO_1970) * 86400 if "STARTTIME" in keys else 0.0
    for line in (each for each in lines if each.strip() and not each.lstrip().startswith(";")):
        cells = line.split()
        fields, data = dict(zip(columns, cells, strict=False)), cells[len(columns) - 1 :]
        kind = fields["T"] if "T" in columns else "Rx"
        if (
            kind not in {"Rx", "Tx", "DT", *_TRC_FD_TYPES}
            or fields["I"] == "FFFFFFFF"
            or data[:1] in (["RTR"], ["ERROR"])
        ):
            continue
        length = int(fields.get("l") or fields["L"])
        if "L" in fields and length < len(_FD_LENGTHS) and len(data) != length:
            length = _FD_LENGTHS[length] if kind in _TRC_FD_TYPES else min(length, 8)
        time = round(start, 6) + float(fields["O"]) / 1000
        yield Frame(time, fields.get("B", "1"), int(fields["I"], 16), len(fields["I"]) > 4, _data(data, length))


def _savvycan(lines: Iterable[str], head: str, symbols: Symbols) -> Iterator[Frame]:
    rows = (re.split("[,;]", line.strip().replace('"', "").lower()) for line in lines if line.strip(",; \n"))
    header = [cell.strip() for cell in next(rows)]
    for cells in rows:
        fields, data = dict(zip(header, cells, strict=False)), cells[header.index("d1") :]
        identifier = int(fields["id"], 16)
        is_extended = fields["extended"].strip() == "true" or identifier > _LAST_STANDARD
        time = int(fields["time stamp"]) / 1e6
        yield Frame(time, fields.get("bus", "0"), identifier, is_extended, _data(data, int(fields["len"])))


class Dialect(NamedTuple):
    name: str
    start: str
    """A pattern for the file's first lines."""
    frames: Callable[[Iterable[str], str, Symbols], Iterator[Frame]]


_DIALECTS = (
    Dialect("a candump log", rf"(?i)\A(?:\s*\(-?\d+\.\d+\)\s+\S+\s+[0-9A-F]+#|{_CANDUMP_SCREEN.pattern})", _candump),
    Dialect("an ASC trace", rf"(?im)^(?:\s*base\s+(hex|dec)\b|{_ASC_FRAME.pattern}|{_ASC_FD_FRAME.pattern})", _asc),
    Dialect("a TRC trace", r"(?m)\A;\$FILEVERSION=|\A;(?s:.*)^\s*\d+\)\s+\d+\s+[0-9A-F]{4,8}\s", _trc),
    Dialect("SavvyCAN's CSV", r"(?i)\A\W*Time Stamp\W+ID\W+Extended\b.*\bLEN\W+D1\b", _savvycan),
)


def dialect(head: str) -> Dialect | None:
    return next((each for each in _DIALECTS if re.search(each.start, head)), None)
