"""A receiver's latitudes and longitudes, and the origin that they count from."""

import tomllib
from functools import cache

import fmpy
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kinobs
from kinobs import Options, Status
from kinobs.analysis.mapping.inspection import inspect_log
from kinobs.export.fmu_binaries import host_platform
from kinobs.host.observer import Origin
from kinobs_codegen.options import MappingFile
from sketches import assert_within
from targets.probe import needs
from toolchain import SANITIZERS, STRICT, run_c

PUCK = """name = "puck"
gravity = [0, 0, 0]
bodies.puck = { mass = 1, centre = [0, 0, 0] }
bodies.sled = { mass = 1, centre = [0, 0, 0] }
bodies.rail = { mass = 1, centre = [0, 0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "rail"], at = [0, 0, 0], axis = "x" }
joints.y = { type = "prismatic", bodies = ["rail", "sled"], at = [0, 0, 0], axis = "y" }
joints.z = { type = "prismatic", bodies = ["sled", "puck"], at = [0, 0, 0], axis = "z" }
sensors.gps = { type = "gnss", body = "puck", at = [0.5, 0, 2], noise = 0.02, velocity_noise = 0.05 }
sensors.spare = { type = "encoder", joint = "x", noise = 1 }
observer = { step = 0.05, exact_model = true, sensors = ["gps"] }
start = { x_rate = 3, y_rate = -20 }
"""
ANTENNA = np.array([0.5, 0, 2])
AGED = "max_age = 0.2, accuracy = true, velocity_noise"
VELOCITY = (3, -4, 1)
# An origin, a fix, and from pymap3d 3.2.0 the fix and VELOCITY there in the origin's axes.
PLACES = [
    ((48.137154, 11.576124, 519), (48.1371631, 11.5761017, 520.25), (-1.6599, 1.0119, 1.25), (3, -4, 1)),
    ((-16.5, 179.9999871, 10), (-16.5003, -179.9997002, 2), (33.3851, -33.1992, -8.0002), (3, -4.00001, 0.99996)),
    ((89.9999512, 40, 0), (89.9999001, -135.5, 3), (-0.8755, 16.5745, 3), (-3.30459, 3.75229, 0.99999)),
    ((-90, 0, 2835), (-89.99, 77, 2830), (1088.794, 251.3679, -5.0975), (-3.22246, -3.82288, 1.0007)),
    ((-33.8688, 151.2093, 58), (-33.2, 150.1, 3000), (-103475.265, 73654.371, 1677.125), (3.02564, -3.95555, 1.09506)),
    ((4e-7, -3e-7, -20), (-0.0001, 0.0002, -20), (22.2972, -11.1016, 0), (3, -4, 0.99998)),
]  # fmt: skip
MUNICH, NEAR_MUNICH, BETWEEN, _ = PLACES[0]


def puck(old="", new=""):
    return kinobs.assemble(tomllib.loads(PUCK.replace(old, new)))


@cache
def built():
    return kinobs.build(puck())


@pytest.fixture
def observer():
    built().reset()
    return built()


@cache
def simulated():
    return kinobs.simulate(puck(), duration=6)


@pytest.mark.parametrize(("origin", "fix", "place", "velocity"), PLACES)
def test_single_precision_places_a_fix_anywhere_on_earth(observer, origin, fix, place, velocity):
    observer.origin = Origin(*origin)
    step = observer.step([*fix, *VELOCITY])  # first samples set the state
    assert_within(step.values[:3] + ANTENNA, place, 1e-4 + 4e-7 * np.linalg.norm(place))
    assert_within(step.values[3:], velocity, 2e-5)


def test_the_first_fix_that_another_confirms_is_the_origin(observer):
    assert observer.origin is None
    for fix in [(0, 0, 0)] * 3 + [MUNICH, NEAR_MUNICH, (0, 0, 0)]:
        observer.step([*fix, 0, 0, 0])
    assert observer.origin == pytest.approx((*MUNICH, *ANTENNA), abs=1e-9)


def test_positions_follow_a_new_origin_and_are_not_valid_meanwhile(observer):
    def stand(count):
        return [observer.step([*NEAR_MUNICH, 0, 0, 0]) for _ in range(count)]

    observer.origin = Origin(*MUNICH, *ANTENNA)
    last = stand(80)[-1]
    assert last.valid.all()
    assert_within(last.values[:3], BETWEEN, 1e-3)
    observer.origin = None
    (first,) = stand(1)
    assert not first.valid.any()
    assert_within(first.values[:3], 0, 1e-3)
    with pytest.raises(kinobs.KinobsError, match="no place on Earth"):
        observer.origin = Origin(91, 0)
    assert observer.origin[:3] == pytest.approx(NEAR_MUNICH, abs=1e-9)


@pytest.mark.parametrize("fix", [(90.1, 11, 500), (48, 400, 500), (np.nan, 11, 500), (48, 11, np.inf), (48e7, 11e7, 0)])
def test_an_impossible_fix_is_flagged_and_gives_no_origin(observer, fix):
    assert observer.step([*fix, 0, 0, 0]).status & Status.INVALID_SAMPLE
    assert observer.origin is None


