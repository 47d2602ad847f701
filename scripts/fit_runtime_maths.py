#!/usr/bin/env python3
"""Write runtime_c/math/ko_math_fits.h: the sine table and the minimax polynomials of the single-precision maths."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog

from kinobs_codegen.emit.tables import SINE_STEPS, sine_table
from kinobs_codegen.shipped import RUNTIME

Array = NDArray[np.float64]


def literal(value: float) -> str:
    return f"{np.float32(value)!s}f"


def minimax(basis: Array, target: Array) -> Array:
    """The weights of the basis columns whose largest error from the target is least."""
    start = np.linalg.lstsq(basis, target)[0]
    rest = target - basis @ start
    scale = np.abs(rest).max()  # the solver's tolerance is coarser than the error that we are after
    bound = -np.ones((len(target), 1))
    cost = [0] * basis.shape[1] + [1]
    limits = np.concatenate([rest, -rest]) / scale
    solution = linprog(cost, np.block([[basis, bound], [-basis, bound]]), limits, bounds=(None, None))
    return start + scale * solution.x[:-1]


def fit_tail(function: Callable[[Array], Array], low: float, high: float, powers: range) -> Array:
    """The coefficients c of function(x) = x + sum(c x^power), for the least relative error."""
    x = np.linspace(low, high, 2000)
    return minimax(np.power.outer(x, list(powers)) / function(x)[:, None], 1 - x / function(x))


def horner(name: str, comment: str, coefficients: Array) -> str:
    highest, *others = coefficients[::-1]
    steps = "".join(f"    p = ko_fma(p, u, {literal(coefficient)});\n" for coefficient in others)
    body = f"    float p = {literal(highest)};\n{steps}    return p;\n"
    return f"/* {comment} */\nKO_INLINE float {name}(float u)\n{{\n{body}}}\n"


def sine_table_text() -> str:
    values = sine_table()
    rows = "".join("        " + ", ".join(map(literal, row)) + ",\n" for row in values.reshape(-1, 5))
    return (
        f"#define KO_SINE_STEPS {SINE_STEPS}u\n#define KO_SINE_ENTRIES {len(values)}\n\n"
        "/* A turn and a quarter of the sine, so that each cosine lies a fixed distance after its sine. */\n"
        "KO_INLINE const float *ko_sine_table(void)\n{\n"
        f"    KO_TABLE static const float table[KO_SINE_ENTRIES] = {{\n{rows}    }};\n    return table;\n}}\n"
    )


def header() -> str:
    half_log2, atanh_limit = 0.5001 * np.log(2), 3 - np.sqrt(8)
    parts = [
        "/* Written by scripts/fit_runtime_maths.py of kinobs. Do not edit. */\n"
        '#ifndef KO_MATH_FITS_H\n#define KO_MATH_FITS_H\n\n#include "math/ko_arithmetic.h"\n',
        horner("ko_atan_tail", "atan x = x + x^3 p(x^2) for |x| <= 1.", fit_tail(np.arctan, 1e-4, 1, range(3, 17, 2))),
        horner(
            "ko_expm1_tail",
            "exp x - 1 = x + x^2 p(x) for |x| <= log(2) / 2.",
            fit_tail(np.expm1, -half_log2, half_log2, range(2, 7)),
        ),
        horner(
            "ko_atanh_tail",
            "atanh x = x + x^3 p(x^2) for |x| <= 3 - sqrt(8).",
            fit_tail(np.arctanh, 1e-4, atanh_limit, range(3, 9, 2)),
        ),
        sine_table_text(),
        "#endif\n",
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    (RUNTIME / "math/ko_math_fits.h").write_text(header(), newline="\n")
