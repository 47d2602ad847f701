"""cppcheck's MISRA C:2012 add-on finds the deviations that the manual lists, and no others."""

import re

import kinobs
from export import rigs
from runtime.generate_bundles import drawing_once
from support import ROOT
from toolchain import run, sources_of

KINDS = [
    ("rich", "cekf", "single"),
    ("attitude", "ssukf", "single"),
    ("newton", "cekf", "double"),
    ("four_bar", "ukf", "single"),
]
CPPCHECK = ["cppcheck", "--quiet", "--std=c99", "--enable=style", "--addon=misra", "--platform=unix32"]
CORTEX_M4 = ["-D__GNUC__=12", "-D__ARM_FP=4"]


def test_only_the_listed_deviations(tmp_path):
    listed = set(re.findall(r"^\| (\d+\.\d+) \|", (ROOT / "docs" / "ecu.md").read_text(encoding="utf-8"), re.MULTILINE))
    found = {}
    multirate = kinobs.generate("five_bar", kinobs.Options(covariance_step=0.02))
    others = drawing_once(), multirate, kinobs.generate_plant(rigs.model("rich"))
    for index, bundle in enumerate([*(rigs.bundle(*kind) for kind in KINDS), *others]):
        finished = run(
            *CPPCHECK, *CORTEX_M4, "--template={id} {file}:{line}", *sources_of(bundle, tmp_path / str(index))
        )
        assert (finished.returncode, finished.stdout) == (0, "")  # where an add-on's own failure shows
        found |= re.findall(r"^misra-(?:c2012-)?(\S+) (.*)", finished.stderr, re.MULTILINE)
    assert {rule: place for rule, place in found.items() if rule not in listed} == {}
    assert listed <= found.keys()
