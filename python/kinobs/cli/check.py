import typer

from kinobs.cli.output import print_json, print_results, showing_progress
from kinobs.cli.shared import AsJson, ModelArgument, Report, with_options
from kinobs.support.files import replacing_if_given
from kinobs_codegen.options import Options


@with_options
def command(
    model: ModelArgument, options: Options, inputs: list[object], report: Report = None, as_json: AsJson = False
) -> None:
    """Find degrees of freedom, ranges, singular poses, stiffness and what the sensors cannot observe.

    Exits with 1 if no observer can be generated.
    """
    with showing_progress("Checking") as progress, replacing_if_given(report, inputs) as page:
        from kinobs.analysis.checking import check
        from kinobs.report.findings import findings_page, findings_results

        findings = check(model, options, progress=progress)
        if page:
            page.write(findings_page(findings))
    if as_json:
        print_json(findings.to_dict())
    else:
        print_results(findings_results(findings))
    if findings.refusal:
        raise typer.Exit(1)
