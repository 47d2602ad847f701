"""The extended Kalman filter, and two forms of it that linearise only once in a step."""

from kinobs.reference.filters.discrete import DiscreteModel
from kinobs.reference.filters.full_rate import FullRate
from kinobs.reference.filters.integrators import half_step, transition_matrix
from kinobs.reference.filters.kalman import Forecast, linear_forecast
from kinobs.reference.filters.setup import Setup
from kinobs_codegen.symbolic.vectors import Floats


class Ekf(FullRate):
    """It linearises the sensors at the prior, and the dynamics at the posterior."""

    def __init__(self, model: DiscreteModel, setup: Setup, form: str = "integrator") -> None:
        """`form` is that of `transition_matrix`."""
        super().__init__(model, setup)
        self._form = form

    def forecast(self, x: Floats, p: Floats, u: Floats, t: float) -> Forecast:
        return linear_forecast(self.model.dynamics, x, p, u, t)

    def predict(self, prior: Floats, x: Floats, p: Floats, u: Floats, t: float) -> tuple[Floats, Floats]:
        a = self.linearise(self._centre(prior, x), u, t)
        f = self.transition_jacobian(a)
        return self._advance(prior, x, u, t, a), f @ p @ f.T

    def linearise(self, x: Floats, u: Floats, t: float) -> Floats:
        """Leapfrog evaluates the dynamics half a step on, so they are linearised there."""
        dynamics, step = self.model.dynamics, self.model.step
        if self.model.integrator == "leapfrog":
            middle = half_step(lambda x, _: dynamics.rate(x, u, t), x, step, dynamics.positions)
            return dynamics.rate_jacobian(middle, u, t + step / 2)
        return dynamics.rate_jacobian(x, u, t)

    def transition_jacobian(self, a: Floats) -> Floats:
        return transition_matrix(self.model.integrator, a, self.model.step, self.model.dynamics.positions, self._form)

    def _advance(self, prior: Floats, x: Floats, u: Floats, t: float, a: Floats) -> Floats:
        return self.model.advance(x, u, t, a)


class PriorLinearisedEkf(Ekf):
    """It keeps its linearisation at the prior for the outputs and the prediction, the first rate included."""

    def linearise(self, x: Floats, u: Floats, t: float) -> Floats:
        return self.model.dynamics.rate_jacobian(x, u, t)

    def _centre(self, prior: Floats, posterior: Floats) -> Floats:
        return prior

    def _advance(self, prior: Floats, x: Floats, u: Floats, t: float, a: Floats) -> Floats:
        return self.model.advance(x, u, t, a, about=prior)


class ContinuousEkf(PriorLinearisedEkf):
    """It sets out from the prior, and the correction enters the state equation as a forcing term."""

    def _advance(self, prior: Floats, x: Floats, u: Floats, t: float, a: Floats) -> Floats:
        return self.model.advance(prior, u, t, a, (x - prior) / self.model.step + a @ (x - prior) / 2)
