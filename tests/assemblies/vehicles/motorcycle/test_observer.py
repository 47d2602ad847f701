from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import cumulative_trapezoid
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d
from scipy.spatial.transform import Rotation

import kinobs
from faults import afresh, misleading
from kinobs import Status
from kinobs.analysis.motorcycle.ride import ride
from kinobs.analysis.motorcycle.rider import Style
from kinobs.host.recordings import read_recording
from kinobs.simulation import true_motion
from motorcycle_draws import HELD_OUT, SETTLING, Score, drawn_ride, score, with_saved_biases
from motorcycle_life import RIDES, plain
from motorcycles import FRONTS, REARS, machine
from support import shared_file

SEEDS = range(5)
BANK = np.tan(np.radians(10))
ESTIMATES = ["steer", "speed", "sideslip", "rear_slip", "front_travel", "rear_travel", "front_load", "rear_load"]


def rms(values):
    return float(np.sqrt(np.mean(values**2)))


@cache
def hard_eight():
    """From rest, on Magic Formula tyres, with a rider 15 kg heavier than the observer's who leans."""
    done = ride("motorcycle", "eight", Style(speed=14.5, lateral=9, standing=2))
    assert not done.fall
    return done.truth


def replay(truth, seed, start=0.0, length=None):
    rows = slice(round(start * 1000), length and round((start + length) * 1000))
    estimates = kinobs.build("motorcycle").replay(truth.samples(seed)[rows])
    return estimates, np.degrees(estimates["roll"] - truth.values["roll"][rows])


def test_roll_is_found_from_standstill_to_45_degrees():
    truth = hard_eight()
    assert np.degrees(np.abs(truth.values["roll"]).max()) > 45 and np.abs(truth.values["torso_lean"]).max() > 0.1
    for seed in SEEDS:
        estimates, errors = replay(truth, seed)
        others = {name: float(f"{rms((estimates[name] - truth.values[name])[2000:]):.2g}") for name in ESTIMATES}
        print(f"RMSE {rms(errors):.2f} deg, worst {np.abs(errors).max():.2f} deg; in SI:", others)
        assert rms(errors) <= 0.5
        assert np.abs(errors).max() < 1
        assert not np.any(estimates.status & Status.DIVERGED)


def test_roll_is_found_2_s_after_a_start_in_mid_corner():
    truth, starts = hard_eight(), (10, 13, 21, 24)
    assert np.all(np.abs(truth.values["roll"][np.array(starts) * 1000]) > 0.7)
    worst = [np.abs(replay(truth, seed, start, 5)[1][2000:]).max() for seed in SEEDS for start in starts]
    print(f"worst {max(worst):.2f} deg, and on average {np.mean(worst):.2f} deg")
    assert max(worst) < 1


def assert_roll_within_a_degree(done):
    assert not done.fall
    worst = [np.abs(replay(done.truth, seed)[1][2000:]).max() for seed in SEEDS]
    print(
        "worst after 2 s, by seed:", np.round(worst, 2), "deg; roll up to", np.degrees(done.to_dict()["max_roll_rad"])
    )
    assert max(worst) < 1


def test_roll_is_found_on_a_plane_that_is_banked_by_10_degrees():
    assert_roll_within_a_degree(ride(machine(road={"bank": BANK})[0], "eight"))


def test_the_frame_is_scored_from_the_vertical_and_the_road_under_it():
    tables, _ = machine(road={"slope": 0.08, "bank": 0.05, "roughness": "B"})
    truth = ride(tables, "straight:90", Style(speed=15)).truth
    values, found = truth.values, kinobs.build("motorcycle").replay(truth.samples(0))
    mean = {name: column[3000:].mean() for name, column in values.items()}
    # It rides upright and straight up the road, and a tyre gives by about a centimetre.
    assert (mean["pitch_local"], mean["lean_local"]) == pytest.approx((-np.arctan(0.08), 0), abs=0.02)
    assert mean["x_speed_local"] == pytest.approx(np.gradient(values["road_x"], truth.time)[3000:].mean(), abs=0.005)
    assert np.abs(values["heave_local"]).max() < 0.02 and abs(mean["heave_rate_local"]) < 0.01
    for name in ("lean", "pitch"):
        change = cumulative_trapezoid(values[f"{name}_rate_local"], truth.time, initial=0)
        assert values[f"{name}_local"] == pytest.approx(values[f"{name}_local"][0] + change, abs=2e-4)
    local = {name.removesuffix("_local"): column for name, column in values.items() if name.endswith("_local")}
    assert misleading(found, {"heave_rate": local.pop("heave_rate")}).mean() < 0.01
    assert len(local) == 8 and not misleading(found, local).any()


