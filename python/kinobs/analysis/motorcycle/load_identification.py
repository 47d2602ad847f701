"""Reverse load identification: the drive under which a rig repeats responses that were recorded elsewhere."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.signal.windows import tukey

from kinobs.analysis.motorcycle.rig import DurabilityRig
from kinobs.assemblies.vehicles.motorcycle.mounts import ACTUATORS
from kinobs.simulation import Columns
from kinobs.support.progress import Progress, silent
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.symbolic.vectors import Floats

FADE, REST = 0.5, 1.0
"""In seconds: the targets fade in and out, and the drive begins and ends this much outside them."""
REGULARISATION = 1e-3
"""Ways of driving that the responses show less than this share of are left out."""


@dataclass(frozen=True, eq=False)
class Identified:
    """The columns begin `REST` before the targets do, and end as much after them."""

    drive: Columns
    targets: Columns
    """Faded and limited to the band."""
    responses: Columns
    errors: list[dict[str, float]]
    """For each iteration, each response's RMS error over its target's RMS, in the band and while the targets last."""
    has_converged: bool


def identify_loads(
    rig: DurabilityRig,
    targets: Mapping[str, Floats],
    *,
    band: tuple[float, float] = (0.5, 50.0),
    tolerance: float = 0.05,
    iterations: int = 10,
    progress: Progress | None = None,
) -> Identified:
    """The targets have a sample for each of the rig's steps. Each iteration is one run of the rig.

    The drive changes by the rig's inverse frequency response times the error, and by less after a change for the worse.
    """
    if iterations < 1 or not tolerance > 0:
        raise KinobsError("needs one or more iterations, and a tolerance above zero")
    names, spectrum = list(targets), _Spectrum(rig.step, _padded(targets, rig.step), band)
    wanted = spectrum.limited(spectrum.signals)
    recorded = slice(round(REST / rig.step), -round(REST / rig.step))
    sizes = _rms(wanted[recorded])
    inverse = _inverse(rig.frequency_response(names, spectrum.frequencies[spectrum.inside]) / sizes[:, None])
    best, gain, errors = _Trial(np.zeros((len(wanted), len(ACTUATORS))), 0 * wanted, np.ones(len(names))), 1.0, []
    for index in range(iterations):
        (progress or silent)("Iterating", index / iterations)
        drive = best.drive + gain * spectrum.filtered((wanted - best.responses) / sizes, inverse)
        played = rig.play(dict(zip(ACTUATORS, drive.T, strict=True)))
        responses = spectrum.limited(np.column_stack([played[name] - played[name][0] for name in names]))
        trial = _Trial(drive, responses, _rms((wanted - responses)[recorded]) / sizes)
        errors.append(dict(zip(names, trial.errors.tolist(), strict=True)))
        if has_converged := bool(trial.errors.max() <= tolerance):
            best = trial
            break
        best, gain = (trial, gain) if _rms(trial.errors) < _rms(best.errors) else (best, gain / 2)
    tables = ((ACTUATORS, best.drive), (names, wanted), (names, best.responses))
    drives, faded, found = (dict(zip(keys, table.T, strict=True)) for keys, table in tables)
    return Identified(drives, faded, found, errors, has_converged)


@dataclass(frozen=True, eq=False)
class _Trial:
    drive: Floats
    responses: Floats
    errors: Floats


class _Spectrum:
    """Filters columns that are at rest at both ends."""

    def __init__(self, step: float, signals: Floats, band: tuple[float, float]) -> None:
        if not 0 < 2 * band[0] <= band[1] < 0.4 / step:
            raise KinobsError(f"needs an octave or more between 0 and {0.4 / step:g} Hz", "band")
        self.signals, self.frequencies = signals, fft.rfftfreq(len(signals), step)
        low, high = band
        # Soft edges ring less.
        self._weights = (
            np.sin(np.pi / 2 * np.interp(self.frequencies, [low / 2, low, high, 1.25 * high], [0, 1, 1, 0])) ** 2
        )
        self.inside = self._weights > 0
        self._ends = tukey(len(signals), REST / step / len(signals))[:, None]

    def limited(self, columns: Floats) -> Floats:
        return fft.irfft(self._weights[:, None] * fft.rfft(columns, axis=0), len(columns), axis=0)

    def filtered(self, columns: Floats, matrices: Floats) -> Floats:
        """By a matrix for each frequency inside the band; the result starts and ends at zero."""
        spectra = np.zeros((len(self.frequencies), matrices.shape[1]), complex)
        spectra[self.inside] = np.einsum("fij,fj->fi", matrices, fft.rfft(columns, axis=0)[self.inside])
        return self._ends * fft.irfft(spectra, len(columns), axis=0)


def _padded(targets: Mapping[str, Floats], step: float) -> Floats:
    if len(lengths := {len(column) for column in targets.values()}) != 1 or min(lengths) * step < 4 * FADE:
        raise KinobsError(f"needs responses of one length, and of {4 * FADE:g} s or more", "targets")
    for name, column in targets.items():
        if not (np.isfinite(column).all() and np.ptp(column) > 0):
            raise KinobsError("must be finite, and must vary", f"targets.{name}")
    table = np.column_stack(list(targets.values()))
    faded = (table - table.mean(axis=0)) * tukey(len(table), 2 * FADE / step / len(table))[:, None]
    return np.pad(faded, [(round(REST / step),) * 2, (0, 0)])


def _inverse(matrices: Floats) -> Floats:
    left, sizes, right = np.linalg.svd(matrices, full_matrices=False)
    inverted = sizes / (sizes**2 + (REGULARISATION * sizes[:, :1]) ** 2)
    return np.einsum("fki,fk,fjk->fij", right.conj(), inverted, left.conj())


def _rms(columns: Floats) -> Floats:
    return np.sqrt(np.mean(columns**2, axis=0))
