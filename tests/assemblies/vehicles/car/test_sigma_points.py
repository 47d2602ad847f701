"""The example car's SSUKF at a step of 5 ms."""

import shutil

import pytest

import kinobs
from car_draws import drive_scores
from car_trials import SATURATING, TRIALS, imperfect_log, replay, scores, trial_motion
from kinobs import Options, Status
from kinobs.bench import bench_bundle
from kinobs.host.building import load_bundle
from kinobs.host.generation import generate_code
from kinobs.simulation import seeded_samples

OPTIONS = Options(filter="ssukf", step=0.005)
QUICK = ("step steer", "J-turn")


@pytest.fixture(scope="module")
def bundle():
    return generate_code("car", OPTIONS)


@pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="QEMU is not installed")
@pytest.mark.xfail(reason="it takes over 700,000", strict=True)
def test_it_fits_half_a_million_instructions(bundle):
    samples = seeded_samples("car", OPTIONS, duration=0.5)
    found = bench_bundle(bundle, samples, target="cortex-m4f", breakdown=False)
    print(found.instructions_mean, found.instructions_max, found.flash_bytes, found.stack_bytes)
    assert found.instructions_mean <= 500_000


@pytest.mark.parametrize("name", [pytest.param(n, marks=[pytest.mark.slow] * (n not in QUICK)) for n in TRIALS])
def test_it_follows_a_heavier_car_on_softer_tyres_and_a_rough_road(bundle, name):
    estimates, true = replay(load_bundle(bundle), imperfect_log(trial_motion(name)))
    found = scores(estimates, true)
    print(name, {key: round(float(value), 3) for key, value in found.items()})
    assert not (estimates["status"] & Status.DIVERGED.value).any() and not drive_scores(estimates, true)["misleading"]
    assert found["fz"] <= 7 and found["fy"] <= 7
    assert found["sideslip"] <= 0.2 or name in SATURATING
    assert found["friction"] <= 0.1 or name not in SATURATING


@pytest.mark.slow
@pytest.mark.xfail(reason="it is 0.44° off on the dry road, and 0.22° on the wet one", strict=True)
@pytest.mark.parametrize("name", SATURATING)
def test_it_finds_the_sideslip_where_the_tyres_saturate(bundle, name):
    assert scores(*replay(load_bundle(bundle), imperfect_log(trial_motion(name))))["sideslip"] <= 0.2


@pytest.mark.slow
def test_it_is_verified(bundle):
    assert [check.name for check in kinobs.verify("car", OPTIONS, bundle=bundle).checks if not check.passed] == []
