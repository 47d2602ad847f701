"""FMUs, as FMPy sees them."""

import json
import shutil
import sys
import zipfile
from pathlib import Path

import fmpy
import numpy as np
import pytest
from fmpy.build import build_platform_binary
from fmpy.fmi1 import FMICallException
from fmpy.validation import validate_fmu

import kinobs
from command_line import exit_code
from export import rigs
from kinobs.export.fmu_binaries import host_platform
from sketches import assert_within, sketch
from toolchain import STRICT, succeed

STEP = 0.01
HERE = [host_platform()]
HEADERS = Path(fmpy.__file__).with_name("c-code")


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    model = rigs.model("rich")
    return str(kinobs.write_fmu(model, tmp_path_factory.mktemp("fmu"), platforms=HERE).path), kinobs.simulate(
        model, duration=2
    )


def simulate(fmu, log, inputs, **settings):
    table = np.rec.fromarrays([log["t_s"], *(log[name] for name in inputs)], names=["time", *inputs])
    settings = {"stop_time": log["t_s"][-1], "output_interval": STEP} | settings
    return fmpy.simulate_fmu(fmu, input=table if inputs else None, **settings)


def assert_reproduces(result, estimates):
    """After a step, the outputs are for the time at which it began."""
    for name, column in list(estimates.columns().items())[1:]:
        assert np.array_equal(result[name][1:], column[:-1]), name


@pytest.mark.parametrize("values", [{}, {"length": 1.05, "angle_rate_initial": 0.5}])
def test_fmpy_validates_it_and_reproduces_run(rich, values):
    fmu, log = rich
    assert validate_fmu(fmu) == []
    result = simulate(fmu, log, ["torque", "gyro", "encoder"], start_values=values)
    assert_reproduces(result, kinobs.run(rigs.model("rich"), log, kinobs.Options(values=values)))
    assert result["angle_rate"][0] == values.get("angle_rate_initial", 0)


def test_a_longer_communication_step_uses_each_sample_once(rich):
    fmu, log = rich
    result = simulate(fmu, log, ["gyro", "encoder"], output_interval=4 * STEP)
    sparse = {name: log[name][::4] for name in ("t_s", "gyro", "encoder")}
    expected = kinobs.run(rigs.model("rich"), sparse | {"torque": 0 * sparse["t_s"]})
    assert_within(result["angle"][1:], expected["angle"][3::4], 0)


def test_a_shorter_communication_step_waits_for_the_model_s(rich):
    fmu, log = rich
    fine, usual = (simulate(fmu, log, ["gyro", "encoder"], output_interval=STEP / parts) for parts in (4, 1))
    assert_within(fine["angle"][::4], usual["angle"], 1e-6)  # FMPy interpolates the inputs


