"""Each result's page, for a notebook."""

import html
from collections.abc import Callable
from typing import Any

from kinobs.report import checks, comparison, cost, estimates, findings, fit, geometry, inspection, modes, validation
from kinobs.report.page import observer_facts, page
from kinobs.report.ride import ride_page, ride_results
from kinobs.report.summary import summary_results
from kinobs_codegen.options import DEFAULTS

# By name, so that showing one result does not import the code behind all the others.
_PAGES: dict[str, Callable[[Any], bytes]] = {
    "Comparison": lambda found: comparison.comparison_page(found, DEFAULTS),
    "Cost": lambda found: cost.cost_page(found, {}),
    "Estimates": estimates.page_in_memory,
    "Findings": findings.findings_page,
    "Fit": fit.fit_page,
    "Geometry": geometry.geometry_page,
    "Inspection": inspection.inspection_page,
    "Linearisation": lambda found: modes.modes_page(modes.equilibrium_results(found), [found]),
    "Ride": lambda done: ride_page(ride_results(done), done.truth.log(), done.truth.units),
    "Summary": lambda found: page("Run", summary_results(found), [], observer_facts(found.interface, DEFAULTS)),
    "Validation": validation.validation_page,
    "Verification": lambda found: checks.verification_page(found, DEFAULTS),
}


def framed_page(result: object) -> str:
    """The frame keeps the page's style from the notebook's."""
    page_of = next(_PAGES[kind.__name__] for kind in type(result).__mro__ if kind.__name__ in _PAGES)
    text = html.escape(page_of(result).decode())
    return f'<iframe sandbox="allow-scripts" style="width:100%;height:560px;border:0" srcdoc="{text}"></iframe>'
