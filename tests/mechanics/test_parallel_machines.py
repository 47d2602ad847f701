"""Mechanisms with legs: their reduced equations against the reference's, and their observers on a recorded log."""

import numpy as np
import pytest

import kinobs
from kinobs import Options, Status
from kinobs.host.generation import generate_code
from kinobs.host.recordings import read_recordings
from kinobs.reference.reduced import Reduced
from kinobs.simulation import true_motion
from kinobs_codegen.mechanics.choice import choose_freedoms
from kinobs_codegen.mechanics.evaluation import Evaluator
from kinobs_codegen.mechanics.reduction import reduce_system
from kinobs_codegen.physics.resolution import resolve
from parallel_machines import delta, hexapod, model_of, polar, tripod
from sketches import assert_verified, assert_within
from step_costs import cost
from support import shared_file
from targets.probe import needs

IMU = {
    "imu": {"type": "imu", "body": "platform", "at": [0.1, 0.2, 1.2], "gyro_noise": 0.01, "accelerometer_noise": 0.1}
}


def assert_as_the_reference(model, limit=1e-9):
    """Rates, readings and outputs, with their Jacobians, in a random motion. Returns the reduced model."""
    system, random = resolve(model), np.random.default_rng(0)
    reduced = reduce_system(system, "double")
    reference, evaluator = Reduced(system, reduced.parametrisation.freedoms), Evaluator(reduced)
    sizes = [0.5 if name.endswith("_rate") else 0.02 for name in reference.names]
    x, u = reference.drawn + sizes * random.normal(size=len(sizes)), 5 * random.normal(size=len(system.inputs))
    p, t = evaluator.context[: len(system.parameters)] * 1.02, 0.3
    evaluator.context[:] = [*p, *u, t]
    memory, closes = evaluator.close_loops(reference.drawn, x, strides=8)
    assert closes
    for own, value, jacobian in [
        (reduced.rate, reference.rate, reference.rate_jacobian),
        (reduced.measurements, reference.measure, reference.measure_jacobian),
        (reduced.outputs, reference.outputs, reference.output_jacobian),
    ]:
        found = evaluator.function(own.value, own.jacobian)(memory, x, evaluator.context)
        expected = np.column_stack([value(x, u, p, t), jacobian(x, u, p, t)])
        peaks = np.maximum(np.abs(expected).max(axis=1, keepdims=True), 1e-3)
        assert_within(np.column_stack([each.full() for each in found]) / peaks, expected / peaks, limit)
    return reduced


def unknowns(reduced):
    """How many variables Newton's method finds."""
    return len(reduced.kinematics.solver.iterated())


@pytest.mark.parametrize(
    ("machine", "joints", "shape", "iterated"),
    [
        (hexapod, "SPU", "round", 6),
        (hexapod, "PSS", "slender", 6),
        (tripod, "RPS", "lopsided", 6),
        (tripod, "SPR", "round", 6),
        (delta, "RSS", "round", 0),
        (delta, "RUU", "slender", 0),
        (delta, "PUS", "lopsided", 0),
        (delta, "Rlink", "slender", 0),
        *(
            pytest.param(hexapod, *case, 6, marks=pytest.mark.slow)
            for case in [("UPS", "lopsided"), ("SPS", "round"), ("UCU", "lopsided"), ("UCS", "round"), ("RUS", "round")]
        ),
    ],
)
def test_legs_follow_from_their_ends(machine, joints, shape, iterated):
    assert unknowns(assert_as_the_reference(model_of(machine(joints, shape)))) == iterated


@pytest.mark.parametrize("joints", ["UPS", "PUS", "RUS"])
def test_every_leg_closes_in_closed_form_from_the_platform_s_pose(joints):
    pose = {"type": "free", "bodies": ["ground", "platform"], "at": [0, 0, 1.1], "angles": "zyx"}
    coordinates = [f"pose_{name}" for name in ("x", "y", "z", "rz", "ry", "rx")]
    model = model_of(hexapod(joints), joints={"pose": pose}, observer={"coordinates": coordinates})
    assert unknowns(assert_as_the_reference(model)) == 0


