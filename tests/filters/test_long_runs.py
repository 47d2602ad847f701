"""Single precision far from the origin, after many turns, and late in the day. The truths are closed forms."""

import math
from fractions import Fraction

import numpy as np
import pytest

import kinobs
from kinobs import Options
from kinobs_codegen.filters.drafting import draft
from sketches import assert_verified, assert_within, samples_of, sketch
from toolchain import SANITIZERS, STRICT, run_c

STEP = 0.001
CART = """
gravity = [0, 0]
bodies.m = { mass = 1, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "m"], at = [0, 0], axis = "x" }
sensors.v = { type = "tachometer", joint = "x", noise = 0.05 }
sensors.gps = { type = "encoder", joint = "x", noise = 2, rate = "1 Hz" }
observer = { step = "1 ms", initial_std = { x = 5, x_rate = 1 }, process_noise = 0.5 }
"""
TRAILER = """
bodies.n = { mass = 1, centre = [0, 0] }
joints.y = { type = "prismatic", bodies = ["ground", "n"], at = [0, 0], axis = "x", drive = "100 * (x - y)" }
outputs.gap = "x - y"
"""
SHAFT = """
gravity = [0, 0]
bodies.m = { mass = 1, centre = [0, 0], inertia = 1 }
joints.a = { type = "revolute", bodies = ["ground", "m"], at = [0, 0] }
sensors.enc = { type = "encoder", joint = "a", noise = "0.1 deg" }
outputs = { height = "sin(a)", cam = "sin(a / 3)", cable = "0.1 * a" }
observer = { step = "1 ms", initial = { a_rate = 314.159 } }
"""
SHAKER = """
name = "shaker"
gravity = [0, 0]
parameters.f = { value = 7.25, tunable = true }
bodies = { base = { mass = 0, centre = [0, 0] }, m = { mass = 1, centre = [1, 0] } }
joints.b = { type = "prismatic", bodies = ["ground", "base"], at = [0, 0], axis = "x", motion = "0.01*sin(2*pi*5*t)" }
joints.x = { type = "prismatic", bodies = ["base", "m"], at = [1, 0], axis = "x", stiffness = 400, damping = 4 }
sensors.enc = { type = "encoder", joint = "x", noise = "0.1 mm" }
outputs = { base = "b", tuned = "cos(2*pi*f*(t + 1))", saw = "wrap(2*pi*t/7)", clock = "t" }
observer.step = "1 ms"
"""
FILTERS = [{}, {"filter": "cekf"}, {"filter": "ukf"}, {"covariance_step": 0.004}]
each_filter = pytest.mark.parametrize("options", FILTERS, ids=lambda options: "-".join(map(str, options.values())))


def drive(start, **options):
    time, random = np.arange(30_000) * STEP, np.random.default_rng(0)
    truth = start + 1.5 * time
    fixes = np.where(np.arange(len(time)) % 1000, np.nan, truth + random.normal(0, 2, len(time)))
    sensors = np.column_stack([1.5 + random.normal(0, 0.05, len(time)), fixes])
    estimates = kinobs.build(sketch(CART), Options(**options)).replay(samples_of(STEP, sensors))
    return estimates["x"] - truth, estimates["x_std"]


@each_filter
def test_a_cart_far_from_the_origin_is_followed_as_in_double_precision(options):
    near, std = drive(0.0, precision="double", **options)
    assert np.all(np.abs(near) < 3 * std)
    for start, limit in [(1e4, 0.005), (-1e6, 0.1)]:
        assert_within(drive(start, **options)[0], near, limit)


@pytest.mark.parametrize("name", ["ekf", "cekf", "ukf"])
def test_the_deviation_includes_the_rounding_of_a_distant_position(name):
    """At 2 km floats lie 0.12 mm apart, and the encoder is good to 0.001 mm."""
    time, random = np.arange(4000) * STEP, np.random.default_rng(0)
    truth, model = 2000 + 1.2345 * time, sketch(CART.replace('noise = 2, rate = "1 Hz"', "noise = 1e-6"))
    sensors = np.column_stack([1.2345 + random.normal(0, 0.05, len(time)), truth + random.normal(0, 1e-6, len(time))])
    estimates = kinobs.build(model, Options(filter=name)).replay(samples_of(STEP, sensors))
    assert estimates.valid[1000:].all()
    assert np.all(np.abs(estimates["x"] - truth)[1000:] < 3 * estimates["x_std"][1000:])
    assert np.all((estimates["x_std"][1000:] > 2**-14) & (estimates["x_std"][1000:] < 2**-12))


