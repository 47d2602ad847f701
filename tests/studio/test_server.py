"""Starting, closing, and keeping other web pages out. Each request goes to the test's own server."""

import signal
from contextlib import closing
from http.client import HTTPConnection

import pytest
import viser
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from command_line import exit_code
from hatch import HATCH, hatch_file
from kinobs.studio.app import Studio
from kinobs.studio.server import LOOPBACK, LocalServer


@pytest.fixture(scope="module")
def port():
    server = LocalServer(0, "test")
    yield server.get_port()
    server.stop()


def first_message(port, origin):
    protocols = [f"viser-v{viser.__version__}"]
    with connect(f"ws://{LOOPBACK}:{port}", origin=origin, subprotocols=protocols, proxy=None, max_size=None) as socket:
        return socket.recv(timeout=60)


def fetched(port, host):
    with closing(HTTPConnection(LOOPBACK, port)) as connection:
        connection.request("GET", "/", headers={"Host": f"{host}:{port}"})
        response = connection.getresponse()
        response.read()
        return response


def test_a_busy_port_is_reported(port, monkeypatch, capsys):
    serve = Studio.serve
    monkeypatch.setattr(Studio, "serve", lambda studio: (studio.close(), serve(studio)))
    assert exit_code("studio", "pendulum", "--port", port, "--no-browser") == 0
    assert f"Port {port} is busy" in capsys.readouterr().out


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_closing_keeps_unsaved_edits_in_a_new_file(ending, tmp_path, monkeypatch, capsys):
    file, text = hatch_file(tmp_path), HATCH.replace("\n", "\r\n").encode("utf-8-sig")
    file.write_bytes(text)
    (tmp_path / "hatch_unsaved.toml").write_text("earlier")

    def edit_and_end(studio, _):
        studio.editor.enter(("parameters", "m"), "13 kg")
        studio.editor.start_from("pendulum")
        signal.raise_signal(ending)

    monkeypatch.setattr(Studio, "_turn", edit_and_end)
    exit_code("studio", file, "--no-browser")
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {
        "hatch.toml": text,
        "hatch_unsaved.toml": b"earlier",
        "hatch_unsaved_2.toml": text.replace(b"12 kg", b"13 kg"),
    }
    assert "hatch_unsaved_2.toml" in capsys.readouterr().out


def test_its_own_page_connects(port):
    assert first_message(port, f"http://{LOOPBACK}:{port}")


@pytest.mark.parametrize("origin", ["https://elsewhere.invalid", "null", f"http://{LOOPBACK}:1"])
def test_another_page_does_not(port, origin):
    with pytest.raises(InvalidStatus, match="403"):
        first_message(port, origin)


def test_the_page_is_served_under_local_names_only_and_may_not_be_framed(port):
    assert [fetched(port, host).status for host in (LOOPBACK, "localhost", "elsewhere.invalid")] == [200, 200, 403]
    assert fetched(port, LOOPBACK).headers["Content-Security-Policy"] == "frame-ancestors 'none'"


def test_a_file_with_a_mistake_is_not_called_saved(tmp_path):
    studio = Studio(hatch_file(tmp_path, '"lid"], p', '"li"], p'))
    studio.close()
    studio.serve()
    assert "Nothing can be saved" in studio._saving.box.content
    assert studio.editor.problems()[0].endswith("did you mean 'lid'?")