@pytest.mark.parametrize("joints", ["RPS", "SPR"])
def test_sensors_loads_and_reactions_may_be_on_a_leg(joints):
    table, hinge = tripod(joints, "lopsided"), "foot1" if joints == "RPS" else "head1"
    table["joints"]["foot1"] |= {"damping": 30, "stiffness": 200, "inertia": 2} if joints == "RPS" else {}
    reactions = {
        f"{kind}_{joint}_{axis}": f"reaction_{kind}({joint}).{axis}"
        for kind, axis in (("force", "x"), ("torque", "y"))
        for joint in ("foot1", "leg1", "head1")
    }
    model = model_of(
        table,
        sensors=IMU | {"lean": {"type": "gyro", "body": "tube2", "axis": "x", "noise": 0.01}},
        forces={"cable": {"type": "load", "body": "ram3", "at": [0.8, 0.1, 0.9], "force": [30, 50, -20]}},
        outputs=reactions | ({"hinge": f"{hinge} + {hinge}_rate + {hinge}_accel"} if joints == "RPS" else {}),
    )
    assert unknowns(assert_as_the_reference(model)) == 6


def test_a_universal_joint_s_angles_may_be_read_and_loaded():
    model = model_of(
        hexapod("UPS"),
        forces={"boot": {"type": "spring", "joint": "foot1_2", "stiffness": 300, "damping": 20}},
        outputs={name: name for stem in ("foot1_1", "foot1_2") for name in (stem, f"{stem}_rate", f"{stem}_accel")},
    )
    assert unknowns(assert_as_the_reference(model)) == 6


def test_a_base_may_move_and_a_rod_s_length_may_be_estimated():
    table = delta("RUS", "round")
    for name, joint in table["joints"].items():
        joint["bodies"] = ["frame" if body == "ground" else body for body in joint["bodies"]]
        if name.endswith("_head"):
            joint["at"] = [*joint["at"][:2], "-drop"]
    model = model_of(
        table,
        parameters={"drop": {"value": 0.7, "estimate": True, "std": 0.01}},
        bodies={"frame": {"mass": 20, "centre": [0, 0, 0.1], "inertia": 1}},
        joints={
            "sway": {
                "type": "revolute",
                "bodies": ["ground", "frame"],
                "at": [0, 0, 0.5],
                "axis": "x",
                "stiffness": 900,
            }
        },
    )
    assert unknowns(assert_as_the_reference(model)) == 0


def test_a_base_may_ride_on_a_mapped_linkage():
    table, hinge = delta("PUS"), {"type": "revolute", "axis": "y"}
    for joint in table["joints"].values():
        joint["bodies"] = ["frame" if body == "ground" else body for body in joint["bodies"]]
    a, b, c, d = [-0.5, 0, 0.9], [-0.4, 0, 0.2], [0.4, 0, 0.2], [0.6, 0, 0.9]
    model = model_of(
        table,
        bodies={"frame": {"mass": 20, "rod": [b, c]}, "hanger": {"mass": 2, "rod": [a, b]}},
        joints={
            "swing": hinge | {"bodies": ["ground", "hanger"], "at": a, "range": [-0.3, 0.3], "drive": 5},
            "knee": hinge | {"bodies": ["hanger", "frame"], "at": b},
            "stay": {"type": "distance", "bodies": ["ground", "frame"], "points": [d, c]},
        },
        sensors=IMU,
    )
    reduced = assert_as_the_reference(model, limit=1e-4)
    assert reduced.tables and unknowns(reduced) == 0


def test_rods_that_are_no_parallelogram_let_the_platform_tilt():
    table = delta("RUS")
    table["joints"]["rod1a_head"]["at"] = table["joints"]["rod1a_head"]["at"] + polar(0.002, 210)
    table["bodies"]["rod1a"]["rod"][1] = table["joints"]["rod1a_head"]["at"]
    model = model_of(table, outputs={"tilt": "direction(platform, [0, 0, 1]).x"})
    assert unknowns(assert_as_the_reference(model)) == 6


