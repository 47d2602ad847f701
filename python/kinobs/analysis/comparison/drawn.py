"""Runs in a world that is just as the filter takes it to be: the test of its consistency."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kinobs.host.recordings import Recording
from kinobs.host.reference_filter import setup_of
from kinobs.reference.filters.discrete import DiscreteModel
from kinobs.reference.filters.dynamics import BundleDynamics
from kinobs.simulation.readings import Instrument, instrument
from kinobs.support.samples import Floats, Samples
from kinobs_codegen.errors import located
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.model.model import Model
from kinobs_codegen.options import Options


@dataclass(frozen=True)
class Drawn:
    """The start and the process noise come from the filter's own covariances, and the motion from the reference."""

    model: Model
    options: Options
    nominal: Samples
    """Gives the times and the inputs."""

    def runs(self, seeds: Sequence[int]) -> Iterator[Recording]:
        world = _World(design(self.model, self.options), self.options, self.nominal)
        for seed in seeds:
            with located(f"the run drawn from seed {seed}", self.model.file):
                run = world.run(seed)
            yield run


class _World:
    def __init__(self, planned: Design, options: Options, nominal: Samples) -> None:
        system, reduced = planned.system, planned.reduced
        values = {name: variable.value for name, variable in planned.settings.variables.items()}
        self._dynamics = BundleDynamics(system, reduced.parametrisation.freedoms, reduced.names, values)
        self._model, self._setup = DiscreteModel(self._dynamics, "rk4", system.step), setup_of(planned, values)
        self._report = self._dynamics.value_reporter(list(reduced.parametrisation.stand_ins))
        self._names, self._nominal = [*reduced.names, *planned.outputs], nominal
        self._has_outputs = bool(planned.outputs)
        # A bias is one of the states here, and so is in the ideal reading already.
        self._instruments: list[Instrument] = [
            replace(instrument(system, channel, options.values), bias=None) for channel in system.channels
        ]

    def run(self, seed: int) -> Recording:
        nominal, values, ideal = self._nominal, [], []
        for x, u, t in self._motion(np.random.default_rng(seed)):
            ideal.append(self._dynamics.measure(x, u, t))
            values.append([*x, *(self._report(x, u, t) if self._has_outputs else ())])
        pairs = zip(self._instruments, np.transpose(ideal), strict=True)
        sensors = np.column_stack([each.at_own_rate(each.read(readings, seed)) for each, readings in pairs])
        samples = Samples(nominal.time, nominal.inputs, sensors, np.isfinite(sensors))
        return Recording(f"seed {seed}", samples, dict(zip(self._names, np.transpose(values), strict=True)), [])

    def _motion(self, random: np.random.Generator) -> Iterator[tuple[Floats, Floats, float]]:
        setup = self._setup
        x = setup.initial + np.sqrt(setup.initial_variances) * random.standard_normal(len(setup.initial))
        disturbances = (
            random.standard_normal((len(self._nominal), len(x))) @ _root(setup.process_noise(self._model.step)).T
        )
        for t, u, disturbance in zip(self._nominal.time, self._nominal.inputs, disturbances, strict=True):
            yield x, u, t
            x = self._model.advance(x, u, t, None) + disturbance


def _root(covariance: Floats) -> Floats:
    """Cholesky's factor, of a covariance in which some variances may be zero."""
    root, noisy = np.zeros_like(covariance), np.ix_(*[np.diag(covariance) > 0] * 2)
    root[noisy] = np.linalg.cholesky(covariance[noisy])
    return root
