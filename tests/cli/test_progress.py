"""No command falls silent, even while it holds the interpreter's lock as CasADi does."""

import json
import os
import re
import subprocess
import sys

import pytest

from kinobs.cli import application
from kinobs.cli.progress_display import SECONDS_BETWEEN_LINES

# `check` waits until the test has seen its progress. A call through PyDLL keeps the lock, so no thread can run.
BLOCKED = """if True:
    import ctypes, sys, threading, types
    from kinobs.cli import main

    def check(model, options, progress):
        progress("Thinking [hard]", 0.25)
        for timer in [each for each in threading.enumerate() if isinstance(each, threading.Timer)]:
            timer.join()
        ctypes.PyDLL(None).getchar()
        print("a warning", file=sys.stderr)
        return types.SimpleNamespace(to_dict=lambda: {"done": True}, refusal="")

    import kinobs.analysis.checking
    kinobs.analysis.checking.check = check
    main(["check", "pendulum", "--json"])
"""


def shown_by_a_blocked_command(ours, theirs, terminal):
    settings = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": os.environ | {"TERM": terminal}}
    with subprocess.Popen([sys.executable, "-c", BLOCKED], stderr=theirs, **settings) as process:
        os.close(theirs)
        shown = b""
        while b"Thinking [hard]" not in shown:
            more = os.read(ours, 4096)
            assert more, shown
            shown += more
        assert json.loads(process.communicate(b"\n")[0]) == {"done": True}
    while b"a warning" not in shown:
        shown += os.read(ours, 4096)
    os.close(ours)
    return shown.decode()


@pytest.mark.parametrize("ends", [os.pipe, os.openpty])
def test_a_pipe_or_a_dumb_terminal_gets_lines(ends):
    assert SECONDS_BETWEEN_LINES < 5
    *progress, last = shown_by_a_blocked_command(*ends(), "dumb").split("a warning")[0].splitlines()
    assert re.fullmatch(r"Thinking \[hard\]: 25% after \d+ s", last) and all(line.endswith(" s") for line in progress)


def test_a_terminal_gets_a_bar_that_makes_way_for_other_text():
    shown = shown_by_a_blocked_command(*os.openpty(), "xterm")
    assert "━" in shown and "\x1b[2Ka warning" in shown


def test_every_command_has_the_display(monkeypatch):
    monkeypatch.setattr("kinobs.cli.progress.Display", None)
    for command in application().registered_commands:
        with pytest.raises(TypeError, match="'NoneType' object is not callable"):
            command.callback()
