"""Triangle meshes for the parts of a sketch."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import trimesh
from numpy.typing import NDArray

from kinobs.studio.scene.sketch import Sketch, WheelOutline
from kinobs_codegen.symbolic.vectors import Floats


class Shape(NamedTuple):
    vertices: Floats
    faces: NDArray[np.int64]


def _shape(mesh: trimesh.Trimesh) -> Shape:
    return Shape(np.asarray(mesh.vertices), np.asarray(mesh.faces))


_BALL = _shape(trimesh.creation.icosphere(subdivisions=2))
_BOX = _shape(trimesh.creation.box((2, 2, 2)))
_CYLINDER = _shape(trimesh.creation.cylinder(1, 1, sections=12))
_DISC = _shape(trimesh.creation.cylinder(1, 1, sections=32))
_TYRE = _shape(trimesh.creation.torus(0.85, 0.15, major_sections=40, minor_sections=10))
# Points of a car's side: ahead of the rear axle and above the road in wheelbases, and the width in tracks.
_HULL: tuple[tuple[float, float, float], ...] = (
    (-0.28, 0.13, 0.9),
    (-0.3, 0.32, 0.9),
    (0, 0.34, 1),
    (0.82, 0.34, 1),
    (1.3, 0.25, 0.8),
    (1.3, 0.09, 0.8),
)
_HULL += ((0, 0.07, 1), (1, 0.07, 1))
_CABIN = ((-0.1, 0.34, 0.96), (0.14, 0.52, 0.72), (0.55, 0.52, 0.72), (0.8, 0.34, 0.96))


def _turned(shape: Shape, scale: Iterable[float], axis: Floats, at: Floats) -> Shape:
    """Its z goes along `axis`."""
    along = axis / np.linalg.norm(axis)
    across = np.cross(along, np.eye(3)[np.abs(along).argmin()])
    across /= np.linalg.norm(across)
    return Shape(shape.vertices * list(scale) @ np.array([across, np.cross(along, across), along]) + at, shape.faces)


def ball(at: Floats, radius: float) -> Shape:
    return Shape(radius * _BALL.vertices + at, _BALL.faces)


def box(at: Floats, half: float) -> Shape:
    return Shape(half * _BOX.vertices + at, _BOX.faces)


def tube(start: Floats, end: Floats, radius: float) -> Shape:
    return _turned(_CYLINDER, (radius, radius, float(np.linalg.norm(end - start))), end - start, (start + end) / 2)


def tyre(wheel: WheelOutline, width: float) -> Shape:
    return _turned(_TYRE, (wheel.radius, wheel.radius, width * wheel.radius), wheel.axis, wheel.centre.at)


def disc(wheel: WheelOutline) -> Shape:
    return _turned(_DISC, (0.75 * wheel.radius, 0.75 * wheel.radius, wheel.radius / 50), wheel.axis, wheel.centre.at)


def car_body(wheels: list[WheelOutline]) -> list[Shape]:
    """A saloon's hull and cabin, in proportion to its four wheels."""
    centres = np.array([wheel.centre.at for wheel in wheels])
    rear, wheelbase, track = centres[:, 0].min(), np.ptp(centres[:, 0]), np.ptp(centres[:, 1])
    halves = [np.array(profile)[:, [0, 2, 1]] * [wheelbase, track / 2, wheelbase] for profile in (_HULL, _CABIN)]
    corners = [np.vstack([half, half * [1, -1, 1]]) + np.array([rear, 0, 0]) for half in halves]
    return [_shape(trimesh.convex.convex_hull(each)) for each in corners]


def skeleton(sketch: Sketch, body: str, radius: float) -> list[Shape]:
    """The shortest set of tubes that joins a body's points."""
    waiting, tubes = sketch.attachments(body), []
    reached = [sketch.centres[body].at if sketch.system.model.bodies[body].mass or not waiting else waiting[0]]
    while waiting:
        distances = np.linalg.norm(np.array(waiting)[:, None] - np.array(reached), axis=2)
        new, old = np.unravel_index(distances.argmin(), distances.shape)
        reached.append(waiting.pop(int(new)))
        if distances.min() > radius / 10:
            tubes += [tube(reached[old], reached[-1], radius), ball(reached[-1], radius)]
    return tubes


def joined(shapes: list[Shape]) -> Shape:
    starts = np.cumsum([0, *(len(shape.vertices) for shape in shapes)])
    faces = [shape.faces + start for shape, start in zip(shapes, starts, strict=False)]
    return Shape(np.vstack([shape.vertices for shape in shapes]), np.vstack(faces))
