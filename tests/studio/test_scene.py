"""What the studio draws is what the model does."""

import math

import numpy as np
import pytest
import trimesh

import kinobs
from kinobs.studio.document import Document
from kinobs.studio.figure import Figure
from kinobs.studio.scene.benches import suspension
from kinobs.studio.scene.manoeuvres import SWEEP, perform
from kinobs.studio.scene.poser import Poser, placed
from kinobs.studio.scene.recording import Recorded, record
from kinobs.studio.scene.replay import Replay
from kinobs.studio.shapes import users_meshes


def test_a_pose_turns_the_crank_and_closes_the_loop():
    sketch = kinobs.sketch("four_bar")
    pose = Poser(sketch).pose({"z1": math.pi})
    assert placed(pose, sketch.joints["crank_pin"].spot) == pytest.approx([-2, 0, 0], abs=1e-9)
    assert placed(pose, sketch.joints["rocker_pivot"].spot) == pytest.approx([10, 0, 0], abs=1e-9)


def test_the_tyres_carry_the_motorcycle_as_drawn():
    sketch = kinobs.sketch("motorcycle")
    mass = sum(float(body.mass) for body in sketch.system.mechanism.bodies.values())
    assert sum(Poser(sketch).tyre_forces({}).values())[2] == pytest.approx(9.81 * mass, rel=0.01)
    assert sketch.sensors["imu"].at == pytest.approx([0.55, 0, 0.65])


@pytest.mark.slow
@pytest.mark.parametrize("name", kinobs.example_names())
def test_every_example_is_drawn(name):
    import viser

    server, poser = viser.ViserServer("127.0.0.1", 0, verbose=False), Document(name).poser
    try:
        pose = poser.pose({key: handle.drawn + 1e-3 for key, handle in poser.handles().items()})
        figure = Figure(server.scene, "/model", poser.sketch, {})
        figure.show("Names", True)
        figure.move(pose)
    finally:
        server.stop()
    assert 0 < max(np.abs(matrix - np.eye(4)).max() for matrix in pose.values()) < 0.5


def test_a_replays_estimate_follows_its_truth():
    document = Document("four_bar")
    model = document.draft.model()
    replay = Replay(document.draft, document.poser, record(model, kinobs.simulate(model, duration=2)))
    moment = replay.moment(1.5)
    assert moment.estimate["crank"] == pytest.approx(moment.truth["crank"], abs=0.05)
    assert moment.truth["crank"] != pytest.approx(np.eye(4), abs=0.2)


def test_without_a_truth_a_vehicle_is_dead_reckoned():
    document, time = Document("motorcycle"), np.linspace(0, math.pi, 2000)
    estimate = {"x_speed": 10 + 0 * time, "y_speed": 0 * time, "yaw_rate": 1 + 0 * time}
    replay = Replay(document.draft, document.poser, Recorded(time, {}, {}, estimate, {}, {}))
    assert replay.path[-1] == pytest.approx([0, 20, 0, math.pi], abs=1e-3)


def test_a_cars_curves_pass_through_its_drawn_pose():
    draft = Document("car").draft
    front = suspension(draft, draft.vehicle()).ends["front"]
    assert np.interp(0, front["rise, mm"], front["camber, deg"]) == pytest.approx(0, abs=1e-6)
    assert front["camber, deg"][-1] < -0.1  # the upper arm is the shorter


@pytest.mark.slow
def test_the_rig_shakes_the_fork():
    recorded, _ = perform(Document("motorcycle").draft, SWEEP, 0, True)
    assert np.ptp(recorded.truth["fork_length"]) > 0.01 and not recorded.estimate


def test_meshes_are_found_by_body_and_a_bad_one_is_named(tmp_path):
    trimesh.creation.box((1, 2, 3)).export(tmp_path / "crank.stl")
    assert np.ptp(users_meshes(tmp_path)["crank"].vertices, axis=0) == pytest.approx([1, 2, 3])
    (tmp_path / "rocker.ply").write_text("nothing")
    with pytest.raises(kinobs.KinobsError, match=r"rocker\.ply"):
        users_meshes(tmp_path)
