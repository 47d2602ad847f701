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
