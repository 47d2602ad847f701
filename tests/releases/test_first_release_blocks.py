"""What an ECU stored with version 0.1.0 opens whole.

The archive holds a model and, for each precision, that release's manifest, the block that its C saved after ten
seconds, and its estimates and deviations in that step. Never change it.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from command_line import exit_code
from export.ecu import DAMAGED, FOREIGN, RESTORED, Ecu

LEARNED = ["gyro_bias", "load", "drag"]


@pytest.fixture(autouse=True)
def release(tmp_path, monkeypatch):
    zipfile.ZipFile(Path(__file__).with_name("0.1.0-blocks.zip")).extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def stored(precision):
    return json.loads(Path(precision, "block.json").read_text())


def edit_model(old, new):
    text = Path("crane.toml").read_text()
    assert old in text
    Path("crane.toml").write_text(text.replace(old, new))


def generated(*options, out="new"):
    assert exit_code("generate", "crane.toml", "--no-self-test", "--out", out, *options) == 0
    return Ecu(Path(out).resolve())


def assert_takes(ecu, precision, names=LEARNED, tolerance=1e-7):
    block = stored(precision)
    assert ecu.restore(block["words"]) == RESTORED
    found = ecu.first_estimates()
    for name in names:
        value, std = block["estimates"][name]
        assert found[name][0] == pytest.approx(value, rel=tolerance, abs=0)
        assert found[f"{name}_std"][0] == pytest.approx(std, rel=0.01)  # a step adds process noise
    return found


@pytest.mark.parametrize("precision", ["single", "double"])
def test_each_value_and_covariance_comes_back_in_either_precision(precision):
    ecu = generated("--precision", precision, "--previous", "single/manifest.json", "--previous", "double")
    for written, kind in (("single", np.float32), ("double", np.float64)):
        assert_takes(ecu, written, tolerance=0 if precision == "double" else 1e-7)
        words, real = stored(written)["words"], np.float32 if precision == "single" else np.float64
        ecu.switch_on()
        reals = np.array(words[2:-1], "<u4").view(np.dtype(kind).newbyteorder("<")).astype(real)
        assert not np.isin(reals, ecu.memory.view(real)).any()
        ecu.restore(words)
        assert np.isin(reals, ecu.memory.view(real)).all()
        for place in (2, len(words) - 1):
            assert ecu.restore([word ^ (index == place) for index, word in enumerate(words)]) == DAMAGED


def test_without_the_manifest_the_block_is_foreign():
    assert generated().restore(stored("single")["words"]) == FOREIGN


def test_states_are_matched_by_name_when_there_are_more_and_fewer(capsys):
    edit_model('"1 kg", estimate = true', '"1 kg", estimate = true, save = false')
    edit_model('value = "warmth", noise = 0.01', 'value = "warmth", noise = 0.01, bias = 0.5')
    found = assert_takes(generated("--previous", "single", "--estimate", "reach"), "single", ["gyro_bias", "drag"])
    assert "does not save load (kg)" in capsys.readouterr().err
    assert (found["load"][0], found["reach"][0], found["thermometer_bias"][0]) == (1, 1, 0)
    assert [found["load_std"][0], found["thermometer_bias_std"][0]] == pytest.approx([0.2, 0.5], rel=0.01)


def test_the_block_s_length_is_found_though_the_model_has_lost_states():
    edit_model("parameters.drag = { value = 0.2, estimate = true }", "parameters.drag = 0.2")
    edit_model("warmth", "heat")
    assert_takes(generated("--previous", "double"), "double", ["gyro_bias", "load"])


def test_a_value_beyond_a_new_range_comes_back_at_its_end():
    edit_model("value = 0.2, estimate = true", "value = 0.2, estimate = true, range = [0.125, 0.21875]")
    assert assert_takes(generated("--previous", "single"), "single", ["load"])["drag"][0] == 0.21875


def test_generating_over_the_old_bundle_keeps_its_blocks_and_so_do_later_bundles():
    for step in ("0.01", "0.005"):
        assert exit_code("generate", "crane.toml", "--no-self-test", "--out", "single", "--force", "--step", step) == 0
    assert_takes(generated("--previous", "single"), "single")


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        (None, "cannot be read"),
        (lambda text: text[:200], "is not the manifest of a bundle"),
        (lambda text: text.replace('"model_hash": "', '"model_hash": "x'), "model_hash: is not the manifest"),
        (lambda text: text.replace("round_steps", "covariance_steps"), "saved_blocks.json: cannot be read"),
        (lambda text: text.replace("gyro", "a").replace("load", "b").replace("drag", "c"), "saves none"),
    ],
)
def test_a_wrong_manifest_is_refused_and_nothing_is_written(manifest, message, capsys):
    if manifest:
        Path("given.json").write_text(manifest(Path("single/manifest.json").read_text()))
    assert exit_code("generate", "crane.toml", "--out", "new", "--previous", "given.json") != 0
    assert message in capsys.readouterr().err
    assert not Path("new").exists()
