"""Models derived from a model: with options applied, and as the plant that a simulation plays."""

from collections.abc import Mapping
from typing import Any

from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.model import expressions, units
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.joints import OneAxis, Sampled
from kinobs_codegen.model.model import Input, Model, Output, Parameter
from kinobs_codegen.model.poses import with_poses
from kinobs_codegen.model.sensors import Encoder
from kinobs_codegen.options import Options

_SETTINGS = ("_noise", "_initial", "_initial_std", "_force_decay", "_force_frequency", "gate", "tolerance_scale")


def with_options(model: Model, options: Options) -> Model:
    """Applies all but `unknown_forces` and the noise settings among `values`, which need the degrees of freedom."""
    parameters = _with_values(
        model, {name: value for name, value in options.values.items() if name in model.parameters}
    )
    for name in options.estimate:
        if name not in parameters:
            raise unknown("parameter", name, parameters, "--estimate")
        parameters[name] = parameters[name].but(estimate=True)
    given: dict[str, Any] = {key: getattr(options, key) for key in ("filter", "integrator", "formulation", "step")}
    given |= {
        "covariance_step": options.covariance_step,
        "sensors": options.sensors,
        "adaptive": options.adaptive or None,
        "exact_model": options.exact_model or None,
    }
    observer = model.observer.but(**{key: value for key, value in given.items() if value is not None})
    return with_poses(model.but(parameters=parameters, observer=observer), options.coordinates or ())


def require_known_values(model: Model, values: Mapping[str, Value]) -> None:
    """For commands that build no filter, and so know its settings only by their endings."""
    for name in values:
        if name not in model.parameters and not name.endswith(_SETTINGS):
            known = [*model.parameters, *(f"{sensor}_noise" for sensor in model.sensors)]
            raise unknown("parameter or setting", name, known, "--set")


def plant(model: Model) -> Model:
    """The truth of `[simulation]`: nothing is unknown in it, and what the observer would estimate is an output."""
    signals = model.simulation.signals
    sampled = {name: joint for name, joint in model.joints.items() if isinstance(joint, OneAxis)}
    motions = {name: joint.motion for name, joint in sampled.items() if isinstance(joint.motion, Sampled)}
    known = [*model.inputs, *model.states, *(motion.signal for motion in motions.values())]
    for name in signals.keys() - known:
        raise unknown("input, state or sampled motion", name, known, "simulation.signals")
    for name in model.simulation.parameters.keys() - model.parameters:
        raise unknown("parameter", name, model.parameters, "simulation.parameters")
    parameters = _with_values(model, model.simulation.parameters)
    joints, sensors, outputs = dict(model.joints), dict(model.sensors), dict(model.outputs)
    for name, motion in motions.items():
        joints[name] = joints[name].but(motion=signals.get(motion.signal, sampled[name].drawn))
        sensors[motion.signal] = Encoder(joint=name, noise=motion.noise, column=motion.column)
        outputs |= {name + end: Output(value=name + end) for end in ("", "_rate", "_accel")}
    outputs |= {name: Output(value=name) for name, parameter in parameters.items() if parameter.estimate}
    outputs |= {
        name: Output(value=signals[name], unit=state.unit) for name, state in model.states.items() if name in signals
    }
    return model.but(
        inputs=model.inputs | {name: Input(default=value) for name, value in model.simulation.looked_up.items()},
        variables=model.variables | model.simulation.variables,
        parameters={name: parameter.but(tunable=False, estimate=False) for name, parameter in parameters.items()},
        states={name: state for name, state in model.states.items() if name not in signals},
        joints=joints,
        sensors=sensors,
        outputs=outputs,
        observer=model.observer.but(sensors=None, unknown_forces={}, formulation="matrix-r"),
    )


def _with_values(model: Model, values: Mapping[str, Value]) -> dict[str, Parameter]:
    parameters = dict(model.parameters)
    for name, value in values.items():
        try:
            old, new = parameters[name], Parameter(value=value)
            parameters[name] = old.but(value=_in_unit_of(old.value, new.value), std=new.std or old.std)
        except KinobsError as error:
            raise KinobsError(error.cause, f"the new value of parameters.{name}") from None
    return parameters


def _in_unit_of(old: Value, new: Value) -> Value:
    """A new value may not change a parameter's unit, and a plain number keeps it."""
    old_unit, new_unit = (
        expressions.dimension(expressions.parse(value), lambda _: None) if isinstance(value, str) else None
        for value in (old, new)
    )
    if old_unit is None or callable(new):
        return new
    unit = units.spelling(old_unit)
    if new_unit is not None and new_unit.dimensionality != old_unit.dimensionality:
        raise KinobsError(f"wrong unit: '{new}' cannot be converted to {unit or 'a pure number'}")
    try:
        return f"{float(new)!r} {unit}"
    except ValueError:
        return new
