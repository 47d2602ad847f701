import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kinobs import KinobsError, assemble, simulate
from kinobs.assemblies.tyres.ellipse import FrictionEllipse
from kinobs.assemblies.tyres.magic_formula import MagicFormula
from kinobs.assemblies.tyres.motorcycle_formula import PUBLISHED, MotorcycleFormula
from kinobs.assemblies.tyres.slip_law import Slip
from kinobs.assemblies.tyres.tir import read_tir
from kinobs.loading.modelfile import read_tables
from support import shared_file

TABULATED = [
    "tir-externdata/sample",
    "tir-mfeval/MagicFormula61_Parameters",
    "tir-mfeval/MagicFormula52_Parameters",
    "tir-chrono/mf_185_80R14",
]
SMALL_FILE = """[UNITS]
LENGTH = 'meter'
[MODEL]
FITTYP = 61  $ a remark
[DIMENSION]
UNLOADED_RADIUS = 0.3
[VERTICAL]
FNOMIN = 4.0e+003
[LONGITUDINAL_COEFFICIENTS]
PCX1 = 1.5
PDX1 = 1.1
PKX1 = 20
[LATERAL_COEFFICIENTS]
PCY1 = 1.3
PDY1 = 0.9
PKY1 = -15
PKY2 = 1
"""
ELLIPSE = FrictionEllipse((1.2, 1.0), 20, 12, 0.8, trail=0.02)


def assert_matches(law, slips, table):
    grips = [law.grip(Slip(*row)) for row in slips]
    found = np.array([[float(grip.fx), float(grip.fy), float(grip.mz)] for grip in grips])
    expected = table[["Fx_N", "Fy_N", "Mz_Nm"]].to_numpy()
    errors = np.abs(found - expected).max(axis=0) / np.abs(expected).max(axis=0)
    print("Fx, Fy and Mz, as shares of their peaks:", errors)
    assert np.all(errors < [1e-6, 1e-6, 0.05])


def small_tyre(tmp_path, text=SMALL_FILE):
    (tmp_path / "tyre.tir").write_text(text)
    return MagicFormula(read_tir(tmp_path / "tyre.tir"))


@pytest.mark.parametrize("name", TABULATED)
def test_the_magic_formula_matches_its_tables(name):
    table = pd.read_csv(shared_file(f"data/models/{name}.expected.csv"))
    law = MagicFormula(read_tir(shared_file(f"data/models/{name}.tir")))
    assert_matches(law, table.to_numpy()[:, :4], table)


@pytest.mark.parametrize(("name", "size"), [("front_120_70", "120/70"), ("rear_180_55", "180/55")])
def test_the_motorcycle_form_matches_its_table(name, size):
    table = pd.read_csv(shared_file("data/models/sharp-2004-gsxr1000/tyres.expected.csv")).query("tyre == @name")
    slips = table[["Fz_N", "kappa", "beta", "gamma_rad"]].to_numpy() * [1, 1, -1, -1]
    assert_matches(MotorcycleFormula(PUBLISHED[size]), slips, table)


@pytest.mark.parametrize(("size", "length"), [("120/70", 0.2147), ("180/55", 0.2118)])
def test_the_motorcycle_form_has_its_relaxation_length(size, length):
    _, found = MotorcycleFormula(PUBLISHED[size]).relaxation_lengths(Slip(1500, 0, 0, 0, speed=20))
    assert found == pytest.approx(length, abs=5e-5)


def test_a_file_with_tables_and_a_vendors_section_is_read():
    file = read_tir(shared_file("data/models/tir-chrono/335_65R22_5_G275MSA_70psi.tir"))
    assert (file.version, file.FNOMIN, file.VERTICAL_STIFFNESS, file.PKY4, file.LKYC) == (52, 24046, 644520, 2, 1)


def test_scale_factors_scale_the_peak_and_the_stiffness(tmp_path):
    law = small_tyre(tmp_path, SMALL_FILE + "[SCALING_COEFFICIENTS]\nLMUY = 0.5\nLKX = 2\n")
    sides = [-float(law.grip(Slip(4000, 0, angle, 0)).fy) for angle in np.linspace(0, 0.5, 200)]
    assert max(sides) == pytest.approx(0.5 * 0.9 * 4000, rel=1e-4)
    assert float(law.grip(Slip(4000, 1e-6, 0, 0)).fx) == pytest.approx(2 * 20 * 4000 * 1e-6, rel=1e-6)


