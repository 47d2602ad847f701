"""The user's own shapes: the meshes that a model names, and those in the folder NAME_meshes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import numpy as np
import trimesh

from kinobs.assemblies.expansion import validated
from kinobs.assemblies.mesh import Mesh
from kinobs.loading.frames import in_world_axes
from kinobs.loading.instances import with_instances
from kinobs.studio.scene.draft import Draft
from kinobs.studio.scene.sketch import Sketch
from kinobs.studio.shapes import Shape, joined
from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.model.base import GROUND

_SUFFIXES = (".stl", ".obj", ".ply")


def users_meshes(draft: Draft, sketch: Sketch) -> tuple[dict[str, Shape], list[KinobsError]]:
    """By body and as drawn, with the cause for each mesh that cannot be shown."""
    found: dict[str, list[Shape]] = {}
    errors: list[KinobsError] = []
    folder = draft.folder / f"{Path(draft.file).stem}_meshes"
    for file in sorted(folder.iterdir()) if folder.is_dir() else []:
        if file.suffix.lower() in _SUFFIXES:
            with _collecting(errors):
                found[file.stem] = [_read(file)]
    for name, mesh in validated(in_world_axes(with_instances(draft.tables)).get("assemblies", {})).items():
        if isinstance(mesh, Mesh):
            with _collecting(errors):
                shape = _placed(_read(draft.folder / mesh.file), mesh, sketch, f"assemblies.{name}")
                found.setdefault(mesh.body, []).append(shape)
    return {body: joined(shapes) for body, shapes in found.items()}, errors


@contextmanager
def _collecting(errors: list[KinobsError]) -> Iterator[None]:
    try:
        yield
    except KinobsError as error:
        errors.append(error)


def _placed(shape: Shape, mesh: Mesh, sketch: Sketch, place: str) -> Shape:
    scope, bodies = sketch.system.scope, [GROUND, *sketch.centres]
    if mesh.body not in bodies:
        raise unknown("body", mesh.body, bodies, f"{place}.body")
    x, y = (scope.axis(axis, place=f"{place}.axes") for axis in mesh.axes)
    if np.linalg.norm(z := np.cross(x, y)) < 1e-9:
        raise KinobsError("its 'axes' are parallel", place)
    axes = np.array([each / np.linalg.norm(each) for each in (x, np.cross(z, x), z)])
    scale = np.array([scope.number(each, place=f"{place}.scale") for each in mesh.scale])
    at = scope.nominal_of(scope.vector(mesh.at, "m", place=f"{place}.at"))
    faces = shape.faces if scale.prod() > 0 else shape.faces[:, ::-1]  # a mirror image would be inside out
    return Shape(shape.vertices * scale @ axes + at, faces)


def _read(file: Path) -> Shape:
    if not file.is_file():
        raise KinobsError("no such mesh file", file=str(file))
    return _read_version(file, file.stat().st_mtime_ns)


@lru_cache(maxsize=256)
def _read_version(file: Path, _modified: int) -> Shape:
    """Each edit draws the model again, and a robot's meshes take seconds to read."""
    try:
        scene = trimesh.load_scene(file, skip_materials=True)
        mesh = (scene.convert_units("meters") if scene.units else scene).to_mesh()
    except Exception as error:  # each of trimesh's readers fails in its own way
        raise KinobsError(f"is not a mesh that can be read: {error}", file=str(file)) from None
    if not len(mesh.faces):
        raise KinobsError("has no triangles", file=str(file))
    return Shape(np.asarray(mesh.vertices), np.asarray(mesh.faces))
