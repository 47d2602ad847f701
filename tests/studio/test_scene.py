"""What the studio draws is what the model does."""

import math

import numpy as np
import pytest

import kinobs
from kinobs.studio.document import Document
from kinobs.studio.edits import setting
from kinobs.studio.figure import Figure
from kinobs.studio.scene.benches import suspension
from kinobs.studio.scene.manoeuvres import SWEEP, perform
from kinobs.studio.scene.poser import Poser, placed
from kinobs.studio.scene.recording import Recorded, record
from kinobs.studio.scene.replay import Replay
from kinobs.studio.status import legend, remarks, status_at, timeline


def test_a_pose_turns_the_crank_and_closes_the_loop():
    sketch = kinobs.sketch("four_bar")
    pose = Poser(sketch).pose({"z1": math.pi})
    assert placed(pose, sketch.joints["crank_pin"].spot) == pytest.approx([-2, 0, 0], abs=1e-9)
    assert placed(pose, sketch.joints["rocker_pivot"].spot) == pytest.approx([10, 0, 0], abs=1e-9)


def test_the_tyres_carry_the_motorcycle_as_drawn():
    sketch = kinobs.sketch("motorcycle")
    mass = sum(sketch.system.scope.nominal_of(body.mass)[0] for body in sketch.system.mechanism.bodies.values())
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


@pytest.fixture(scope="module")
def log():
    simulated = kinobs.simulate("four_bar", duration=3)
    return {"t_s": simulated["t_s"] + 40, "gyro1": simulated["gyro1"], "ref_z1 [deg]": np.degrees(simulated["ref_z1"])}


def replay_of(log, folder, **how):
    document = Document("four_bar")
    np.savetxt(folder / "log.csv", np.array(list(log.values())).T, "%.9g", ",", header=",".join(log), comments="")
    return Replay(document.draft, document.poser, record(document.draft.model(), folder / "log.csv", **how))


@pytest.mark.parametrize("with_observer", [True, False])
def test_a_log_keeps_its_clock_its_units_and_its_sensors(log, tmp_path, with_observer):
    recorded = replay_of(log, tmp_path, with_observer=with_observer).recorded
    assert recorded.time == pytest.approx(log["t_s"]) and recorded.truth["z1"][0] == pytest.approx(math.pi / 3)
    assert recorded.sensors["gyro1"] == pytest.approx(log["gyro1"], abs=1e-6)


def test_a_partial_truth_is_not_called_the_truth(log, tmp_path):
    replay = replay_of({"t_s": log["t_s"], "ref_z1_rate": log["gyro1"]}, tmp_path, with_observer=False)
    assert "truth" not in legend(replay) and "no ref_z1." in next(remarks(replay))


def test_the_status_is_that_of_the_moment(log, tmp_path):
    replay = replay_of(log | {"gyro1": np.where(log["t_s"] > 42, np.nan, log["gyro1"])}, tmp_path)
    before, after = (status_at(replay.recorded, replay.recorded.row(time)) for time in (41.9, 42.8))
    assert before[1] == "plain" and after[1] != "plain" and "At fault: gyro1" in after[0]
    assert "gyro1_fault" in timeline(replay.recorded) and "flagged a problem" in next(remarks(replay))


def test_a_pose_that_cannot_be_reached_is_named_in_degrees():
    document = Document("four_bar")
    document.change(setting(("points", "B", "length"), "4 m"))
    with pytest.raises(kinobs.KinobsError, match="at z1 = 180 deg"):
        document.poser.pose({"z1": math.pi})


def test_a_planar_car_has_wheels_at_its_track_and_wheelbase():
    centres = [wheel.centre.at for wheel in Document("race_car_planar").poser.sketch.wheels.values()]
    assert np.ptp(centres, axis=0) == pytest.approx([2.4, 1.35, 0])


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
