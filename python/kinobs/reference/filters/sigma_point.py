"""A sigma-point filter that draws one set of points for the sensors, and another for the prediction."""

import numpy as np

from kinobs.reference.filters.discrete import DiscreteModel
from kinobs.reference.filters.full_rate import FullRate
from kinobs.reference.filters.integrators import split_step
from kinobs.reference.filters.kalman import Forecast, shortest
from kinobs.reference.filters.setup import Setup
from kinobs.reference.filters.transforms import Function, Transform
from kinobs_codegen.symbolic.vectors import Floats


class SigmaPoint(FullRate):
    def __init__(self, model: DiscreteModel, setup: Setup, transform: Transform, basis: Floats) -> None:
        """`basis` is a linear map of the state. The step's points lie along the Cholesky factor of the mapped P."""
        super().__init__(model, setup)
        self._transform, self._basis = transform, basis

    def forecast(self, x: Floats, p: Floats, u: Floats, t: float) -> Forecast:
        return Forecast(*self._transform(lambda points: self._measure(points, u, t), x, p))

    def predict(self, prior: Floats, x: Floats, p: Floats, u: Floats, t: float) -> tuple[Floats, Floats]:
        a = self.model.integrator_jacobian(x, u, t)
        return self._transform_mapped(lambda points: self._advance(points, u, t, a), x, p)

    def _transform_mapped(self, function: Function, x: Floats, p: Floats) -> tuple[Floats, Floats]:
        d, back = self._basis, np.linalg.inv(self._basis).T
        return self._transform(lambda points: function(points @ back), d @ x, d @ p @ d.T)[:2]

    def _advance(self, points: Floats, u: Floats, t: float, a: Floats | None) -> Floats:
        within = self.model.within_ranges(points)
        return self.model.advance(within, u, t, a) + (points - within)

    def _measure(self, points: Floats, u: Floats, t: float) -> Floats:
        values = self.model.dynamics.measure(self.model.within_ranges(points), u, t)
        return values[0] + shortest(values - values[0], self.model.dynamics.periods)


class SplitStepSigmaPoint(SigmaPoint):
    """Its points take the split step. The mean then moves by what the integrator does otherwise with their centre."""

    def predict(self, prior: Floats, x: Floats, p: Floats, u: Floats, t: float) -> tuple[Floats, Floats]:
        mean, covariance = super().predict(prior, x, p, u, t)
        return mean + self.model.advance(x, u, t, None) - self._advance(x, u, t, None), covariance

    def _advance(self, points: Floats, u: Floats, t: float, a: Floats | None) -> Floats:
        model, within = self.model, self.model.within_ranges(points)
        rate = model.dynamics.rate
        stepped = split_step(lambda x, since: rate(x, u, t + since), within, model.step, model.dynamics.positions)
        return stepped + (points - within)
