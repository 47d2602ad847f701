"""Resolves a model's names, and checks that they are distinct."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import casadi as ca

from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model import joints
from kinobs_codegen.model.forces import Strut
from kinobs_codegen.model.model import Model
from kinobs_codegen.physics import states
from kinobs_codegen.physics.assembly import build_mechanism
from kinobs_codegen.physics.channels import all_channels, select
from kinobs_codegen.physics.idle_spins import without_idle_spins
from kinobs_codegen.physics.mechanism import Coordinate, Mechanism
from kinobs_codegen.physics.motion import Loads
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.physics.scope import Scope
from kinobs_codegen.physics.system import State, System, Variable


def resolve(model: Model) -> System:
    scope, time = _parameter_scope(model), ca.SX.sym("t")
    step = scope.positive(model.observer.step, "s", place="observer.step")
    inputs, declared = dict(_inputs(scope)), list(states.declared(scope))
    holding = {name: each.symbol for name, each in inputs.items()} | {name: each.symbol for name, each in declared}
    mechanism = build_mechanism(scope, partial(_prescribe, scope, time, holding))
    every_channel = all_channels(scope, mechanism, step)
    channels = select(every_channel, model.observer.sensors)
    found = list(
        chain(
            declared,
            states.chamber_pressures(scope),
            states.sampled_motions(scope, mechanism),
            states.unknown_forces(scope, mechanism),
            states.biases(scope, channels),
            states.estimated_parameters(scope),
        )
    )
    _require_distinct(_value_names(model, mechanism, found))
    _require_distinct(
        [*((name, f"inputs.{name}") for name in model.inputs), *((c.name, c.place) for c in every_channel)]
    )
    for place, column in [
        *((c.place, c.column) for c in every_channel),
        *((i.place, i.column) for i in inputs.values()),
    ]:
        if column == (model.observer.time_column or "t_s"):
            raise KinobsError(f"the column '{column}' holds the time; give another 'column'", place)
    parameters = {
        name: Variable(scope.symbols[name], scope.nominal[name], scope.unit_of(parameter.value), f"parameters.{name}")
        for name, parameter in model.parameters.items()
        if parameter.tunable and not parameter.estimate
    }
    unused = [channel for channel in every_channel if channel not in channels]
    system = System(
        model, scope, mechanism, step, time, parameters, inputs, dict(found), channels, unused, (_unknown_forces,)
    )
    return without_idle_spins(system)


def _parameter_scope(model: Model) -> Scope:
    folded = Scope(model, {}, {})
    values = {name: float(folded.lookup(name)) for name in model.parameters}
    variable = [name for name, parameter in model.parameters.items() if parameter.tunable or parameter.estimate]
    scope = Scope(model, {name: ca.SX.sym(name) for name in variable}, {name: values[name] for name in variable})
    for name in model.parameters:
        scope.lookup(name)
    for name in model.points:
        scope.lookup_point(name)
    return scope


def _inputs(scope: Scope) -> Iterator[tuple[str, Variable]]:
    for name, source in scope.model.inputs.items():
        default = scope.number(source.default, source.unit, place=f"inputs.{name}.default")
        timeout = scope.positive(source.timeout, "s", place=f"inputs.{name}.timeout", or_zero=True)
        scope.positive(source.noise, source.unit, place=f"inputs.{name}.noise", or_zero=True)
        yield name, Variable(ca.SX.sym(name), default, source.unit, f"inputs.{name}", source.column or name, timeout)


def _prescribe(
    scope: Scope, time: ca.SX, holding: dict[str, ca.SX], coordinate: Coordinate, motion: joints.Motion
) -> tuple[ca.SX, ca.SX, ca.SX]:
    name = coordinate.name
    if isinstance(motion, joints.Held):
        symbols = {**scope.symbols, **holding}
        return Scope(scope.model, symbols, scope.nominal).scalar(motion.held, coordinate.unit), ca.SX(0), ca.SX(0)
    if isinstance(motion, joints.Sampled):
        return ca.SX.sym(name), ca.SX.sym(f"{name}_rate"), ca.SX.sym(f"{name}_accel")
    if isinstance(motion, str) and motion.strip() in scope.model.inputs:
        raise KinobsError(f'samples have no derivatives; write {{ signal = "{motion}", noise = ..., jerk = ... }}')
    value = Scope(scope.model, {"t": time, **scope.symbols}, scope.nominal).scalar(motion, coordinate.unit)
    rate = ca.densify(ca.jacobian(value, time))
    return value, rate, ca.densify(ca.jacobian(rate, time))


def _unknown_forces(scene: Scene, loads: Loads) -> None:
    loads.efforts += [(name, scene.lookup(f"{name}_force")) for name in scene.model.observer.unknown_forces]


def _value_names(model: Model, mechanism: Mechanism, found: list[tuple[str, State]]) -> Iterator[tuple[str, str]]:
    yield "t", "the time"
    for name, element in model.forces.items():
        if isinstance(element, Strut):
            yield from ((f"{name}_{quantity}", f"forces.{name}") for quantity in ("length", "rate", "tension"))
    for section in ("parameters", "inputs", "variables"):
        yield from ((name, f"{section}.{name}") for name in getattr(model, section))
    for joint_name, joint in mechanism.joints.items():
        for coordinate in joint.coordinates:
            yield from ((coordinate.name + end, f"joints.{joint_name}") for end in ("", "_rate", "_accel"))
    yield from ((name, state.place) for name, state in found if not state.place.startswith(("joints.", "parameters.")))
    # `knee = "knee"` asks for a value that has a name already
    yield from ((name, f"outputs.{name}") for name, output in model.outputs.items() if output.value != name)


def _require_distinct(names: Iterable[tuple[str, str]]) -> None:
    places: dict[str, str] = {}
    for name, place in names:
        if name in places:
            raise KinobsError(f"the name '{name}' is taken by {places[name]}", place)
        places[name] = place