def rounded(value, digits):
    if isinstance(value, dict):
        return {key: rounded(each, digits) for key, each in value.items()}
    if isinstance(value, list):
        return [rounded(each, digits) for each in value]
    return value.round(digits) if isinstance(value, np.ndarray) else value


@pytest.mark.parametrize(
    ("table", "digits", "iterated"), [(hexapod(), 4, 6), (delta(), 6, 0)], ids=["hexapod", "delta"]
)
def test_rounded_figures_do_not_hide_the_structure(table, digits, iterated):
    assert unknowns(reduce_system(resolve(model_of(rounded(table, digits))), "single")) == iterated


def test_a_rod_s_idle_spin_changes_nothing():
    """Reading a rod's spin keeps it a degree of freedom. Each rod then starts with no spin about its own axis."""
    table = delta("RSS", "round")
    spins = {f"{rod}_spin": f"angular_velocity({rod}).z" for rod in table["bodies"] if rod.startswith("rod")}
    spinning, idle = model_of(table, outputs=spins), model_of(table)
    assert [len(choose_freedoms(resolve(each)).positions) for each in (spinning, idle)] == [9, 3]
    ends = [true_motion(each, duration=0.1).values["tool_x"] for each in (spinning, idle)]
    assert np.ptp(ends[0]) > 0.005
    assert_within(*ends, 1e-8)


def test_settings_for_an_idle_spin_are_still_taken():
    code = generate_code(model_of(delta()), Options(exact_model=True, values={"rod1a_foot_rz_process_noise": 1}))
    assert [state.name for state in code.interface.states] == [
        f"arm{i}{end}" for end in ("", "_rate") for i in (1, 2, 3)
    ]


def test_the_stewart_platform_fits_a_small_ecu():
    path = shared_file("cases/machines/stewart.toml")
    needs("cortex-m4f")
    found = cost(path, Options(exact_model=True), steps=100)
    assert found.instructions_mean <= 50_000 and found.flash_bytes <= 128 * 1024


def test_a_delta_robot_is_cheap():
    needs("cortex-m4f")
    assert cost(model_of(delta()), Options(exact_model=True), steps=100).instructions_mean <= 15_000


@pytest.mark.slow
@pytest.mark.parametrize("name", ["stewart", "stewart_deck"])
def test_the_stewart_platform_is_verified(name):
    assert_verified(shared_file(f"cases/machines/{name}.toml"), exact_model=True)


@pytest.mark.slow
def test_a_hexapod_with_an_imu_is_verified():
    assert_verified(model_of(hexapod("SPU", "round"), sensors=IMU))


def test_a_delta_robot_is_verified():
    assert_verified(model_of(delta(), simulation={"duration": 0.5}))


@pytest.mark.parametrize("name", ["stewart", pytest.param("stewart_deck", marks=pytest.mark.slow)])
def test_the_stewart_platform_is_honest_on_its_log(name):
    observer = kinobs.build(shared_file(f"cases/machines/{name}.toml"))
    (recording,) = read_recordings([shared_file("cases/machines/stewart.csv")], observer.interface, with_truth=True)
    estimates, settled = observer.replay(recording.samples), slice(600, None)
    assert set(estimates.status.tolist()) <= {0, Status.CONVERGING} and not estimates.status[settled].any()
    for estimate, limit in {"deck_x": 5e-6, "deck_y": 5e-6, "deck_z": 3e-6, "leg1_rate": 3e-3}.items():
        errors = (estimates[estimate] - recording.truth[estimate])[settled]
        stds = estimates[f"{estimate}_std"][settled]
        assert np.sqrt(np.mean(errors**2)) < limit
        assert np.mean(np.abs(errors) < 3 * stds) > 0.99
        # In the deck's coordinates, the derived process noise makes a leg's rate five times less sure than it is.
        assert np.median(stds) < 3 * limit or (name, estimate) == ("stewart_deck", "leg1_rate")
