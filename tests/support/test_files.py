"""A failed write leaves the old files and nothing else."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from interfaces import interface
from kinobs.support.files import replacing, write_bundle
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Bundle


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if not path.name.endswith(".kinobs.json")}


def bundle(**files):
    return Bundle(interface(), {f"{name}.c": text for name, text in files.items()})


def test_a_full_disk_keeps_the_old_file(tmp_path):
    (tmp_path / "out.csv").write_text("old")
    with (
        pytest.raises(KinobsError, match=r"out\.csv: cannot be written: No space"),
        replacing(tmp_path / "out.csv") as f,
    ):
        f.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert contents(tmp_path) == {"out.csv": "old"}


@pytest.mark.parametrize(
    ("name", "message"), [("missing/out.csv", "there is no folder"), ("sub", "is a folder"), ("sub/../log.csv", "uses")]
)
def test_bad_destinations_are_refused(tmp_path, name, message):
    (tmp_path / "sub").mkdir()
    (tmp_path / "log.csv").write_text("precious")
    with pytest.raises(KinobsError, match=message), replacing(tmp_path / name, keep=[None, tmp_path / "log.csv"]):
        pass
    assert (tmp_path / "log.csv").read_text() == "precious"


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with os.fdopen(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        with replacing(tmp_path / "pipe") as file:
            file.write(b"rows")
        assert reader.read() == b"rows"


def test_a_new_bundle_replaces_the_old_and_spares_the_users_files(tmp_path):
    write_bundle(bundle(main="1", ekf="1", edited="1"), tmp_path)
    (tmp_path / "edited.c").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    write_bundle(bundle(main="2", ukf="2"), tmp_path)
    assert contents(tmp_path) == {"main.c": "2", "ukf.c": "2", "edited.c": "mine", "notes.txt": "mine"}


def test_an_edited_file_is_replaced_only_by_force(tmp_path):
    write_bundle(bundle(main="1", rig="1"), tmp_path)
    (tmp_path / "main.c").write_text("mine")
    with pytest.raises(KinobsError, match=r": main\.c; .*--force"):
        write_bundle(bundle(main="2", rig="2"), tmp_path)
    assert contents(tmp_path) == {"main.c": "mine", "rig.c": "1"}
    write_bundle(bundle(main="2", rig="2"), tmp_path, force=True)
    assert contents(tmp_path) == {"main.c": "2", "rig.c": "2"}


def test_a_bundle_is_written_whole_or_not_at_all(tmp_path, monkeypatch):
    write_bundle(bundle(first="1", second="1"), tmp_path)
    real_open = Path.open

    def open_until_full(path, mode="r", *arguments, **keywords):
        if "second" in path.name and "r" not in mode:
            raise OSError(errno.ENOSPC, "No space left on device", str(path))
        return real_open(path, mode, *arguments, **keywords)

    monkeypatch.setattr(Path, "open", open_until_full)
    for folder in tmp_path, tmp_path / "new" / "deeper":
        with pytest.raises(KinobsError, match="No space"):
            write_bundle(bundle(first="2", second="2"), folder)
    assert contents(tmp_path) == {"first.c": "1", "second.c": "1"}


@pytest.mark.skipif(sys.platform == "win32", reason="Windows ends a process without a signal")
def test_sigterm_leaves_no_partial_file(tmp_path):
    program = """
import signal, sys
from kinobs.support.files import replacing
with replacing(sys.argv[1]):
    signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.run([sys.executable, "-c", program, tmp_path / "out.csv"]).returncode == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []
