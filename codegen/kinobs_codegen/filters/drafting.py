"""From a model and options to a design, or to the reason why there can be none."""

import casadi as ca
import numpy as np

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters import stability
from kinobs_codegen.filters.coordinates import in_coordinates
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.given_allowances import with_given_allowances
from kinobs_codegen.filters.model_noise import with_given_noise
from kinobs_codegen.filters.settings import settle
from kinobs_codegen.filters.tolerancing import budget_of
from kinobs_codegen.filters.unknown_forces import with_unknown_forces
from kinobs_codegen.mechanics.evaluation import jacobian_at
from kinobs_codegen.mechanics.gimbals import gimbals
from kinobs_codegen.mechanics.penalty import penalised
from kinobs_codegen.mechanics.reduction import MAX_STATES, Reduced, reduce_system
from kinobs_codegen.model.forces import Spring, Stop
from kinobs_codegen.model.model import Model
from kinobs_codegen.model.variants import with_options
from kinobs_codegen.options import Options
from kinobs_codegen.physics.ranges import with_ranges
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.system import System, values_of
from kinobs_codegen.symbolic.graphs import size, uses
from kinobs_codegen.symbolic.vectors import Floats, stack
from kinobs_codegen.tolerances.budget import Budget
from kinobs_codegen.tolerances.stated import with_estimate

MAX_SENSORS = 64
MORE_STATES = 0.2
"""The tolerances may add this share to the states, which makes a step up to half as dear again."""
MORE_WORK, OTHER_WORK = 1.2, 100
"""An estimated value is not folded in. That may raise the model's operations, with so many more, by this factor."""


def design(model: Model, options: Options) -> Design:
    result = draft(model, options)
    require_sound(result)
    return result


def draft(model: Model, options: Options) -> Design:
    """A design that may not work. `check` looks at such ones too."""
    model, options = in_coordinates(with_unknown_forces(with_options(model, options), options), options)
    reduced, budget = _with_tolerances(model, options.precision)
    budget = with_given_allowances(with_given_noise(budget, reduced.system), reduced)
    learns_noise = options.learn_noise and not model.observer.exact_model
    is_unfused = options.unfused and options.precision == "single"
    return Design(reduced, settle(reduced, options.values, budget), options.precision, budget, learns_noise, is_unfused)


def _with_tolerances(model: Model, precision: str) -> tuple[Reduced, Budget]:
    """With the states that the tolerances make worthwhile."""
    if model.observer.formulation == "penalty":  # the tolerances act on the machine, whose loops are closed
        closed, budget = _with_tolerances(model.but(observer=model.observer.but(formulation="matrix-r")), precision)
        model = closed.system.model
        return _reduced(model.but(observer=model.observer.but(formulation="penalty")), precision), budget
    reduced = _reduced(model, precision)
    count, most_work = reduced.state.numel(), MORE_WORK * _work(reduced)
    room, chosen = min(max(int(MORE_STATES * count), 1), MAX_STATES - count), list[str]()
    while (budget := budget_of(reduced, room - len(chosen))).worth_estimating:
        try:
            larger = _reduced(with_estimate(model, budget.worth_estimating), precision)
        except KinobsError:  # such as a value that a table or a sampled motion needs as a number
            break
        if _work(larger) > most_work or larger.names[:count] != reduced.names[:count]:
            break
        model, reduced = with_estimate(model, budget.worth_estimating), larger
        chosen.append(budget.worth_estimating)
    if budget.forces:
        observer = model.observer.but(unknown_forces=model.observer.unknown_forces | budget.forces)
        reduced = _reduced(model.but(observer=observer), precision)
    return reduced, budget


def _work(reduced: Reduced) -> int:
    return size(stack([reduced.rate.value, reduced.measurements.value])) + OTHER_WORK


def _reduced(model: Model, precision: str) -> Reduced:
    system = resolve(model)
    _require_size(system)
    system = with_ranges(system)
    if model.observer.formulation == "penalty":
        system = penalised(system)
    reduced = reduce_system(system, precision)
    if reduced.state.is_empty():
        raise KinobsError("there is nothing to estimate: every motion follows a formula", "joints")
    _require_own_symbols(reduced)
    for name in sorted(model.outputs.keys() & {*reduced.names, *reduced.parametrisation.stand_ins}):
        raise KinobsError("every state is reported already, so it needs no entry here", f"outputs.{name}")
    return reduced