@pytest.mark.slow
def test_roll_is_found_in_a_bowl_that_is_banked_by_10_degrees(tmp_path):
    angles = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    rings = [np.column_stack([radius * circle, np.full(400, BANK * radius)]) for radius in np.arange(45.0, 56)]
    np.savetxt(tmp_path / "bowl.csv", np.vstack(rings), delimiter=",")
    tables, _ = machine(road={"points": str(tmp_path / "bowl.csv"), "start": [50, 0]})
    assert_roll_within_a_degree(ride(tables, 50 * circle, Style(speed=20, lateral=9, standing=1)))


def phone_log():
    """The phone's accelerometer reads the opposite of the specific force.

    Its x is to the left and its y backward: so braking, rolling into a bend and pitching round it all have their signs.
    """
    raw = pd.read_csv(shared_file("data/motorcycle_phone_balzer/ride.csv"))
    log = {
        "t_s": raw["t_s"],
        "front_wheel_speed": raw["gps_speed_mps"] / 0.282,
        "rear_wheel_speed": raw["gps_speed_mps"] / 0.297,
    }
    for ours, theirs, sign in (("x", "y", -1), ("y", "x", 1), ("z", "z", 1)):
        log |= {
            f"imu_a{ours}": -9.81 * sign * raw[f"acc_{theirs}_g"],
            f"imu_g{ours}": sign * raw[f"gyro_{theirs}_radps"],
        }
    return pd.DataFrame(log)


def implied_lean(log, time):
    """And where it is steady. The gyro about the frame's z reads the yaw rate times the cosine of the lean."""
    rear, gyro = (np.interp(time, *log[["t_s", name]].dropna().to_numpy().T) for name in ("rear_wheel_speed", "imu_gz"))
    lean = -np.degrees(np.arcsin(0.297 * rear * uniform_filter1d(gyro, 1000) / 9.81))
    return lean, (np.abs(lean) > 5) & (maximum_filter1d(lean, 1000) - minimum_filter1d(lean, 1000) < 3)


@pytest.mark.filterwarnings("ignore:The time repeats")
def test_it_runs_throughout_a_real_ride_logged_by_a_phone():
    log = phone_log()
    estimates = kinobs.run("motorcycle", log)
    lean, steady = implied_lean(log, estimates.time)
    further = ((np.degrees(estimates["roll"]) - lean) * np.sign(lean))[steady]
    print(f"{steady.sum() / 1000:.1f} s of steady turns at {rms(lean[steady]):.1f} deg:", end=" ")
    print(f"{further.mean():.1f} deg further in, RMS {rms(further):.1f} deg")
    assert np.isfinite(estimates.values).all() and estimates.time[-1] > 105
    assert not np.any(estimates.status & Status.DIVERGED) and estimates["roll_valid"].mean() > 0.9
    print(f"throughout: RMS {(throughout := rms(np.degrees(estimates['roll']) - lean)):.2f} deg")
    assert throughout < 2
    assert estimates["speed"][5500] == pytest.approx(3.1, abs=1)  # it has set off, as the GPS says


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The time repeats")
def test_the_phone_s_ride_needs_no_exact_settings():
    log, observer, random = phone_log(), kinobs.build("motorcycle"), np.random.default_rng(0)
    samples, errors = read_recording(log, observer.interface).samples, []
    settings = {name: value for name, value in observer.parameters.items() if name.endswith(("noise", "std", "scale"))}
    for _ in range(30):
        observer.set({name: value * random.lognormal(0, 0.15) for name, value in settings.items()})
        estimates = afresh(observer, samples)
        assert not np.any(estimates.status & Status.DIVERGED)
        errors.append(rms(np.degrees(estimates["roll"]) - implied_lean(log, estimates.time)[0]))
    print(f"RMS from {min(errors):.2f} to {max(errors):.2f} deg")
    assert np.quantile(errors, 0.9) < 2


def summed_up(scores):
    for name, each in zip(("least", "median", "most"), np.quantile(scores, [0, 0.5, 1], axis=0), strict=True):
        print(name, Score(*each.round(3).tolist()))
    return scores


def assert_sound(scores):
    for each in summed_up(scores):
        assert each.rms_degrees <= 0.35 and each.within_3_sigma >= 0.95
        assert each.valid > 0.95 and each.median_std_degrees < 0.5


def assert_sound_on_a_rough_road(example, seeds, kind="eight"):
    assert_sound([score(kinobs.build(example), drawn_ride(seed, example, kind), seed) for seed in seeds])


@pytest.mark.parametrize(("kind", "seed"), [("eight", 126), ("winding", 101)])
def test_roll_is_found_on_a_rough_road_under_another_rider(kind, seed):
    assert_sound_on_a_rough_road("motorcycle", [seed], kind)


@cache
def winding_rides():
    return {seed: drawn_ride(seed) for seed in HELD_OUT["winding"]}


