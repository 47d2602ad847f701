"""A sigma-point filter in which one set of points serves both the sensors and the prediction."""

import numpy as np

from kinobs.reference.filters.base import Belief, Given
from kinobs.reference.filters.discrete import DiscreteModel
from kinobs.reference.filters.full_rate import Cycle
from kinobs.reference.filters.kalman import Forecast, linear_forecast
from kinobs.reference.filters.setup import Setup
from kinobs.reference.filters.sigma_point import SigmaPoint
from kinobs.reference.filters.transforms import Transform
from kinobs_codegen.symbolic.vectors import Floats


class JointSigmaPoint(SigmaPoint):
    def __init__(
        self, model: DiscreteModel, setup: Setup, transform: Transform, basis: Floats, linear_sensors: list[int]
    ) -> None:
        """The `linear_sensors` are used before the points are drawn."""
        super().__init__(model, setup, transform, basis)
        self._linear = linear_sensors
        self._sampled = [j for j in range(len(setup.r)) if j not in linear_sensors]

    def _cycle(self, belief: Belief, given: Given, innovations: Floats) -> Cycle:
        u, t, n = belief.monitor.input, given.t, len(belief.x)
        forecast = linear_forecast(self.model.dynamics, belief.x, belief.p, u, t)
        centre, p = self._update(belief, given, innovations, self._linear, (belief.x, belief.p, forecast))
        both, joint = self._update(belief, given, innovations, self._sampled, self._joint_forecast(centre, p, u, t))
        x, p, learning = self._learn(belief, both[:n], joint[:n, :n])
        x_next, p_next = both[n:], self.learner.withhold(learning, belief.prior.p, joint[n:, n:])
        held = self.learner.states[learning.kept > 0]
        x_next[held] = x[held]
        return Cycle(x, p, learning, x_next, p_next, centre)

    def _joint_forecast(self, x: Floats, p: Floats, u: Floats, t: float) -> tuple[Floats, Floats, Forecast]:
        """The state and the next one, less its process noise, as one Gaussian; and the sensors' forecast for that."""
        a, both = self.model.integrator_jacobian(x, u, t), 2 * len(x)

        def together(points: Floats) -> Floats:
            return np.hstack([points, self._advance(points, u, t, a), self._measure(points, u, t)])

        mean, joint = self._transform_mapped(together, x, p)
        return mean[:both], joint[:both, :both], Forecast(mean[both:], joint[both:, both:], joint[:both, both:])
