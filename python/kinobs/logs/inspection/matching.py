"""Which channel of a log is which sensor or input, judged by names and units."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

import numpy as np
from scipy.optimize import linear_sum_assignment

from kinobs.logs import names
from kinobs.logs.inspection.contents import ChannelFacts
from kinobs.logs.units import scale
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Signal

LEAST_LIKENESS = 0.55
_STATED_UNIT_BONUS = 0.15

# Words that mean the same in a channel's name. Letter pairs such as `fl` and `ax` stand for two words.
_SYNONYMS = {
    "accel": "a acc acceleration accelerometer",
    "gyro": "w omega gyroscope",
    "x": "fwd forward long longitudinal lon",
    "y": "lat lateral",
    "z": "vert vertical up down",
    "steer": "steering handwheel swa",
    "speed": "velocity vel speeds",
    "": "imu sensor signal rad radps deg degps dps mps kph kmh rpm angle",
    "gyro z": "yawrate gz",
    "gyro y": "pitchrate gy",
    "gyro x": "rollrate gx",
    "accel x": "ax",
    "accel y": "ay",
    "accel z": "az",
    "gyro ": "angularrate",
    "front left": "fl lf",
    "front right": "fr rf",
    "rear left": "rl lr",
    "rear right": "rr",
}
_MEANINGS = {word: meaning.split() for meaning, words in _SYNONYMS.items() for word in words.split()}
_SIDES = ({"x", "y", "z"}, {"left", "right"}, {"front", "rear"}, {"latitude", "longitude"}, {"east", "north"})
# A receiver's channels, in whole words. Beside any other word, `lat` and `lon` are lateral and longitudinal.
_RECEIVER = {
    r"^((gps|gnss|pos) )?lat( deg)?$": "latitude",
    r"^((gps|gnss|pos) )?(lon|long|lng)( deg)?$": "longitude",
    r"\b(v|vel|velocity) ?e(ast)?\b": "speed east",
    r"\b(v|vel|velocity) ?n(orth)?\b": "speed north",
}


def match_channels(signals: Sequence[Signal], channels: Sequence[ChannelFacts]) -> dict[str, ChannelFacts]:
    """A channel of the very name first. The others are paired so that their names are most alike in all."""
    labels = [each.column.label for each in channels]
    found = {each.name: channels[hit[0]] for each in signals if (hit := names.matches(each.column, labels))}
    taken = {each.name for each in found.values()}
    open_signals = [each for each in signals if each.name not in found]
    free = list({each.name: each for each in channels if each.timing.count and each.name not in taken}.values())
    free = [each for each in free if not each.column.label.lower().startswith("ref_")]  # the truth is never read
    scores = np.array([[_likeness(signal, each) for each in free] for signal in open_signals])
    scores = scores.reshape(len(open_signals), len(free))
    for row, column in zip(*linear_sum_assignment(scores * (scores >= LEAST_LIKENESS), maximize=True), strict=True):
        if scores[row, column] >= LEAST_LIKENESS:
            found[open_signals[row].name] = free[column]
    return found


def _likeness(signal: Signal, channel: ChannelFacts) -> float:
    try:
        scale(channel.column, "", signal.unit)
    except KinobsError:
        return 0.0
    ours, theirs = _words(signal.column), _words(names.split_unit(channel.column.label)[0])
    if not ours or not theirs or any(ours & side and theirs & side and not ours & theirs & side for side in _SIDES):
        return 0.0
    shared = sum(max(_word_likeness(word, other) for other in theirs) for word in ours)
    return 2 * shared / (len(ours) + len(theirs)) + _STATED_UNIT_BONUS * bool(channel.unit and signal.unit)


def _word_likeness(word: str, other: str) -> float:
    ratio = SequenceMatcher(None, word, other).ratio()
    return ratio if ratio > 0.7 else 0.0


def _words(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()
    spaced = re.sub(r"(yaw|pitch|roll|angular)[\W_]+rate", r"\1rate", spaced).replace("mps2", "")
    spaced = " ".join(re.findall(r"[^\W\d_]+|\d+", spaced))
    for spelling, meaning in _RECEIVER.items():
        spaced = re.sub(spelling, meaning, spaced)
    return {meant for word in spaced.split() for meant in _MEANINGS.get(word, [word])}
