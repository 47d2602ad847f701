"""How well the logs determine each unknown, and which they leave open."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri, stdtrit

from kinobs.analysis.fitting.likelihood import BLOCKS, Derivatives
from kinobs.support.samples import Floats

CONFIDENCE = 0.95
_PRIOR_SHARE = 0.1
"""An unknown is open if this much of its variance is there only because the prior ends it."""
_SLIGHT = 0.02
"""Of its spread: an unknown that moves less than this with the open ones is not one of them."""


@dataclass(frozen=True)
class OpenGroup:
    """Unknowns that can change together, in `freedoms` independent ways, with little effect on the fit."""

    members: list[int]
    freedoms: int


@dataclass(frozen=True)
class Uncertainty:
    half_widths: Floats
    """Of the confidence intervals, as offsets."""
    open_groups: list[OpenGroup]


def uncertainty(derivatives: Derivatives, count: int) -> Uncertainty:
    """Of the first `count` unknowns, with the others free.

    Fisher's information is right only for white innovations. How far the fit moves when a stretch of the logs is left
    out does not rest on that, but is itself noisy. The wider of the two intervals counts.
    """
    information = derivatives.informations.sum(axis=0) + np.eye(derivatives.gradients.shape[1])
    covariance = np.linalg.inv(information)
    from_prior = covariance @ covariance
    level = (1 + CONFIDENCE) / 2
    if_white = ndtri(level) * np.sqrt(np.diag(covariance))
    as_seen = stdtrit(BLOCKS - 1, level) * np.sqrt(_jackknife(derivatives, information) + np.diag(from_prior))
    own = np.s_[:count, :count]
    return Uncertainty(np.maximum(if_white, as_seen)[:count], _open_groups(covariance[own], from_prior[own]))


def _jackknife(derivatives: Derivatives, information: Floats) -> Floats:
    """The variances, from one scoring step for each block left out."""
    deviations = derivatives.gradients - derivatives.gradients.mean(axis=0)
    moves = np.linalg.solve(information - derivatives.informations, deviations[..., None])[..., 0]
    return (BLOCKS - 1) * moves.var(axis=0)


def _open_groups(covariance: Floats, from_prior: Floats) -> list[OpenGroup]:
    shares = np.diag(from_prior)
    is_open = (shares > _PRIOR_SHARE * np.diag(covariance)) & (shares > _SLIGHT**2)
    indices = np.flatnonzero(is_open)
    if not len(indices):
        return []
    are_linked = np.abs(from_prior) > 0.2 * np.sqrt(np.outer(shares, shares))
    count, labels = connected_components(are_linked[np.ix_(indices, indices)], directed=False)
    return [_group(covariance, indices[labels == label]) for label in range(count)]


def _group(covariance: Floats, members: NDArray[np.intp]) -> OpenGroup:
    variances = np.linalg.eigvalsh(covariance[np.ix_(members, members)])
    return OpenGroup(members.tolist(), max(1, int(np.count_nonzero(variances > _PRIOR_SHARE))))
