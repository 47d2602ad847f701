"""The self-test that an integrator calls at start-up or on the bench."""

import re
import zlib

import numpy as np

from kinobs.export import vectors
from kinobs.support.structs import real_type
from kinobs_codegen.emit.rendering import render
from kinobs_codegen.emit.sources import spelling
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.filters.design import Design
from kinobs_codegen.interface import Bundle


def self_test_files(design: Design, bundle: Bundle) -> dict[str, str]:
    interface, m = bundle.interface, bundle.interface.prefix
    view = {"interface": interface, "vectors": _record(design), "checksum": _table_checksum(design, bundle)}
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


def _table_checksum(design: Design, bundle: Bundle) -> int:
    """From the literals as printed, in the order of the source's own table_checksum()."""
    m = bundle.interface.prefix
    source, model = bundle.files[f"{m}.c"], bundle.files[f"{m}_model.h"]
    tables = [_literals(bundle.files["ko_math_fits.h"], "table")] if "ko_sine_table" in source else []
    tables += [_literals(model, f"ko_{table.name}") for table in design.reduced.tables if f"ko_{table.name}[" in source]
    real = np.dtype(real_type(bundle.interface)).newbyteorder("<")
    return zlib.crc32(b"".join(np.array(table, real).tobytes() for table in tables))


def _literals(source: str, array: str) -> list[float]:
    initialiser = re.findall(rf"const \w+ {array}\[[^=]*= \{{(.*?)\}};", source, re.DOTALL)[0]
    return [float(number) for number in re.findall(r"[-+\d.e]+", initialiser)]
