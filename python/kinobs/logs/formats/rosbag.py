"""ROS 1 and ROS 2 bags, through rosbags. Each topic is a table, and each number in its messages a column."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats.libraries import decoding, optional
from kinobs.logs.source import Block, Column, LogSource, in_order
from kinobs_codegen.errors import KinobsError

_KIND = "a ROS bag"
_BLOCK_MESSAGES = 1 << 12
_FIRST_MESSAGES, _FIRST_BYTES = 100, 1 << 20
"""A topic's columns are those of its first messages."""
_LONGEST_ARRAY = 64
"""Longer ones are images and scans."""
_LATENCY = 1.0
"""A header's stamp is on the recorder's clock if it is within so many seconds of the time of recording."""


@contextmanager
def tables(path: Path, files: LogFiles) -> Iterator[list[LogSource]]:
    highlevel, typesys = (optional(f"rosbags.{module}", "ros", path) for module in ("highlevel", "typesys"))
    path.stat()  # a missing file is not a damaged one
    # Bags before ROS 2 Iron do not hold the definitions of their messages.
    reader = partial(highlevel.AnyReader, [path], default_typestore=typesys.get_typestore(typesys.Stores.ROS2_HUMBLE))
    with decoding(path, _KIND), reader() as bag:
        known = [name for name, topic in bag.topics.items() if topic.msgtype in bag.typestore.fielddefs]
        topics = [TopicLog(str(path), reader, bag, name) for name in known if bag.topics[name].msgcount]
        unknown = ", ".join(sorted(bag.topics.keys() - set(known)))
    found: list[LogSource] = [topic for topic in topics if len(topic.columns) > 1]
    cause = f"does not define the messages of {unknown}"
    if not found:
        raise KinobsError(cause if unknown else "has no messages with numbers", file=str(path))
    if unknown:
        found[0].hint, found[0].notes = f"the bag {cause}", [f"Left out: {path} {cause}."]
    yield found


class TopicLog(LogSource):
    row_word = "message"
    knows_time = True

    def __init__(self, file: str, reader: Callable[[], Any], bag: Any, topic: str) -> None:
        self.file, self._reader, self._topic, self._count = file, reader, topic, bag.topics[topic].msgcount
        labels: dict[str, float] = {}
        self._uses_stamps, size = True, 0
        for recorded, message, length in islice(_messages(bag, topic), _FIRST_MESSAGES):
            labels.update(_numbers(message, ""))
            self._uses_stamps &= abs((_stamp(message) or np.inf) - recorded) < _LATENCY
            if (size := size + length) > _FIRST_BYTES:
                break
        self.columns = [Column("time", "s", topic)]
        self.columns += [Column(label, "", topic, (f"{topic.lstrip('/')}.{label}",)) for label in labels]

    def blocks(self, columns: Sequence[int]) -> Iterator[Block]:
        return in_order(self, self._blocks([self.columns[index].label for index in columns[1:]]))

    def _blocks(self, labels: list[str]) -> Iterator[Block]:
        # Topics are read side by side, so each needs a reader of its own.
        with decoding(self.file, _KIND), self._reader() as bag:
            rows = (self._row(recorded, message, labels) for recorded, message, _ in _messages(bag, self._topic))
            done = 0
            while batch := list(islice(rows, _BLOCK_MESSAGES)):
                values, numbers = np.array(batch, np.float64).T, np.arange(done, done := done + len(batch)) + 1
                yield Block(numbers, values, ~np.isnan(values), done / self._count)

    def _row(self, recorded: float, message: Any, labels: list[str]) -> list[float]:
        numbers = dict(_numbers(message, ""))
        return [(self._uses_stamps and _stamp(message)) or recorded, *(numbers.get(label, np.nan) for label in labels)]


def _messages(bag: Any, topic: str) -> Iterator[tuple[float, Any, int]]:
    """When each was recorded, its content and its size."""
    for connection, nanoseconds, raw in bag.messages(bag.topics[topic].connections):
        yield nanoseconds / 10**9, bag.deserialize(raw, connection.msgtype), len(raw)


def _stamp(message: Any) -> float:
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return stamp.sec + stamp.nanosec / 1e9 if stamp is not None and hasattr(stamp, "nanosec") else 0.0


def _numbers(message: Any, prefix: str) -> Iterator[tuple[str, float]]:
    for name, value in vars(message).items():
        if name == "header" or name.isupper():  # constants are in capitals
            continue
        if isinstance(value, int | float):
            yield prefix + name, value
        elif dataclasses.is_dataclass(value):
            yield from _numbers(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray | list) and 0 < len(value) <= _LONGEST_ARRAY:
            for key, each in zip(_keys(message, value), value, strict=True):
                if dataclasses.is_dataclass(each):
                    yield from _numbers(each, f"{prefix}{name}{key}.")
                elif not isinstance(each, str):
                    yield f"{prefix}{name}{key}", each


def _keys(message: Any, array: Any) -> list[str]:
    """Joints and transforms go by their names, since their order may change from one message to the next."""
    joints = getattr(message, "name", None)
    if isinstance(joints, list) and len(joints) == len(array):
        return [f".{joint}" for joint in joints]
    if hasattr(array[0], "child_frame_id"):
        return [f".{each.child_frame_id}" for each in array]
    return [f"[{index}]" for index in range(len(array))]
