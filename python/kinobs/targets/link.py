"""Requests and replies over a line that may damage or lose them."""

import enum
import struct
import time
import zlib

from kinobs.targets.lines import Line
from kinobs_codegen.errors import KinobsError

_HEADING = struct.Struct("<II")
_SILENT_ATTEMPTS = 3
_END, _ESCAPE = b"\xc0", b"\xdb"
_ESCAPED_END, _ESCAPED_ESCAPE = b"\xdb\xdc", b"\xdb\xdd"
_CHECKSUM_BYTES = 4


def _checksum(message: bytes) -> bytes:
    return zlib.crc32(message).to_bytes(_CHECKSUM_BYTES, "little")


def frame(message: bytes) -> bytes:
    """The message and its CRC-32 in SLIP framing (RFC 1055), as targets/common/link.c reads them."""
    return _END + (message + _checksum(message)).replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_END, _ESCAPED_END) + _END


class Unframer:
    """Finds the messages in a stream that arrives in pieces."""

    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes | None]:
        """The messages that `data` completes, with None for each that is damaged."""
        *bodies, self._unfinished = (self._unfinished + data).split(_END)
        return [_message(body) for body in bodies if body]


def _message(body: bytes) -> bytes | None:
    plain = body.replace(_ESCAPED_END, _END).replace(_ESCAPED_ESCAPE, _ESCAPE)
    message, checksum = plain[:-_CHECKSUM_BYTES], plain[-_CHECKSUM_BYTES:]
    return message if message and checksum == _checksum(message) else None


class Kind(enum.IntEnum):
    START = 1
    STEPS = 2
    IDENTITY = 3
    RESULTS = 4
    DAMAGED = 5
    BOOTED = 6


_REPLY_TO = {Kind.START: Kind.IDENTITY, Kind.STEPS: Kind.RESULTS}


class Link:
    """Repeats a request until its reply comes. The firmware knows a repeat by its number, and runs no step twice."""

    def __init__(self, line: Line) -> None:
        self._line, self._unframer = line, Unframer()
        self._sequence = 0
        self._heard_something = False
        self.retries = 0

    def ask(self, kind: Kind, body: bytes = b"", reply_bytes: int = 0) -> bytes:
        self._sequence += 1
        self._heard_something = False
        request = frame(_HEADING.pack(kind, self._sequence) + body)
        timeout = self._line.timeout(len(request) + reply_bytes)
        deadline = time.monotonic() + _SILENT_ATTEMPTS * timeout
        while time.monotonic() < deadline:
            self._line.write(request)
            if (reply := self._await_reply(kind, time.monotonic() + timeout)) is not None:
                return reply
            self.retries += 1
        raise KinobsError(self._diagnosis(kind), self._line.name)

    def _await_reply(self, kind: Kind, deadline: float) -> bytes | None:
        """After a mishap it waits until the line is quiet, because a board does not listen while it talks."""
        mishap = False
        while time.monotonic() < deadline:
            data = self._line.read()
            if mishap and not data:
                break
            self._heard_something |= bool(data)
            for message in self._unframer.feed(data):
                heard, sequence = _heading(message)
                if message and (heard, sequence) == (_REPLY_TO[kind], self._sequence):
                    return message[_HEADING.size :]
                if heard == Kind.BOOTED and kind != Kind.START:
                    cause = "the target was reset, and the observer's state is lost"
                    raise KinobsError(f"{cause}. Check its power, its watchdog and its stack size", self._line.name)
                mishap |= heard in (Kind.DAMAGED, Kind.BOOTED)
        return None

    def _diagnosis(self, kind: Kind) -> str:
        if self._heard_something:
            return "no intact reply arrives. Check the cable and the baud rate, and that the firmware is kinobs's"
        if kind == Kind.START:
            return "there is no reply. Check the power and the cable, and flash what `kinobs firmware` writes"
        return "the target has fallen silent. It has hung, or lost its power or its cable"


def _heading(message: bytes | None) -> tuple[int, ...]:
    return _HEADING.unpack_from(message) if message and len(message) >= _HEADING.size else (Kind.DAMAGED, 0)
