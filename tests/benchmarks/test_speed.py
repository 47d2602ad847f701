"""Host timings. Run them with `pytest tests/benchmarks --benchmark-only`."""

import subprocess
import sys

import numpy as np
import pytest

from benchmarks.clock import processor_time
from benchmarks.replays import bare_replay, filterpy_replay
from kinobs import Options, build, generate
from kinobs.host.building import load_bundle
from kinobs.simulation import seeded_samples

pytestmark = pytest.mark.benchmark(timer=processor_time)

CASES = [(model, name) for model in ("four_bar", "five_bar") for name in ("ekf", "ukf")]


@pytest.fixture(params=CASES, ids="-".join)
def running(request):
    model, name = request.param
    return build(model, Options(filter=name)), seeded_samples(model)


def test_the_c_alone_on_2001_steps(benchmark, running):
    outputs = benchmark.pedantic(bare_replay(*running), rounds=200, warmup_rounds=1)
    assert np.isfinite(outputs["estimates"]).all()


def test_a_log_of_2001_steps_through_cffi(benchmark, running):
    observer, samples = running
    estimates = benchmark.pedantic(lambda: observer.reset() or observer.replay(samples), rounds=200, warmup_rounds=1)
    assert np.isfinite(estimates.values).all()


def test_a_log_of_2001_steps_in_filterpy(benchmark):
    observer, samples = build("four_bar"), seeded_samples("four_bar")
    angles = benchmark.pedantic(filterpy_replay(observer, samples), rounds=5)
    assert angles == pytest.approx(observer.replay(samples)["z1"], abs=1e-4)


def test_one_step_through_cffi(benchmark, running):
    observer, samples = running
    rows = iter(np.tile(samples.sensors, (20, 1)))
    assert np.isfinite(benchmark.pedantic(lambda: observer.step(next(rows)), rounds=20, iterations=1000).values).all()


def test_help(benchmark):
    assert b"generate" in benchmark.pedantic(
        subprocess.check_output, [[sys.executable, "-m", "kinobs", "-h"]], rounds=10
    )


@pytest.mark.parametrize("model", ["four_bar", "motorcycle", "car"])
def test_generating_and_compiling(benchmark, model, tmp_path, monkeypatch):
    monkeypatch.setenv("KINOBS_CACHE", str(tmp_path))
    assert benchmark.pedantic(lambda: load_bundle(generate(model)), rounds=1).library.parent == tmp_path
