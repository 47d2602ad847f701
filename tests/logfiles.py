"""Reading logs in a test."""

import numpy as np

from interfaces import interface
from kinobs.host.recordings import read_recording
from kinobs.logs.opening import open_log
from kinobs.logs.reading import read_channels

RAV4 = "data/car_comma2k19_rav4"


def channel(log, name, unit=""):
    """The times and values of one channel, before any alignment to steps."""
    with open_log(log, [name]) as sources:
        return np.hstack([block.values[:, block.present[1]] for block in read_channels(sources, "", [(name, unit)])])


def stepped(log, step, **sensors):
    """A row for each step: the time, then each sensor or NaN."""
    samples = read_recording(log, interface(step=step, sensors=sensors)).samples
    return np.column_stack([samples.time, np.where(samples.fresh, samples.sensors, np.nan)])
