"""An FMU's binaries, for this computer and for others."""

import ctypes
import os
import platform
import struct
import zipfile
from fractions import Fraction
from pathlib import Path

import fmpy
import numpy as np
import pytest

import kinobs
from command_line import exit_code
from export import rigs
from kinobs.export.fmu_binaries import host_platform
from kinobs.support.tools import find_zig
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.shipped import RUNTIME
from toolchain import STRICT, succeed

needs_zig = pytest.mark.skipif(not find_zig(), reason="ziglang is not installed")


def kind_of(binary):
    """The file format and its number for the processor."""
    if binary[:2] == b"MZ":
        return "PE", struct.unpack_from("<H", binary, struct.unpack_from("<I", binary, 0x3C)[0] + 4)[0]
    if binary[:4] == b"\x7fELF":
        return "ELF", struct.unpack_from("<H", binary, 18)[0]
    assert binary[:4] == b"\xcf\xfa\xed\xfe"
    return "Mach-O", struct.unpack_from("<I", binary, 4)[0]


@needs_zig
def test_each_folder_holds_its_own_system_and_processor(tmp_path):
    written = kinobs.write_fmu(rigs.model("bare"), tmp_path)
    archive = zipfile.ZipFile(written.path)
    expected = {
        "win64/bare.dll": ("PE", 0x8664),
        "linux64/bare.so": ("ELF", 62),
        "darwin64/bare.dylib": ("Mach-O", 0x01000007),
        "aarch64-darwin/bare.dylib": ("Mach-O", 0x0100000C),
    }
    assert {name: kind_of(archive.read(f"binaries/{name}")) for name in expected} == expected
    assert kinobs.write_fmu(rigs.model("bare"), tmp_path / "again").path.read_bytes() == written.path.read_bytes()


@pytest.mark.parametrize(
    ("system", "machine", "folder"),
    [
        ("Linux", "aarch64", "aarch64-linux"),
        ("Darwin", "arm64", "aarch64-darwin"),
        ("Windows", "AMD64", "win64"),
        ("Linux", "riscv64", None),
    ],
)
def test_only_x86_goes_into_the_folders_of_x86(system, machine, folder, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(platform, "machine", lambda: machine)
    assert host_platform() == folder


def test_without_zig_there_is_a_binary_for_this_computer(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("kinobs.export.fmu_binaries.find_zig", lambda: None)
    assert exit_code("generate", "pendulum", "--out", tmp_path / "one.fmu") == 0
    assert "pip install ziglang" in capsys.readouterr().out
    assert np.isfinite(fmpy.simulate_fmu(str(tmp_path / "one.fmu"), stop_time=0.1)["angle"]).all()
    for name, message in (("aarch64-windows", "pip install ziglang"), ("win46", "did you mean 'win64'")):
        with pytest.raises(KinobsError, match=message):
            kinobs.write_fmu("pendulum", tmp_path / "other.fmu", platforms=[name])
    assert not (tmp_path / "other.fmu").exists()


def test_the_binaries_multiply_add_rounds_once(tmp_path):
    source = tmp_path / "fmaf.c"
    source.write_text(
        '#include "ko_port.h"\nfloat fused(float x, float y, float z) { return ko_fmaf_in_double(x, y, z); }\n'
    )
    flags = ("-O2", "-shared", "-fPIC", "-DKO_FMAF_IN_DOUBLE", "-I", RUNTIME / "port")
    succeed("gcc", *STRICT, *flags, source, "-o", tmp_path / "fmaf.so")
    fmaf = ctypes.CDLL(str(tmp_path / "fmaf.so")).fused
    fmaf.argtypes, fmaf.restype = [ctypes.c_float] * 3, ctypes.c_float
    # Each product is just short of half a unit in the last place of z, so the sum in double is a tie.
    x, y = 1 + 2.0**-23, (1 - 2.0**-23) * 2.0**-24
    for sign, z in ((sign, z) for sign in (1, -1) for z in (1 + 2.0**-23, -1 - 2.0**-23, 1 + 2.0**-22)):
        assert fmaf(sign * x, y, z) == z
    assert np.float32(x * y + x) != x
    subnormal = 2.0**-127 + 2.0**-149
    assert fmaf(x * 2.0**-75, y * 2.0**-51, subnormal) == subnormal
    for x, y, z in np.random.default_rng(0).normal(size=(1000, 3)).astype(np.float32).tolist():
        exact, found = Fraction(x) * Fraction(y) + Fraction(z), fmaf(x, y, z)
        assert abs(Fraction(found) - exact) <= Fraction(float(np.spacing(np.float32(abs(found))))) / 2
    assert fmaf(np.inf, 1, 1) == np.inf and np.isnan(fmaf(np.inf, 0, 1))


@pytest.mark.slow
@needs_zig
@pytest.mark.parametrize("name", ["rich", "four_bar", "attitude"])
def test_under_wine_the_windows_binary_gives_the_bits_of_run(name, tmp_path, tmp_path_factory):
    model = rigs.model(name)
    log = kinobs.simulate(model, duration=5)
    estimates = kinobs.run(model, log).columns()
    folder = Path(fmpy.extract(kinobs.write_fmu(model, tmp_path, platforms=["win64"]).path, tmp_path / "unpacked"))
    description = fmpy.read_model_description(folder)
    reals = [each for each in description.modelVariables if each.type == "Real"]
    inputs, outputs = ([each for each in reals if each.causality == kind] for kind in ("input", "output"))
    rows = [[each.valueReference for each in inputs + outputs]]
    rows += np.transpose([log[each.name.removesuffix("_input")] for each in inputs]).tolist()
    source, headers = Path(__file__).with_name("importer.c"), Path(fmpy.__file__).with_name("c-code")
    succeed(*find_zig(), "-target", "x86_64-windows-gnu", "-O2", "-I", headers, source, "-o", tmp_path / "importer.exe")
    printed = succeed(
        *("wine", tmp_path / "importer.exe", *folder.glob("binaries/win64/*.dll"), description.guid),
        *map(str, (description.defaultExperiment.stepSize, len(inputs), len(outputs))),
        input="\n".join(" ".join(map(repr, row)) for row in rows),
        env={"WINEPREFIX": str(tmp_path_factory.getbasetemp() / "wine"), "WINEDEBUG": "-all", **os.environ},
    )
    found = np.loadtxt(printed.splitlines())
    assert np.array_equal(found, np.transpose([estimates[each.name] for each in outputs]))
