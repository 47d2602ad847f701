"""DBC files, through cantools.

cantools refuses a whole file for a fault in any comment, attribute or value table, and real files have many. So it is
given only the statements that lay out the signals, and the few other facts are picked from the text.
"""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kinobs.logs.formats.libraries import decoded, decoding, optional
from kinobs.logs.formats.signals import Signal
from kinobs_codegen.errors import KinobsError

NULL_ADDRESS = 0xFE
"""No J1939 node sends data from it, so in a DBC it stands for any source."""
_EXTENDED, _IDENTIFIER_BITS, _LAST_STANDARD = 1 << 31, (1 << 29) - 1, 0x7FF
_J1939_FORMAT = "J1939PG"
_LETTER = "n__"
"""Put before every name, since real ones may start with a digit or be a keyword."""
_MESSAGE = re.compile(r"\s*BO_\s+(\d+)\s+(\w+)\s*:\s*(\d+)")
_SIGNAL = re.compile(r'\s*SG_\s+(\w+)\s*(\w*)\s*:([^"]*(?:"[^"]*")?)')
_OF_SIGNAL = re.compile(r"\s*(SIG_VALTYPE_|SG_MUL_VAL_)\s+(\d+)\s+(\w+)\s*([^;]*)")
_VALUE_TABLE = re.compile(r'(?m)^\s*VAL_\s+(\d+)\s+(\w+)((?:\s*-?\d+\s*"(?:\\"|[^"])*")*)')


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    identifier: int
    is_extended: bool
    length: int
    is_j1939: bool
    signals: list[Signal]


def read_dbc(path: Path) -> list[Definition]:
    cantools = optional("cantools", "can", path)
    text = "\n".join(map(decoded, path.read_bytes().splitlines()))
    with decoding(path, "a DBC file"):
        try:
            messages = cantools.database.load_string(_layout_only(text), "dbc", strict=False).messages
        except cantools.database.UnsupportedDatabaseFormatError as error:
            raise ValueError(str(error).replace(_LETTER, "")) from error
    if not any(message.signals for message in messages):
        raise KinobsError("defines no signals; it may be cut off", file=str(path))
    facts = _Facts(text)
    return [facts.definition(message) for message in messages]


def _number(written: str) -> int:
    """An identifier of more than 11 bits is extended, though many files leave out the bit that says so."""
    return int(written) & _IDENTIFIER_BITS | _EXTENDED * (int(written) > _LAST_STANDARD)


def _layout_only(text: str) -> str:
    """Lines keep their numbers, for the parser's errors."""
    lines, known, number = [], set(), None
    for line in text.split("\n"):
        kept = ""
        if match := _MESSAGE.match(line):
            number = None if match[2] == "VECTOR__INDEPENDENT_SIG_MSG" else _number(match[1])
            kept = "" if number is None else f"BO_ {number} {_LETTER}{match[2]}: {match[3]} X"
        elif (match := _SIGNAL.match(line)) and number is not None:
            known.add((number, match[1]))
            kept = f" SG_ {_LETTER}{match[1]} {'M' if match[2] == 'm' else match[2]} :{match[3]} X"
        elif (match := _OF_SIGNAL.match(line)) and (_number(match[2]), match[3]) in known:
            rest = _LETTER + match[4] if match[1] == "SG_MUL_VAL_" else f": {match[4].lstrip(': ')}"
            kept = f"{match[1]} {_number(match[2])} {_LETTER}{match[3]} {rest};"
        elif re.match(r"\s*BO_\s+\d+\s+\S+\s*:|\s*SG_\s+\S+\s*\w*\s*:.*@", line) and not _SIGNAL.match(line):
            kept = line  # for the parser to refuse
        lines.append(kept)
    return 'VERSION "" ' + "\n".join(lines)


class _Facts:
    """Value tables, names of over 32 characters, and which messages are J1939's."""

    def __init__(self, text: str) -> None:
        self._texts = {
            (_number(number), name): {
                int(code): word for code, word in re.findall(r'(-?\d+)\s*"((?:\\"|[^"])*)"', rows)
            }
            for number, name, rows in _VALUE_TABLE.findall(text)
        }
        long_names = re.findall(r'BA_\s+"System\w+LongSymbol"\s+(?:BO_|SG_)\s+(\d+)\s+(\w*)\s*"(\w+)"', text)
        self._long_names = {(_number(number), short): long for number, short, long in long_names}
        enumeration = re.search(r'BA_DEF_\s+BO_\s+"VFrameFormat"\s+ENUM([^;]*)', text)
        formats = dict(enumerate(re.findall(r'"([^"]*)"', enumeration[1]))) if enumeration else {3: _J1939_FORMAT}
        stated = re.findall(r'BA_\s+"VFrameFormat"\s+BO_\s+(\d+)\s+(\d+)', text)
        self._formats = {_number(number): formats.get(int(index)) for number, index in stated}
        self._is_j1939 = bool(re.search(r'"(ProtocolType|VFrameFormat)"\s+"(J1939|ISO ?11783|NMEA ?2000)', text))

    def definition(self, message: Any) -> Definition:
        identifier, is_extended = message.frame_id, message.is_extended_frame
        number = identifier | _EXTENDED * is_extended
        is_declared = self._formats[number] == _J1939_FORMAT if number in self._formats else self._is_j1939
        is_j1939 = is_extended and (is_declared or identifier & 0xFF == NULL_ADDRESS)
        layouts = {layout.name: layout for layout in message.signals}

        def signal(layout: Any) -> Signal:
            name, parent = layout.name.removeprefix(_LETTER), layouts.get(layout.multiplexer_signal)
            multiplexer = signal(parent) if parent is not None and parent is not layout else None
            texts = self._texts.get((number, name), {})
            return Signal(self._long_names.get((number, name), name), layout, multiplexer, texts, is_j1939)

        name = self._long_names.get((number, ""), message.name.removeprefix(_LETTER))
        return Definition(name, identifier, is_extended, message.length, is_j1939, list(map(signal, message.signals)))
