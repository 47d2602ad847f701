"""Running `kinobs` in the test's own process."""

from types import SimpleNamespace

import pytest

from kinobs.cli import main


def exit_code(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(list(map(str, arguments)))
    return stop.value.code


def command(capsys, *arguments):
    code = exit_code(*arguments)
    out, err = capsys.readouterr()
    return SimpleNamespace(code=code, out=out, err=err)
