"""The runtime under each compiler and its flags. The C tests beside this file check what it computes."""

from pathlib import Path

import pytest

from kinobs_codegen.shipped import RUNTIME
from toolchain import CORTEX_M4, SANITIZERS, STRICT, run, succeed

UNUSED = "int nothing(void) { return 0; }"


@pytest.fixture
def source(tmp_path):
    def write(code, double=0):
        path = tmp_path / "unit.c"
        path.write_text(f'#define KO_DOUBLE {double}\n#include "math/ko_math.h"\n{code}\n')
        return f"-I{RUNTIME}", path

    return write


def test_edge_values_have_no_undefined_behaviour(tmp_path):
    test, program = Path(__file__).with_name("test_math_edges.c"), tmp_path / "edges"
    succeed("gcc", *SANITIZERS, "-DKO_DOUBLE=0", f"-I{RUNTIME}", test, "-lm", "-o", program)
    succeed(program)


@pytest.mark.parametrize("double", [0, 1])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_unused_functions_give_no_warning(compiler, double, source):
    succeed(compiler, *STRICT, "-S", "-o", "-", *source(UNUSED, double))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_sine_table_costs_flash_only_when_used(level, source):
    used = "void turn(float x, float *s, float *c) { ko_sincos(x, s, c); }"
    assert "table" in succeed(*CORTEX_M4, level, "-S", "-o", "-", *source(used))
    assert "table" not in succeed(*CORTEX_M4, level, "-S", "-o", "-", *source(UNUSED))


@pytest.mark.parametrize(
    "compiler",
    [
        [*CORTEX_M4, "-ffp-contract=fast"],
        ["clang", "--target=thumbv7em-none-eabihf", "-mcpu=cortex-m7", "-ffreestanding"],
    ],
    ids=["gcc", "clang"],
)
def test_the_compiler_does_not_fuse(compiler, source):
    code = "float affine(float a, float b, float c) { return a * b + c; }"
    include, path = source(code)
    assert "vfma" not in succeed(*compiler, "-O2", "-S", "-o", "-", include, path)
    path.write_text(code)
    assert "vfma" in succeed(*compiler, "-O2", "-S", "-o", "-", path)


@pytest.mark.parametrize("flag", ["-ffast-math", "-Ofast", "-ffinite-math-only"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_unsafe_maths_is_refused(compiler, flag, source):
    finished = run(compiler, flag, "-fsyntax-only", *source(UNUSED))
    assert finished.returncode != 0
    assert "Compile the observer without" in finished.stderr
