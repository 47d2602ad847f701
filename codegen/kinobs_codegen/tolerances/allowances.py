"""What the tolerances add to an estimate's variance, as a fixed part and a few terms that grow with the motion."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kinobs_codegen.symbolic.vectors import Floats
from kinobs_codegen.tolerances.search import SEARCHED_POINTS, typical
from kinobs_codegen.tolerances.sensitivity import Errors

TIME = "t"
MOST_TERMS = 3
PROPORTIONAL, PARTLY_PROPORTIONAL, IMPORTANT = 0.6, 0.35, 0.2
"""An error goes with a regressor if that explains the first share of its variance over the operating points. The
second is enough for an error that is the third share of all."""
BLIND = 100.0
"""Where the filter's own variance is so many times its usual, as for a reversing trailer, it needs no allowance."""
NOTICEABLE = 0.05
"""Of a variance."""
FIRM = 0.3
"""Of an allowance."""
VIGOUR = 10.0
"""A term counts if it would be noticeable in a motion that is so many times as large as the operating points'."""


class Term(NamedTuple):
    """It adds (share × min(|`along` - centre|, limit))²."""

    along: str
    """The estimate itself, a state, an input or the time."""
    share: float
    centre: float = 0.0
    limit: float = math.inf
    period: float = 0.0
    """If there is one, the difference is taken the shortest way round."""


class Allowance(NamedTuple):
    floor: float
    terms: tuple[Term, ...] = ()
    is_firm: bool = False
    """It comes from stated tolerances or from the sensors, of which logs say little. No setting narrows it."""


class Regressor(NamedTuple):
    values: Floats
    """At each operating point."""
    limit: float = math.inf
    """An error that seems to go with an angle really goes with its sine."""
    period: float = 0.0
    integral: Term | None = None
    """For a speed, its coordinate and where that starts."""


def allowance(errors: Errors, k: int, regressors: Mapping[str, Regressor], firm: list[bool]) -> Allowance | None:
    """For the estimate `k`. Each source's error is regressed on one of these at most."""
    is_seen = errors.reported[:, k] <= BLIND * np.quantile(errors.reported[:, k], 0.25)
    means, squares, reported = errors.means[is_seen, k], errors.squares[is_seen, k], errors.reported[is_seen, k].min()
    regressors = {name: each._replace(values=each.values[is_seen]) for name, each in regressors.items()}
    total, rest, terms = reported + typical(squares.sum(axis=1)), squares.copy(), list[Term]()
    for name, slopes, fit in _regressions(means, squares, regressors, total):
        spread, levels = regressors[name].values - regressors[name].values.mean(), means.mean(axis=0) * (slopes != 0)
        rest += (means - levels - np.outer(spread, slopes)) ** 2 - means**2
        slopes /= np.sqrt(np.clip(fit, PARTLY_PROPORTIONAL, 1))  # least squares understates a slope by this much
        # An error that is nearly proportional to the regressor is taken to be so. Any other keeps its mean.
        mean, limit = float(regressors[name].values.mean()), regressors[name].limit
        is_proportional = np.sum((levels - slopes * mean) ** 2) < levels @ levels / 2
        centre = 0.0 if is_proportional or abs(mean) < spread.std() / 2 else rounded(mean, 4)
        rest += (levels - slopes * (mean - centre)) ** 2
        terms.append(
            Term(
                name, rounded(math.hypot(*slopes)), centre, rounded(limit + abs(mean - centre)), regressors[name].period
            )
        )
    floor = float(typical(rest.sum(axis=1)))
    terms += _drift(errors.drifts[is_seen, k], regressors)
    is_firm = bool(typical(squares) @ firm > FIRM * typical(squares).sum())
    return Allowance(rounded(floor**0.5), tuple(terms), is_firm) if terms or floor > NOTICEABLE * reported else None


def _drift(rates: Floats, regressors: Mapping[str, Regressor]) -> list[Term]:
    """An error that no sensor corrects grows with the way travelled, as far as its rate goes with a speed."""
    speeds, terms = {name: each for name, each in regressors.items() if each.integral}, list[Term]()
    for name, slopes, _ in _regressions(rates, rates**2, speeds, NOTICEABLE * float(np.mean(rates**2))):
        rates = rates - np.outer(speeds[name].values, slopes)
        terms += [way._replace(share=rounded(math.hypot(*slopes))) for way in [speeds[name].integral] if way]
    left = float(typical(np.sum(rates**2, axis=1)))
    return terms + [Term(TIME, rounded(left**0.5))] * (left > 0)


def _regressions(
    means: Floats, squares: Floats, regressors: Mapping[str, Regressor], total: float
) -> list[tuple[str, Floats, Floats]]:
    """The regressors that explain most, each with the slope and the explained share of the sources that go with it."""
    variances, found = squares.mean(axis=0) - means.mean(axis=0) ** 2, list[tuple[str, Floats, Floats]]()
    is_left: NDArray[np.bool_] = np.full(len(variances), len(means) > SEARCHED_POINTS)

    def regression(name: str) -> tuple[Floats, Floats]:
        values = regressors[name].values
        slopes = np.nan_to_num((values - values.mean()) @ means / (len(values) * values.var()), posinf=0, neginf=0)
        fit = np.nan_to_num(slopes**2 * values.var() / variances, posinf=0, neginf=0)
        is_taken = is_left & (fit > np.where(fit * variances > IMPORTANT * total, PARTLY_PROPORTIONAL, PROPORTIONAL))
        return slopes * is_taken, fit * is_taken

    while regressors and len(found) < MOST_TERMS:
        name = max(regressors, key=lambda name: rounded(regression(name)[1] @ variances))
        slopes, fit = regression(name)
        reach = min(VIGOUR, regressors[name].limit / regressors[name].values.std())
        if not reach**2 * (fit @ variances) > NOTICEABLE * VIGOUR * total:
            break
        found.append((name, slopes, fit))
        is_left = is_left & (slopes == 0)
    return found


def rounded(value: float, digits: int = 2) -> float:
    """So that another computer's last digits do not change the C."""
    return float(f"{value:.{digits}g}")
