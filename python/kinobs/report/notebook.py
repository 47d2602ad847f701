"""Results that show their page in Jupyter."""

import html
from typing import Any


class Shown:
    """A result that has a page. The page gets a frame of its own, which keeps its style from the notebook's."""

    def _repr_html_(self) -> str:
        text = html.escape(_page(self).decode())
        return f'<iframe sandbox="allow-scripts" style="width:100%;height:560px;border:0" srcdoc="{text}"></iframe>'


def _page(result: Any) -> bytes:
    # These are slow to import, and they import the results.
    from kinobs.report import checks, comparison, cost, estimates, findings, fit, inspection, modes, validation
    from kinobs.report.page import observer_facts, page
    from kinobs_codegen.options import DEFAULTS

    def plain(title: str, results: Any) -> bytes:
        return page(title, results, [], observer_facts(result.interface, DEFAULTS))

    pages = {
        "Comparison": lambda: comparison.comparison_page(result, DEFAULTS),
        "Cost": lambda: cost.cost_page(result, {}, {}),
        "Estimates": lambda: estimates.page_in_memory(result),
        "Findings": lambda: findings.findings_page(result),
        "Fit": lambda: fit.fit_page(result),
        "Inspection": lambda: inspection.inspection_page(result),
        "Linearisation": lambda: modes.modes_page(modes.equilibrium_results(result), [result], {}),
        "Summary": lambda: plain("Run", result.results()),
        "Validation": lambda: validation.validation_page(result),
        "Verification": lambda: plain("Verification", checks.verification_results(result)),
    }
    return next(pages[kind.__name__] for kind in type(result).__mro__ if kind.__name__ in pages)()
