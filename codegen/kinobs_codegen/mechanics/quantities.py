"""The quantities of joints, force elements and bodies that a reader of the C would look for, by name."""

from collections.abc import Iterator
from itertools import product

import casadi as ca

from kinobs_codegen.model.base import GROUND
from kinobs_codegen.model.forces import Strut
from kinobs_codegen.physics import force_laws
from kinobs_codegen.physics.motion import Loads
from kinobs_codegen.physics.scene import Scene
from kinobs_codegen.symbolic.vectors import entries

Named = Iterator[tuple[str, ca.SX]]


def named_quantities(scene: Scene, loads: Loads) -> Named:
    """Scalars. They have the names that a model's expressions use, where there are such."""
    for name, travel in scene.motion.coordinates.items():
        yield from zip((name, f"{name}_rate", f"{name}_accel"), travel, strict=True)
        yield from ((f"{function.__name__}({name})", function(travel.value)) for function in (ca.cos, ca.sin))
    for name, element in scene.model.forces.items():
        for quantity in force_laws.quantities(element) if isinstance(element, Strut) else ():
            yield f"{name}_{quantity}", scene.lookup(f"{name}_{quantity}")
    for name in scene.model.variables:
        yield from _components(name, scene.lookup(name))
    yield from ((f"effort on {name}", effort) for name, effort in loads.efforts)
    for name, wrench in loads.wrenches:
        if name != GROUND:
            yield from _components(f"force on {name}", wrench.force)
            yield from _components(f"torque on {name}", wrench.torque)
    for name, frame in scene.motion.frames.items():
        for quantity, vector in zip(("position", "velocity", "acceleration"), frame.origin, strict=True):
            yield from _components(f"{name}.{quantity}", vector)
        yield from _components(f"{name}.angular_velocity", frame.angular_velocity)
        yield from _components(f"{name}.angular_acceleration", frame.angular_acceleration)
        for (column, row), entry in zip(product("xyz", repeat=2), entries(frame.rotation), strict=True):
            yield f"{name}.rotation.{row}{column}", entry


def _components(name: str, value: ca.SX) -> Named:
    parts = entries(value)
    return zip([name] if len(parts) == 1 else [f"{name}.{axis}" for axis in "xyz"], parts, strict=False)
