"""PX4's ULog, through pyulog. Each instance of a topic is a table."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from kinobs.logs.fileset import LogFiles
from kinobs.logs.formats.libraries import decoding, hushed, optional
from kinobs.logs.memory import ArrayLog
from kinobs.logs.source import Column, LogSource
from kinobs_codegen.errors import KinobsError


@contextmanager
def tables(path: Path, files: LogFiles) -> Iterator[list[LogSource]]:
    pyulog = optional("pyulog", "ulog", path)
    with path.open("rb") as stream, decoding(path, "a ULog file"), hushed():
        log = pyulog.ULog(stream)
        found: list[LogSource] = [TopicLog(str(path), topic) for topic in log.data_list]
    if not found:
        raise KinobsError("has no logged topics; it may be cut off", file=str(path))
    if log.file_corruption:
        for table in found:
            table.notes = [f"Parts of {path} are damaged, and are left out."]
    yield found


class TopicLog(ArrayLog):
    row_word = "message"
    knows_time = True

    def __init__(self, file: str, topic: Any) -> None:
        numbered = f"{topic.name}_{topic.multi_id}"
        group = numbered if topic.multi_id else topic.name
        fields = [each.field_name for each in topic.field_data if each.type_str != "char"]
        columns = [(Column("time", "us", group), topic.data["timestamp"])]
        for name in (each for each in fields if each != "timestamp" and "_padding" not in each):
            columns.append((Column(name, "", group, (f"{numbered}.{name}",)), topic.data[name]))
        super().__init__(file, columns)
