"""The Python side of a compiled observer."""

import subprocess
import sys

import numpy as np
import pytest

from kinobs import KinobsError, Options, build, example_path, generate
from kinobs.simulation import seeded_samples


@pytest.fixture(scope="module")
def samples():
    return seeded_samples("driven_pendulum", duration=0.5)


def test_single_steps_chunks_and_a_whole_log_give_the_same_bits(samples):
    whole, chunked, stepped = (build("driven_pendulum") for _ in range(3))
    expected = whole.replay(samples)
    assert np.array_equal(
        np.vstack([chunked.replay(samples[:70]).values, chunked.replay(samples[70:]).values]), expected.values
    )
    steps = [stepped.step(sensors, inputs) for sensors, inputs in zip(samples.sensors, samples.inputs, strict=True)]
    for found, column in zip(zip(*steps, strict=True), (expected.status, expected.values, expected.stds), strict=True):
        assert np.array_equal(found, column)
    assert np.array_equal([step.valid for step in steps], expected.valid)
    assert np.array_equal([step.faults for step in steps], expected.faults)


def test_a_reset_observer_is_as_new(samples):
    observer = build("driven_pendulum")
    first = observer.replay(samples)
    observer.reset()
    assert np.array_equal(observer.replay(samples).values, first.values)


def test_a_setting_changed_while_running_is_the_one_built_in(samples):
    changed, built = build("driven_pendulum"), build("driven_pendulum", Options(values={"q1_rad_noise": "1 deg"}))
    changed.set({"q1_rad_noise": np.radians(1)})
    changed.reset()
    assert np.array_equal(changed.replay(samples).stds, built.replay(samples).stds)
    with pytest.raises(KinobsError, match="did you mean 'q1_rad_noise'"):
        changed.set({"q1_noise": 1})


def test_a_cached_observer_needs_neither_casadi_nor_a_compiler_and_an_edit_is_noticed(tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text(text := example_path("four_bar").read_text(encoding="utf-8"), encoding="utf-8")
    build(path)
    script = "import subprocess, sys, kinobs; del subprocess.run; kinobs.build(sys.argv[1]); print(*sys.modules)"
    assert "casadi" not in subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    path.write_text(text.replace('"5 ms"', '"4 ms"'), encoding="utf-8")
    assert build(path).interface.step == 0.004


def test_damaged_files_in_the_cache_are_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("KINOBS_CACHE", str(tmp_path))
    script = """if True:
        import kinobs
        from kinobs_codegen.options import MappingFile
        options = kinobs.Options(mapping=MappingFile('signals.gyro1 = "2 * y"', "map.toml"))
        print(kinobs.run("four_bar", {"t": [0, 0.005], "y": [1, 2]}, options).values.tolist())
    """
    expected = subprocess.check_output([sys.executable, "-c", script])
    mapping, observer = sorted(
        [*tmp_path.glob("*.so"), *tmp_path.glob("*.dll")], key=lambda path: -path.stat().st_mtime
    )
    (index,) = tmp_path.glob("*.json")
    for path, content in (
        (mapping, bytes(mapping.stat().st_size)),
        (observer, observer.read_bytes()[:5000]),
        (index, index.read_bytes().replace(b"0.005", b"0.001")),
    ):
        path.write_bytes(content)
        assert subprocess.check_output([sys.executable, "-c", script]) == expected


def test_generation_gives_the_same_bytes_in_another_process():
    script = "import kinobs; print(kinobs.generate('five_bar').interface.model_hash)"
    assert (
        subprocess.check_output([sys.executable, "-c", script], text=True).strip()
        == generate("five_bar").interface.model_hash
    )


def test_a_missing_compiler_is_explained(monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.raises(KinobsError, match=r"no-such-compiler.*apt install gcc"):
        build("pendulum")


def test_the_settings_of_a_sensor_that_is_left_out_are_passed_over():
    assert "encoder1_noise" not in build("four_bar", Options(values={"encoder1_noise": 0.1})).parameters
    with pytest.raises(KinobsError, match="unknown parameter or setting 'encoder2_noise'"):
        build("four_bar", Options(values={"encoder2_noise": 0.1}))
