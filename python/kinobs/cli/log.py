from pathlib import Path
from typing import Annotated

import typer

from kinobs.cli.log_options import OneLog
from kinobs.cli.output import print_json, print_results, say, showing_progress
from kinobs.cli.shared import AsJson, Report, with_options
from kinobs.support.files import replacing_if_given, write_new
from kinobs_codegen.errors import KinobsError, located
from kinobs_codegen.options import MappingFile, Options


@with_options
def command(
    log: OneLog,
    options: Options,
    inputs: list[object],
    model: Annotated[
        str | None, typer.Option("--model", metavar="MODEL", help="Propose a mapping to it, or check that of --map.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the proposed mapping to a new file.")] = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """List a log's channels, rates, gaps and clipping."""
    from kinobs.analysis.mapping.inspection import Inspection, inspect_log
    from kinobs.logs.inspection.contents import read_contents
    from kinobs.report.inspection import inspection_page, inspection_results

    if out and not model:
        raise KinobsError("needs --model", "--out")
    if out and options.mapping:
        raise KinobsError("a mapping is proposed only where there is none; leave out --map", "--out")
    with replacing_if_given(report, [out, *inputs]) as page, showing_progress() as progress:
        if options.mapping and not model:
            inspection = Inspection(str(log), read_contents(log, _mapped_time(options.mapping), progress=progress))
        else:
            inspection = inspect_log(log, model, options, progress=progress)
        if page:
            page.write(inspection_page(inspection))
        if out and inspection.proposal:
            write_new(out, inspection.proposal.text().encode())
    if as_json:
        print_json(inspection.to_dict())
        return
    print_results(inspection_results(inspection))
    if out:
        say(f"\nCheck {out}, then use it with --map {out}")


def _mapped_time(file: MappingFile) -> str:
    """Without a model, only the time of a mapping has a meaning."""
    from kinobs_codegen.mapping.description import parse_mapping

    with located(file=file.name):
        if label := parse_mapping(file.text).time.label(""):
            return label
    raise KinobsError("needs --model, unless the mapping describes the time", "--map")
