"""SAE J1939, whose identifiers hold a priority, a parameter group, a source address and often a destination."""

from collections.abc import Sequence

from kinobs.logs.formats.dbc import NULL_ADDRESS, Definition

_FIRST_BROADCAST_FORMAT = 240
_PRIORITY_SHIFT = 26


def _has_destination(identifier: int) -> bool:
    return identifier >> 16 & 0xFF < _FIRST_BROADCAST_FORMAT


def parameter_group(identifier: int) -> int:
    return identifier >> 8 & (0x3FF00 if _has_destination(identifier) else 0x3FFFF)


def source(identifier: int) -> int:
    return identifier & 0xFF


def without_priority(identifier: int) -> int:
    return identifier & (1 << _PRIORITY_SHIFT) - 1


def fitting(identifier: int, definitions: Sequence[Definition]) -> list[Definition]:
    """Of the definitions of a frame's parameter group, those that fit its addresses best."""
    return (
        [each for each in definitions if without_priority(each.identifier) == without_priority(identifier)]
        or [each for each in definitions if source(each.identifier) == source(identifier)]
        or [each for each in definitions if source(each.identifier) == NULL_ADDRESS]
        or list(definitions if len(definitions) == 1 else ())
    )


def suffixes(identifier: int) -> list[str]:
    """What tells a frame's message from the same of other nodes: its source, then also its destination."""
    short = f"_0x{source(identifier):02X}"
    return [short, f"{short}_to_0x{identifier >> 8 & 0xFF:02X}"] if _has_destination(identifier) else [short]
