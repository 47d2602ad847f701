"""The runtime's C tests pass under CTest, and take every branch in every direction."""

import json
from collections import defaultdict
from pathlib import Path

import pytest

from kinobs_codegen.shipped import RUNTIME
from runtime.generate_bundles import write_bundles
from support import ROOT
from toolchain import succeed

# Without inlining, a function's branches are counted once and not in each copy.
COVERAGE = "--coverage -Dalways_inline=unused"
HEADERS = [path for path in RUNTIME.rglob("*.h") if path.parent.name != "fmi"]
WITHOUT_CODE = {"ko_real.h", "ko_filter.h", *(path.name for path in HEADERS if path.stem.endswith("_types"))}


@pytest.fixture(scope="module")
def bundles(tmp_path_factory):
    write_bundles(folder := tmp_path_factory.mktemp("bundles"))
    return folder


def run_ctest(compiler, flags, bundles, folder):
    succeed(compiler, "--version")
    settings = {"CMAKE_C_COMPILER": compiler, "CMAKE_C_FLAGS": f"-Werror {flags}", "CMAKE_BUILD_TYPE": "Debug"}
    settings["KINOBS_TEST_BUNDLES"] = bundles
    succeed("cmake", "-S", ROOT, "-B", folder, *(f"-D{name}={value}" for name, value in settings.items()))
    succeed("cmake", "--build", folder)
    succeed("ctest", "--test-dir", folder, "--output-on-failure", "--no-tests=error")


def counts_by_line(folder):
    """For each line of the runtime, how often it ran, then how often each branch was taken, over all programs.

    A model's constants may remove some of a line's branches. Then only the programs that have them all count.
    """
    found = defaultdict(list)
    for report in succeed("gcov", "--json-format", "--stdout", "-b", *folder.rglob("*.gcda")).splitlines():
        for file in json.loads(report)["files"]:
            for line in file["lines"] if Path(file["file"]).is_relative_to(RUNTIME) else ():
                counts = [line["count"], *(branch["count"] for branch in line["branches"])]
                found[Path(file["file"]).name, line["line_number"]].append(counts)
    widths = {place: max(map(len, runs)) for place, runs in found.items()}
    fullest = {place: [run for run in runs if len(run) == widths[place]] for place, runs in found.items()}
    return {place: [sum(column) for column in zip(*runs, strict=True)] for place, runs in fullest.items()}


def test_with_gcc_they_take_every_branch(bundles, tmp_path):
    run_ctest("gcc", COVERAGE, bundles, tmp_path)
    counts = counts_by_line(tmp_path)
    print(f"{len(counts)} lines, {sum(len(each) - 1 for each in counts.values())} branches")
    assert {path.name for path in HEADERS} - {name for name, _ in counts} == WITHOUT_CODE
    missed = [f"{name}:{line} {each}" for (name, line), each in sorted(counts.items()) if not all(each)]
    assert not missed, "\n".join(missed)


def test_with_clang_they_pass_when_optimised(bundles, tmp_path):
    run_ctest("clang", "-O2", bundles, tmp_path)


def test_each_header_includes_what_it_needs(bundles):
    """It compiles alone, with the sizes of the first bundle that uses it."""
    waiting = set(HEADERS)
    for folder in sorted(bundles.iterdir()):
        flags = "-std=c99", f"-I{RUNTIME}", f"-I{folder}"
        (source,) = (path for path in folder.glob("*.c") if path.name != "main.c")
        for header in waiting & set(map(Path, succeed("gcc", *flags, "-MM", source).split())):
            precision = ["-DKO_DOUBLE=0"] * (header.parent.name == "math")
            succeed("gcc", *flags, *precision, "-Werror=implicit", "-Werror=undef", "-fsyntax-only", "-xc", header)
            waiting.remove(header)
    assert not waiting
