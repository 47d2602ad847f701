"""The 3D scene: the figures, the floor, the tyres' forces and the camera."""

from collections.abc import Mapping
from itertools import count
from typing import Any

import numpy as np
import viser
from scipy.spatial.transform import Rotation

from kinobs.studio.figure import GREEN, LAYERS, Figure
from kinobs.studio.scene.poser import Pose, as_drawn, placed
from kinobs.studio.scene.replay import Moment, Replay
from kinobs.studio.scene.sketch import Sketch, bounds_of
from kinobs.studio.scenery import add_road
from kinobs.studio.shapes import Shape
from kinobs_codegen.symbolic.vectors import Floats

_GRAVITY = 9.81


class Stage:
    """To follow a vehicle the world is moved under the camera, which the browser alone then owns."""

    def __init__(self, server: viser.ViserServer) -> None:
        self._server, self._scene = server, server.scene
        self._scene.configure_default_lights(cast_shadow=False)  # shadows fall aside, and make wheels seem to float
        self._layers = {layer: layer != "Names" for layer in LAYERS}
        self._names = (f"/world {number}" for number in count())  # the browser keeps the pose of a name that comes back
        self._world: Any = None

    def draw(self, sketch: Sketch, meshes: Mapping[str, Shape], replay: Replay | None = None) -> None:
        with self._server.atomic():
            if self._world:
                self._world.remove()
            self._world = self._scene.add_frame(name := next(self._names), show_axes=False)
            self._sketch, self._figure = sketch, Figure(self._scene, f"{name}/model", sketch, meshes)
            has_both = replay is not None and replay.draws_estimate and replay.draws_truth
            self._ghost = Figure(self._scene, f"{name}/truth", sketch, meshes, ghost=True) if has_both else None
            self._pose, self._replay = as_drawn(sketch), replay
            self._arrows: Any = None
            if replay and replay.path is not None:
                add_road(self._scene, f"{name}/road", replay.terrain, replay.path)
            else:
                self._add_floor()
            for layer, is_shown in self._layers.items():
                self._figure.show(layer, is_shown)

    def show(self, layer: str, is_shown: bool) -> None:
        self._layers[layer] = is_shown
        if self._world:
            self._figure.show(layer, is_shown)

    def move(self, pose: Pose) -> None:
        self._figure.move(pose)
        self._pose = pose

    def play(self, moment: Moment, apart: float, follow: bool) -> None:
        """The truth stands `apart` metres to the left of the estimate."""
        pose = moment.estimate or moment.truth
        if pose is None:
            return
        with self._server.atomic():
            self.move(pose)
            if self._ghost:
                self._ghost.move(moment.truth or pose)
                self._ghost.root.position = apart * self._sideways(pose)
            if moment.tyre_forces:
                self._draw_forces(pose, moment.tyre_forces)
            if follow:
                self._follow(pose)

    def frame_all(self) -> None:
        """A vehicle is seen from its right front, and a plane linkage nearly face on, with room for its motion."""
        if not self._world:
            return
        if self._replay and self._replay.path is not None:
            self._follow(self._pose)
            middle, size = self._sketch.bounds()
        else:
            self._world.position = np.zeros(3)
            poses, spots = (
                [self._pose, *(self._replay.some_poses() if self._replay else ())],
                self._sketch.extremities(),
            )
            middle, size = bounds_of([placed(pose, spot) for pose in poses for spot in spots])
        up = self._sketch.up
        height = 0.75 if len(self._sketch.wheels) > 2 else 0.35  # or a car's near wheels would hide the far ones
        toward = np.array([0.15, 0.15, 1.0]) if abs(up[2]) < 0.5 else np.array([0.45, -1.0, height])
        self._scene.set_up_direction(tuple(up))
        cameras: list[Any] = [client.camera for client in self._server.get_clients().values()]
        for camera in (self._server.initial_camera, *cameras):
            camera.position, camera.fov = middle + 1.55 * size * toward, 0.7
            camera.look_at = middle
        self._server.initial_camera.up = tuple(up)
        for camera in cameras:
            camera.up_direction = up

    def _add_floor(self) -> None:
        (middle, size), up = self._sketch.bounds(), self._sketch.up
        cell = 10.0 ** np.floor(np.log10(size / 3))
        turn = Rotation.align_vectors([up], [[0, 0, 1]])[0].as_quat()[[3, 0, 1, 2]]
        self._scene.add_grid(
            f"{self._world.name}/floor",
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
            name = f"{self._world.name}/forces"
            self._arrows = self._scene.add_arrows(name, points, GREEN, **sizes)  # type: ignore[call-overload]
        self._arrows.points = points

    def _follow(self, pose: Pose) -> None:
        moves = [placed(pose, spot) - spot.at for spot in self._sketch.centres.values()]
        self._world.position = -np.mean(moves, axis=0)
