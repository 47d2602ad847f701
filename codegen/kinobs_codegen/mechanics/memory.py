"""What an observer remembers beside its state: whole turns, and where each loop was last closed."""

import math
from dataclasses import dataclass, field

import casadi as ca

from kinobs_codegen.graphs import NEAREST


@dataclass(eq=False)
class Slot:
    symbol: ca.SX
    drawn: float
    following: ca.SX
    """Its value after an evaluation."""
    is_count: bool = False


@dataclass(eq=False)
class Memory:
    slots: list[Slot] = field(default_factory=list)

    def slot(self, name: str, drawn: float, is_count: bool = False) -> Slot:
        symbol = ca.SX.sym(name)
        self.slots.append(Slot(symbol, drawn, symbol, is_count))
        return self.slots[-1]

    def follow_angle(self, last: Slot, angle: ca.SX) -> ca.SX:
        """Keep a small angle and its turns apart, so that it stays precise however long it turns. Returns the whole."""
        turns = self.slot(f"turns_{last.symbol}", 0.0, is_count=True)
        last.following = ca.remainder(angle, math.tau)
        turns.following = turns.symbol + whole_turns(angle, math.tau)
        return angle + math.tau * turns.symbol


def whole_turns(angle: ca.SX, period: float) -> ca.SX:
    return NEAREST(angle * (1 / period))
