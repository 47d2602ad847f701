"""A model's true motion and sensors as C, with no filter: the plant for hardware-in-the-loop."""

from dataclasses import replace

import casadi as ca

from kinobs_codegen.emit import names
from kinobs_codegen.emit.configuration import configuration
from kinobs_codegen.emit.sources import bundle_of, interface_of, print_kernels
from kinobs_codegen.filters import attitudes, wrapping
from kinobs_codegen.filters.design import Design
from kinobs_codegen.filters.drafting import design
from kinobs_codegen.filters.integrators import IMPLICIT
from kinobs_codegen.filters.kernel import Argument, Kernel, Stage
from kinobs_codegen.interface import Bundle, Status
from kinobs_codegen.model import variants
from kinobs_codegen.model.model import Model, ObserverSettings
from kinobs_codegen.options import Options

STATUS_MEANINGS = {
    Status.INVALID_SAMPLE: "An input was not finite, and was held.",
    Status.OUT_OF_RANGE: "A joint is outside its range, or the pose is outside the range of a fitted map.",
    Status.NEAR_SINGULAR: "A loop is close to a singular pose, or could not be closed.",
    Status.DIVERGED: "The step's result was not finite. The state stays as it was.",
}
_SIZES = ("STATES", "SENSORS", "INPUTS", "OUTPUTS", "ESTIMATES", "MEMORY")
_CONSTANTS = ("DOUBLE", "STEP", *_SIZES, "SMALL", "MOST_UNROLLED", "ATTITUDES", "LOOP_MEMORY", "TIMED")


def plant_bundle(model: Model, options: Options) -> Bundle:
    """Its interface's `estimates` are the true values, and its `parameters` the tunable ones and the start."""
    settings = {name: value for name, value in options.values.items() if name not in model.parameters}
    own = Options(precision=options.precision, values=settings, unfused=options.unfused)
    return bundle_of_plant(design(plant_model(model, options), own))


def bundle_of_plant(plant: Design) -> Bundle:
    interface = interface_of(plant)
    kept = {*plant.system.parameters, *(f"{state.name}_initial" for state in interface.states)}
    parameters = tuple(signal for signal in interface.parameters if signal.name in kept)
    interface = replace(interface, prefix=f"{interface.prefix}_plant", parameters=parameters)
    for what in ("inputs", "sensors", "estimates", "parameters"):
        names.require_distinct((signal.field for signal in getattr(interface, what)), what)
    printer = print_kernels(plant, ([kernel] for kernel in _kernels(plant)))
    config = configuration(plant, printer)
    config = {name: config[name] for name in _CONSTANTS}
    return bundle_of("plant", plant, interface, printer, config=config, statuses=STATUS_MEANINGS)


def plant_model(model: Model, options: Options) -> Model:
    """The truth that `simulate` plays, with its tunable parameters still tunable and the best integrator for it."""
    model = variants.with_options(model, options)
    truth, given = variants.plant(model), model.observer
    observer = ObserverSettings(
        step=given.step,
        exact_model=True,
        integrator=given.integrator if options.integrator or given.integrator in IMPLICIT else "rk4",
        coordinates=given.coordinates,
        sensors=given.sensors if options.sensors else None,
    )
    return truth.but(
        observer=observer,
        parameters={name: each.but(tunable=model.parameters[name].tunable) for name, each in truth.parameters.items()},
        start={name: value for name, value in truth.start.items() if name not in model.simulation.signals},
    )


def _kernels(plant: Design) -> list[Kernel]:
    transition, reduced = plant.transition, plant.reduced
    x = ca.SX.sym("x", transition.size)
    step = transition.advance(x, transition.implicit_jacobian(x))

    def kernel(name: str, purpose: str, **results: ca.SX) -> Kernel:
        outputs = [Argument(key, value) for key, value in results.items()]
        return Kernel(name, [Stage(name, purpose, [Argument("x", x)], outputs)])

    readings, outputs = (transition.at(each.value, x) for each in (reduced.measurements, reduced.outputs))
    return [
        kernel("sense", "What perfect sensors read, and the outputs.", readings=readings, outputs=outputs),
        kernel("advance", "The change over one step.", change=step.change, memory=step.memory, margins=step.margins),
        *wrapping.kernels(transition),
        *([wrapping.close_loops(transition)] if plant.has_loop_memory else []),
        *(attitudes.restate_attitudes(transition)[1:] if attitudes.attitudes(transition) else []),
    ]
