"""What a model may say, but seldom means."""

import math
from collections.abc import Iterator

from kinobs.analysis.checking.paths import Path
from kinobs_codegen.filters.design import Design
from kinobs_codegen.model.geometry import Polar
from kinobs_codegen.model.joints import Revolute
from kinobs_codegen.physics.inertias import impossible_inertias
from kinobs_codegen.physics.system import System


def likely_mistakes(design: Design, motion: Path | None) -> Iterator[str]:
    system = design.system
    for place, value in _angles(system):
        if isinstance(value, float) and abs(value) > math.tau + 1e-2:
            yield f'{place} is {value:g} rad, more than a turn. For degrees write "{value:g} deg".'
    yield from impossible_inertias(system)
    for name, value in zip(design.outputs, design.reduced.outputs.value.nonzeros(), strict=True):
        if value.is_constant():
            yield f"outputs.{name} is a constant. A point's name means where it is drawn; position(body, point) moves."
    for index, channel in enumerate(system.channels):
        if motion and not motion.sensors[:, index].any():
            yield f"The sensor {channel.name} responds to no state. Is it on the right body and axis?"


def _angles(system: System) -> Iterator[tuple[str, object]]:
    model = system.model
    yield from ((f"points.{name}.angle", p.angle) for name, p in model.points.items() if isinstance(p, Polar))
    for name, joint in model.joints.items():
        if isinstance(joint, Revolute):
            yield from ((f"joints.{name}.{key}", getattr(joint, key)) for key in ("drawn", "rest"))
            yield from ((f"joints.{name}.range", end) for end in joint.range or ())
            yield f"start.{name}", model.start.get(name)
            yield f"observer.initial.{name}", model.observer.initial.get(name)
