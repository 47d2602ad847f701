"""Host timings. Run them with `pytest tests/benchmarks --benchmark-only`."""

import numpy as np
import pytest

from kinobs import Options, build, generate, structs
from kinobs.building import load_bundle
from kinobs.observer import pointer
from kinobs.simulation import seeded_samples

CASES = [(model, name) for model in ("four_bar", "five_bar") for name in ("ekf", "ukf")]
EXAMPLES = ["four_bar", "five_bar", "double_pendulum", "triple_pendulum", "driven_pendulum"]


@pytest.fixture(params=CASES, ids="-".join)
def running(request):
    model, name = request.param
    return build(model, Options(filter=name)), seeded_samples(model)


def test_the_c_alone_on_2001_steps(benchmark, running):
    observer, samples = running
    inputs, status = structs.pack(observer.interface, samples), np.empty(len(samples), np.uint32)
    outputs = np.empty(len(samples), structs.output_record(observer.interface))
    arguments = observer._handle, len(samples), *map(pointer, (inputs, outputs, status, None, None))
    benchmark.pedantic(observer._c.kb_replay, arguments, setup=None, rounds=200, warmup_rounds=1)
    assert np.isfinite(outputs["estimates"]).all()


def test_a_log_of_2001_steps_through_cffi(benchmark, running):
    observer, samples = running
    assert np.isfinite(benchmark.pedantic(observer.replay, [samples], rounds=200).values).all()


def test_one_step_through_cffi(benchmark, running):
    observer, samples = running
    rows = iter(np.tile(samples.sensors, (20, 1)))
    assert np.isfinite(benchmark.pedantic(lambda: observer.step(next(rows)), rounds=20, iterations=1000).values).all()


@pytest.mark.parametrize("model", EXAMPLES)
def test_generation(benchmark, model):
    assert benchmark.pedantic(generate, [model], rounds=3).files


@pytest.mark.parametrize("model", EXAMPLES)
def test_compilation(benchmark, model, tmp_path, monkeypatch):
    monkeypatch.setenv("KINOBS_CACHE", str(tmp_path))
    assert benchmark.pedantic(load_bundle, [generate(model)], rounds=1).library.parent == tmp_path
