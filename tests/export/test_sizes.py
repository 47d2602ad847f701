"""A model with more outputs than a byte can count, through each thing that is made from it."""

import shutil
from functools import cache

import fmpy
import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import kinobs
from export import rigs
from kinobs.export.fmu_binaries import host_platform
from kinobs.host.building import load_bundle
from kinobs.targets import replay_on
from runtime.generate_bundles import LARGE, drawing_once
from sketches import samples_of, sketch
from toolchain import SANITIZERS, STRICT, sources_of, succeed

GAINS = np.arange(1, 301)
WIDE = sketch(
    """
    name = "wide"
    bodies.bob = { mass = 1, centre = [0, -1] }
    joints.angle = { type = "revolute", bodies = ["ground", "bob"], at = [0, 0] }
    sensors.encoder = { type = "encoder", joint = "angle", noise = 0.01 }
    observer.covariance_step = 0.02
    """
    + "".join(f'outputs.y{gain} = "{gain} * angle"\n' for gain in GAINS)
)
READINGS = 0.1 * np.cos(np.sqrt(10) * 0.01 * np.arange(40))


@cache
def wide():
    return kinobs.generate(WIDE)


def test_every_output_has_its_deviation_under_the_sanitizers(tmp_path):
    sources = sources_of(wide(), tmp_path)
    succeed("gcc", *STRICT, *SANITIZERS, tmp_path / "main.c", *sources, "-lm", "-o", tmp_path / "program")
    header, *rows = succeed(tmp_path / "program", input="\n".join(map(str, READINGS))).splitlines()
    last = dict(zip(header.split(","), map(float, rows[-1].split(",")), strict=True))
    for end in ("", "_std"):
        assert [last[f"y{gain}{end}"] for gain in GAINS] == pytest.approx(GAINS * last[f"angle{end}"], rel=1e-5)


@pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="QEMU is not installed")
def test_the_firmware_link_carries_them_all():
    samples = samples_of(0.01, READINGS)
    found, expected = replay_on("cortex-m4f", wide(), samples), load_bundle(wide()).replay(samples)
    assert np.array_equal(found.values, expected.values) and np.array_equal(found.stds, expected.stds)


def test_the_fmu_has_them_all(tmp_path):
    fmu = str(kinobs.write_fmu(WIDE, tmp_path, platforms=[host_platform()]).path)
    last = fmpy.simulate_fmu(fmu, stop_time=0.2, output_interval=0.01, start_values={"encoder": 0.1})[-1]
    assert [last[f"y{gain}_std"] for gain in GAINS] == pytest.approx(GAINS * last["angle_std"], rel=1e-5)


@pytest.mark.parametrize(
    "make",
    [
        wide,
        drawing_once,
        lambda: kinobs.generate(sketch(LARGE)),
        lambda: rigs.bundle("newton", "ssukf", "single"),
        lambda: rigs.bundle("four_bar", "ukf", "single"),
        lambda: rigs.bundle("rich", "cekf", "single"),
        lambda: kinobs.generate_plant(rigs.model("newton")),
    ],
)
def test_every_constant_table_is_in_its_section(make, tmp_path):
    bundle = make()
    m, sources = bundle.interface.prefix, sources_of(bundle, tmp_path)
    places = [f'-D{m.upper()}_IN_{name}=__attribute__((section(".{name}")))' for name in ("TABLES", "PARAMETERS")]
    succeed("clang", *places, "-O0", "-nostdlib", "-r", *sources, "-o", tmp_path / "all.o")
    with (tmp_path / "all.o").open("rb") as file:
        elf = ELFFile(file)
        objects = [
            each for each in elf.get_section_by_name(".symtab").iter_symbols() if each["st_info"].type == "STT_OBJECT"
        ]
        sections = {each.name: elf.get_section(each["st_shndx"]).name for each in objects}
    assert sections.pop(f"{m}_default_parameters") == ".PARAMETERS"
    assert sections and {name: section for name, section in sections.items() if section != ".TABLES"} == {}
