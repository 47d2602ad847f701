"""How every command names its logs."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kinobs.logs.fileset import LogFiles, files_read, names_file
from kinobs_codegen.errors import KinobsError, unknown

FORMATS = "text tables, Parquet, MATLAB, MDF, TDMS, ULog, ROS bags or CAN traces"
if TYPE_CHECKING:  # what the command is given, and below what the user types
    OneLog = LogFiles
    ManyLogs = list[LogFiles]
else:
    OneLog = Annotated[list[Path], typer.Argument(metavar="LOG...", help=f"The files of one log: {FORMATS}.")]
    ManyLogs = Annotated[list[Path], typer.Argument(metavar="LOG...", help="A log of each run; join its files with +.")]


def log_options(
    dbc: Annotated[
        list[str] | None, typer.Option(metavar="[BUS=]FILE", help="Decode CAN frames with this DBC; may be repeated.")
    ] = None,
    shift: Annotated[
        list[str] | None, typer.Option(metavar="FILE=SECONDS", help="Add this to the times of one of the files.")
    ] = None,
) -> tuple[list[str], dict[str, float]]:
    return dbc or [], dict(map(_shift, shift or ()))


def _shift(text: str) -> tuple[str, float]:
    name, _, seconds = text.rpartition("=")
    try:
        if name and math.isfinite(float(seconds)):
            return name, float(seconds)
    except ValueError:
        pass
    raise KinobsError(f"expected FILE=SECONDS, such as imu.csv=-0.35, not '{text}'", "--shift")


def gather_logs(given: dict[str, Any]) -> list[object]:
    """Make a command's argument `log` one log, or `logs` a list of them. Returns every file that they read."""
    dbc, shifts = log_options(given.pop("dbc"), given.pop("shift"))
    if "logs" in given:
        logs = given["logs"] = [LogFiles(_parts(each), dbc, shifts) for each in given["logs"] or ()]
    else:
        arguments = given["log"] if isinstance(given["log"], list | tuple) else [given["log"]] * bool(given["log"])
        logs = [LogFiles([part for each in arguments for part in _parts(each)], dbc, shifts)]
        given["log"] = logs[0] if arguments else None
    paths = [path for log in logs for path in log.paths]
    for name in (name for name in shifts if not any(names_file(name, path) for path in paths)):
        raise unknown("file", name, map(str, paths), "--shift")
    return [path for log in logs for path in files_read(log)]


def _parts(argument: Path) -> list[Path]:
    """`can.log+imu.csv` is two files, unless there is one of that name."""
    parts = [Path(part.strip()) for part in str(argument).split("+")]
    return parts if not Path(argument).exists() and any(part.is_file() for part in parts) else [argument]
