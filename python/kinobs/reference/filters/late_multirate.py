"""The multirate filter with late samples. Those correct the state at once, and the covariance step counts them."""

from dataclasses import dataclass, replace

import numpy as np

from kinobs.reference.filters.base import Belief, Given, Outcome
from kinobs.reference.filters.multirate import Multirate, MultirateBelief
from kinobs_codegen.symbolic.vectors import Floats


@dataclass(frozen=True)
class LateBelief(MultirateBelief):
    whole: Floats
    """P when it was last whole."""
    earlier: Floats
    """The sensors' counts in the covariance step before that."""
    rows: Floats
    """Of each sensor's latest sample, as one of the present."""
    innovations: Floats | None = None
    """Of this step's late samples."""


class LateMultirate(Multirate):
    def start(self) -> Belief:
        belief, count = super().start(), len(self.setup.r)
        return LateBelief(
            **vars(belief), whole=belief.p, earlier=np.zeros(count), rows=np.zeros((count, len(belief.x)))
        )

    def step(self, belief: Belief, given: Given) -> tuple[Outcome, Belief]:
        outcome, after = super().step(belief, given)
        assert self.smoother and isinstance(belief, LateBelief) and isinstance(after, LateBelief) and after.opening
        if not belief.current.step:
            after = replace(after, whole=outcome.p, earlier=after.opening.accepted)
        after = replace(after, lag=self.smoother.corrected(after.lag, outcome.x))
        assert after.innovations is not None
        return replace(outcome, innovations=np.fmax(outcome.innovations, after.innovations)), after

    def _lagged_covariance(self, belief: Belief) -> Floats:
        assert isinstance(belief, LateBelief)
        return belief.whole

    def _prepare(self, belief: Belief, given: Given) -> Belief:
        assert isinstance(belief, LateBelief)
        if not belief.current.has_forecast:
            belief = replace(belief, lag=replace(belief.lag, known=0))
        belief, innovations = super()._prepare(belief, given), np.full((2, len(given.y)), np.nan)
        assert isinstance(belief, LateBelief)
        if not belief.current.has_forecast:
            return replace(belief, innovations=innovations)
        accepted, usual, earlier = belief.current.accepted.copy(), belief.monitor.noise, belief.earlier
        rows = belief.rows.copy()

        def absorb(j: int, p: Floats, row: Floats, noise: float) -> tuple[Floats, Floats]:
            weight, rows[j] = usual[j] / noise, row
            accepted[j] += weight
            return p @ row / (row @ p @ row * (1 + max(earlier[j] / weight - 1, 0) / 2) + noise), p

        whole, _, lag = self._use_late_samples(belief, given, belief.whole, absorb, innovations)
        x, learning = self.learner.correct(belief.learning, belief.x, whole)
        now = replace(belief.current, accepted=accepted, corrections=belief.current.corrections + whole - belief.x)
        if not now.step:
            assert self.smoother
            is_replaced = np.isin(np.arange(len(rows)), self.smoother.indices) & (accepted > 0)
            now = replace(now, h=np.where(is_replaced[:, None], rows, now.h))
        return replace(belief, x=x, lag=lag, learning=learning, current=now, rows=rows, innovations=innovations)
