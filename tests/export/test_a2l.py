"""The A2L file, read by a2ltool: an independent parser, which also finds addresses by itself, from DWARF."""

import re
import sysconfig
from pathlib import Path

import pytest

import kinobs
from command_line import exit_code
from export import rigs
from export.integration import follow_guide
from sketches import sketch
from toolchain import CORTEX_M4, succeed

A2LTOOL = Path(sysconfig.get_path("scripts")) / "a2ltool"


def addresses(a2l, *options):
    """By name, from a2ltool's own rewriting of the file."""
    copy = a2l.with_suffix(".copy")
    assert "No problems found" in succeed(A2LTOOL, a2l, "--strict", "--check", *options, "--output", copy)
    pattern = r"/begin (?:CHARACTERISTIC|MEASUREMENT) (\S+).*?(?:VALUE|ECU_ADDRESS) (\w+)"
    return {name: int(address, 0) for name, address in re.findall(pattern, copy.read_text(), re.DOTALL)}


def link(folder, m, *compiler):
    succeed(
        *compiler, "-g", "-I", m, "observer_task.c", *(folder / m).glob(f"{m}*.c"), "-lm", "-o", "firmware", cwd=folder
    )
    return folder / "firmware"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = follow_guide(rigs.bundle("rich", "cekf", "single"), tmp_path_factory.mktemp("project"))
    link(folder, "rich", "gcc", "-no-pie", "main.c")
    return folder


def test_writing_a_parameter_at_its_address_changes_the_estimate(project, monkeypatch):
    monkeypatch.chdir(project)
    command = re.findall(r"^kinobs (a2l .*)", (project / "rich" / "GUIDE.md").read_text(), re.MULTILINE)[0].split()
    assert exit_code(*command) == 0
    found = {name: str(address) for name, address in addresses(project / command[-1]).items()}

    def measure(name, *calibration):
        return float(succeed(project / "firmware", found[f"rich.outputs.{name}"], *calibration).split()[0])

    assert measure("angle") == float(succeed(project / "firmware").split()[0])
    assert measure("height", found["rich.parameters.length"], "1.1") == pytest.approx(1.1 * measure("height"), rel=0.01)
    assert measure("angle_std", found["rich.parameters.encoder_noise"], "0.1") > 3 * measure("angle_std")


@pytest.mark.parametrize("precision", ["single", "double"])
def test_a2ltool_finds_the_same_addresses_in_arm_firmware(precision, tmp_path):
    bundle = kinobs.generate(sketch(rigs.AWKWARD), kinobs.Options(precision=precision))
    interface, m = bundle.interface, bundle.interface.prefix
    unfinished = ["-nostartfiles", "-Wl,--unresolved-symbols=ignore-all", f"-Wl,--entry={m}_tick"]
    firmware = link(follow_guide(bundle, tmp_path), m, *CORTEX_M4, *unfinished)
    kinobs.write_a2l(tmp_path / m, firmware, tmp_path / "located.a2l")
    ours = addresses(tmp_path / "located.a2l")
    signals = 2 * len(interface.inputs) + 3 * len(interface.sensors) + 3 * len(interface.estimates)
    assert len(ours) == len(interface.parameters) + signals + len(kinobs.Status)
    assert ours == addresses(tmp_path / m / f"{m}.a2l", "--elffile", firmware, "--update", "ADDRESSES")


@pytest.mark.parametrize(
    ("bundle", "firmware", "symbols", "message"),
    [
        ("rich", "firmware", {"observer": "rich_instanse"}, "--observer: unknown variable .*did you mean"),
        ("rich", "firmware", {"outputs": "rich_in"}, "--outputs: 'rich_in' has 16 bytes"),
        ("rich", "firmware", {"status": "absent"}, "--status: unknown variable"),
        ("rich", "main.c", {}, "main.c: is not an ELF file"),
        (".", "firmware", {}, "manifest.json: is missing"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(project, bundle, firmware, symbols, message, tmp_path):
    with pytest.raises(kinobs.KinobsError, match=message):
        kinobs.write_a2l(project / bundle, project / firmware, tmp_path / "out.a2l", symbols)
    assert not list(tmp_path.iterdir())


def test_files_without_addresses_are_refused(project, tmp_path):
    succeed("gcc", "-c", "-Irich", "observer_task.c", "-o", tmp_path / "object", cwd=project)
    succeed("strip", project / "firmware", "-o", tmp_path / "stripped")
    for name, message in (("object", "no fixed addresses"), ("stripped", "no symbols")):
        with pytest.raises(kinobs.KinobsError, match=message):
            kinobs.write_a2l(project / "rich", tmp_path / name, tmp_path / "out.a2l")
