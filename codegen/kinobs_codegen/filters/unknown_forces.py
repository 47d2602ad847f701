"""The unknown forces that `--unknown-forces` or the settings ask for."""

from kinobs_codegen.errors import unknown
from kinobs_codegen.mechanics.reduction import reduce_system
from kinobs_codegen.model.model import Model, Parameter, UnknownForce
from kinobs_codegen.options import Options
from kinobs_codegen.physics.resolution import resolve

UNKNOWN_ACCELERATION = 1.0
UNKNOWN_JERK = 3.0
"""What such a force may give at the start, and per √s: in radians or lengths of the mechanism, per s²."""


def with_unknown_forces(model: Model, options: Options) -> Model:
    """A value for `COORDINATE_force_decay` or `COORDINATE_force_frequency` adds that force, and stays tunable."""
    named = {
        name: (name.removesuffix(f"_force_{key}"), key)
        for name in options.values
        for key in ("decay", "frequency")
        if name.endswith(f"_force_{key}") and name not in model.parameters
    }
    if not named and not options.unknown_forces:
        return model
    usual = _usual_forces(model, options.precision) | model.observer.unknown_forces
    forces, parameters = (
        dict(usual if options.unknown_forces else model.observer.unknown_forces),
        dict(model.parameters),
    )
    for name, (coordinate, key) in named.items():
        if coordinate not in usual:
            raise unknown("setting", name, [f"{each}_force_{key}" for each in usual], "--set")
        parameters[name] = Parameter(value=options.values[name], tunable=True)
        forces[coordinate] = forces.get(coordinate, usual[coordinate]).but(**{key: name})
    return model.but(parameters=parameters, observer=model.observer.but(unknown_forces=forces))


def _usual_forces(model: Model, precision: str) -> dict[str, UnknownForce]:
    reduced = reduce_system(resolve(model), precision)
    parametrisation, forces = reduced.parametrisation, {}
    for name, inertia in zip(parametrisation.freedoms.moving, reduced.inertias, strict=True):
        joint = name if name in parametrisation.loops.scales else name.removesuffix("_phase")
        force = float(inertia * parametrisation.loops.scales[joint])
        forces[joint] = UnknownForce(std=UNKNOWN_ACCELERATION * force, noise=UNKNOWN_JERK * force)
    return forces
