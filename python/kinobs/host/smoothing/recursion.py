"""The smoother's backward pass, for many steps at once."""

from typing import NamedTuple

import numpy as np

from kinobs.support.samples import Floats

_JITTER = 1e-13


class Change(NamedTuple):
    """What later samples add to a mean, kept as a column, and to a covariance. Being a difference, it has no turns."""

    x: Floats
    p: Floats


def gains(cross: Floats, predicted: Floats) -> Floats:
    """G = Cᵀ P⁻¹. States of very different sizes are scaled alike first."""
    scales = np.sqrt(np.einsum("kii->ki", predicted))[..., None]
    correlations = predicted / scales / _turned(scales) + _JITTER * np.eye(predicted.shape[-1])
    return _turned(np.linalg.solve(correlations, cross / scales) / scales)


def carried(gain: Floats, later: Change, own: Change) -> Change:
    return Change(own.x + gain @ later.x, own.p + gain @ later.p @ _turned(gain))


def backwards(gain: Floats, own: Change) -> Change:
    """Solves total[k] = carried(gain[k], total[k + 1], own[k]), where nothing follows the last step.

    Joining the steps in pairs halves the problem, so NumPy does the looping.
    """
    if len(gain) == 1:
        return own
    total, pairs = Change(own.x.copy(), own.p.copy()), len(gain) // 2
    first, second = slice(0, 2 * pairs, 2), slice(1, None, 2)
    _put(total, first, carried(gain[first], _take(own, second), _take(own, first)))
    joined = gain[::2].copy()
    joined[:pairs] = gain[first] @ gain[second]
    _put(total, slice(0, None, 2), backwards(joined, _take(total, slice(0, None, 2))))
    between = slice(1, -1, 2)
    _put(total, between, carried(gain[between], _take(total, slice(2, None, 2)), _take(own, between)))
    return total


def _take(changes: Change, rows: slice) -> Change:
    return Change(changes.x[rows], changes.p[rows])


def _put(changes: Change, rows: slice, new: Change) -> None:
    changes.x[rows], changes.p[rows] = new


def _turned(matrices: Floats) -> Floats:
    return matrices.swapaxes(-1, -2)