def test_a_lifted_tyre_has_no_grip(tmp_path):
    for law in (small_tyre(tmp_path), MotorcycleFormula(PUBLISHED["120/70"]), ELLIPSE):
        assert [float(part) for part in law.grip(Slip(0, 0.1, 0.1, 0.3, 10))] == pytest.approx([0] * 5, abs=1e-6)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("PDX1 = 1.1", "PDX1 = 1,1", "line 11: PDX1 needs a finite number, not '1,1'"),
        ("PDX1 = 1.1", "PDX1 = nan", "line 11: PDX1 needs a finite number"),
        ("PDX1 = 1.1", "PDX1 1.1", "line 11: expected NAME = VALUE"),
        ("PDX1 = 1.1", "PDX1 = 1.1\nPDX1 = 1.2", "line 12: PDX1 has another value on line 11"),
        ("PKY1 = -15\nPKY2 = 1\n", "", "lacks PKY1, PKY2"),
        ("PKY1 = -15", "PKY1 = 0", "line 16: PKY1 cannot be zero"),
        ("4.0e+003", "-4000", "line 8: FNOMIN must be above zero"),
        ("'meter'", "'mm'", "line 2: LENGTH is in 'mm'"),
        ("FITTYP = 61", "FITTYP = 70", "line 4: FITTYP is 70"),
        ("[VERTICAL]", "[VERTICAL", "line 7: the section heading"),
        (SMALL_FILE, "\0\1\2", "no Magic Formula file"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(tmp_path, old, new, message):
    with pytest.raises(KinobsError, match=rf"tyre\.tir: .*{message}"):
        small_tyre(tmp_path, SMALL_FILE.replace(old, new))


@given(st.floats(-5, 5), st.floats(-1.5, 1.5), st.floats(-1, 1))
def test_the_simple_tyre_stays_inside_its_ellipse(ratio, angle, camber):
    grip = ELLIPSE.grip(Slip(1000, ratio, angle, camber))
    assert np.hypot(grip.fx / 1200, grip.fy / 1000) <= 1 + 1e-12


def test_the_simple_tyre_is_linear_at_first_and_reaches_its_ellipse():
    grip = ELLIPSE.grip(Slip(1000, 1e-3, 1e-3, 0.01))
    assert (grip.fx, grip.fy, grip.mz) == pytest.approx((20, -12 - 8, 0.02 * 12), rel=1e-5)
    assert ELLIPSE.grip(Slip(1000, -1, 0, 0)).fx == pytest.approx(-1200, rel=1e-4)


def test_a_car_stands_and_drives_on_the_tyres_of_a_file():
    tables = read_tables("car")
    file = shared_file("data/models/tir-externdata/sample.tir")
    tables["assemblies"]["tyre"] = {"type": "tir", "file": str(file), "radius": tables["assemblies"]["tyre"]["radius"]}
    log = simulate(assemble(tables), duration=1.0)
    assert log["ref_speed"][-1] > 1
    assert np.ptp(log["ref_chassis_z"]) < 0.03


def shared_tyre(name):
    return MagicFormula(read_tir(shared_file(f"data/models/{name}.tir")))


@pytest.mark.parametrize("name", ["Sedan_Pac02Tire", "335_65R22_5_G275MSA_70psi"])
def test_by_the_friction_ellipse_a_locked_wheel_pulls_against_its_sliding(name):
    law = shared_tyre(f"tir-chrono/{name}")
    rolling, locked = (law.grip(Slip(law.file.FNOMIN, ratio, 0.1, 0)) for ratio in (0, -1))
    assert abs(locked.fy) < 0.25 * abs(rolling.fy) and abs(locked.fy / locked.fx) == pytest.approx(0.1, abs=0.05)


def test_the_friction_ellipse_has_the_form_that_chrono_gives_it(tmp_path):
    law, ratio, angle = small_tyre(tmp_path), 0.06, 0.08
    along, across = law.grip(Slip(4000, ratio, 0, 0)).fx / 4000, -law.grip(Slip(4000, 0, angle, 0)).fy / 4000
    tangent, grip = np.sin(angle) / ratio, law.grip(Slip(4000, ratio, angle, 0))
    expected = 4000 / np.hypot(1 / along, tangent / 0.9), -4000 * tangent / np.hypot(1 / 1.1, tangent / across)
    assert (grip.fx, grip.fy) == pytest.approx(expected)


def test_a_key_is_checked_only_if_a_formula_uses_it(tmp_path):
    assert shared_tyre("tir-chrono/HMMWV_pacejka").grip(Slip(4850, 0.1, 0, 0)).fx > 3000
    with pytest.raises(KinobsError, match=r"tyre\.tir: line 18: PEY1 needs a finite number"):
        small_tyre(tmp_path, SMALL_FILE + "PEY1 = low\n").grip(Slip(4000, 0, 0, 0))


def test_the_carcass_s_stiffness_changes_with_the_load(tmp_path):
    carcass = "[STRUCTURAL]\nLONGITUDINAL_STIFFNESS = 4e5\nLATERAL_STIFFNESS = 1e5\nPCFX1 = 0.2\nPCFY2 = -0.4\n"
    lengths = small_tyre(tmp_path, SMALL_FILE + carcass).relaxation_lengths(Slip(6000, 0, 0, 0))
    assert lengths == pytest.approx((20 * 6000 / 4.4e5, 15 * 4000 * np.sin(2 * np.arctan(1.5)) / 0.9e5))


def test_a_wheel_rolls_freely_on_its_effective_radius():
    file, load = shared_file("data/models/tir-chrono/Sedan_Pac02Tire.tir"), 400 * 9.81
    centre = [0, 0, 0.344 - load / 280835.2941]
    tables = {
        "gravity": [0, 0, -9.81],
        "bodies": {"hub": {"mass": 0}, "wheel": {"mass": 400, "centre": centre, "inertia": 1}},
        "joints": {
            "x": {"type": "prismatic", "bodies": ["ground", "hub"], "at": centre, "axis": "x", "motion": "10 * t"},
            "spin": {"type": "revolute", "bodies": ["hub", "wheel"], "at": centre, "axis": "y"},
        },
        "assemblies": {
            "make": {"type": "tir", "file": str(file)},
            "tyre": {"type": "tyre", "law": "make", "wheel": "wheel", "carrier": "hub", "centre": centre},
        },
        "start": {"spin_rate": 30},
        "observer": {"step": 0.01},
    }
    radius = 0.344 - 4850 / 280835.2941 * (0.27 * np.arctan(8.4 * load / 4850) + 0.07 * load / 4850)
    assert 10 / simulate(assemble(tables), duration=0.6)["ref_spin_rate"][-1] == pytest.approx(radius, rel=0.003)
