"""From a model to its population: one plant in which everything that differs between machines is a parameter."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import casadi as ca

from kinobs.analysis.assessment.machines import ASKED, RAMP, REST_LENGTH, REST_START, TRUE, Population, Prior
from kinobs.reference.equations import equations_of
from kinobs.reference.lookups import Lookups, arguments_of
from kinobs.simulation.readings import instrument
from kinobs_codegen.emit.plant import bundle_of_plant, plant_model
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.drafting import design, draft
from kinobs_codegen.filters.settings import POSITION_STD, SPEED_STD, open_speeds
from kinobs_codegen.model.base import Value
from kinobs_codegen.model.model import Lookup, Model, Output, Parameter
from kinobs_codegen.model.tolerance import toleranced
from kinobs_codegen.options import Options
from kinobs_codegen.physics.motion_scope import MotionScope
from kinobs_codegen.physics.resolution import resolve
from kinobs_codegen.physics.system import System
from kinobs_codegen.tolerances.sources import GRAVITY, Source, length_of, varied

LEAST_SUBSTEPS = 2
"""So that the truth never has the same error of integration as the observer."""


def population_of(model: Model, options: Options) -> Population:
    """Its machines carry every sensor of the model, whether or not the observer reads it."""
    is_exact = options.exact_model or model.observer.exact_model
    options = replace(options, values={**options.values, **_stated_for_truth(model)})
    nominal = draft(
        model.but(observer=model.observer.but(sensors=None)),
        replace(options, sensors=None, exact_model=True, precision="double", formulation="matrix-r"),
    )
    system, variation = nominal.system, varied(nominal.reduced, with_defaults=not is_exact)
    asked, inputs = _substeps(system), system.model.inputs
    substeps = max(asked, LEAST_SUBSTEPS)
    truth, lookups = _with_lookups(_truth(variation.model, nominal, is_exact, substeps))
    plant = bundle_of_plant(design(truth, Options(precision="double")))
    frequency = math.sqrt(GRAVITY / length_of(system))
    return Population(
        plant,
        system.step,
        substeps,
        [] if is_exact else _without_doubled_biases(variation.sources, model),
        _priors(nominal, {signal.name for signal in plant.interface.states}, frequency),
        {channel.name: instrument(system, channel, options.values) for channel in system.channels},
        {name: 0.0 if is_exact else system.scope.number(each.noise, each.unit) for name, each in inputs.items()},
        frequency / math.pi,
        not is_exact and not open_speeds(nominal.reduced) and not model.observer.allowances,
        lookups,
        substeps // asked,
    )


def _stated_for_truth(model: Model) -> dict[str, str]:
    """A tolerance in `simulation.parameters` is the machines' alone. Estimated ones are drawn from their priors."""
    fixed = {name for name, each in model.parameters.items() if not each.estimate}
    given = model.simulation.parameters
    return {name: str(value) for name, value in given.items() if name in fixed and toleranced(value)}


def _without_doubled_biases(sources: list[Source], model: Model) -> list[Source]:
    """A sensor gets no default bias if the model adds one as a state, which is drawn already."""
    doubled = {f"sensors.{name}.bias" for name in model.sensor_errors if f"{name}_bias" in model.states}
    return [each for each in sources if each.place not in doubled]


def _substeps(system: System) -> int:
    given = system.model.simulation.step
    longest = system.step if given is None else system.scope.positive(given, "s", place="simulation.step")
    return math.ceil(system.step / longest - 1e-9)


