"""Finding a C compiler."""

import shutil

import numpy as np
import pytest

import kinobs
from export import rigs
from kinobs.support import tools
from kinobs_codegen.errors import KinobsError
from toolchain import succeed


@pytest.mark.parametrize(
    ("system", "command", "words"),
    [
        ("Windows", r'"C:\Program Files\LLVM\clang.exe" -m64', [r"C:\Program Files\LLVM\clang.exe", "-m64"]),
        ("Windows", r'C:\O\'Neil\#1\gcc.exe -I"C:\a b"', [r"C:\O\'Neil\#1\gcc.exe", r"-IC:\a b"]),
        ("Linux", r"ccache '/opt/a b/gcc' -Ia\ b", ["ccache", "/opt/a b/gcc", "-Ia b"]),
    ],
)
def test_cc_is_split_as_its_system_would(system, command, words):
    assert tools.split_command(command, system) == words


@pytest.mark.parametrize("form", ['"{}"', "{}"])
def test_a_path_with_spaces_is_found_with_or_without_quotes(form, tmp_path, monkeypatch):
    (compiler := tmp_path / "my cc").symlink_to(shutil.which("gcc"))
    monkeypatch.setenv("CC", form.format(compiler))
    assert tools.find_compiler() == [str(compiler)]


def test_an_open_quote_is_explained(monkeypatch):
    monkeypatch.setenv("CC", '"gcc')
    with pytest.raises(KinobsError, match=r"CC: .*no closing quotation"):
        tools.find_compiler()


def test_clang_for_windows_takes_the_flags(tmp_path):
    (tmp_path / "a.c").write_text("int a;")
    flags = *tools.library_flags("Windows"), *tools.math_library("Windows")
    succeed("clang", "--target=x86_64-pc-windows-msvc", *flags, "-c", "a.c", cwd=tmp_path)
    assert (tmp_path / "a.o").exists()


@pytest.mark.skipif(not tools.find_zig(), reason="ziglang is not installed")
def test_zig_is_used_when_there_is_no_other_and_gives_the_same_bits(tmp_path, monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    model = rigs.model("rich")
    log = kinobs.simulate(model, duration=1)
    assert tools.find_compiler() != tools.find_zig()
    expected = kinobs.run(model, log)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("KINOBS_CACHE", str(tmp_path))
    assert tools.find_compiler() == tools.find_zig()
    found = kinobs.run(model, log)
    assert np.array_equal(found.values, expected.values) and np.array_equal(found.stds, expected.stds)


def test_with_no_compiler_the_extra_is_named(monkeypatch):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(tools, "find_zig", lambda: None)
    with pytest.raises(KinobsError, match=r"no C compiler was found.*`compiler` extra"):
        tools.find_host_compiler()
