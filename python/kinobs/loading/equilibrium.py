"""Starts a model where its forces balance."""

from functools import partial

import numpy as np
from scipy.optimize import least_squares

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.settings import settle
from kinobs_codegen.mechanics.choice import choose_freedoms
from kinobs_codegen.mechanics.evaluation import Evaluator
from kinobs_codegen.mechanics.reduction import reduce_system
from kinobs_codegen.model.model import Model, Output
from kinobs_codegen.model.variants import plant
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.symbolic.vectors import Floats

BALANCED = 1e-9


def at_equilibrium(model: Model) -> Model:
    """Its start values are functions of the parameters, so `--set` moves them and the truth has its own."""
    equilibria = _Equilibria(model)
    return model.but(start=model.start | {name: partial(equilibria.value, name) for name in equilibria.names})


class _Equilibria:
    def __init__(self, model: Model) -> None:
        self._model, scope = model, Scope(model, {}, {})
        self._given = {name: scope.number(name) for name in model.parameters}
        self._found: dict[tuple[object, ...], dict[str, float]] = {}
        self.names = list(self._solved({}, is_truth=False))

    def value(self, name: str, scope: Scope) -> float:
        values = {each: scope.number(each) for each in self._given}
        changed = {each: value for each, value in values.items() if value != self._given[each]}
        # Only the plant has the simulation's variables.
        variables = self._model.simulation.variables
        return self._solved(changed, bool(variables) and variables.items() <= scope.model.variables.items())[name]

    def _solved(self, changed: dict[str, float], is_truth: bool) -> dict[str, float]:
        if (key := (is_truth, *changed.items())) not in self._found:
            simulation = self._model.simulation
            simulation = simulation.but(parameters=changed, variables=simulation.variables if is_truth else {})
            self._found[key] = _equilibrium(self._model.but(simulation=simulation))
        return self._found[key]


def _equilibrium(model: Model) -> dict[str, float]:
    """The positions and states that `start` leaves open."""
    reduced = reduce_system(resolve(clamped := _clamped(model)), "double")
    evaluator, elements = Evaluator(reduced), settle(reduced, {}).elements
    drawn, x = (np.array([getattr(element, key) for element in elements]) for key in ("drawn", "initial"))
    chosen, freedoms = reduced.parametrisation.chosen, reduced.parametrisation.freedoms
    users_name = dict(zip(freedoms.positions, chosen.positions, strict=True))
    states = [name for name, state in clamped.states.items() if state.rate != 0.0 and name not in model.start]
    positions = [name for name in reduced.positions if users_name[name] not in model.start]
    holding = [f"{name}_force" for name in clamped.observer.unknown_forces]
    free, rows = (
        [reduced.names.index(name) for name in names]
        for names in ([*positions, *holding, *states], [*freedoms.speeds, *states])
    )
    rate, jacobian = evaluator.values(reduced.rate.value), evaluator.jacobian(reduced.rate)

    def placed(values: Floats) -> tuple[Floats, Floats]:
        x[free] = values
        return x, evaluator.close_loops(drawn, x)[0]

    # In the scale of its own Jacobian row, a light body's large acceleration does not drown the others.
    scales = np.abs(jacobian(*placed(x[free]))[np.ix_(rows, free)] * np.maximum(np.abs(x[free]), 1)).max(
        axis=1, initial=1.0
    )
    if free and np.isfinite(rate(*placed(x[free]))).all():
        x[free] = least_squares(
            lambda values: rate(*placed(values))[rows] / scales,
            x[free],
            lambda values: jacobian(*placed(values))[np.ix_(rows, free)] / scales[:, None],
            **dict.fromkeys(("ftol", "xtol", "gtol"), 1e-15),
            x_scale="jac",
            max_nfev=200,
        ).x
    if not (left := np.abs(rate(*placed(x[free]))[rows] / scales)).max(initial=0) < BALANCED:
        name = reduced.names[rows[left.argmax()]].removesuffix("_rate")
        cause = f"there is none near the start: '{name}' keeps moving. A coordinate that [start] gives is held"
        raise KinobsError(cause, "start.equilibrium")
    found = dict(zip(clamped.outputs, evaluator.values(reduced.outputs.value)(*placed(x[free])).tolist(), strict=True))
    return {users_name[name]: found[users_name[name]] for name in positions} | {
        name: float(x[reduced.names.index(name)]) for name in states
    }


def _clamped(model: Model) -> Model:
    """The truth at t = 0, with an unknown force that holds each coordinate which `start` gives."""
    truth, signals = plant(model), model.simulation.signals
    freedoms = choose_freedoms(resolve(truth))
    played = {name: signals[name] for name in truth.inputs if name in signals}
    named = {name: output.value for name, output in truth.outputs.items() if output.value != name}
    return truth.but(
        inputs={name: each for name, each in truth.inputs.items() if name not in played},
        variables=truth.variables | named | played,
        sensors={},
        outputs={name: Output(value=name) for name in freedoms.positions},
        start={name: value for name, value in model.start.items() if name not in signals},
        observer={
            "step": model.observer.step,
            "coordinates": freedoms.positions,
            "unknown_forces": {name: 1.0 for name in freedoms.moving if name in model.start},
        },
    )
