"""Kalman observers in allocation-free C, generated from multibody models.

`__init__.pyi` lists the public names. Each is imported on first use, so that a cached observer never waits for CasADi.
"""

import lazy_loader

from kinobs.support.html import HtmlRepresentation
from kinobs_codegen import __version__ as __version__

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def _render_html(result: object) -> str:
    from kinobs.report.notebook import framed_page  # plotly is slow to import

    return framed_page(result)


HtmlRepresentation.render_html = _render_html
