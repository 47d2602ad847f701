"""Clang has flags that change the arithmetic and define no macro. Each must be undone by a pragma, or be noticed."""

import re
import shutil
from pathlib import Path

import pytest

from export import rigs
from kinobs_codegen.shipped import RUNTIME
from toolchain import CORTEX_M4, STRICT, run, sources_of, succeed

FLAGS = [
    "-funsafe-math-optimizations",
    "-ffast-math -fno-finite-math-only",
    "-fno-honor-nans",
    "-fno-honor-infinities",
    "-freciprocal-math",
    "-ffp-contract=fast",
]
REASSOCIATE = "-fassociative-math -fno-signed-zeros -fno-trapping-math"
ON_ARM = ["clang", "--target=thumbv7em-none-eabihf", "-mcpu=cortex-m7", "-ffreestanding"]
CHECK = '#include "math/ko_arithmetic.h"\nint main(void) { return ko_arithmetic_is_sound() ? 0 : 1; }\n'
START = """
int main(void);
static void reset(void) {
    *(volatile unsigned *)0xE000ED88 |= 0xFu << 20; /* the FPU */
    const unsigned result = main() == 0 ? 0x20026 : 0x20023; /* semihosting's reasons to stop */
    __asm__ volatile("mov r1, %0; mov r0, #0x18; bkpt 0xAB" : : "r"(result) : "r0", "r1");
}
__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {(void (*)(void))0x20004000, reset};
"""


def is_sound(folder, *flags, compiler="clang", include=RUNTIME, double=0):
    (folder / "check.c").write_text(CHECK)
    options = [*STRICT, "-O2", "-march=native", f"-DKO_DOUBLE={double}", f"-I{include}", *flags]
    succeed(compiler, *options, folder / "check.c", "-lm", "-o", folder / "check")
    return run(folder / "check").returncode == 0


def is_sound_on_arm(folder, *flags):
    (folder / "check.c").write_text(CHECK)
    (folder / "start.c").write_text(START)
    succeed(*ON_ARM, *STRICT, "-O2", "-DKO_DOUBLE=0", f"-I{RUNTIME}", *flags, "-c", "check.c", cwd=folder)
    linking = ["-nostdlib", "-Wl,--section-start=.vectors=0,-Ttext=0x100,-e,main"]
    succeed(*CORTEX_M4, *linking, "start.c", "check.o", "-o", "check.elf", cwd=folder)
    machine = ["-M", "mps2-an500", "-nographic", "-semihosting", "-kernel", folder / "check.elf"]
    return run("qemu-system-arm", *machine, input="", timeout=60).returncode == 0


@pytest.mark.parametrize("double", [0, 1])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_a_plain_build_is_sound(compiler, double, tmp_path):
    assert is_sound(tmp_path, compiler=compiler, double=double)


@pytest.mark.parametrize("flags", [REASSOCIATE, "-freciprocal-math", "-fno-honor-nans"])
def test_the_check_notices_each_change_that_no_pragma_undoes(flags, tmp_path):
    port = Path(shutil.copytree(RUNTIME, tmp_path, dirs_exist_ok=True), "port/ko_port.h")
    port.write_text(re.sub(r"(?m)^#pragma (float_control|clang fp).*$", "", port.read_text()))
    assert is_sound(tmp_path, include=tmp_path)
    assert not is_sound(tmp_path, *flags.split(), include=tmp_path)


def test_on_arm_each_change_is_noticed(tmp_path):
    assert is_sound_on_arm(tmp_path)
    for flags in (REASSOCIATE, "-ffp-contract=fast", "-ffast-math -fno-finite-math-only", "-fno-honor-nans"):
        assert not is_sound_on_arm(tmp_path, *flags.split()), flags


def test_a_build_that_counts_as_sound_gives_the_same_estimates(tmp_path):
    sources = sources_of(rigs.bundle("rich", "cekf", "single"), tmp_path)
    rows = [f"{k % 5 / 10} {k % 7 / 100} {k / 90}" for k in range(300)]
    rows[100], rows[150], rows[200] = "nan 0 nan", "0 inf 0", "3e38 0 0"

    def estimates(*flags):
        succeed("clang", "-O2", "-march=native", *flags, "-c", *sources, "main.c", cwd=tmp_path)
        succeed("clang", *tmp_path.glob("*.o"), "-lm", "-o", tmp_path / "program")
        return succeed(tmp_path / "program", input="\n".join(rows)).replace("-nan", "nan")

    expected = estimates()
    for flags in [REASSOCIATE, *FLAGS]:
        if is_sound(tmp_path, *flags.split()):
            assert estimates(*flags.split()) == expected, flags
