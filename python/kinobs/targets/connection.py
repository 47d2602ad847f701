"""An observer that runs on a target, fed from the host."""

import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Literal

import numpy as np

from kinobs.support.progress import Progress, silent
from kinobs.support.samples import Estimates, Floats, Samples
from kinobs.support.structs import input_record, output_record, pack, unpack
from kinobs.targets.firmware import building
from kinobs.targets.lines import Line, process_line, serial_line
from kinobs.targets.link import Kind, Link
from kinobs.targets.target import Target, find_target
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.interface import Bundle, Interface

PHASES = ("read inputs", "predict", "update", "write outputs")

_PROTOCOL = 1
_BYTE_ORDERS: dict[bytes, Literal["<", ">"]] = {_PROTOCOL.to_bytes(4, "little"): "<", _PROTOCOL.to_bytes(4, "big"): ">"}
"""By how the firmware writes the protocol's version."""
_IDENTITY = "6I"
_IDENTITY_BYTES = 24
_REFLASH = "Flash what `kinobs firmware` writes for this model, with the same options"


@dataclass(frozen=True)
class Measurement:
    estimates: Estimates
    costs: Floats | None
    """Of each step, in the target's unit. None if its counter does not run."""
    phase_ticks: Floats
    """The sum over all steps for each of `PHASES`. Zero unless the firmware marks them."""
    stack_bytes: int


class Connection:
    """The observer starts from its default parameters, and keeps its state from one replay to the next."""

    def __init__(self, target: Target, interface: Interface, line: Line) -> None:
        self.target, self.interface = target, interface
        self._line, self._link = line, Link(line)
        self._result = np.dtype([("status", "u4"), ("ticks", "u4"), ("outputs", output_record(interface))])
        self.restart()

    @property
    def retries(self) -> int:
        """How often a request had to be sent again."""
        return self._link.retries

    def restart(self) -> None:
        reply = self._link.ask(Kind.START)
        if len(reply) < _IDENTITY_BYTES or reply[:4] not in _BYTE_ORDERS:
            raise KinobsError(f"the firmware is from another version of kinobs. {_REFLASH}", self._line.name)
        self._order = _BYTE_ORDERS[reply[:4]]
        identity = struct.unpack_from(self._order + _IDENTITY, reply)
        _, self._batch, input_bytes, output_bytes, observer_bytes, self._empty_ticks = identity
        self._check_model(reply[_IDENTITY_BYTES:].split(b"\0")[0].decode(errors="replace"))
        if (input_bytes, output_bytes) != (input_record(self.interface).itemsize, self._result["outputs"].itemsize):
            cause = "the firmware lays out its structs differently; compile it without packing"
            raise KinobsError(cause, self._line.name)
        self.struct_bytes = observer_bytes + input_bytes + output_bytes

    def _check_model(self, name_and_hash: str) -> None:
        name, _, model_hash = name_and_hash.partition(" ")
        if model_hash != self.interface.model_hash:
            wanted = f"{self.interface.prefix} ({self.interface.model_hash[:8]})"
            cause = f"the firmware holds another observer: {name} ({model_hash[:8]}), not {wanted}"
            raise KinobsError(f"{cause}. {_REFLASH}", self._line.name)

    def replay(self, samples: Samples, progress: Progress | None = None) -> Estimates:
        return self.measure(samples, progress).estimates

    def measure(self, samples: Samples, progress: Progress | None = None) -> Measurement:
        inputs, results = pack(self.interface, samples), np.empty(len(samples), self._result)
        inputs = inputs.astype(inputs.dtype.newbyteorder(self._order))
        totals, result = struct.Struct(f"{self._order}{len(PHASES)}iII"), self._result.newbyteorder(self._order)
        phase_ticks, stack_bytes = np.zeros(len(PHASES)), 0
        for first in range(0, len(samples), self._batch):
            (progress or silent)(f"Running on {self.target.name}", first / len(samples))
            rows = slice(first, first + self._batch)
            reply = self._link.ask(Kind.STEPS, inputs[rows].tobytes(), results[rows].nbytes)
            *ticks, stack, _ = totals.unpack_from(reply)
            results[rows] = np.frombuffer(reply, result, offset=totals.size)
            phase_ticks += ticks
            stack_bytes = max(stack_bytes, stack)
        estimates = unpack(self.interface, samples.time, results["status"], results["outputs"])
        return Measurement(estimates, self._costs(results["ticks"].astype(float)), phase_ticks, stack_bytes)

    def _costs(self, ticks: Floats) -> Floats | None:
        if not ticks.any():
            return None
        counts, empty = ticks * self.target.count_per_tick, self._empty_ticks * self.target.count_per_tick
        if self.target.counter == "seconds":
            return np.maximum(counts - empty, 0)
        return np.rint(counts) - round(empty) + 1  # the empty step's return was no overhead


@contextmanager
def connect(
    target: str, bundle: Bundle, *, port: str | None = None, optimisation: str = "-O2", compiler: str | None = None
) -> Iterator[Connection]:
    """Build the firmware and start it, or with `port` talk to a board that already holds it."""
    found = find_target(target)
    with ExitStack() as stack:
        if port:
            line = stack.enter_context(serial_line(found, port))
        else:
            build = stack.enter_context(building(found, bundle, optimisation, compiler))
            line = stack.enter_context(process_line(found, build.firmware))
        yield Connection(found, bundle.interface, line)


def replay_on(
    target: str,
    bundle: Bundle,
    samples: Samples,
    *,
    port: str | None = None,
    optimisation: str = "-O2",
    compiler: str | None = None,
    progress: Progress | None = None,
) -> Estimates:
    (progress or silent)(f"Preparing {target}", 0.0)
    with connect(target, bundle, port=port, optimisation=optimisation, compiler=compiler) as connection:
        return connection.replay(samples, progress)
