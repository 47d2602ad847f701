"""Each actuator alone, against catalogues, published experiments and closed forms."""

import math
import tomllib

import numpy as np
import pytest
from numpy.testing import assert_allclose

from kinobs.loading.modelfile import assemble
from kinobs.simulation import true_motion
from kinobs_codegen.errors import KinobsError

RPM = 30 / math.pi
MOTOR = """
[assemblies.motor]
type = "dc_motor"
resistance = "1.13 ohm"
inductance = "0.33 mH"
torque_constant = "60.3 mN*m/A"
rotor_inertia = "137 g*cm^2"
"""
SLIDER = """
bodies.block = { mass = 1, centre = [0, 0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "block"], at = [0, 0, 0], axis = "x", drive = "pull" }
"""
FRICTION = 'joint = "x", coulomb = 1, breakaway = 1.5, stribeck_speed = 0.001, viscous = 0.4'


def played(text, step, duration, **outputs):
    table = {"gravity": [0, 0, 0], "bodies": {}, "joints": {}, "observer": {"step": step}, "outputs": outputs}
    truth = true_motion(assemble(table | tomllib.loads(text)), duration=duration)
    return {"t": truth.time, **truth.values}


# Resistance, inductance, torque constant, inertia and no-load current, then the lines that should follow from them.
CATALOGUE = {
    "RE 40": ((1.13, 0.33e-3, 60.3e-3, 137e-7, 68.6e-3), (7590, 42.4, 2.56, 2970, 4.28e-3, 0.92, 7000)),
    "RE 30": ((2.45, 0.513e-3, 53.8e-3, 34.7e-7, 78.6e-3), (8490, 19.6, 1.05, 8090, 2.94e-3, 0.88, 7760)),
}


@pytest.mark.parametrize(("name", "rated_torque"), [("RE 40", 0.187), ("RE 30", 0.0897)])
def test_a_motor_reproduces_its_catalogue(name, rated_torque):
    given, listed = CATALOGUE[name]
    keys = "resistance", "inductance", "torque_constant", "rotor_inertia", "no_load_current"
    motor = '[assemblies.motor]\ntype = "dc_motor"\nvoltage = 48\n' + "".join(map("{} = {}\n".format, keys, given))

    def loaded(law, step, duration):
        load = f'forces.load = {{ type = "actuator", joint = "motor", value = "-({law})" }}\n'
        return played(load + motor, step, duration, load=law, torque="motor_torque")

    free, stalled = loaded("0", 1e-4, 0.08), loaded("30 * motor_rate", 1e-3, 0.01)
    ramp = {key: line[10:] for key, line in loaded("0.1 * t", 0.01, 2).items()}
    speed = free["motor_rate"][-1]
    found = (
        speed * RPM,
        stalled["motor_current"][-1],
        stalled["torque"][-1],
        -np.polyfit(ramp["load"], ramp["motor_rate"], 1)[0] * RPM,
        np.trapezoid(1 - free["motor_rate"] / speed, free["t"]),  # the area above a step response is its time constant
        np.max(ramp["load"] * ramp["motor_rate"] / (48 * ramp["motor_current"])),
        np.interp(rated_torque, ramp["load"], ramp["motor_rate"]) * RPM,
    )
    print(np.divide(found, listed) - 1)
    assert_allclose(found, listed, rtol=0.01)


@pytest.mark.parametrize("loop", ["pi", "feedforward"])
def test_an_amplifier_keeps_its_bandwidth_and_limits_in_four_quadrants(loop):
    amplifier = f"""
    [assemblies.amp]
    type = "amplifier"
    motor = "motor"
    command = "where(t < 0.1, 10, -2)"
    supply_voltage = 12
    current_limit = 3
    bandwidth = 500
    loop = "{loop}"
    """
    run = played(MOTOR + 'voltage = "amp_voltage"\n' + amplifier, 1e-4, 0.2, volts="amp_voltage")
    current, speed = run["motor_current"], run["motor_rate"]
    assert current[3] == pytest.approx(3 * (1 - math.exp(-math.tau * 500 * 3e-4)), rel=0.01)
    assert current.max() <= 3 + 1e-6 and np.abs(run["volts"]).max() == 12
    assert speed[999] == pytest.approx(12 / 0.0603, rel=1e-3)
    # It brakes at once, so it has not wound up against the supply; then it drives the other way.
    assert current[1020] == pytest.approx(-2, rel=0.1) and speed[1020] > 0 > speed[-1]