def test_two_carts_keep_their_distance_far_from_the_origin():
    gaps = []
    for start in (0.0, 1e6):
        observer = kinobs.build(sketch(CART + TRAILER))
        observer.reset({"x": start, "y": start, "x_rate": 20.0, "y_rate": 19.9})
        gaps.append(observer.replay(samples_of(STEP, np.full((500, 2), np.nan)))["gap"])
        assert_within(gaps[-1], 0.01 * np.sin(10 * np.arange(500) * STEP), 1e-5)


def test_only_travel_without_a_bound_is_counted():
    def counted(text, precision="single"):
        reduced = draft(sketch(text), Options(precision=precision)).reduced
        return [reduced.names[index] for index in reduced.offsets]

    assert counted(CART + TRAILER) == ["x", "y"]
    assert counted(CART, "double") == []
    for bound in ("range = [-1, 1]", "stiffness = 10"):
        assert counted(CART.replace('axis = "x"', f'axis = "x", {bound}')) == []
    for loose in ("range = [0, 1e4]", "damping = 10"):
        assert counted(CART.replace('axis = "x"', f'axis = "x", {loose}')) == ["x"]
    swinging = 'states = { a = { std = 1, rate = "b" }, b = { std = 1, rate = "x_rate - a - b" } }'
    assert counted(CART + swinging) == ["x"]


def test_an_odometer_and_a_winch_go_on_counting():
    text = SHAFT.replace("at = [0, 0] }", "at = [0, 0], range = [0, 1e6] }")
    observer = kinobs.build(sketch(text + 'states.distance = { unit = "m", std = 1, rate = "0.5 * a_rate" }'))
    observer.reset({"a": 1e5, "a_rate": 1.0, "distance": 1e5})
    estimates, time = observer.replay(samples_of(STEP, np.full(5000, np.nan))), np.arange(5000) * STEP
    assert_within(estimates["a"], 1e5 + time, 2**-7)  # the spacing of floats there
    assert_within(estimates["distance"], 1e5 + 0.5 * time, 2**-7)
    assert_within(estimates["height"], np.sin(1e5 + time), 1e-4)


def test_a_travelling_cart_is_verified():
    odometer = 'states.distance = { unit = "m", std = 1, rate = "x_rate" }\n'
    assert_verified(sketch(CART + odometer + "start = { x = 3.4, x_rate = 20 }"))


def test_time_in_a_covariance_step_is_that_of_its_first_step():
    varying = SHAKER.replace("damping = 4", 'drive = "-4 * x_rate * (1 + sin(2*pi*5*t))"')
    assert_verified(sketch(varying + "start.x = 0.01"), covariance_step=0.004, precision="double")


def spin(observer, first, steps):
    """At 50 turns a second."""
    turns = np.arange(first, first + steps) / 20
    readings = math.tau * (turns % 1) + np.random.default_rng(first).normal(0, math.radians(0.1), steps)
    return turns, observer.replay(samples_of(STEP, readings))


@each_filter
def test_a_shaft_reports_whole_turns_at_first_and_a_precise_angle_for_ever(options):
    observer = kinobs.build(sketch(SHAFT), Options(**options))
    turns, early = spin(observer, 0, 20_000)
    assert_within(early["a"][1000:], math.tau * turns[1000:], math.radians(0.2))
    observer.reset({"a": math.tau * (2**18 - 64)})  # 87 minutes on
    turns, late = spin(observer, 20 * (2**18 - 64), 60_000)
    assert late["a"][1000:1200] == pytest.approx(math.tau * turns[1000:1200], rel=2**-23)
    assert_within(np.angle(np.exp(1j * (late["a"] - math.tau * turns)))[2000:], 0, math.radians(0.2))
    assert np.all(late["cable_std"] >= np.spacing(late["cable"].astype(np.float32)) / 2)
    assert np.abs(late["a"][2000:]).max() < math.pi + 0.01
    assert_within(late["height"][2000:], np.sin(math.tau * turns[2000:]), math.radians(0.2))
    assert_within(late["cam"][2000:], np.sin(math.tau * turns[2000:] / 3), math.radians(0.2) / 3)
    assert late["cable"][1000:] == pytest.approx(0.1 * math.tau * turns[1000:], rel=3e-7)


def test_a_sensor_of_the_whole_travel_keeps_all_the_turns_in_the_report():
    observer = kinobs.build(sketch(SHAFT + 'sensors.tape = { type = "expression", value = "0.1 * a", noise = 1 }'))
    observer.reset({"a": 1e7})
    assert observer.step([0, 0], fresh=False).values[0] == pytest.approx(1e7, rel=3e-7)


def program(prefix, declarations, start, each_step, printed, steps):
    formats = " ".join(["%.9g"] * len(printed))
    return f"""
    #include <stdio.h>
    #include "{prefix}.h"
    int main(void) {{
        {declarations}
        {start}
        for (int k = 0; k < {steps}; k++) {{
            {each_step}
            printf("{formats}\\n", {", ".join(f"(double){name}" for name in printed)});
        }}
        return 0;
    }}
    """


