"""Running compilers and other tools from a test."""

import shutil
import subprocess

import pytest

from kinobs.support.files import write_bundle

STRICT = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion", "-pedantic", "-Werror"]
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
CORTEX_M4 = ["arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"]


def run(*command, **settings):
    """Skips the test where the tool is missing."""
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    return subprocess.run(command, capture_output=True, text=True, **settings)


def succeed(*command, **settings):
    finished = run(*command, **settings)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


def sources_of(bundle, folder):
    """Writes the bundle, and returns its C files other than main.c."""
    return [path for path in write_bundle(bundle, folder) if path.suffix == ".c" and path.name != "main.c"]


def run_c(code, bundle, folder, *flags):
    """What a program with this code prints. It is compiled with the bundle, and must exit with 0."""
    sources = sources_of(bundle, folder / "bundle")
    (folder / "program.c").write_text(code)
    succeed("gcc", *flags, "-I", folder / "bundle", folder / "program.c", *sources, "-lm", "-o", folder / "program")
    return succeed(folder / "program")
