"""A motorcycle's ride: how it ended, its peaks and its path."""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from kinobs.report.content import Cell, Results, Table
from kinobs.support.samples import Floats

if TYPE_CHECKING:
    from kinobs.analysis.motorcycle.ride import Ride


def ride_results(done: "Ride", notes: Sequence[str] = ()) -> Results:
    found = done.to_dict()
    peaks: list[list[Cell]] = [
        ["distance from the path", found["max_offset_m"], "m"],
        ["roll", math.degrees(found["max_roll_rad"]), "deg"],
        ["speed", found["max_speed_mps"], "m/s"],
        ["steering torque", found["max_steer_torque_Nm"], "N m"],
    ]
    gains = Table("The rider's gains", list(found["gains"][0]), [list(row.values()) for row in found["gains"]])
    tables = [Table("Peaks", ("of", "value", "unit"), peaks), gains]
    when = f"t = {found['time_s']:.3f} s, after {found['distance_m']:.0f} m"
    if done.fall:
        return Results(f"The ride ended at {when}: {done.fall}.", "bad", notes, tables)
    return Results(f"Reached the end of the path at {when}.", "good", notes, tables)


def ride_page(results: Results, log: Mapping[str, Floats], units: Mapping[str, str]) -> bytes:
    from kinobs.report.page import Plot, Section, line, page  # plotly and jinja2 are slow to import
    from kinobs.report.series import MOST_POINTS, log_sections

    rows = slice(None, None, len(log["ref_road_x"]) // MOST_POINTS + 1)
    path = line("x, m", log["ref_road_x"][rows], "y, m", log["ref_road_y"][rows], height=380)
    ridden = Section("Path", [Plot("", path.update_yaxes(scaleanchor="x"), wide=True)])
    return page("Ride", results, [ridden, *log_sections(log, units)])
