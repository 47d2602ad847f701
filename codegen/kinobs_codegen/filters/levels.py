"""The order of the states in P's factor that spares sigma points the most work.

A point moves only the states from its own column on. What depends on the first few alone is found for few points.
"""

from collections import Counter
from dataclasses import dataclass

import casadi as ca

from kinobs_codegen.filters.points import PointSet
from kinobs_codegen.symbolic.graphs import function_of, instructions

LEVEL_COST = 10
"""About how many operations it costs to call one more function, and to pass it its values."""

Work = Counter[frozenset[int]]
"""For each set of states, how many operations depend on just those."""


@dataclass(frozen=True)
class Levels:
    order: list[int]
    """The state in each row of the factor."""
    ends: list[int]
    """Each level is the work that needs only so many rows. The last needs all."""


def levels_of(expression: ca.SX, state: ca.SX, points: PointSet) -> Levels:
    """From the last row up, each takes the state on which the least of the remaining work depends."""
    work, waiting = _work(expression, state), list(range(state.numel()))
    order, amounts = list[int](), list[int]()
    while waiting:
        loads = {index: sum(count for needs, count in work.items() if index in needs) for index in waiting}
        lightest = min(reversed(waiting), key=loads.__getitem__)
        waiting.remove(lightest)
        order, amounts = [lightest, *order], [loads[lightest], *amounts]
        work = Counter({needs: count for needs, count in work.items() if lightest not in needs})
    return Levels(order, _cheapest_ends(amounts, points))


def _work(expression: ca.SX, state: ca.SX) -> Work:
    function, symbols = function_of(expression)
    own = {symbol.element_hash(): frozenset([index]) for index, symbol in enumerate(state.nonzeros())}
    made, work = list[frozenset[int]](), Work()
    for op, arguments, detail in instructions(function):
        needs = frozenset[int]().union(*(made[argument] for argument in arguments))
        if op == ca.OP_INPUT:
            made.append(own.get(symbols[detail[1]].element_hash(), needs))
        elif op != ca.OP_OUTPUT:
            made += [needs] * (detail.nnz_out() if op == ca.OP_CALL else 1)
            work[needs] += detail.n_instructions() if op == ca.OP_CALL else 1
    return work


def _cheapest_ends(amounts: list[int], points: PointSet) -> list[int]:
    """`amounts` has the work that each row is the last to be needed for."""
    best = [(0, list[int]())]
    for end in range(1, len(amounts) + 1):
        best.append(
            min(
                (cost + (LEVEL_COST + sum(amounts[start:end])) * points.distinct(end), [*ends, end])
                for start, (cost, ends) in enumerate(best)
            )
        )
    return best[-1][1]