def test_without_a_compiler_the_sources_build_with_the_standard_s_headers(rich, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("PATH", "")
        patch.setitem(sys.modules, "ziglang", None)
        assert kinobs.write_fmu(rigs.model("rich"), tmp_path / "sources.fmu").platform is None
    assert validate_fmu(str(tmp_path / "sources.fmu")) == []
    folder = Path(fmpy.extract(tmp_path / "sources.fmu", tmp_path / "unpacked"))
    for compiler in ("gcc", "clang"):
        succeed(compiler, *STRICT, "-isystem", HEADERS, "-fsyntax-only", folder / "sources" / "rich_fmu.c")
    build_platform_binary(folder)
    result = simulate(str(folder), rich[1], ["torque", "gyro", "encoder"])
    assert_reproduces(result, kinobs.run(rigs.model("rich"), rich[1]))


@pytest.mark.parametrize(
    ("flags", "prefix"),
    [([], "rich_"), (["-DFMI2_FUNCTION_PREFIX=my_"], "my_"), (["-DFMI2_OVERRIDE_FUNCTION_PREFIX"], "")],
)
def test_the_sources_prefix_their_functions(rich, flags, prefix, tmp_path):
    folder = Path(fmpy.extract(rich[0], tmp_path)) / "sources"
    for header in HEADERS.glob("fmi2*.h"):
        shutil.copy(header, folder)
    # FMPy has taken the prefix out of its copy of the standard's header.
    prefixing = """
        #ifdef FMI2_FUNCTION_PREFIX
        #define JOINED(a, b) a##b
        #define EXPANDED(a, b) JOINED(a, b)
        #define fmi2FullName(name) EXPANDED(FMI2_FUNCTION_PREFIX, name)
        #else
        #define fmi2FullName(name) name
        #endif"""
    header = folder / "fmi2Functions.h"
    header.write_text(header.read_text().replace("#define fmi2FullName(name) name", prefixing))
    succeed("gcc", *flags, "-c", "rich_fmu.c", cwd=folder)
    names = succeed("nm", "--defined-only", "--extern-only", "-j", folder / "rich_fmu.o").split()
    assert f"{prefix}fmi2DoStep" in names and all(name.startswith(f"{prefix}fmi2") for name in names)


def test_an_impossible_parameter_fails_the_initialisation(rich, capsys):
    with pytest.raises(FMICallException, match="fmi2ExitInitializationMode"):
        simulate(*rich, [], start_values={"gyro_noise": 0.0})
    assert "BAD_CALIBRATION" in capsys.readouterr().out


def test_snapshots_rewind_and_misuse_is_refused(rich, tmp_path):
    description = fmpy.read_model_description(rich[0])
    references = {variable.name: [variable.valueReference] for variable in description.modelVariables}
    unit = fmpy.instantiate_fmu(fmpy.extract(rich[0], tmp_path), description, "CoSimulation")
    with pytest.raises(FMICallException):
        unit.doStep(0, STEP)
    unit.enterInitializationMode()
    unit.exitInitializationMode()
    saved = unit.serializeFMUstate(unit.getFMUstate())
    ends = []
    for _ in range(2):
        unit.setFMUstate(unit.deSerializeFMUstate(saved))
        start = unit.getReal(references["angle"])
        unit.doStep(0, 0.5)
        ends.append(unit.getReal(references["angle"]))
    assert ends[0] == ends[1] != start
    for misuse in (
        lambda: unit.setReal(references["angle"], [1.0]),
        lambda: unit.getReal(references["status"]),
        lambda: unit.getReal([10_000]),
        lambda: unit.deSerializeFMUstate(bytes(len(saved))),
        lambda: unit.doStep(0.5, np.inf),
    ):
        with pytest.raises(FMICallException):
            misuse()
    unit.freeInstance()


@pytest.mark.parametrize("plant", [False, True])
def test_hostile_text_and_clashing_names_give_a_valid_fmu(plant, tmp_path):
    fmu = str(kinobs.write_fmu(sketch(rigs.AWKWARD), tmp_path, plant=plant, platforms=HERE).path)
    assert validate_fmu(fmu) == []
    assert "]]> <b>&amp; | ``` [a](b) /end MODULE é 日本" in fmpy.read_model_description(fmu).description
    assert np.isfinite(fmpy.simulate_fmu(fmu, stop_time=0.1)["class"]).all()


def test_the_plant_reproduces_simulate(rich, tmp_path):
    fmu, log = str(kinobs.write_fmu(rigs.model("rich"), tmp_path, plant=True, platforms=HERE).path), rich[1]
    result = simulate(fmu, log, ["torque"])
    for name, truth in (("ref_angle", "ref_angle"), ("ref_height", "ref_height"), ("gyro", "ref_angle_rate")):
        assert_within(result[name], log[truth], 1e-5)


@pytest.mark.parametrize(("out", "written"), [("folder", "folder/pendulum.fmu"), ("my.fmu", "my.fmu")])
def test_the_command(out, written, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert exit_code("generate", "pendulum", "--fmu", "--out", out, "--platform", *HERE, "--json") == 0
    expected = {"files": [str(Path(written))], "binary": HERE[0], "binaries": HERE, "warnings": []}
    assert json.loads(capsys.readouterr().out) == expected
    assert "sources/pendulum.c" in zipfile.ZipFile(written).namelist()
