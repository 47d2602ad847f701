"""Bundles on each target, against NumPy and against one another."""

import json
import shutil
import subprocess

import numpy as np
import pytest

from kinobs.support.files import write_bundle
from kinobs.targets import Connection, connect, find_target, replay_on, write_firmware
from kinobs.targets.lines import process_line
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.shipped import TARGETS
from support import ROOT
from targets.probe import MATHS, MICROCONTROLLERS, needs, probe, samples_of

RANDOM = np.random.default_rng(0)
SAMPLES = samples_of(5 * RANDOM.normal(size=200), RANDOM.normal(size=200), RANDOM.random(200) < 0.5)
SUMS = np.cumsum(SAMPLES.sensors[:, 0], dtype=np.float32)


def bits(estimates):
    return estimates.values.tobytes() + estimates.stds.tobytes()


@pytest.fixture(scope="module")
def maths_on_host():
    return replay_on("host", probe(MATHS), SAMPLES)


@pytest.mark.parametrize("target", ["host", *MICROCONTROLLERS])
def test_a_log_fed_in_chunks_keeps_its_state_and_every_field(target):
    with connect(needs(target), probe()) as connection:
        chunks = [connection.replay(SAMPLES[rows]) for rows in (slice(0, 1), slice(1, 1), slice(1, None))]
        connection.restart()
        whole = connection.replay(SAMPLES)
    assert np.array_equal(np.concatenate([chunk["x0"] for chunk in chunks]), SUMS)
    assert np.array_equal(whole["x0"], SUMS)
    assert np.array_equal(whole["x0_std"], SAMPLES.inputs[:, 0].astype(np.float32))
    assert np.array_equal(whole.valid[:, 0], SAMPLES.fresh[:, 0])
    assert np.array_equal(whole["y_fault"], ~SAMPLES.fresh[:, 0])
    assert np.array_equal(whole.status, np.where(SAMPLES.fresh[:, 0], 0, 8))


@pytest.mark.parametrize(
    ("target", "level"),
    [(target, "-O2") for target in MICROCONTROLLERS]
    + [(target, level) for target in ("cortex-m4f", "rv32imafc", "powerpc") for level in ("-O0", "-Os")],
)
def test_the_maths_needs_no_library_and_gives_the_bits_of_the_host(target, level, maths_on_host):
    np.testing.assert_allclose(maths_on_host["x0"], np.sin(SAMPLES.sensors[:, 0]), atol=1e-6)
    assert bits(replay_on(needs(target), probe(MATHS), SAMPLES, optimisation=level)) == bits(maths_on_host)


def test_double_precision_uses_the_toolchains_library():
    estimates = replay_on(needs("cortex-m4f"), probe(MATHS, precision="double"), SAMPLES)
    np.testing.assert_allclose(estimates["x0"], np.sin(SAMPLES.sensors[:, 0]), rtol=1e-14)
    with pytest.raises(KinobsError, match="no maths library for double"):
        replay_on("rv32imafc", probe(precision="double"), SAMPLES)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        *((target, "was reset") for target in ("cortex-m4f", "cortex-m33", "cortex-r5f", "powerpc", "rv32imafc")),
        ("host", "stopped with exit code"),
    ],
)
def test_a_step_that_crashes_ends_in_an_error(target, message):
    with pytest.raises(KinobsError, match=message):
        replay_on(needs(target), probe("__builtin_trap();"), SAMPLES)


@pytest.fixture
def own_target(tmp_path):
    return shutil.copytree(TARGETS / needs("cortex-m4f"), tmp_path / "my board")


def test_a_target_may_live_in_the_users_project(own_target):
    assert np.array_equal(replay_on(str(own_target), probe(), SAMPLES)["x0"], SUMS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"flag": []}, "did you mean 'flags'"),
        ({"counter": "ticks"}, "target.json: counter"),
        ({"sources": ["absent.c"]}, "there is no file 'absent.c'"),
        ({"linker_script": ""}, "linker_script"),
        ({"emulator": []}, "has no emulator"),
        ({"flags": ["-mcpu=none"]}, "gcc failed"),
    ],
)
def test_a_mistake_in_a_target_is_named(own_target, change, message):
    description = own_target / "target.json"
    description.write_text(json.dumps(json.loads(description.read_text()) | change))
    with pytest.raises(KinobsError, match=message):
        replay_on(str(own_target), probe(), SAMPLES)


def test_a_misspelt_target_gets_a_suggestion():
    with pytest.raises(KinobsError, match="did you mean 'cortex-m4f'"):
        find_target("cortex-m4")


def test_a_missing_tool_says_how_to_install_it(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(KinobsError, match="apt install gcc-arm-none-eabi"):
        replay_on("cortex-m4f", probe(), SAMPLES)


def sums_from(target, image):
    with process_line(find_target(target), image) as line:
        return Connection(find_target(target), probe().interface, line).replay(SAMPLES)["x0"]


def test_the_written_image_runs(tmp_path):
    write_firmware(needs("stm32f405"), probe(), tmp_path / "probe.elf")
    assert np.array_equal(sums_from("stm32f405", tmp_path / "probe.elf"), SUMS)


@pytest.mark.skipif(not shutil.which("cmake"), reason="cmake is not installed")
@pytest.mark.parametrize("target", ["host", "powerpc", "rv32imafc", "stm32f405"])
def test_cmake_builds_firmware_that_runs(target, tmp_path):
    write_bundle(probe(), tmp_path / "bundle")
    toolchain = [] if target == "host" else ["--toolchain", TARGETS / needs(target) / "toolchain.cmake"]
    subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path, f"-DKINOBS_BUNDLE={tmp_path / 'bundle'}", *toolchain], check=True
    )
    subprocess.run(["cmake", "--build", tmp_path], check=True)
    assert np.array_equal(sums_from(target, next(tmp_path.glob("firmware*"))), SUMS)
