"""The table that a run writes."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import kinobs
from export import rigs
from kinobs.logs.opening import open_log
from kinobs.logs.reading import read_channels


@pytest.mark.parametrize(("suffix", "smooth"), [("csv", False), ("csv", True), ("parquet", False), ("mf4", False)])
def test_validity_and_faults_follow_the_values_as_zeros_and_ones(tmp_path, suffix, smooth):
    model, out = rigs.model("bare"), tmp_path / f"estimates.{suffix}"
    log = kinobs.simulate(model, duration=3)
    log = {"t": log["t_s"], "gyro": np.where(log["t_s"] < 2, log["gyro"], np.nan)}
    kinobs.run_to_file(model, log, out, smooth=smooth)
    expected, flags = kinobs.run(model, log), ["angle_valid", "angle_rate_valid", "gyro_fault"]
    with open_log(out, flags) as sources:
        assert [column.label for column in sources[0].columns][-4:] == ["angle_rate_std", *flags]
        time, *written = np.hstack([block.values for block in read_channels(sources, "", [(f, None) for f in flags])])
    assert_array_equal(written, [expected[flag] for flag in flags])
    assert expected["angle_valid"].dtype == bool
    assert [written[0][time.searchsorted(t)] for t in (0, 1.9)] == [0, 1]
    assert [written[2][time.searchsorted(t)] for t in (1.9, 2.9)] == [0, 1]
