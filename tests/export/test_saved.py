"""What an observer has learned, across a key cycle."""

import zlib

import numpy as np
import pytest
from cffi import FFI

import kinobs
from export import rigs
from kinobs.simulation import true_motion
from kinobs.support import structs
from toolchain import sources_of, succeed

RESTORED, FOREIGN, DAMAGED = 0, 1, 2
ROOM = 4096
DECLARATIONS = """
extern char M_default_parameters[];
void M_init(void *, void *);
uint32_t M_step(void *, void *, void *);
bool M_save(void *, void *);
uint32_t M_restore(void *, void *);
"""


class Ecu:
    def __init__(self, bundle, folder):
        self.interface, self._ffi = bundle.interface, FFI()
        succeed("gcc", "-shared", "-fPIC", *sources_of(bundle, folder), "-lm", "-o", folder / "ecu.so")
        self._ffi.cdef(DECLARATIONS.replace("M_", f"{self.interface.prefix}_"))
        self._library, self.memory = self._ffi.dlopen(str(folder / "ecu.so")), np.zeros(ROOM, np.uint64)

    def call(self, name, *arrays):
        function = getattr(self._library, f"{self.interface.prefix}_{name}")
        return function(*(self._ffi.from_buffer(each) for each in (self.memory, *arrays)))

    def switch_on(self):
        self.memory[:] = 0
        self.call("init", self._ffi.buffer(getattr(self._library, f"{self.interface.prefix}_default_parameters"), 1))

    def drive(self, samples):
        inputs, outputs = (
            structs.pack(self.interface, samples),
            np.zeros(len(samples), structs.output_record(self.interface)),
        )
        status = [self.call("step", inputs[k : k + 1], outputs[k : k + 1]) for k in range(len(samples))]
        return structs.unpack(self.interface, samples.time, np.array(status), outputs)

    def save(self):
        block = np.zeros(64, "<u4")
        return np.trim_zeros(block, "b") if self.call("save", block) else None


@pytest.fixture(scope="module")
def truth():
    return true_motion(rigs.model("rich"))


@pytest.fixture(scope="module", params=[("rich", "cekf", "single"), ("rich", "ssukf", "double")], ids="-".join)
def first_drive(request, truth, tmp_path_factory):
    ecu = Ecu(rigs.bundle(*request.param), tmp_path_factory.mktemp("ecu"))
    ecu.switch_on()
    return ecu, ecu.drive(truth.samples()), ecu.save()


def test_the_next_drive_starts_with_what_was_learned(first_drive, truth):
    ecu, first, block = first_drive
    ecu.switch_on()
    assert ecu.call("restore", block) == RESTORED
    second = ecu.drive(truth.samples()[:20])
    for name, true in (("drag", 0.26), ("gyro_bias", truth.true_values()["gyro_bias"][0])):
        assert second[name][0] == pytest.approx(first[name][-1], abs=0.01 * float(first[f"{name}_std"][-1]))
        assert second[f"{name}_std"][0] == pytest.approx(first[f"{name}_std"][-1], rel=0.01)
        assert np.abs(second[name] - true).max() < 3 * first[f"{name}_std"][-1] < abs(first[name][0] - true)
    assert second["angle_std"][0] == first["angle_std"][0]


def test_the_block_is_as_documented(first_drive):
    ecu, first, block = first_drive
    assert (block[0], block[1]) == (0x6B6F0001, int(ecu.interface.model_hash[:8], 16))
    assert block[-1] == zlib.crc32(block[:-1].tobytes())
    bias, bias_variance, drag, covariance, drag_variance = block[2:-1].view(structs.real_type(ecu.interface))
    expected = [first[name][-1] for name in ("gyro_bias", "gyro_bias_std", "drag", "drag_std")]
    assert [bias, bias_variance**0.5, drag, drag_variance**0.5] == pytest.approx(expected, rel=0.01)
    assert 0 < covariance**2 < bias_variance * drag_variance


def test_every_flipped_bit_is_refused_and_changes_nothing(first_drive):
    ecu, _, block = first_drive
    ecu.switch_on()
    before = ecu.memory.copy()
    for word, bit in np.ndindex(len(block), 32):
        flipped = block.copy()
        flipped[word] ^= np.uint32(1 << bit)
        assert ecu.call("restore", flipped) == (FOREIGN if word < 2 else DAMAGED)
    for blank in (0, 0xFFFFFFFF):
        assert ecu.call("restore", np.full_like(block, blank)) == FOREIGN
    assert np.array_equal(ecu.memory, before)


def test_another_observer_s_block_is_refused(first_drive, tmp_path):
    ecu, _, block = first_drive
    options = kinobs.Options(filter=ecu.interface.filter, precision=ecu.interface.precision, values={"length": 1.1})
    other = Ecu(kinobs.generate(rigs.model("rich"), options), tmp_path)
    other.switch_on()
    assert other.call("restore", block) == FOREIGN


def test_a_converging_filter_leaves_the_old_block(first_drive, truth):
    ecu, _, block = first_drive
    ecu.switch_on()
    ecu.drive(truth.samples()[:5])
    kept = block.copy()
    assert not ecu.call("save", kept)
    assert np.array_equal(kept, block)


def test_an_observer_that_learns_nothing_has_the_same_calls(tmp_path):
    ecu = Ecu(rigs.bundle("bare", "ekf", "single"), tmp_path)
    ecu.switch_on()
    ecu.drive(true_motion(rigs.model("bare"), duration=5).samples())
    assert len(block := ecu.save()) == 3
    assert ecu.call("restore", block) == RESTORED