def test_lugre_sticks_and_slips_with_the_known_period():
    friction = f'assemblies.f = {{ type = "lugre", {FRICTION}, stiffness = 1e5, damping = "sqrt(1e5)" }}\n'
    run = played(SLIDER + friction + 'variables.pull = "2 * (0.1*t - x)"', 0.005, 21)
    rising = np.flatnonzero(np.diff((run["x_rate"] > 0.01).astype(int)) > 0)
    starts = [np.interp(0.01, run["x_rate"][at : at + 2], run["t"][at : at + 2]) for at in rising]
    print(np.diff(starts))
    assert_allclose(starts, [7.4580, 13.8207, 20.1835], atol=0.005)
    assert_allclose(np.diff(starts), 6.363, rtol=0.005)
    assert_allclose(run["x"][[2000, 3000, 4000]], [0.627583, 0.918280, 1.272596], rtol=1e-4)


def test_static_friction_follows_the_stribeck_curve():
    friction = f'assemblies.f = {{ type = "static_friction", {FRICTION}, friction_speed = 1e-7 }}\n'
    slider = SLIDER.replace('drive = "pull"', 'motion = "-0.00025 * t^2"')
    run = played(slider + friction + 'states.unused = "0"', 1, 20, force="f_effort")
    assert_allclose(run["force"][[1, 2, 4, 20]], [-1.389600, -1.184340, -1.009958, -1.004], rtol=1e-6)


GEARED = """
bodies = { a = { mass = 0, centre = [0, 0, 0] }, b = { mass = 0, centre = [0, 0, 0] } }
joints.pinion = { type = "revolute", bodies = ["ground", "a"], at = [0, 0, 0], inertia = 0.01, DRIVE }
joints.shaft = { type = "revolute", bodies = ["ground", "b"], at = [0, 0, 0], inertia = 1, LOAD }
[assemblies.box]
type = "gearbox"
joints = ["pinion", "shaft"]
ratio = 10
stiffness = 500
backlash = 0.02
damping = 5
"""


def test_a_gearbox_is_free_within_its_play_and_elastic_beyond():
    rig = GEARED.replace("DRIVE", 'motion = "0.3 * sin(t)"').replace("LOAD", "motion = 0").replace("damping = 5", "")
    run = played('states.unused = "0"\n' + rig, 0.1, 6, torque="box_torque")
    expected = np.interp(0.03 * np.sin(run["t"]), [-0.03, -0.01, 0.01, 0.03], [-10, 0, 0, 10])
    assert_allclose(run["torque"], expected, atol=1e-9)


def test_a_gearbox_delivers_its_efficiency():
    rig = (
        GEARED.replace("DRIVE", "drive = 2").replace("LOAD", "damping = 4")
        + 'efficiency = "81 %"\nfriction_speed = 0.1'
    )
    run = played(rig, 0.01, 6)
    assert 4 * run["shaft_rate"][-1] ** 2 / (2 * run["pinion_rate"][-1]) == pytest.approx(0.81, rel=1e-3)


def test_a_pi_loop_leaves_no_error_and_does_not_wind_up():
    loop = """
    variables.pull = "loop_output - 10 * x_rate"
    [assemblies.loop]
    type = "pi_loop"
    command = "where(t < 2, 9, 1)"
    feedback = "x_rate"
    gain = 20
    reset_time = 0.1
    limit = 30
    """
    speed = played(SLIDER + loop, 0.01, 4)["x_rate"]
    assert_allclose(speed[[199, 250, 400]], [3, 1, 1], rtol=0.01)


def test_pedal_actuators_lag_and_limit():
    pedals = """
    variables = { pull = 0, press = "where(t < 1, 1.5, 0.05)" }
    [assemblies]
    throttle = { type = "throttle_actuator", command = "press", time_constant = 0.02, stroke_time = 0.5 }
    [assemblies.brake]
    type = "brake_actuator"
    command = "press"
    gain = "80 bar"
    unit = "Pa"
    free_travel = 0.1
    apply_time = 0.1
    release_time = 0.05
    """
    run = played(SLIDER + pedals, 0.05, 2)
    assert_allclose(run["throttle"][[5, 19, 25, 40]], [0.5, 1, 0.5, 0.05], atol=1e-4)
    assert_allclose(run["brake"][[2, 21]] / 8e6, [1 - 1 / math.e, 1 / math.e], atol=1e-4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MOTOR.replace("1.13 ohm", "1.13 V") + "voltage = 1", "assemblies.motor.resistance: wrong unit"),
        (MOTOR.replace("0.33 mH", "0 mH") + "voltage = 1", "assemblies.motor.inductance: must be above zero"),
        (
            GEARED.replace(", DRIVE", "").replace(", LOAD", "") + "efficiency = 81",
            "assemblies.box.efficiency: is at most 1",
        ),
    ],
    ids=["unit", "zero", "per cent"],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(KinobsError, match=message):
        played(text, 1, 1)