def run_plant(bundle, start, printed, steps, folder):
    m = bundle.interface.prefix
    declarations = f"{m} p; {m}_inputs in = {{0}}; {m}_sensors s; {m}_truth out; {m}_init(&p, &{m}_default_parameters);"
    code = program(m, declarations, start, f"{m}_read(&p, &in, &s, &out); {m}_step(&p, &in);", printed, steps)
    return np.loadtxt(run_c(code, bundle, folder, *STRICT, *SANITIZERS).splitlines()).T


def test_a_plant_counts_turns_past_two_to_the_24(tmp_path):
    bundle, first = kinobs.generate_plant(sketch(SHAFT + "start.a_rate = 314.159265")), 2**24 - 3
    start = "p.core.memory[0] = -3.0f; p.core.memory[1] = 32.0f;"
    angle, cam, cable = run_plant(bundle, start, ["out.a", "out.cam", "out.cable"], 400, tmp_path)
    turns = first + np.arange(400) / 20
    assert_within(np.exp(1j * angle), np.exp(1j * math.tau * (turns % 1)), 1e-4)
    assert_within(cam, np.sin(math.tau * (turns % 3) / 3), 1e-4)
    assert cable == pytest.approx(0.1 * math.tau * turns, rel=3e-7)


def test_a_plant_travels_on_far_from_the_origin(tmp_path):
    bundle = kinobs.generate_plant(sketch(CART + "start = { x = 1e6, x_rate = 1.5 }"))
    position = run_plant(bundle, "", ["out.x"], 2000, tmp_path)
    assert_within(position, 1e6 + 1.5 * STEP * np.arange(2000), 2**-4)  # the spacing of floats there


def set_clock(name, steps):
    return f"{name}.core.steps = {steps % 2**32}U; {name}.core.wraps = {steps // 2**32}U;"


def phases(frequency, first, count):
    return math.tau * np.array([float(Fraction(frequency) * (first + k) / 1000 % 1) for k in range(count)])


def assert_on_time(first, x, base, tuned, saw, clock):
    """`x` has settled to the forced response of x'' + 4 x' + 400 x = -b''."""
    count, omega = len(x), math.tau * 5
    response = 0.01 * omega**2 / (400 - omega**2 + 4j * omega) * np.exp(1j * phases(5, first, count))
    assert_within(x[-1000:], response.imag[-1000:], 2e-5)
    assert_within(base, 0.01 * np.sin(phases(5, first, count)), 1e-6)
    assert_within(tuned, np.cos(phases(7.25, first + 1000, count)), 1e-4)
    assert_within(np.exp(1j * saw), np.exp(1j * phases(Fraction(1, 7), first, count)), 1e-4)
    assert clock == pytest.approx((first + np.arange(count)) * STEP, rel=3e-7)


SHAKEN = [f"out.{name}" for name in ("x", "base", "tuned", "saw", "clock")]


@pytest.mark.parametrize("first", [2**24 - 5500, 2**32 - 5500, 10 * 365 * 86_400_000])
def test_a_plant_keeps_time_for_years(first, tmp_path):
    bundle = kinobs.generate_plant(sketch(SHAKER))
    assert_on_time(first, *run_plant(bundle, set_clock("p", first), SHAKEN, 6000, tmp_path))


def run_shaker(first, folder, **options):
    """With no samples, so that only the model can keep the estimate right."""
    start = "shaker_init(&o, &shaker_default_parameters);" + set_clock("o", first)
    declarations = "shaker_observer o; shaker_inputs in = {0}; shaker_outputs out;"
    code = program("shaker", declarations, start, "shaker_step(&o, &in, &out);", SHAKEN, 6000)
    bundle = kinobs.generate(sketch(SHAKER), Options(integrator="rk4", **options))
    return bundle, np.loadtxt(run_c(code, bundle, folder, *STRICT).splitlines()).T


@each_filter
def test_an_observer_keeps_time(options, tmp_path):
    first = 2**32 - 5500
    assert_on_time(first, *run_shaker(first, tmp_path, **options)[1])


def test_dynamics_that_are_a_function_of_their_own_keep_time(tmp_path, monkeypatch):
    monkeypatch.setattr("kinobs_codegen.filters.transition.COPY_LIMIT", 0)  # as happens to a large model
    bundle, columns = run_shaker(2**31, tmp_path)
    assert "ko_model_shared0" in bundle.files["shaker_model.h"] and "shared1" not in bundle.files["shaker_model.h"]
    assert_on_time(2**31, *columns)
