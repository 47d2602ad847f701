"""An input that stops arriving, in the log reader and in the C of a mapping."""

from dataclasses import replace
from math import nan
from unittest.mock import patch

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kinobs
from kinobs.analysis.fitting.likelihood import Likelihood
from kinobs.host import steps
from kinobs.host.recordings import read_recording
from kinobs_codegen.options import MappingFile, Options
from sketches import sketch

CART = """
bodies.cart = { mass = 2, centre = [0, 0] }
joints.x = { type = "prismatic", bodies = ["ground", "cart"], at = [0, 0], axis = "x", drive = "push + gear" }
inputs = { push = "N", gear = { timeout = 0 } }
sensors.speed = { type = "tachometer", joint = "x", noise = 0.1 }
observer.step = "10 ms"
"""
MAPPING = 'signals.push = { value = "push + fine", valid = "ok" }'


@pytest.fixture(scope="module")
def observer():
    return kinobs.build(sketch(CART), Options(mapping=MappingFile(MAPPING, "map.toml")))


@pytest.fixture(scope="module", params=["reader", "mapping"])
def rig(request, observer):
    return observer.interface if request.param == "mapping" else replace(observer.interface, mapping=None)


def recording(rig, sampled, count, **others):
    push, zeros = np.full(count, nan), np.zeros(count)
    push[sampled] = sampled
    log = {"t": 0.01 * np.arange(count), "push": push, "gear": np.r_[3, zeros[1:] + nan], "speed": zeros}
    return read_recording(log | {"fine": 0 * push, "ok": zeros + 1} | others, rig)


def blank_steps(*arguments, **others):
    inputs = recording(*arguments, **others).samples.inputs
    assert (inputs[:, 1] == 3).all()  # it has no timeout
    return np.flatnonzero(np.isnan(inputs[:, 0])).tolist()


@pytest.mark.parametrize(
    "intervals",
    [
        [100] * 80,
        [1] * 80,
        [1, 1, 1, 40] * 50,
        [1] * 99 + [5] + [1] * 9,
        np.random.default_rng(1).integers(20, 180, 300),
    ],
    ids=["slow", "fast", "bursts", "a few dropped", "jittery"],
)
def test_a_healthy_input_is_always_held(rig, intervals):
    sampled = np.r_[0, np.cumsum(intervals)]
    assert blank_steps(rig, sampled, sampled[-1] + 1) == []


@pytest.mark.parametrize(
    ("sampled", "blank"),
    [
        (np.r_[0:101], np.r_[106:900]),
        (np.r_[0:101:10], np.r_[131:900]),
        (np.r_[3], np.r_[0:3, 204:900]),
        (np.r_[0:20, 300:310, 600:900], np.r_[25:300, 315:600]),
        (np.r_[0:21, 120:900:100], np.r_[26:120, 126:220, 236:320, 366:420]),
    ],
    ids=["50 ms at least", "three intervals", "2 s at first", "an outage is not learned", "a lower rate is"],
)
def test_an_overdue_input_is_not_a_number(rig, sampled, blank):
    assert blank_steps(rig, sampled, 900) == blank.tolist()


def test_the_reader_in_any_chunks_agrees_with_the_mapping(observer):
    random = np.random.default_rng(2)
    spells = [random.integers(1, random.choice([2, 4, 30, 300]), random.integers(1, 90)) for _ in range(25)]
    sampled = np.cumsum(np.concatenate(spells))
    expected = recording(observer.interface, sampled, sampled[-1] + 99).samples.inputs
    assert 0.01 < np.isnan(expected[:, 0]).mean() < 0.5
    for chunk_steps in (17, 1000, 1 << 16):
        with patch.object(steps, "CHUNK_STEPS", chunk_steps):
            found = recording(replace(observer.interface, mapping=None), sampled, sampled[-1] + 99)
        assert_array_equal(found.samples.inputs, expected)


@pytest.mark.parametrize(("channel", "dead"), [("ok", 0), ("fine", nan)])
def test_an_invalid_sample_or_one_dead_channel_counts_as_absent(observer, channel, dead):
    line = np.ones(300)
    line[101:200] = dead
    assert blank_steps(observer.interface, np.r_[0:300], 300, **{channel: line}) == list(range(106, 200))


def test_a_lost_input_is_noted_and_left_out_of_a_fit(observer):
    found = recording(observer.interface, np.r_[0:101, 216:300], 300)
    assert len(found.notes) == 1 and found.notes[0].endswith("'push' is lost for 1 s, first at 1.16 s.")
    assert Likelihood(observer, [], [found], skip=0).count == 200
