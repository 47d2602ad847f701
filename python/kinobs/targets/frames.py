"""A message and its CRC-32 in SLIP framing (RFC 1055): the host's side of targets/common/link.c."""

import zlib

_END, _ESCAPE = b"\xc0", b"\xdb"
_ESCAPED_END, _ESCAPED_ESCAPE = b"\xdb\xdc", b"\xdb\xdd"
_CHECKSUM_BYTES = 4


def _checksum(message: bytes) -> bytes:
    return zlib.crc32(message).to_bytes(_CHECKSUM_BYTES, "little")


def frame(message: bytes) -> bytes:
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