def _require_own_symbols(reduced: Reduced) -> None:
    system, functions = reduced.system, (reduced.rate, reduced.measurements, reduced.outputs)
    own = [reduced.state, system.time, *(each.symbol for each in [*reduced.memory, *system.variables.values()])]
    used = ca.symvar(stack(function.value for function in functions))
    for symbol, is_own in zip(used, uses(stack(own), used), strict=True):
        if not is_own:
            raise KinobsError(f"a function uses a CasADi symbol '{symbol}' of its own; take values from the scene")


def _require_size(system: System) -> None:
    if len(system.channels) > MAX_SENSORS:
        raise KinobsError(f"{len(system.channels)} sensor channels are too many; the limit is {MAX_SENSORS}", "sensors")


def require_sound(result: Design) -> None:
    if not result.system.channels:
        raise KinobsError("an observer needs at least one sensor", "sensors")
    drawn, initial = (
        np.array([element.drawn for element in result.settings.elements]),
        np.array(result.settings.initial()),
    )
    jacobian, closes = jacobian_at(result.reduced, drawn, initial)
    if not closes:
        _require_no_lock(result)
        moved = [
            f"{e.name} = {x:.4g}"
            for e, x in zip(result.settings.elements[: result.transition.positions], initial, strict=False)
            if x != e.drawn
        ]
        where = f"at the start, {', '.join(moved)}" if moved else "as it is drawn"
        raise KinobsError(
            f"a loop cannot close, or is nearly singular, {where}", "observer.initial" if moved else "joints"
        )
    for name, slopes in zip(result.reduced.names, jacobian, strict=True):
        if result.filter.needs_jacobian and not np.all(np.isfinite(slopes)):
            cause = f"the rate of '{name}' has no finite slope at the start: a force has a form like sqrt(0) or 1/0"
            raise KinobsError(f"{cause}; smooth it, as in sqrt(x^2 + 1e-6), or start elsewhere", "observer.initial")
    cases = [(jacobian, result.reduced, initial, "")]
    if pressed := against_stops(result):
        cases.append((*pressed, drawn, "against its stops, "))
    for rates, reduced, state, when in cases:
        stability.require_stable(rates, reduced, when)
        result.filter.require_sound(result.settings, reduced, (drawn, state), _held(result, state), when)


def _held(result: Design, state: Floats) -> list[int]:
    if not result.has_conditions:
        return []
    values = {name: variable.value for name, variable in result.settings.variables.items()}
    signs = result.prior.evaluator(result.conditions, values)(state, np.array(values_of(result.system.inputs)))
    return [each.state for each, sign in zip(result.learned, signs, strict=True) if sign <= 0]


def _require_no_lock(result: Design) -> None:
    initial = dict(zip(result.reduced.names, result.settings.initial(), strict=True))
    for gimbal in gimbals(result.system, result.reduced.parametrisation.loops.tree):
        if gimbal.is_near(angle := initial.get(gimbal.middle.name, gimbal.middle.drawn)):
            raise KinobsError(f"the start is near {gimbal.describe(angle)}", f"joints.{gimbal.middle.joint}")


def against_stops(result: Design) -> tuple[Floats, Reduced] | None:
    """A in the drawn pose with every stop in contact, and the dynamics that it comes from."""
    model, drawn = result.system.model, np.array([element.drawn for element in result.settings.elements])
    stops = {name: element for name, element in model.forces.items() if isinstance(element, Stop)}
    if stops:
        springs = {
            name: Spring(**stop.model_dump(include={"bodies", "points", "joint", "stiffness"}, warnings=False))
            for name, stop in stops.items()
        }
        pressed = reduce_system(resolve(model.but(forces=model.forces | springs)), result.precision)
        if pressed.names == result.reduced.names:
            return jacobian_at(pressed, drawn, drawn)[0], pressed
    return None
