"""Aligning a log's rows to a model's steps."""

from math import nan
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from interfaces import interface
from kinobs.host import steps
from kinobs.logs import memory
from kinobs_codegen.errors import KinobsError

RIG = interface(step=0.01, inputs={"u": ""}, sensors={"y": ""}, estimates={"x": ""})


def aligned(time, u, y, rig=RIG, **others):
    """The time, input and sensor (NaN unless fresh) of each step, and the notes."""
    with steps.open_steps({"t": time, "u": u, "y": y, **others}, rig) as log:
        chunks = [chunk.samples for chunk in log]
    rows = [np.column_stack([part.time, part.inputs, np.where(part.fresh, part.sensors, nan)]) for part in chunks]
    return np.concatenate(rows), log.notes()


def test_nearest_sample_wins_gaps_are_empty_and_inputs_hold():
    table, notes = aligned(time=[0.1, 0.108, 0.111, 0.114, 0.141], u=[nan, 5, nan, nan, 6], y=[1, 2, 3, 4, 5])
    assert_array_equal(table, [[0.1, nan, 1], [0.11, 5, 3], [0.12, 5, nan], [0.13, 5, nan], [0.14, 6, 5]])
    assert notes == []


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(
    rows=st.lists(st.tuples(st.sampled_from([0, 1, 2, 5, 10, 47]), st.booleans(), st.booleans()), min_size=1),
    start=st.sampled_from([0, -300, 46_408_580, 1_700_000_000_123]),
    block_rows=st.integers(1, 8),
    chunk_steps=st.integers(1, 8),
)
def test_any_split_into_blocks_gives_what_whole_milliseconds_give(rows, start, block_rows, chunk_steps):
    milliseconds = np.cumsum([gap for gap, _, _ in rows]) - rows[0][0]
    u, y = ([index if row[channel] else nan for index, row in enumerate(rows)] for channel in (1, 2))

    def nearest(values, step):
        near = [(abs(ms - step), -value) for ms, value in zip(milliseconds, values, strict=True) if -5 <= ms - step < 5]
        near = [pair for pair in near if not np.isnan(pair[1])]
        return -min(near)[1] if near else nan

    expected, held = [], nan
    for step in range(0, milliseconds[-1] + 6, 10):
        held = held if np.isnan(nearest(u, step)) else nearest(u, step)
        expected.append([(start + step) / 1000, held, nearest(y, step)])
    with patch.object(memory, "BLOCK_ROWS", block_rows), patch.object(steps, "CHUNK_STEPS", chunk_steps):
        assert_array_equal(aligned((start + milliseconds) / 1000, u, y)[0], expected)


@pytest.mark.parametrize("block_rows", [1, 2, 100])
def test_repeated_times_are_noted_unless_they_fill_different_columns(monkeypatch, block_rows):
    monkeypatch.setattr(memory, "BLOCK_ROWS", block_rows)
    table, notes = aligned(time=[0, 0, 0.01, 0.01], u=[1, nan, 2, 3], y=[nan, 4, 5, 6])
    assert_array_equal(table, [[0, 1, 4], [0.01, 3, 6]])
    assert len(notes) == 1 and "in 1 of 4 rows, first in row 3" in notes[0]


def test_an_empty_column_and_a_sparse_log_are_noted():
    _, notes = aligned(time=[0, 10], u=[1, 1], y=[nan, nan])
    assert "'y' has no samples" in notes[0] and "only 2 rows for 1,001 steps" in notes[1]


def test_a_log_that_is_merely_slower_than_the_step_is_not():
    time = np.arange(11) / 10
    assert aligned(time, time, time, interface(step=0.001, inputs={"u": ""}, sensors={"y": ""}))[1] == []


@pytest.mark.parametrize(
    ("time", "message"),
    [
        (np.arange(5000) * 10.0, "span .* steps of 0.01 s, but the limit is 1,000,000 steps"),
        (np.arange(5000) * 1e7, "row 1: the time jumps .* at most 1,000,000 steps"),
        (np.r_[0, 0.01, 1e300, 0.03], "row 2: the time jumps from 0.01 s in row 1"),
    ],
    ids=["milliseconds", "nanoseconds", "one wild time"],
)
def test_an_absurd_number_of_steps_is_refused_before_the_first(time, message):
    with steps.open_steps({"t": time, "u": time, "y": time}, RIG) as log, pytest.raises(KinobsError, match=message):
        next(iter(log))


def test_the_truth_is_kept_apart_from_the_samples():
    with steps.open_steps({"t": [0, 0.02], "u": [1, 1], "y": [2, 2], "ref_x": [7, 8]}, RIG, with_truth=True) as log:
        chunks = list(log)
    assert_array_equal(np.concatenate([chunk.truth["x"] for chunk in chunks]), [7, nan, 8])
    assert chunks[0].samples.sensors.shape[1] == chunks[0].samples.inputs.shape[1] == 1
