"""One mechanism in the 3D scene."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from kinobs.assemblies.vehicles.car.body import CHASSIS
from kinobs.studio import shapes
from kinobs.studio.scene.poser import Pose, as_drawn, placed
from kinobs.studio.scene.sketch import Sketch
from kinobs.studio.shapes import Shape
from kinobs_codegen.model.base import GROUND

Colour = tuple[int, int, int]
BLUE, ORANGE, GREEN, RED = (31, 98, 181), (217, 115, 13), (29, 140, 80), (192, 54, 44)
GREY, DARK, YELLOW = (138, 148, 160), (52, 58, 66), (240, 190, 20)
LAYERS = ("Joints", "Sensors", "Centres of mass", "Names")


class Figure:
    """A `ghost` is see-through, of one colour, and has no markers."""

    def __init__(
        self, scene: viser.SceneApi, name: str, sketch: Sketch, meshes: Mapping[str, Shape], ghost: bool = False
    ) -> None:
        self._scene, self._name, self._sketch, self._is_ghost = scene, name, sketch, ghost
        self._gauge = sketch.bounds()[1] / 170
        self.root = scene.add_frame(name, show_axes=False)
        self._frames = {body: scene.add_frame(f"{name}/{body}", show_axes=False) for body in as_drawn(sketch)}
        self._layers: dict[str, list[Any]] = {layer: [] for layer in LAYERS}
        for body in self._frames:
            self._add_body(body, meshes.get(body))
            if not ghost:
                self._add_markers(body)
        spans = {"links": (sketch.links, GREY, 1.6), "struts": (sketch.struts, RED, 2.2)}
        self._spans = [
            (list(pairs.values()), self._add_lines(kind, len(pairs), colour, width))
            for kind, (pairs, colour, width) in spans.items()
            if pairs
        ]
        self.move(as_drawn(sketch))

    def move(self, pose: Pose) -> None:
        matrices = np.array([pose[body] for body in self._frames])
        turns = Rotation.from_matrix(matrices[:, :3, :3]).as_quat()[:, [3, 0, 1, 2]]
        for frame, matrix, turn in zip(self._frames.values(), matrices, turns, strict=True):
            frame.wxyz, frame.position = turn, matrix[:3, 3]
        for pairs, lines in self._spans:
            lines.points = np.array([[placed(pose, end) for end in pair] for pair in pairs], np.float32)

    def show(self, layer: str, is_shown: bool) -> None:
        if layer == "Names" and is_shown and not self._layers[layer]:
            self._add_names()
        for node in self._layers[layer]:
            node.visible = is_shown

    def _add_body(self, body: str, mesh: Shape | None) -> None:
        sketch, gauge = self._sketch, self._gauge * (0.9 if self._is_ghost else 1)
        if body == GROUND:
            anchors = [shapes.box(at - 2.5 * gauge * sketch.up, 2.5 * gauge) for at in sketch.attachments(body)]
            self._add(
                body, "shape", [] if self._is_ghost else [mesh] if mesh else anchors, GREY, flat_shading=bool(mesh)
            )
            return
        self._add(
            body, "shape", [mesh] if mesh else shapes.skeleton(sketch, body, gauge), BLUE, flat_shading=bool(mesh)
        )
        if body == CHASSIS and len(sketch.wheels) == 4 and not mesh:
            shell = shapes.car_body(list(sketch.wheels.values()))
            self._add(body, "shell", shell, BLUE, opacity=0.3, flat_shading=True)
        width = 2.0 if len(sketch.wheels) > 2 else 1.2
        wheels = [wheel for wheel in sketch.wheels.values() if wheel.centre.body == body and not mesh]
        self._add(body, "tyres", [shapes.tyre(wheel, width) for wheel in wheels], DARK)
        self._add(body, "discs", [] if self._is_ghost else list(map(shapes.disc, wheels)), GREY, opacity=0.2)

    def _add_markers(self, body: str) -> None:
        sketch, gauge = self._sketch, self._gauge
        joints = [
            shapes.ball(at, 1.8 * gauge)
            if axis is None
            else shapes.tube(at - 2.6 * gauge * axis, at + 2.6 * gauge * axis, 1.6 * gauge)
            for _, (owner, at), axis in sketch.joints.values()
            if owner == body
        ]
        joints += [
            shapes.ball(at, 1.2 * gauge) for pair in sketch.links.values() for owner, at in pair if owner == body
        ]
        above = 3.5 * gauge * sketch.up  # or the joint or the centre that it sits on would hide it
        sensors = [shapes.box(at + above, 1.6 * gauge) for owner, at in sketch.sensors.values() if owner == body]
        has_mass = body != GROUND and sketch.system.model.bodies[body].mass
        centres = [shapes.ball(sketch.centres[body].at, 2 * gauge)] if has_mass else []
        for layer, found, colour in zip(LAYERS, (joints, sensors, centres), (DARK, GREEN, YELLOW), strict=False):
            self._layers[layer] += self._add(body, layer, found, colour)

    def _add_names(self) -> None:
        """Names that are drawn at one point share a label."""
        spots = {name: joint.spot for name, joint in self._sketch.joints.items()} | self._sketch.sensors
        together: dict[tuple[float, ...], list[str]] = {}
        for name, spot in spots.items():
            together.setdefault(tuple(spot.at.round(6)), []).append(name)
        for names in together.values():
            body, at = spots[names[0]]
            label = self._scene.add_label(f"{self._name}/{body}/name {names[0]}", ", ".join(names), position=at)
            self._layers["Names"].append(label)

    def _add(self, body: str, part: str, found: list[Shape], colour: Colour, **style: Any) -> list[Any]:
        if not found:
            return []
        style = {"opacity": 0.55, **style, "color": ORANGE} if self._is_ghost else {**style, "color": colour}
        return [self._scene.add_mesh_simple(f"{self._name}/{body}/{part}", *shapes.joined(found), **style)]

    def _add_lines(self, kind: str, count: int, colour: Colour, width: float) -> Any:
        points, colour = np.zeros((count, 2, 3)), ORANGE if self._is_ghost else colour
        thickness = width * self._gauge * (0.6 if self._is_ghost else 1)
        name = f"{self._name}/all {kind}"
        return self._scene.add_line_segments(name, points, colour, thickness=thickness, thickness_units="world")
