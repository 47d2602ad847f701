"""The self-test passes on a sound bundle, and fails on a damaged one."""

import re
from dataclasses import replace

import pytest

import kinobs
from export import rigs
from export.test_clean_builds import each_kind
from sketches import sketch
from toolchain import STRICT, run_c

WRONG_TABLE, WRONG_ESTIMATE = 1, 2
PROGRAM = """
#include <stdio.h>
#include <string.h>
#include "M_self_test.h"
int main(void) { M_observer scratch; memset(&scratch, 0xFF, sizeof scratch); printf("%u", M_self_test(&scratch)); }
"""


def faults(bundle, folder, *flags):
    return int(run_c(PROGRAM.replace("M_", f"{bundle.interface.prefix}_"), bundle, folder, *flags))


def damaged(bundle, file, pattern, replacement):
    text, count = re.subn(pattern, replacement, bundle.files[file], count=1)
    assert count
    return replace(bundle, files=bundle.files | {file: text})


@each_kind
def test_a_sound_bundle_passes(kind, tmp_path):
    assert faults(rigs.bundle(*kind), tmp_path) == 0


@pytest.mark.parametrize("steps", [2, 10])
def test_a_multirate_bundle_passes_unless_its_gains_are_wrong(steps, tmp_path):
    model = rigs.model("rich")
    model = model.but(observer=model.observer.but(adaptive=False))
    bundle = kinobs.generate(model, kinobs.Options(step=0.002, covariance_step=0.002 * steps))
    assert bundle.interface.covariance_steps == steps and faults(bundle, tmp_path / "sound") == 0
    broken = damaged(bundle, "rich.c", r"\*= batch->inverse\[j\]", "*= batch->inverse[j] / 2")
    assert faults(broken, tmp_path / "broken") == WRONG_ESTIMATE


@pytest.mark.slow
@pytest.mark.parametrize("name", kinobs.example_names())
def test_every_example_passes_and_builds_without_a_warning(name, tmp_path):
    assert faults(kinobs.generate(name), tmp_path, *STRICT) == 0


@pytest.mark.parametrize(
    ("file", "pattern", "replacement", "expected"),
    [
        ("rich_math.h", r"0\.012271538f", "0.012271539f", WRONG_TABLE),  # one bit, far from any angle that it visits
        ("rich_math.h", r"KO_FMAF\(a, b, c\)", "KO_FMAF(a, b * 1.001f, c)", WRONG_ESTIMATE),
        ("ko_port.h", r"return root;", "return root * (0.0f / 0.0f);", WRONG_ESTIMATE),
        ("rich.c", r"ko_add_noise\(&.*;", "", WRONG_ESTIMATE),
        ("rich.c", r"\.length = 1\.0F", ".length = 1.01F", WRONG_ESTIMATE),
        ("rich.c", r"= inputs->torque", "= -inputs->torque", WRONG_ESTIMATE),
    ],
    ids=["sine table", "multiply-add", "square root", "process noise", "parameter", "input"],
)
def test_damage_is_found(file, pattern, replacement, expected, tmp_path):
    assert faults(damaged(rigs.bundle("rich", "cekf", "single"), file, pattern, replacement), tmp_path) == expected


@pytest.mark.parametrize("kind", [("four_bar", "ukf", "single"), ("four_bar", "cdkf", "double")], ids="-".join)
def test_the_last_number_of_a_fitted_map_is_guarded(kind, tmp_path):
    bundle = damaged(
        rigs.bundle(*kind), "four_bar_model.h", r"(?s)(const ko_real ko_map.*?)(,?\s*\},\s*\};)", r"\1 + 1\2"
    )
    assert faults(bundle, tmp_path) & WRONG_TABLE


def test_a_start_that_cannot_be_recorded_is_an_error_with_a_way_out():
    model = sketch(rigs.BARE + 'outputs.root = "sqrt(angle - 2)"')
    with pytest.raises(kinobs.KinobsError, match="--no-self-test"):
        kinobs.generate(model)
    assert "bare_self_test.c" not in kinobs.generate(model, self_test=False).files
