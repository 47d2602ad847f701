"""The first samples set the state: from any pose, through the kinematics, and whatever the very first one says."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from kinobs.host.building import build
from kinobs_codegen.interface import Status
from kinobs_codegen.options import Options
from sketches import assert_within, samples_of, sketch

GRAVITY, FIELD, ANTENNA = np.array([0, 0, -9.81]), np.array([0.2, 0, -0.43]), np.array([0.3, 0, 0.1])
BOX = """
gravity = [0, 0, -9.81]
bodies.box = { mass = 1, centre = [0, 0, 0], inertia = 0.02 }
sensors.imu = { type = "imu", body = "box", at = [0, 0, 0], accelerometer_noise = 0.05, gyro_noise = 0.005 }
outputs.up_z = "direction(box, [0, 0, 1]).z"
outputs.nose_x = "direction(box, [1, 0, 0]).x"
outputs.nose_y = "direction(box, [1, 0, 0]).y"
"""
GIMBAL = f"""{BOX}
joints.ball = {{ type = "spherical", bodies = ["ground", "box"], at = [0, 0, 0] }}
"""
SHAFT = """
bodies.disc = { mass = 1, centre = [0, 0], inertia = 0.1 }
joints.angle = { type = "revolute", bodies = ["ground", "disc"], at = [0, 0] }
sensors.encoder = { type = "encoder", joint = "angle", noise = 1e-3 }
sensors.tachometer = { type = "tachometer", joint = "angle", noise = 0.01 }
"""
PUCK = """
gravity = [0, 0]
bodies.carriage = { mass = 1, centre = [0, 0] }
bodies.puck = { mass = 1, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "carriage"], at = [0, 0], axis = "x" }
joints.y = { type = "prismatic", bodies = ["carriage", "puck"], at = [0, 0], axis = "y" }
observer = { step = 0.001, initial_std = 0.1 }
""" + "".join(
    f"""
    [sensors.{name}]
    type = "displacement"
    bodies = ["ground", "puck"]
    points = [[{x}, 1], [0, 0]]
    noise = 2e-6
    detect_stuck = false  # a float has few values within this noise, so they repeat
    """
    for name, x in (("left", -1), ("right", 2))
)


def hovering(antenna):
    """Held against gravity, with a compass at 20 Hz and a late satellite receiver at 10 Hz."""
    lines = [
        f"""
        sensors.m{axis} = {{ type = "expression", value = "local(box, {FIELD.tolist()}).{axis}", noise = 0.005 }}
        sensors.p{axis} = {{ type = "position", {receiver}, axis = "{axis}", noise = 0.5 }}
        sensors.v{axis} = {{ type = "velocity", {receiver}, axis = "{axis}", noise = 0.1 }}
        """
        for axis in "xyz"
        for receiver in [f'body = "box", at = {antenna.tolist()}, delay = 0.03']
    ]
    return sketch(f"""{BOX}{"".join(lines)}
    joints.p = {{ type = "free", bodies = ["ground", "box"], at = [0, 0, 0] }}
    forces.lift = {{ type = "load", body = "box", force = [0, 0, 9.81] }}
    """)


def noisy(observer, readings, steps, seed=0):
    noise = [observer.parameters[f"{signal.name}_noise"] for signal in observer.interface.sensors]
    return readings + noise * np.random.default_rng(seed).standard_normal((steps, len(noise)))


def replayed(observer, sensors):
    """The estimates and their deviations by name, and the status."""
    observer.reset()
    found = observer.replay(samples_of(observer.interface.step, sensors))
    names = [signal.name for signal in observer.interface.estimates]
    return dict(zip(names, found.values.T, strict=True)), dict(zip(names, found.stds.T, strict=True)), found.status


def imu_at_rest(attitude):
    return [*attitude.inv().apply(-GRAVITY), 0, 0, 0]


@pytest.mark.parametrize(("kind", "std"), [("ekf", 0.1), ("ekf", 1.5), ("ukf", 0.1)])
def test_an_imu_finds_any_tilt(kind, std):
    observer = build(sketch(f"{GIMBAL}observer.initial_std = {std}"), Options(filter=kind))
    for attitude in [Rotation.from_rotvec([np.pi, 0, 0]), *Rotation.random(40, random_state=1)]:
        values, _, status = replayed(observer, noisy(observer, imu_at_rest(attitude), 100))
        assert_within(values["up_z"][30:], attitude.as_matrix()[2, 2], 0.03)
        assert not (status & Status.DIVERGED).any()


@pytest.mark.parametrize(("antenna", "speed"), [(0 * ANTENNA, 20), (ANTENNA, 0)])
def test_a_drone_finds_any_attitude_and_place(antenna, speed):
    observer, steps = build(hovering(antenna)), np.arange(150)
    headings = Rotation.from_euler("z", np.arange(20, 181, 20)[:, None], degrees=True)
    for seed, attitude in enumerate([*headings, *Rotation.random(30, random_state=2)]):
        place = np.array([300, -4000, 20]) + 0.01 * steps[:, None] * [speed, 0, 0]
        receiver = place + attitude.apply(antenna) - [0.03 * speed, 0, 0]
        columns = np.broadcast_arrays(attitude.inv().apply(FIELD), receiver, [speed, 0, 0])
        readings = np.hstack([np.tile(imu_at_rest(attitude), (150, 1)), np.stack(columns, axis=2).reshape(150, 9)])
        sensors = noisy(observer, readings, 150, seed)
        sensors[steps % 5 != 2, 6::3] = sensors[steps % 10 != 7, 7::3] = sensors[steps % 10 != 7, 8::3] = np.nan
        values, _, status = replayed(observer, sensors)
        nose = np.array([values["nose_x"], values["nose_y"]]).T
        assert_within(nose[80:], attitude.as_matrix()[:2, 0], 0.08)
        assert_within(np.array([values[f"p_{axis}"] for axis in "xyz"]).T[80:], place[80:], 1.2)
        assert not (status & Status.DIVERGED).any()


def test_a_spinning_crank_s_accelerometers_are_not_taken_for_gravity():
    """At the top of its turn and this speed they read exactly what they would at rest at the bottom."""
    rate = np.sqrt(2 * 10 / 0.5)
    crank = sketch(f"""
    bodies.crank = {{ mass = 1, centre = [0, 0], inertia = 0.1 }}
    joints.angle = {{ type = "revolute", bodies = ["ground", "crank"], at = [0, 0] }}
    sensors.along = {{ type = "accelerometer", body = "crank", at = [0, 0.5], axis = "y", noise = 0.05 }}
    sensors.across = {{ type = "accelerometer", body = "crank", at = [0, 0.5], axis = "x", noise = 0.05 }}
    start.angle_rate = {rate}
    """)
    observer, angle = build(crank), rate * 0.01 * np.arange(50)
    readings = np.column_stack([10 * np.cos(angle) - 0.5 * rate**2, 10 * np.sin(angle)])
    assert_within(replayed(observer, noisy(observer, readings, 50))[0]["angle"], angle, 0.03)


def test_a_given_state_stays_as_it_was_told():
    observer = build(sketch(f"{SHAFT}observer = {{ initial = {{ angle = 1 }}, initial_std = {{ angle = 1e-3 }} }}"))
    assert_within(replayed(observer, noisy(observer, [2, 0], 3))[0]["angle"], 1, 1e-3)


@pytest.mark.parametrize("options", [Options(), Options(filter="ukf"), Options(covariance_step=0.03)])
def test_wild_first_samples_leave_no_trace(options):
    observer, angle = build(sketch(SHAFT), options), 20 + 0.03 * np.arange(100)
    for wild in (np.s_[:0], np.s_[0, 0], np.s_[1, 0], np.s_[:5, 0], np.s_[0, 1], np.s_[0]):
        sensors = noisy(observer, np.column_stack([angle, np.full(100, 3)]), 100)
        sensors[wild] = 65535
        values, _, status = replayed(observer, sensors)
        assert_within(values["angle"][7:], angle[7:], 0.005)
        assert status[-1] == 0


def test_an_encoder_may_pass_the_end_of_its_turn_as_it_starts():
    observer, angle = build(sketch(SHAFT)), 6.27 + 0.03 * np.arange(20)
    sensors = noisy(observer, np.column_stack([angle % (2 * np.pi), np.full(20, 3)]), 20)
    assert_within(replayed(observer, sensors)[0]["angle"], angle, 0.005)


@pytest.mark.parametrize("kind", ["ekf", "ukf"])
@pytest.mark.parametrize("place", [(0, 0), (0.05, -0.1), (0.7, -2)])
def test_precise_sensors_do_not_break_single_precision(kind, place):
    observer = build(sketch(PUCK), Options(filter=kind))
    lengths = np.linalg.norm(np.subtract(place, [[-1, 1], [2, 1]]), axis=1)
    for first in (lengths[0], 65535):
        sensors = noisy(observer, lengths, 400)
        sensors[0, 0] += first - lengths[0]
        values, stds, status = replayed(observer, sensors)
        assert_within(np.array([values["x"], values["y"]]).T[10:], place, 2e-5)
        assert stds["x"][10:].max() < 1e-5
        assert not (status & Status.DIVERGED).any()
