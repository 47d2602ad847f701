"""A log's contents and its fit to a model, as one result."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from kinobs.logs.fileset import Log, log_name
from kinobs.logs.inspection.contents import ChannelFacts, Contents, FrameFacts, read_contents
from kinobs.logs.inspection.tallies import Timing
from kinobs.support.html import HtmlRepresentation
from kinobs.support.progress import Progress, silent
from kinobs_codegen.options import DEFAULTS, Options

if TYPE_CHECKING:
    from kinobs.analysis.mapping.proposal import Proposal
    from kinobs.loading.modelfile import ModelSource


@dataclass(frozen=True)
class Inspection(HtmlRepresentation):
    log: str
    contents: Contents
    proposal: "Proposal | None" = None

    def to_dict(self) -> dict[str, Any]:
        result: dict[str, Any] = {
            "channels": [_channel(each) for each in self.contents.channels],
            "frames": [_frame(each) for each in self.contents.frames],
            "notes": self.contents.notes,
        }
        if self.proposal:
            result |= {"mapping": self.proposal.columns, "corrections": list(map(asdict, self.proposal.corrections))}
            result |= {"mountings_deg": self.proposal.mountings, "untold": self.proposal.untold}
            result["mounting_stds_deg"] = self.proposal.deviations
            result |= {"reversing_s": self.proposal.reversing, "disputed": self.proposal.disputed}
            result["mirrored"] = self.proposal.mirrored
        return result


def inspect_log(
    log: Log, model: "ModelSource | None" = None, options: Options = DEFAULTS, *, progress: Progress | None = None
) -> Inspection:
    """With a model it also proposes a mapping, or checks the one in `options`."""
    progress = progress or silent
    if model is None:
        return Inspection(log_name(log), read_contents(log, progress=progress))
    from kinobs.analysis.mapping.proposal import check_mapping, propose
    from kinobs.host.building import build
    from kinobs.loading.modelfile import load

    progress("Building the observer", 0.0)
    # A car that takes itself to skid or crawl trusts its model so little that a wrong mapping would fit too.
    loaded = load(model)
    strict = {name: 0.0 for name in ("car_skids", "car_crawls") if name in loaded.variables}
    observer = build(loaded.but(variables=loaded.variables | strict) if strict else model, options)
    wanted = [signal.column for signal in observer.interface.inputs + observer.interface.sensors]
    contents = read_contents(log, observer.interface.time_column, wanted, progress=progress)
    found = check_mapping(observer, log, progress) if options.mapping else propose(observer, log, contents, progress)
    return Inspection(log_name(log), replace(contents, notes=[*contents.notes, *found.notes()]), found)


def _timing(timing: Timing) -> dict[str, Any]:
    return {
        "samples": timing.count,
        "start_s": float(timing.first),
        "end_s": float(timing.last),
        "rate_hz": timing.rate(),
        "gaps": timing.gaps(),
        "longest_interval_s": float(timing.longest),
        "longest_interval_at_s": float(timing.longest_at),
    }


def _channel(facts: ChannelFacts) -> dict[str, Any]:
    least, greatest = facts.levels.range()
    clipped = [{"at": level, "samples": count} for level, count in facts.levels.clipped().items()]
    found = {"name": facts.name, "file": facts.file, "group": facts.column.group, "unit": facts.unit}
    levels = {"least": least, "greatest": greatest, "not_finite": facts.levels.not_finite, "clipped": clipped}
    return found | _timing(facts.timing) | levels


def _frame(facts: FrameFacts) -> dict[str, Any]:
    found = {"file": facts.file, "bus": facts.bus, "id": facts.identifier, "extended": facts.is_extended}
    return found | {"message": facts.message, "lengths": sorted(facts.lengths)} | _timing(facts.timing)
