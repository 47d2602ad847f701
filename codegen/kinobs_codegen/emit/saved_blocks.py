"""The layouts of the blocks in which an observer saves what it has learned. ko_saved.h writes and reads them."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kinobs_codegen.filters.design import Design
from kinobs_codegen.options import Precision

HEADING = 2
"""The words before the reals: the format and the identity."""
ORIGIN_WORDS = {"single": 8, "double": 12}
"""Those that ko_origin.h adds after a block's checksum."""
_FORMATS = {(1, "single"): 0x6B6F0001, (1, "double"): 0x6B6F0001, (2, "single"): 0x6B6F0002, (2, "double"): 0x6B6F0102}


class SavedState(NamedTuple):
    name: str
    unit: str


@dataclass(frozen=True)
class Layout:
    version: Literal[1, 2]
    identity: int
    states: tuple[SavedState, ...]
    """In the block's order."""
    precision: Precision
    """Of the observer that wrote it."""


class Reading(NamedTuple):
    """How one observer reads the blocks of one layout: a `ko_layout`."""

    format: int
    identity: int
    checksum: int
    remainders: int
    is_binary64: bool
    places: list[int]


def saved_states(design: Design) -> list[SavedState]:
    """In the filter's order."""
    elements = design.settings.elements
    return [SavedState(each.name, elements[each.state].unit) for each in design.learned if each.is_saved]


def own_layout(design: Design) -> Layout:
    """Stored blocks depend on this order and this digest, so a change of either needs a new version."""
    states = tuple(sorted(saved_states(design)))
    identity = int(hashlib.sha256(json.dumps(states).encode()).hexdigest()[:8], 16)
    return Layout(2, identity, states, "double" if design.precision == "double" else "single")


def readings(design: Design, earlier: Sequence[Layout]) -> list[Reading]:
    """The first is that of the blocks which this observer writes."""
    found: list[Reading] = []
    for layout in _in_either_precision([own_layout(design), *earlier]):
        if (reading := _reading(layout, design)) not in found:
            found.append(reading)
    return found


def _in_either_precision(layouts: Iterable[Layout]) -> Iterator[Layout]:
    for layout in layouts:
        yield layout
        if layout.version == 2:
            yield Layout(2, layout.identity, layout.states, "single" if layout.precision == "double" else "double")


def _reading(layout: Layout, design: Design) -> Reading:
    reals = len(layout.states) * (len(layout.states) + 3) // 2
    is_binary64 = layout.version == 1 and layout.precision == "double"
    checksum, remainders = HEADING + reals * (2 if is_binary64 else 1), 0
    if layout.version == 2 and layout.precision == design.precision == "double":
        checksum, remainders = checksum + 1 + reals, checksum + 1
    places = [layout.states.index(state) if state in layout.states else -1 for state in saved_states(design)]
    return Reading(
        _FORMATS[layout.version, layout.precision], layout.identity, checksum, remainders, is_binary64, places
    )
