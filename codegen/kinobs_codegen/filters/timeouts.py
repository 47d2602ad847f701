"""The times that the runtime waits or averages over."""

SETTLE, LOST, STUCK = (0.5, 20, 250), (0.1, 10, 100), (0.2, 8, 10_000)
"""How long a filter takes to count as settled or lost, and a sensor as stuck: seconds, and least and most steps."""
MEAN = (0.25, 32, 1000)
"""Likewise, over how long innovations are averaged."""
TRIAL = (0.5, 20, 2000)
"""Likewise, the least that a second filter must run before it can replace the first."""
OFFSET = (10.0, 200, 10_000_000)
"""Likewise, for how long a sensor that no other can check is left out for a jump, before the jump counts as real."""
