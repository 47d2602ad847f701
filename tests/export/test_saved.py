"""What an observer has learned, across a key cycle."""

import hashlib
import zlib

import numpy as np
import pytest

import kinobs
from export import rigs
from export.ecu import DAMAGED, FOREIGN, RESTORED, Ecu
from kinobs.simulation import true_motion
from sketches import sketch


@pytest.fixture(scope="module")
def truth():
    return true_motion(rigs.model("rich"))


@pytest.fixture(scope="module", params=[("rich", "cekf", "single"), ("rich", "ssukf", "double")], ids="-".join)
def first_drive(request, truth, tmp_path_factory):
    ecu = Ecu.of(rigs.bundle(*request.param), tmp_path_factory.mktemp("ecu"))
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
    is_double = ecu.interface.precision == "double"
    identity = hashlib.sha256(b'[["drag", ""], ["gyro_bias", "rad/s"]]').hexdigest()[:8]
    assert (block[0], block[1]) == (0x6B6F0102 if is_double else 0x6B6F0002, int(identity, 16))
    assert len(block) == (14 if is_double else 8)
    for checksum in (7, -1):
        assert block[checksum] == zlib.crc32(block[:checksum].astype("<u4").tobytes())
    drag, drag_variance, bias, covariance, bias_variance = block[2:7].view(np.float32)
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
        is_precision = (word, bit) == (0, 8)
        assert ecu.call("restore", flipped) == (FOREIGN if word < 2 and not is_precision else DAMAGED)
    for blank in (0, 0xFFFFFFFF):
        assert ecu.call("restore", np.full_like(block, blank)) == FOREIGN
    assert np.array_equal(ecu.memory, before)


def test_the_values_come_back_to_the_observer_s_precision(first_drive):
    ecu, first, block = first_drive
    assert ecu.restore(block) == RESTORED
    assert ecu.first_estimates()["drag"][0] == pytest.approx(first["drag"][-1], rel=1e-14, abs=0)


def assert_learned(ecu, first, names):
    found = ecu.first_estimates()
    for name in names:
        assert found[name][0] == pytest.approx(first[name][-1], rel=1e-7)
        assert found[f"{name}_std"][0] == pytest.approx(first[f"{name}_std"][-1], rel=0.01)


def test_the_block_outlasts_another_filter_integrator_precision_and_length(first_drive, tmp_path):
    ecu, first, block = first_drive
    precision = "double" if ecu.interface.precision == "single" else "single"
    options = kinobs.Options(filter="ekf", integrator="euler", precision=precision, values={"length": 1.1})
    other = Ecu.of(kinobs.generate(rigs.model("rich"), options, self_test=False), tmp_path)
    assert other.restore(block) == RESTORED
    assert_learned(other, first, ["drag", "gyro_bias"])


@pytest.mark.parametrize(
    ("change", "name"), [(("drag", "friction"), "friction"), (("value = 0.2", 'value = "0.2 N m s"'), "drag")]
)
def test_another_name_or_unit_is_foreign_unless_the_earlier_bundle_is_given(change, name, truth, tmp_path):
    old, model = Ecu.of(rigs.bundle("rich", "cekf", "single"), tmp_path / "old"), sketch(rigs.RICH.replace(*change))
    old.switch_on()
    first, block = old.drive(truth.samples()), old.save()
    assert Ecu.of(kinobs.generate(model, self_test=False), tmp_path / "plain").restore(block) == FOREIGN
    with pytest.warns(UserWarning, match="does not save drag"):
        new = Ecu.of(kinobs.generate(model, self_test=False, previous=[tmp_path / "old"]), tmp_path / "new")
    assert new.restore(block) == RESTORED
    assert_learned(new, first, ["gyro_bias"])
    assert new.first_estimates()[name][0] == np.float32(0.2)


def test_a_converging_filter_leaves_the_old_block(first_drive, truth):
    ecu, _, block = first_drive
    ecu.switch_on()
    ecu.drive(truth.samples()[:5])
    kept = block.copy()
    assert not ecu.call("save", kept)
    assert np.array_equal(kept, block)


def test_an_observer_that_learns_nothing_has_the_same_calls(tmp_path):
    ecu = Ecu.of(rigs.bundle("bare", "ekf", "single"), tmp_path)
    ecu.switch_on()
    ecu.drive(true_motion(rigs.model("bare"), duration=5).samples())
    assert len(block := ecu.save()) == 3
    assert ecu.call("restore", block) == RESTORED