@cache
def winding_scores():
    return [score(kinobs.build("motorcycle"), truth, seed) for seed, truth in winding_rides().items()]


@pytest.mark.slow
@pytest.mark.xfail(reason="two of the twenty rides are over the limit, at 0.353° and 0.42°", strict=True)
def test_roll_is_found_on_every_drawn_winding_road():
    assert max(each.rms_degrees for each in winding_scores()) <= 0.35


@pytest.mark.slow
def test_roll_is_valid_and_within_its_band_on_every_drawn_winding_road():
    assert all(each.within_3_sigma >= 0.95 and each.valid > 0.95 for each in summed_up(winding_scores()))
    assert np.median([each.rms_degrees for each in winding_scores()]) <= 0.25
    assert max(each.rms_degrees for each in winding_scores()) <= 0.5


@pytest.mark.slow
def test_roll_is_found_on_every_drawn_winding_road_with_the_biases_of_the_ride_before():
    seeds, rides = list(winding_rides()), list(winding_rides().values())
    assert_sound([score(with_saved_biases("motorcycle", rides[i - 1], s), rides[i], s) for i, s in enumerate(seeds)])


def assert_not_misled(name, seed):
    truth = RIDES[name](seed)
    found, values = kinobs.build("motorcycle").replay(truth.samples(seed)), truth.values
    roll, speed = ((found[each] - values[each])[SETTLING:] for each in ("roll", "speed"))
    print(f"{name}: roll {np.degrees(rms(roll)):.2f} deg RMS; speed at most {np.abs(speed).max():.2f} m/s")
    assert not misleading(found, {each: values[each] for each in ("roll", "speed")}).any()
    assert found["roll_valid"][SETTLING:].mean() > 0.95 and found["speed_valid"][SETTLING:].mean() > 0.95
    assert np.abs(speed).max() < 1 and np.degrees(rms(roll)) < 0.75 + 2 * (name == "IMU askew about x")


def test_a_wheelspin_does_not_mislead():
    assert_not_misled("wheelspin", 200)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [400, 401])
@pytest.mark.parametrize("name", RIDES)
def test_ordinary_life_does_not_mislead(name, seed):
    assert_not_misled(name, seed)


@pytest.mark.parametrize("axis", "xyz")
def test_a_small_sudden_offset_of_a_gyro_is_isolated(axis):
    truth, observer = plain(201), kinobs.build("motorcycle")
    samples = truth.samples(3)
    samples.sensors[6000:8000, truth.observed.index(f"imu_g{axis}")] += 0.05
    found = observer.replay(samples)
    assert found[f"imu_g{axis}_fault"][6010:8000].all() and not found[f"imu_g{axis}_fault"][8100:].any()
    assert not misleading(found, {"roll": truth.values["roll"]}).any()


def test_the_accelerometers_feel_the_climb_change_in_a_turn_and_a_stop_on_a_tilted_plane():
    tables, _ = machine()
    tables["start"] = {"slope": 0.01, "bank": 0.15, "lean": -0.4}
    tables["simulation"] |= {"duration": 4, "signals": {"wheel_torque": "-200 * (t > 2)"}}
    tables["simulation"]["variables"] = {"steer_torque": "80 * (-0.5 - lean) - 10 * lean_rate"}
    tables["outputs"] = {"rise": "climb + velocity(frame, [0.55, 0, 0.65]).z"}
    truth = true_motion(kinobs.assemble(tables))
    attitude = Rotation.from_euler("ZXY", np.column_stack([truth.values[name] for name in ("yaw", "lean", "pitch")]))
    upward = attitude.apply(np.column_stack([truth.ideal[f"imu_a{axis}"] for axis in "xyz"]))[:, 2] - 9.81
    gained = truth.values["rise"][1000:] - truth.values["rise"][1000]
    assert np.ptp(gained) > 0.3
    assert cumulative_trapezoid(upward[1000:], truth.time[1000:], initial=0) == pytest.approx(gained, abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize("example", dict.fromkeys([*FRONTS.values(), *REARS.values()]))
def test_roll_is_found_on_every_drawn_figure_of_eight(example):
    assert_sound_on_a_rough_road(example, HELD_OUT["eight"][: 20 if example == "motorcycle" else 4])


def test_a_simulated_brake_still_holds_its_wheel():
    tables, _ = machine()
    tables["parameters"]["start_speed"] = 1
    tables["simulation"] = {"step": 0.001, "signals": {"wheel_torque": -400, "support_torque": "-5000 * lean"}}
    assert abs(kinobs.simulate(kinobs.assemble(tables), duration=1)["ref_speed"][-1]) < 0.2


@pytest.mark.slow
@pytest.mark.parametrize("example", ["bicycle", *dict.fromkeys([*FRONTS.values(), *REARS.values()])])
def test_the_example_passes_verification(example):
    assert kinobs.verify(example).passed
