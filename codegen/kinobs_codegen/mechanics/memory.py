"""What an observer remembers beside its state: whole turns, and where each loop was last closed."""

import math
from dataclasses import dataclass, field

import casadi as ca


@dataclass(eq=False)
class Slot:
    symbol: ca.SX
    drawn: float
    following: ca.SX
    """Its value after an evaluation."""


@dataclass(eq=False)
class Memory:
    slots: list[Slot] = field(default_factory=list)

    def slot(self, name: str, drawn: float) -> Slot:
        symbol = ca.SX.sym(name)
        self.slots.append(Slot(symbol, drawn, symbol))
        return self.slots[-1]

    def follow_angle(self, last: Slot, angle: ca.SX) -> ca.SX:
        """Keep a small angle and its turns apart, so that it stays precise however long it turns. Returns the whole."""
        turns = self.slot(f"turns_{last.symbol}", 0.0)
        last.following = ca.remainder(angle, math.tau)
        turns.following = turns.symbol + whole_turns(angle, math.tau)
        return angle + math.tau * turns.symbol


_NUMBER = ca.SX.sym("number")
NEAREST = ca.Function("ko_nearest", [_NUMBER], [_NUMBER - ca.remainder(_NUMBER, 1)], {"never_inline": True})


def whole_turns(angle: ca.SX, period: float) -> ca.SX:
    return NEAREST(angle * (1 / period))
