"""A run whose estimates go to a file, with its report."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from kinobs.host.envelope import Envelope
from kinobs.host.replay import replay_to_file, start_observer
from kinobs.host.summary import Summary
from kinobs.logs.fileset import Log, as_files, files_read, log_name
from kinobs.report.provenance import described
from kinobs.report.summary import summary_results
from kinobs.support.files import FilePath, replacing_if_given
from kinobs.support.progress import Progress, silent
from kinobs_codegen.options import DEFAULTS, Options

if TYPE_CHECKING:
    from kinobs.loading.modelfile import ModelSource


def run_to_file(
    model: "ModelSource",
    log: Log,
    out: FilePath,
    options: Options = DEFAULTS,
    *,
    smooth: bool = False,
    target: str = "host",
    port: str | None = None,
    report: FilePath | None = None,
    keep: Iterable[object] = (),
    progress: Progress | None = None,
) -> Summary:
    """Write the estimates as they come, so that a log of any length fits in memory, unless it is to be smoothed.

    Neither `out` nor `report` may be the model, the log, or a file in `keep`.
    """
    keep = [model, *files_read(log), *keep]
    with (
        replacing_if_given(report, [out, *keep]) as page,
        start_observer(model, options, smooth, target, port, progress or silent) as observer,
    ):
        envelope = Envelope(observer.interface) if page else None
        summary = replay_to_file(observer, log, out, envelope, keep, progress or silent)
        if page and envelope:
            from kinobs.report.estimates import estimates_page  # plotly and jinja2 are slow to import

            origin = described(options, log=as_files(log) or log_name(log), smooth=smooth, target=target, port=port)
            page.write(estimates_page(summary_results(summary), envelope, options, origin))
    return summary
