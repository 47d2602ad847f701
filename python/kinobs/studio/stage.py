"""The 3D scene: the figures, the floor, the tyres' forces and the camera."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from kinobs.studio.figure import GREEN, LAYERS, Figure
from kinobs.studio.scene.poser import Pose, as_drawn, placed
from kinobs.studio.scene.replay import Moment, Replay
from kinobs.studio.scene.sketch import Sketch
from kinobs.studio.scenery import add_road
from kinobs.studio.shapes import Shape
from kinobs_codegen.symbolic.vectors import Floats

_GRAVITY = 9.81


class Stage:
    def __init__(self, server: viser.ViserServer) -> None:
        self._server, self._scene = server, server.scene
        self._scene.configure_default_lights(cast_shadow=False)  # shadows fall aside, and make wheels seem to float
        self._nodes: list[Any] = []
        self._layers = {layer: layer != "Names" for layer in LAYERS}
        self._followed = np.zeros(3)
        self._ghost: Figure | None = None

    def draw(self, sketch: Sketch, meshes: Mapping[str, Shape], replay: Replay | None = None) -> None:
        with self._server.atomic():
            for node in self._nodes:
                node.remove()
            self._sketch, self.figure = sketch, Figure(self._scene, "/model", sketch, meshes)
            has_both = bool(replay and replay.recorded.estimate and replay.recorded.truth)
            self._ghost = Figure(self._scene, "/truth", sketch, meshes, ghost=True) if has_both else None
            self._nodes = [figure.root for figure in (self.figure, self._ghost) if figure]
            self._nodes.append(self._scene.add_frame("/around", show_axes=False))
            if replay and replay.path is not None:
                add_road(self._scene, "/around", replay.terrain, replay.path)
            else:
                self._add_floor()
            for layer, is_shown in self._layers.items():
                self.figure.show(layer, is_shown)
            self._arrows: Any = None
            if not replay:
                self._follow(as_drawn(sketch))

    def show(self, layer: str, is_shown: bool) -> None:
        self._layers[layer] = is_shown
        self.figure.show(layer, is_shown)

    def play(self, moment: Moment, apart: float, follow: bool) -> None:
        """The truth stands `apart` metres to the left of the estimate."""
        pose = moment.estimate or moment.truth
        if pose is None:
            return
        with self._server.atomic():
            self.figure.move(pose)
            if self._ghost:
                self._ghost.root.visible = moment.truth is not None
                self._ghost.move(moment.truth or pose)
                self._ghost.root.position = apart * self._sideways(pose)
            if moment.tyre_forces:
                self._draw_forces(pose, moment.tyre_forces)
            if follow:
                self._follow(pose)

    def frame_all(self) -> None:
        """A vehicle is seen from its right front, and a plane linkage nearly face on."""
        (middle, size), up = self._sketch.bounds(), self._sketch.up
        height = 0.75 if len(self._sketch.wheels) > 2 else 0.35  # or a car's near wheels would hide the far ones
        toward = np.array([0.15, 0.15, 1.0]) if abs(up[2]) < 0.5 else np.array([0.45, -1.0, height])
        self._scene.set_up_direction(tuple(up))
        target = middle + self._followed
        cameras: list[Any] = [client.camera for client in self._server.get_clients().values()]
        for camera in (self._server.initial_camera, *cameras):
            camera.position, camera.fov = target + 1.55 * size * toward, 0.7
            camera.look_at = target
        self._server.initial_camera.up = tuple(up)
        for camera in cameras:
            camera.up_direction = up

    def _add_floor(self) -> None:
        (middle, size), up = self._sketch.bounds(), self._sketch.up
        cell = 10.0 ** np.floor(np.log10(size / 3))
        turn = Rotation.align_vectors([up], [[0, 0, 1]])[0].as_quat()[[3, 0, 1, 2]]
        self._scene.add_grid(
            "/around/floor",
            width=3 * size,
            height=3 * size,
            cell_size=cell,
            section_size=10 * cell,
            cell_color=(222, 226, 231),
            section_color=(190, 196, 204),
            wxyz=turn,
            position=middle - up * (middle @ up if self._sketch.wheels else size / 2),
        )

    def _sideways(self, pose: Pose) -> Floats:
        if abs(self._sketch.up[2]) < 0.5:
            return np.array([0.0, 0.0, -1.0])
        return np.cross(self._sketch.up, pose[next(iter(self._sketch.centres))][:3, 0])

    def _draw_forces(self, pose: Pose, forces: Mapping[str, Floats]) -> None:
        """An arrow as long as the vehicle is its whole weight."""
        system, size, arrows = self._sketch.system, self._sketch.bounds()[1], []
        mass = float(system.scope.nominal_of(sum(body.mass for body in system.mechanism.bodies.values()))[0])
        for name, force in forces.items():
            wheel = self._sketch.wheels[name]
            axis = pose[wheel.centre.body][:3, :3] @ wheel.axis
            spoke = self._sketch.up - (self._sketch.up @ axis) * axis
            foot = placed(pose, wheel.centre) - wheel.radius * spoke / np.linalg.norm(spoke)
            arrows.append([foot, foot + force * size / (mass * _GRAVITY)])
        points = np.array(arrows, np.float32)
        if self._arrows is None:
            sizes = {"shaft_radius": size / 250, "head_radius": size / 80, "head_length": size / 30}
            self._arrows = self._scene.add_arrows("/around/forces", points, GREEN, **sizes)  # type: ignore[call-overload]
        self._arrows.points = points

    def _follow(self, pose: Pose) -> None:
        """The camera keeps whatever angle and distance the user has given it."""
        moves = [placed(pose, spot) - spot.at for spot in self._sketch.centres.values()]
        shift, self._followed = np.mean(moves, axis=0) - self._followed, np.mean(moves, axis=0)
        if shift.any():
            for client in self._server.get_clients().values():
                client.camera.position = client.camera.position + shift
            first: Any = self._server.initial_camera
            first.position, first.look_at = first.position + shift, first.look_at + shift
