"""What the guide says, done as it says it."""

import json
import math
import re

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile
from markdown_it import MarkdownIt

import kinobs
from export import rigs
from export.integration import follow_guide
from sketches import sketch
from toolchain import CORTEX_M4, STRICT, run, run_c, sources_of, succeed

RICH = ("rich", "cekf", "single")


def check_firmware(program):
    """Its encoder, which is two steps late, last read 0.3 cos(0.03 × 299)."""
    angle, blocks = succeed(program).split()
    assert float(angle) == pytest.approx(0.3 * math.cos(0.03 * 301), abs=0.005)
    assert blocks == "1"


def test_a_fresh_cmake_project(tmp_path):
    follow_guide(rigs.bundle(*RICH), tmp_path)
    succeed("cmake", "-S", tmp_path, "-B", tmp_path / "build")
    succeed("cmake", "--build", tmp_path / "build")
    check_firmware(tmp_path / "build" / "firmware")


@pytest.mark.parametrize("self_test", [True, False])
def test_a_plain_makefile(self_test, tmp_path):
    succeed("make", cwd=follow_guide(kinobs.generate(rigs.model("rich"), self_test=self_test), tmp_path))
    check_firmware(tmp_path / "firmware")


@pytest.mark.parametrize("kind", [RICH, ("four_bar", "ukf", "single")], ids=["rich", "four_bar"])
def test_data_go_into_the_sections_that_are_named(kind, tmp_path):
    m = follow_guide(rigs.bundle(*kind), tmp_path) / kind[0]
    flags = [*STRICT, "-O2", "-I.", "-I", m, f'-D{m.name.upper()}_SECTIONS_HEADER="sections.h"', "-nostdlib", "-r"]
    succeed(*CORTEX_M4, *flags, "observer_task.c", *m.glob(f"{m.name}*.c"), "-o", "all.o", cwd=tmp_path)
    with (tmp_path / "all.o").open("rb") as file:
        sizes = {section.name: section["sh_size"] for section in ELFFile(file).iter_sections()}
    assert sizes[".observer_tables"] > 4 * 640 > 100 > sizes.get(".rodata", 0)  # the sine table has 640 floats
    assert sizes[".observer_parameters"] == 4 * len(rigs.bundle(*kind).interface.parameters)
    assert f"| `{m.name}_observer` | {sizes['.observer_state']} |" in rigs.bundle(*kind).files["GUIDE.md"]


def test_the_sizes_are_the_compiler_s(tmp_path):
    bundle, names = rigs.bundle("rich", "ssukf", "double"), ["observer", "inputs", "outputs", "parameters", "saved"]
    prints = "".join(f'printf("%d ", (int)sizeof(rich_{name}));' for name in names)
    sizes = run_c(f'#include <stdio.h>\n#include "rich.h"\nint main(void) {{ {prints} }}', bundle, tmp_path).split()
    guide = bundle.files["GUIDE.md"]
    assert [*re.findall(r"\| `rich_\w+` \| (\d+) \|", guide), *re.findall(r"block has (\d+) bytes", guide)] == sizes


def test_it_is_written_for_the_model():
    guide = rigs.bundle(*RICH).files["GUIDE.md"]
    assert "| `encoder` | encoder on angle | rad, modulo 6.28319 | 0.005 | at any steady rate | 20 ms |" in guide
    assert "| `torque` | N m | 0 |" in guide
    assert "| `angle` | rad | while its deviation is above 0.02 |" in guide
    assert "learns `gyro_bias`, `drag`." in guide


def test_hostile_text_stays_text():
    def structure(model):
        html = MarkdownIt().enable("table").render(kinobs.generate(model).files["GUIDE.md"])
        return re.findall(r"</?\w+", html), html

    hostile = sketch(rigs.AWKWARD)
    tags, html = structure(hostile)
    assert tags == structure(hostile.but(name="tame", description=""))[0]
    assert "&lt;b&gt;&amp;amp; | ``` [a](b)" in html


def test_the_header_works_from_cpp(tmp_path):
    succeed("gcc", "-c", *sources_of(rigs.bundle(*RICH), tmp_path), cwd=tmp_path)
    code = (
        '#include "rich_self_test.h"\nint main() { rich_observer o{}; return static_cast<int>(rich_self_test(&o)); }\n'
    )
    (tmp_path / "user.cpp").write_text(code)
    succeed("g++", *STRICT[1:], "-std=c++11", "user.cpp", *tmp_path.glob("*.o"), "-o", "user", cwd=tmp_path)
    succeed(tmp_path / "user")


def test_generation_is_repeatable_and_needs_no_compiler(monkeypatch):
    first = rigs.bundle(*RICH)
    monkeypatch.setenv("PATH", "")
    assert kinobs.generate(rigs.model("rich"), kinobs.Options(filter="cekf")).files == first.files


def test_the_manifest_tells_one_observer_from_another():
    bundle = rigs.bundle("bare", "ekf", "single")
    manifest = json.loads(bundle.files["manifest.json"])
    assert manifest["version"] == kinobs.__version__
    assert f'BARE_MODEL_HASH "{manifest["model_hash"]}"' in bundle.files["bare.h"]
    longer = kinobs.generate(sketch(rigs.BARE.replace("[0, -1]", "[0, -1.001]")))
    assert longer.interface.model_hash != manifest["model_hash"]


def test_validity_follows_the_status_and_the_limit():
    model, steps = rigs.model("rich"), np.arange(1500)
    model = model.but(sensors={"encoder": model.sensors["encoder"].but(delay=0.0, rate=100.0)})
    log = {name: column[steps] for name, column in kinobs.simulate(model, duration=15).items()}
    observer, fresh = kinobs.build(model), (steps < 300) | (steps >= 1200)
    samples = kinobs.Samples(log["t_s"], log["torque"][:, None], log["encoder"][:, None], fresh[:, None])
    estimates = observer.replay(samples)
    valid = dict(zip((signal.name for signal in observer.interface.estimates), estimates.valid.T, strict=True))
    assert not estimates.valid[:50].any() and estimates.valid[299].all() and estimates.valid[-1].all()
    # Without its sensor an estimate is invalid, unless it has a limit: then it lasts until its deviation passes that.
    assert not valid["angle_rate"][305:1200].any() and not valid["height"][305:1200].any()
    assert np.array_equal(valid["angle"][300:1200], estimates["angle_std"][300:1200] <= np.float32(0.02))
    assert valid["angle"][305] and not valid["angle"][300:1200].all()


def test_the_example_stops_if_the_calibration_is_refused(tmp_path):
    bundle = rigs.bundle("bare", "ekf", "single")
    (source,) = (path for path in sources_of(bundle, tmp_path) if path.name == "bare.c")
    source.write_text(source.read_text().replace(".gyro_noise = ", ".gyro_noise = -"))
    succeed("gcc", source, tmp_path / "main.c", "-lm", "-o", tmp_path / "example")
    finished = run(tmp_path / "example", input="0\n")
    assert (finished.returncode, finished.stdout) == (1, "") and "parameter is impossible" in finished.stderr
