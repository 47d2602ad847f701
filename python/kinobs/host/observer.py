"""The generated C, compiled and driven through cffi."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from cffi import FFI
from numpy.typing import ArrayLike, NDArray

from kinobs.support import structs
from kinobs.support.samples import Estimates, Floats, Samples
from kinobs_codegen.errors import KinobsError, unknown
from kinobs_codegen.interface import Interface, Signal

_DECLARATIONS = """
size_t kb_size(void);
void kb_init(void *, const void *);
void kb_reset(void *, const void *);
uint32_t kb_step(void *, const void *, void *);
void kb_replay(void *, size_t, const void *, void *, void *, void *, void *);
void kb_probe(void *, const void *, const void *, uint32_t, void *);
_Bool kb_get_origin(const void *, void *);
_Bool kb_set_origin(void *, const void *);
size_t kb_record_size(void);
void kb_record_steps(void *, size_t, const void *, void *, void *);
void kb_report(const void *, size_t, const void *, const void *, void *);
"""


class _StepTuple(NamedTuple):
    status: int
    values: NDArray[np.floating]
    stds: NDArray[np.floating]


class Step(_StepTuple):
    """Unpacks as `status, values, stds`. The arrays are a row of those of `Estimates`."""

    valid: NDArray[np.bool_]
    faults: NDArray[np.bool_]


class Origin(NamedTuple):
    """A point of WGS 84, in degrees and metres, and where it lies in the model."""

    latitude: float
    longitude: float
    height: float = 0.0
    east: float = 0.0
    north: float = 0.0
    up: float = 0.0


@dataclass(frozen=True)
class Beliefs:
    """States less their whole turns, and covariances, a row for each step."""

    x: Floats
    p: Floats


@dataclass(frozen=True)
class Trace:
    """What the filter did inside. Innovations are NaN where a sensor had no usable sample."""

    estimates: Estimates
    innovations: Floats
    variances: Floats
    posteriors: Beliefs | None
    predictions: Beliefs | None
    """Each made from its step's posterior, for the step after."""


@cache
def _ffi() -> Any:
    ffi = FFI()
    ffi.cdef(_DECLARATIONS)
    return ffi


@cache
def _open(library: Path) -> Any:
    return _ffi().dlopen(str(library))


def pointer(array: NDArray[Any] | None) -> Any:
    return _ffi().NULL if array is None else _ffi().from_buffer(array)