def test_a_log_in_degrees_keeps_its_centimetres_in_run_the_smoother_and_the_fmu(tmp_path):
    log, model = simulated(), puck()
    assert_within(log["gps_latitude"][-1], 48 - 120 / 111_200, 1e-6)
    kinobs.write_log(tmp_path / "log.csv", log)
    summary = kinobs.run_to_file(model, tmp_path / "log.csv", tmp_path / "out.csv")
    assert summary.to_dict()["origin"] == pytest.approx(Origin(48, 11, 500, *ANTENNA)._asdict())
    assert max(summary.scores[axis].whole.root for axis in "xyz") < 0.015
    assert_within(kinobs.run(model, log, smooth=True)["y"], log["ref_y"], 0.03)
    names = [name for name in log if name.startswith("gps")]
    table = np.rec.fromarrays([log[name] for name in ("t_s", *names)], names=["time", *names])
    fmu = kinobs.write_fmu(model, tmp_path, platforms=[host_platform()]).path
    result = fmpy.simulate_fmu(str(fmu), input=table, stop_time=6, output_interval=0.05)
    assert_within(result["y"][1:], kinobs.run(model, log)["y"][:-1], 1e-5)
    assert result["origin_latitude"][-1] == 48


def test_a_mapping_passes_whole_numbers_and_minutes_at_full_precision():
    log = {name: np.round(values, 7) for name, values in simulated().items()}
    mapping = """[signals]
    gps_latitude = { column = "lat", unit = "1e-7 deg", valid = "quality > 2" }
    gps_longitude = { column = "long", unit = "arcmin", sign = -1, valid = "quality > 2" }"""
    other = {"lat": np.rint(log["gps_latitude"] * 1e7), "long": log["gps_longitude"] * -60, "quality": log["t_s"] + 3}
    other = {name: values for name, values in log.items() if "itude" not in name} | other
    mapped = kinobs.run(puck(), other, Options(mapping=MappingFile(mapping, "map.toml")))
    assert_array_equal(mapped.values, kinobs.run(puck(), log).values)


def test_a_late_receiver_with_a_stated_origin_passes_verify():
    keys = f"origin = [-89.9999, 179.9, 30], {AGED}"
    assert [check for check in kinobs.verify(puck("velocity_noise", keys)).checks if not check.passed] == []


def test_its_bundle_is_clean_c_that_passes_its_self_test(tmp_path):
    main = '#include "puck_self_test.h"\nint main(void) { static puck_observer o; return (int)puck_self_test(&o); }\n'
    assert run_c(main, kinobs.generate(puck("velocity_noise", AGED)), tmp_path, *STRICT, *SANITIZERS) == ""


@pytest.mark.slow
@pytest.mark.parametrize("target", ["cortex-m4f", "powerpc"])
def test_fixes_and_ages_give_the_hosts_bits_on_a_target(target):
    model = puck("velocity_noise", AGED)
    log = kinobs.simulate(model)
    assert_array_equal(kinobs.run(model, log, target=needs(target)).values, kinobs.run(model, log).values)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("noise = 0.02", 'noise = 0.02, channels = ["latitude", "east"]', "sensors.gps.channels: needs 'latitude' and"),
        ("noise = 0.02", "noise = 0.02, origin = [91, 0, 0]", "sensors.gps.origin"),
        ("noise = 0.02", "noise = 0.02, max_age = 20", "max_age: a sample may be 256 steps old"),
        ('["gps"]', '["gps_latitude"]', "sensors.gps: needs both its latitude and its longitude"),
    ],
)
def test_mistakes_name_the_receiver(old, new, message):
    with pytest.raises(kinobs.KinobsError, match=message):
        kinobs.generate(puck(old, new))


def stamped(lead):
    """The log on a clock of Unix time, with the time of each fix in a column."""
    log = dict(simulated())
    return log | {"t_s": log["t_s"] + 1.8e9, "taken": log["t_s"] + 1.8e9 + lead}


def run_aged(log, mapping):
    options = Options(mapping=MappingFile(mapping, "map.toml"))
    return kinobs.run(puck("velocity_noise", "max_age = 0.2, velocity_noise"), log, options)


def test_an_age_may_be_the_logs_time_less_a_column():
    log = stamped(-0.1)
    found = run_aged(log, 'time = "t_s"\nsignals.gps_age = "t_s - taken"')
    assert_array_equal(found.values, run_aged(log, 'signals.gps_time = "taken"').values)
    assert_within(found["y"][-1] - log["ref_y"][-1], -2, 0.1)  # it has gone on at 20 m/s
    with pytest.raises(kinobs.KinobsError, match="'t_s' is the log's time, so no sensor"):
        run_aged(log, 'signals.gps_age = "2 * (t_s - taken)"')


def test_an_impossible_age_or_place_is_named_with_its_value():
    with pytest.warns(
        UserWarning, match=r"age of 'gps' is impossible .* it is -18 s, but must be from -0.05 to 0.25 s"
    ):
        run_aged(stamped(18), 'signals.gps_time = "taken"')
    with pytest.warns(UserWarning, match=r"latitude of 'gps' is impossible .* it is 148°.* swapped"):
        kinobs.run(puck(), dict(simulated()) | {"gps_latitude": simulated()["gps_latitude"] + 100})


def test_a_mapped_time_asks_for_max_age():
    with pytest.raises(kinobs.KinobsError, match=r"signals.gps_time: the sensor 'gps' takes no age; .* 'max_age'"):
        kinobs.generate(puck(), Options(mapping=MappingFile('signals.gps_time = "taken"', "map.toml")))


def test_kinobs_log_matches_a_receivers_usual_names(tmp_path):
    names = {"lat": "gps_latitude", "lon": "gps_longitude", "velE": "gps_v_east", "velN": "gps_v_north"}
    columns = {"t_s": "t_s", "acc_lat": "ref_x", **names}
    kinobs.write_log(tmp_path / "log.csv", {column: simulated()[name] for column, name in columns.items()})
    proposal = inspect_log(tmp_path / "log.csv", puck()).proposal
    assert {column: name for name, column in proposal.columns.items() if column} == names
    assert not proposal.corrections
