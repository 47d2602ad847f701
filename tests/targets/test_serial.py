"""The board's image behind a pseudo-terminal, with a cable that can be made to fail."""

import os
import select
import subprocess
import threading
from contextlib import suppress

import numpy as np
import pytest

from kinobs.bench import bench_bundle
from kinobs.targets import connect, find_target, replay_on, write_firmware
from kinobs.targets.lines import emulator
from kinobs_codegen.errors import KinobsError
from targets.probe import MATHS, needs, probe, samples_of

tty = pytest.importorskip("tty")
pytest.importorskip("serial")

TARGET = "stm32f405"
SAMPLES = samples_of(np.arange(100))
SUMS = np.cumsum(np.arange(100))


class Board:
    """`to_board` and `to_host` may change the bytes that pass."""

    def __init__(self, image):
        self._command = [*emulator(find_target(TARGET)), "-kernel", image]
        self._cable, self._device = os.openpty()
        tty.setraw(self._device)
        self.port = os.ttyname(self._device)
        self.to_board = self.to_host = bytes
        self.power_on()

    def power_on(self):
        self._process = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self._on = True
        self._relay = threading.Thread(target=self._carry)
        self._relay.start()

    def power_off(self):
        self._on = False
        self._relay.join()
        self._process.kill()
        self._process.wait()

    def unplug(self):
        if self._on:
            self.power_off()
            os.close(self._cable)
            os.close(self._device)

    def _carry(self):
        while self._on:
            ready, _, _ = select.select([self._cable, self._process.stdout], [], [], 0.02)
            with suppress(OSError):
                if self._cable in ready:
                    self._process.stdin.write(self.to_board(os.read(self._cable, 4096)))
                if self._process.stdout in ready:
                    os.write(self._cable, self.to_host(self._process.stdout.read(4096)))


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    path = tmp_path_factory.mktemp("board") / "probe.elf"
    write_firmware(needs(TARGET), probe(), path)
    return path


@pytest.fixture
def board(image):
    board = Board(image)
    yield board
    board.unplug()


@pytest.fixture
def connection(board):
    with connect(TARGET, probe(), port=board.port) as connection:
        yield connection


def changing_byte(position, change):
    passed = 0

    def cable(data):
        nonlocal passed
        index, passed = position - passed, passed + len(data)
        return data[:index] + change(data[index]) + data[index + 1 :] if 0 <= index < len(data) else data

    return cable


@pytest.mark.parametrize("direction", ["to_board", "to_host"])
@pytest.mark.parametrize(
    "change", [lambda byte: bytes([byte ^ 4]), lambda _: b"", lambda _: b"\xc0"], ids=["flipped", "lost", "delimiter"]
)
def test_a_damaged_byte_is_retried_and_no_step_runs_twice(board, connection, direction, change):
    retries = connection.retries
    setattr(board, direction, changing_byte(300, change))
    assert np.array_equal(connection.replay(SAMPLES)["x0"], SUMS)
    assert connection.retries > retries


def test_a_board_that_falls_silent_is_reported(board, connection):
    board.to_board = lambda _: b""
    with pytest.raises(KinobsError, match="fallen silent"):
        connection.replay(SAMPLES)


def test_a_wrong_baud_rate_is_suspected_when_only_noise_arrives(board):
    board.to_host = lambda data: bytes(byte ^ 0x55 for byte in data)
    with pytest.raises(KinobsError, match="baud rate"):
        replay_on(TARGET, probe(), SAMPLES, port=board.port)


def test_a_reset_is_reported_and_the_board_can_start_again(board, connection):
    connection.replay(SAMPLES)
    board.power_off()
    board.power_on()
    with pytest.raises(KinobsError, match="was reset"):
        connection.replay(SAMPLES)
    connection.restart()
    assert np.array_equal(connection.replay(SAMPLES)["x0"], SUMS)


def test_a_pulled_cable_is_reported(board, connection):
    board.unplug()
    with pytest.raises(KinobsError, match="connection was lost"):
        connection.replay(SAMPLES)


def test_another_models_firmware_is_refused_and_the_board_stays_usable(board):
    with pytest.raises(KinobsError, match="holds another observer"):
        replay_on(TARGET, probe(MATHS), SAMPLES, port=board.port)
    assert np.array_equal(replay_on(TARGET, probe(), SAMPLES, port=board.port)["x0"], SUMS)


def test_bench_invents_no_cycles_where_the_counter_stands_still(board):
    cost = bench_bundle(probe(), SAMPLES, target=TARGET, port=board.port)
    assert cost.cycles_mean is None
    assert cost.flash_bytes > 0


def test_a_port_that_cannot_serve_is_named(tmp_path):
    with pytest.raises(KinobsError, match="absent: cannot be opened"):
        replay_on(TARGET, probe(), SAMPLES, port=str(tmp_path / "absent"))
    with pytest.raises(KinobsError, match="has no serial port"):
        replay_on("host", probe(), SAMPLES, port=str(tmp_path / "absent"))
