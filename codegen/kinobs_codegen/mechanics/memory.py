"""What an observer remembers beside its state: whole turns and offsets, and where each loop was last closed."""

import math
from dataclasses import dataclass, field

import casadi as ca

from kinobs_codegen.symbolic.graphs import NEAREST

RADIX = 2**19
"""A float cannot count past 2²⁴, so in single precision a count has two digits. The lower is within ±RADIX / 2."""


@dataclass(eq=False)
class Slot:
    symbol: ca.SX
    drawn: float
    following: ca.SX
    """Its value after an evaluation."""
    is_count: bool = False
    carry: "Slot | None" = None
    """A count's higher digit."""

    @property
    def total(self) -> ca.SX:
        return self.symbol + RADIX * self.carry.symbol if self.carry else self.symbol


@dataclass(eq=False)
class Memory:
    precision: str
    slots: list[Slot] = field(default_factory=list)

    def slot(self, name: str, drawn: float, is_count: bool = False) -> Slot:
        symbol = ca.SX.sym(name)
        self.slots.append(Slot(symbol, drawn, symbol, is_count))
        return self.slots[-1]

    def count(self, name: str) -> Slot:
        count = self.slot(name, 0.0, is_count=True)
        if self.precision == "single":
            count.carry = self.slot(f"carry_{name}", 0.0, is_count=True)
        return count

    def follow_angle(self, last: Slot, angle: ca.SX) -> ca.SX:
        """Keep a small angle and its turns apart, so that it stays precise however long it turns. Returns the whole."""
        turns = self.count(f"turns_{last.symbol}")
        last.following = ca.remainder(angle, math.tau)
        turns.following = turns.symbol + whole_turns(angle, math.tau)
        return angle + math.tau * turns.total


def whole_turns(angle: ca.SX, period: float) -> ca.SX:
    return NEAREST(angle * (1 / period))