def _truth(model: Model, nominal: Design, is_exact: bool, substeps: int) -> Model:
    """Its last outputs are the inputs' signals, as plant_loop.c expects."""
    system, simulation, chosen = nominal.system, model.simulation, nominal.reduced.parametrisation.chosen
    given = system.model.parameters
    drawn = {name for name, each in given.items() if each.estimate or (each.std is not None and not is_exact)}
    parameters = {
        name: each.but(tunable=bool(each.estimate)) if name in given else each
        for name, each in model.parameters.items()
    }
    parameters |= {name: Parameter(value=value, tunable=True) for name, value in _NO_REST.items()}
    signals = {name: _resting(value, f"simulation.signals.{name}") for name, value in simulation.signals.items()}
    kept = {name: value for name, value in simulation.parameters.items() if name not in drawn}
    coordinates = system.mechanism.coordinates
    known = {*coordinates, *(f"{name}_rate" for name in coordinates)}
    aliases = {TRUE + name: Output(value=name) for name in [*nominal.reduced.names, *nominal.outputs] if name in known}
    aliases |= {TRUE + name.removesuffix("_local"): Output(value=value) for name, value in simulation.truths.items()}
    truth = plant_model(
        model.model_copy(
            update={
                "parameters": parameters,
                "sensors": {name: each.but(delay=0.0) for name, each in model.sensors.items()},
                "simulation": simulation.but(signals=signals, parameters=kept),
                "observer": model.observer.but(
                    step=system.step / substeps, coordinates=tuple(dict.fromkeys([*chosen.moving, *chosen.positions]))
                ),
            }
        ),
        Options(),
    )
    driving = {TRUE + name: Output(value=signals.get(name, each.value)) for name, each in system.inputs.items()}
    return truth.model_copy(update={"outputs": truth.outputs | aliases | driving})


def _with_lookups(truth: Model) -> tuple[Model, Lookups | None]:
    """Their arguments become outputs. Their results are inputs, each of which is its own signal."""
    if not truth.simulation.lookups:
        return truth, None
    simulation = truth.simulation.but(lookups={name: _pausing(each) for name, each in truth.simulation.lookups.items()})
    truth = truth.model_copy(update={"simulation": simulation, "variables": truth.variables | {ASKED: arguments_of}})
    lookups = Lookups(equations_of(resolve(truth)).scene)
    asked = {f"{ASKED}{k}": Output(value=partial(_argument, k)) for k in range(lookups.argument_count)}
    answered = {TRUE + name: Output(value=name) for name in simulation.looked_up}
    return truth.model_copy(update={"outputs": asked | truth.outputs | answered}), lookups


def _argument(index: int, scene: Any) -> ca.SX:
    return scene.lookup(ASKED)[index]


def _pausing(lookup: Lookup) -> Lookup:
    """One with no argument, such as a recording, depends on the time alone, and rests as the signals do."""
    if lookup.argument != 0.0:
        return lookup
    return lookup.but(argument=_signal_time, read=lambda time, _: lookup.read(0 * time, time[0]))


_NO_REST = {REST_START: 0.0, REST_LENGTH: 0.0}


def _resting(signal: Value, place: str) -> Callable[[Any], ca.SX]:
    """The signal, with a time that stands still during the rest. What it feeds back goes on moving."""

    def value(scene: Any) -> ca.SX:
        if not isinstance(scene, MotionScope):  # a sampled motion, which is a function of the time alone
            return ca.substitute(scene.scalar(signal, place=place), scene.t, _signal_time(scene))
        if scene.t.is_symbolic():  # otherwise one signal is reading another, and has the time already
            system = replace(scene.system, time=_signal_time(scene))
            scene = type(scene)(system, scene.motion, accelerations_known=False)
        return scene.scalar(signal, place=place)

    return value


def _signal_time(scene: Any) -> ca.SX:
    """It slows down and speeds up smoothly, so that a motion which follows it has finite accelerations."""

    def lost_since(start: ca.SX, time: ca.SX | float) -> ca.SX:
        share = ca.fmin(ca.fmax((time - start) / RAMP, 0), 1)
        return RAMP * share**3 * (1 - share / 2) + ca.fmax(time - start - RAMP, 0)

    def lost(time: ca.SX | float) -> ca.SX:
        return lost_since(scene[REST_START], time) - lost_since(scene[REST_START] + scene[REST_LENGTH], time)

    return scene.t - (lost(scene.t) - lost(0.0))


def _priors(nominal: Design, states: set[str], frequency: float) -> dict[str, Prior]:
    """By the plant's parameter. A first guess allows for speeds that would throw a slow machine over, so they are
    scaled to those of a swing."""
    system, values = nominal.system, nominal.settings.variables
    speeds, found = nominal.reduced.parametrisation.freedoms.speeds, {}
    for name in nominal.reduced.names:
        std = values[f"{name}_initial_std"].value
        if name in system.model.parameters:
            found[name] = Prior(std, *system.states[name].range)
        elif name in states and name not in system.learned:
            share = min(POSITION_STD / SPEED_STD * frequency, 1.0) if name in speeds else 1.0
            found[f"{name}_initial"] = Prior(share * std, is_start=True)
    return found
