"""What the commands that fit a model to logs share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kinobs.cli.output import print_json, print_results, say, showing_progress
from kinobs.support.files import replacing, replacing_if_given
from kinobs.support.progress import Progress

if TYPE_CHECKING:
    from kinobs.analysis.fitting.fit import Fit

SettingsOut = Annotated[Path, typer.Option(metavar="FILE", help="The file to write, for --settings.")]
Skip = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="Do not score this much of each start. By default a tenth, at most 2 s."),
]


def fit_and_write(
    fitting: Callable[[Progress], "Fit"], out: Path, report: Path | None, keep: list[object], as_json: bool
) -> None:
    from kinobs.report.fit import fit_page, fit_results

    # The files are opened first, so that a wrong name does not cost a whole fit.
    with replacing(out, keep) as file, replacing_if_given(report, [out, *keep]) as page:
        with showing_progress() as progress:
            fit = fitting(progress)
        file.write(fit.settings_text().encode())
        if page:
            page.write(fit_page(fit))
    if as_json:
        print_json(fit.to_dict())
    else:
        print_results(fit_results(fit))
        say(f"\nUse these with --settings {out}")
