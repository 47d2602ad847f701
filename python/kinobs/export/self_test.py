"""The self-test that an integrator calls at start-up or on the bench."""

import numpy as np

from kinobs.export import vectors
from kinobs.support import geodesy, structs
from kinobs_codegen.emit.rendering import render
from kinobs_codegen.emit.sources import spelling
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.design import Design
from kinobs_codegen.interface import Bundle


def self_test_files(design: Design, bundle: Bundle) -> dict[str, str]:
    interface, m = bundle.interface, bundle.interface.prefix
    recorded = _record(design)
    view = {"interface": interface, "vectors": recorded, "checksum": interface.table_checksum}
    view["records"] = structs.pack(interface, recorded.samples)
    view["origin"] = geodesy.simulated_origin(interface.receivers) if interface.receivers else None
    return {f"{m}_self_test.{end}": render(f"self_test.{end}", m, **view, **spelling(interface)) for end in "hc"}


def _record(design: Design) -> vectors.Vectors:
    try:
        with np.errstate(all="ignore"):
            recorded = vectors.record(design)
        if np.isfinite(recorded.tolerances).all():
            return recorded
        cause = "an estimate is not finite"
    except (KinobsError, np.linalg.LinAlgError) as error:
        cause = getattr(error, "cause", str(error))
    raise KinobsError(
        f"the self-test cannot be recorded in the first steps from this start ({cause}); "
        "change the start or its deviations, or give --no-self-test",
        "observer.initial",
    )
