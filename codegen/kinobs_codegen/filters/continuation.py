"""Bounds the work of closing the loops at a state that is far from the drawn one."""

import math

from kinobs_codegen.filters.design import Design
from kinobs_codegen.symbolic.graphs import uses
from kinobs_codegen.symbolic.vectors import stack

MOST_STRIDES = 32


def most_strides(design: Design) -> int:
    """Enough to reach any pose within the ranges of the coordinates that move a loop. A wild sample gets no more."""
    reduced, coordinates = design.reduced, design.system.mechanism.coordinates
    closing = stack(slot.following for slot in design.transition.slots if not slot.is_count)
    moves, most = uses(closing, reduced.state.nonzeros()), 0.0
    for name, rate, is_driving in zip(reduced.names, design.strides_per_unit, moves, strict=True):
        if is_driving and rate:
            if name not in coordinates or not (ends := coordinates[name].range):
                return MOST_STRIDES
            most = max(most, *(rate * abs(end - coordinates[name].drawn) for end in ends))
    return math.floor(min(most + 2, MOST_STRIDES))