class Observer:
    """One running observer. Each call goes on from where the last one ended."""

    def __init__(self, interface: Interface, library: Path) -> None:
        self.interface, self.library, self._c = interface, library, _open(library)
        self._real = structs.real_type(interface)
        self._memory = np.zeros(self._c.kb_size() // 8 + 1, np.float64)
        self._handle = pointer(self._memory)
        self._parameters = self._memory.view(self._real)[: len(interface.parameters)]  # the struct's first member
        self._parameters[:] = [signal.value for signal in interface.parameters]
        inputs, outputs = np.zeros(1, structs.input_record(interface)), np.zeros(1, structs.output_record(interface))
        self._inputs, self._sensors, self._fresh = (inputs[name][0] for name in ("inputs", "sensors", "fresh"))
        self._tags, self._whole_degrees = inputs["tags"][0], inputs["e7"][0]
        self._inputs[:] = [signal.value for signal in interface.inputs]
        self._values, self._stds = outputs["estimates"][0].T
        self._valid, self._faults = outputs["valid"][0], outputs["faults"][0]
        self._step_arguments = self._handle, pointer(inputs), pointer(outputs)
        self.reset()

    @property
    def parameters(self) -> dict[str, float]:
        return dict(zip((signal.name for signal in self.interface.parameters), self._parameters.tolist(), strict=True))

    def set(self, values: Mapping[str, float]) -> None:
        """Change tunable parameters and noise settings, from the next step (if multirate, covariance step) on."""
        for name, value in values.items():
            self._parameters[_index(name, self.interface.parameters, "parameter or setting")] = value

    def reset(self, state: Mapping[str, float] | ArrayLike | None = None) -> None:
        """Start again, as if new or from `state`. States that a mapping leaves out take their initial values."""
        if state is None:
            self._c.kb_init(self._handle, pointer(self._parameters.copy()))
            return
        values = np.array([self.parameters[f"{signal.name}_initial"] for signal in self.interface.states], self._real)
        if isinstance(state, Mapping):
            values[[_index(name, self.interface.states, "state") for name in state]] = list(state.values())
        else:
            values[:] = state
        self._c.kb_reset(self._handle, pointer(values))

    @property
    def origin(self) -> Origin | None:
        """From which the receivers' fixes count. While it is None, the next fix gives it."""
        record = self._origin_record()
        if not (self.interface.receivers and self._c.kb_get_origin(self._handle, pointer(record))):
            return None
        return Origin(*(record["e7"][0] / 1e7).tolist(), *record["reals"][0].tolist())

    @origin.setter
    def origin(self, origin: Origin | None) -> None:
        if not self.interface.receivers:
            raise KinobsError("this observer has no receiver of latitudes and longitudes", "origin")
        record, rest = self._origin_record(), np.zeros(2)
        if origin is not None:
            rest, record["e7"] = structs.split_degrees(np.array(origin[:2], float), [0, 1])
            record["reals"] = Origin(*origin)[2:]
        if not (np.abs(rest).max() < 1 and self._c.kb_set_origin(self._handle, pointer(origin and record))):
            raise KinobsError(f"{tuple(origin or ())} is no place on Earth", "origin")

    def _origin_record(self) -> NDArray[np.void]:
        return np.zeros(1, np.dtype([("e7", np.int32, (2,)), ("reals", self._real, (4,))], align=True))

    def step(
        self,
        sensors: ArrayLike,
        inputs: ArrayLike | None = None,
        fresh: ArrayLike = True,
        tags: ArrayLike | None = None,
    ) -> Step:
        """One step. The arrays follow the interface's `given_sensors`, `inputs` and `tags`; those left out are held."""
        if self.interface.receivers:
            sensors, self._whole_degrees[...] = structs.split_degrees(np.array(sensors, float), self.interface.degrees)
        if tags is not None:
            self._tags[...] = tags
        self._sensors[...] = sensors
        self._fresh[...] = fresh
        if inputs is not None:
            self._inputs[...] = inputs
        step = Step(self._c.kb_step(*self._step_arguments), self._values.copy(), self._stds.copy())
        step.valid, step.faults = self._valid.copy(), self._faults.copy()
        return step

    def replay(self, samples: Samples) -> Estimates:
        return self._replay(samples, None, None)

    def trace(self, samples: Samples, *, beliefs: bool = False) -> Trace:
        count, states = len(samples), len(self.interface.states)
        pairs = np.empty((count, len(self.interface.sensors), 2), self._real)
        records = np.zeros((count, 2, states + 1, states), self._real) if beliefs else None
        estimates = self._replay(samples, pairs, records)
        pairs = np.where((samples.fresh & np.isfinite(samples.sensors))[..., None], pairs.astype(float), np.nan)
        found = [None if records is None else beliefs_in(records[:, which].astype(float)) for which in (0, 1)]
        return Trace(estimates, pairs[..., 0], pairs[..., 1], *found)

    def probe(self, state: ArrayLike, inputs: ArrayLike, steps: int = 0) -> dict[str, Floats]:
        """What the model's kernels give at a state: see `kb_probing` in binding.c. This resets the observer."""
        n, m = len(self.interface.states), len(self.interface.sensors)
        k = len(self.interface.estimates) - n
        shapes = {"change": (n,), "expected": (m,), "outputs": (k or 1,), "transition": (n, n), "jacobian": (m, n)}
        shapes |= {"gradients": (k or 1, n), "margins": (2,)}
        record = np.zeros(1, [(name, self._real, shape) for name, shape in shapes.items()])
        x, u = np.empty(n, self._real), np.empty(len(self.interface.inputs), self._real)
        x[:], u[:] = state, inputs
        self._c.kb_probe(self._handle, pointer(x), pointer(u), steps, pointer(record))
        found = {name: record[name][0].astype(float) for name in shapes}
        return found | {
            "transition": found["transition"].T,
            "outputs": found["outputs"][:k],
            "gradients": found["gradients"][:k],
        }

    def _replay(self, samples: Samples, innovations: NDArray[Any] | None, beliefs: NDArray[Any] | None) -> Estimates:
        inputs, status = structs.pack(self.interface, samples), np.empty(len(samples), np.uint32)
        outputs = np.empty(len(samples), structs.output_record(self.interface))
        self._c.kb_replay(self._handle, len(samples), *map(pointer, (inputs, outputs, status, innovations, beliefs)))
        return structs.unpack(self.interface, samples.time, status, outputs)


def _index(name: str, signals: tuple[Signal, ...], kind: str) -> int:
    names = [signal.name for signal in signals]
    if name not in names:
        raise unknown(kind, name, names)
    return names.index(name)


def beliefs_in(records: Floats) -> Beliefs:
    upper = np.triu(records[:, 1:])
    return Beliefs(records[:, 0], upper + np.triu(upper, 1).swapaxes(1, 2))
