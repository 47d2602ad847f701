"""Bundles of every kind build without warnings, run clean under the sanitizers, and need next to nothing."""

import json

import numpy as np
import pytest

import kinobs
from export import rigs
from kinobs import Status
from kinobs.simulation import seeded_samples
from kinobs.targets import find_target
from sketches import sketch
from toolchain import SANITIZERS, STRICT, sources_of, succeed

# Each filter in each precision, and each model with both families of filters.
KINDS = [
    ("bare", "ekf", "single"),
    ("bare", "ukf", "double"),
    ("rich", "cekf", "single"),
    ("rich", "ssukf", "double"),
    ("attitude", "ekf", "double"),
    ("attitude", "ssukf", "single"),
    ("newton", "cekf", "double"),
    ("newton", "cdkf", "single"),
    ("four_bar", "ukf", "single"),
    ("four_bar", "cdkf", "double"),
]
WILD = [np.nan, np.inf, -np.inf, 3e38, -1e30, 1e300, 1e9, 1e-44]
LIBM = {"sin", "cos", "sincos", "atan", "atan2", "exp", "exp2", "tanh", "log", "pow", "sqrt", "copysign", "fmaf"}
each_kind = pytest.mark.parametrize("kind", KINDS, ids="-".join)


def needs_from_outside(folder):
    lines = [line.split() for line in succeed("nm", *folder.glob("*.o")).splitlines()]
    return {line[1] for line in lines if len(line) == 2} - {line[2] for line in lines if len(line) == 3}


def test_the_models_have_the_features_that_they_stand_for():
    features = {"rich": ["ADAPTIVE 1", "LATE 1", "INPUTS 1", "INITIALISES 1", "LEARNED 2"]}
    features |= {"attitude": ["ATTITUDES 1"]}
    features |= {"bare": ["INPUTS 0", "OUTPUTS 0", "LATE 0"], "newton": ["LOOP_MEMORY 1"], "four_bar": ["SEARCHED 1"]}
    for kind in KINDS[::2]:
        bundle = rigs.bundle(*kind)
        assert all(
            f"#define KO_{each}\n" in bundle.files[f"{bundle.interface.prefix}_model.h"] for each in features[kind[0]]
        )
    assert rigs.bundle(*KINDS[-1]).interface.map_error is not None


@each_kind
def test_no_warning_and_no_heap(kind, tmp_path):
    sources = sources_of(rigs.bundle(*kind), tmp_path)
    assert not [line for path in tmp_path.glob("*.[ch]") for line in path.read_text().splitlines() if len(line) > 120]
    for compiler in ("gcc", "clang"):
        succeed(compiler, *STRICT, "-fsyntax-only", tmp_path / "main.c")
        for level in ("-O0", "-O2"):
            succeed(compiler, *STRICT, level, "-c", *sources, cwd=tmp_path)
            assert not needs_from_outside(tmp_path) - {"memcpy", "memset", *LIBM}


def test_kernels_cut_into_parts_give_no_warning(tmp_path, monkeypatch):
    monkeypatch.setattr("kinobs_codegen.emit.placement.PART_LIMIT", 26)  # as happens to a large model
    bundle = kinobs.generate(rigs.model("newton"))
    assert "ko_model_advance_1" in bundle.files["geared_model.h"]
    succeed("clang", *STRICT, "-fsyntax-only", *sources_of(bundle, tmp_path))


@each_kind
def test_wild_samples_pass_the_sanitizers_and_leave_the_estimate_finite(kind, tmp_path):
    bundle, random = rigs.bundle(*kind), np.random.default_rng(0)
    samples = seeded_samples(rigs.model(kind[0]), duration=1.0)
    sane = np.hstack([samples.inputs, samples.sensors])
    speckled = np.where(random.random(sane.shape) < 0.2, random.choice(WILD, sane.shape), sane)
    table = np.vstack([sane, speckled, *(np.full((40, sane.shape[1]), value) for value in WILD), sane])
    sources = sources_of(bundle, tmp_path)
    succeed("gcc", *SANITIZERS, tmp_path / "main.c", *sources, "-lm", "-o", tmp_path / "program")
    printed = succeed(tmp_path / "program", input="\n".join(" ".join(map(str, row)) for row in table))
    rows = np.loadtxt(printed.splitlines()[1:], delimiter=",")
    assert len(rows) == len(table)
    assert (rows[:, 0].astype(int) & Status.INVALID_SAMPLE).any()
    assert np.isfinite(rows[:, : 1 + 2 * len(bundle.interface.states)]).all()


@pytest.mark.parametrize(
    ("target", "level"), [("cortex-m4f", "-O0"), ("cortex-m4f", "-O2"), ("cortex-m7", "-Os"), ("rv32imafc", "-O2")]
)
def test_a_target_needs_only_memcpy_and_memset(target, level, tmp_path):
    target, sources = find_target(target), sources_of(rigs.bundle("rich", "cekf", "single"), tmp_path)
    succeed(f"{target.toolchain}gcc", *target.flags, *STRICT, level, "-c", *sources, cwd=tmp_path)
    assert needs_from_outside(tmp_path) <= {"memcpy", "memset"}


@pytest.mark.parametrize(("compiler", "standard"), [("gcc", "gnu17"), ("clang", "c99"), ("g++", "gnu++20")])
def test_keywords_macros_and_hostile_text_compile(compiler, standard, tmp_path):
    bundle = kinobs.generate(sketch(rigs.AWKWARD))
    sources, prefix = sources_of(bundle, tmp_path), bundle.interface.prefix
    headers = "".join(f"#include <{name}.h>\n" for name in ("errno", "limits", "math", "stdio", "stdlib"))
    (tmp_path / "user.c").write_text(f'{headers}#define PI 3.14\n#define TRUE 1\n#include "{prefix}.h"\n')
    others = [] if compiler == "g++" else [*sources, tmp_path / "main.c"]
    succeed(compiler, *STRICT[1:], f"-std={standard}", "-trigraphs", "-fsyntax-only", tmp_path / "user.c", *others)


@pytest.mark.parametrize("name", ["2 " + rigs.HOSTILE, "all", "debug", "stdint", "日本"])
def test_any_name_gives_a_cmake_project(name, tmp_path):
    bundle = kinobs.generate(rigs.model("bare").but(name=name))
    kinobs.write_bundle(bundle, tmp_path)
    succeed("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-DCMAKE_BUILD_TYPE=Debug")
    succeed("cmake", "--build", tmp_path / "build")
    assert succeed(tmp_path / "build" / f"{bundle.interface.prefix}_example", input="0.1").startswith("status,angle,")


def test_a_field_may_not_be_one_of_the_header_s_own_macros():
    with pytest.raises(kinobs.KinobsError, match="BARE_OK"):
        kinobs.generate(sketch(rigs.BARE + 'outputs.BARE_OK = "angle"'))


@pytest.mark.parametrize("section", ["inputs", "states"])
def test_a_hostile_unit_is_refused(section):
    with pytest.raises(kinobs.KinobsError, match=f"{section}.odd.unit: unknown unit"):
        kinobs.generate(sketch(f"{rigs.BARE}{section}.odd.unit = {json.dumps(rigs.HOSTILE)}"))
