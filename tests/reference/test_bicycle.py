"""The Whipple bicycle, made of public bodies and rolling contacts, against its two benchmarks."""

from math import pi
from pathlib import Path

import numpy as np
import pytest

from kinobs import Options, linearise, load, sweep_modes
from kinobs.reference.penalties import AugmentedLagrangian, Penalty
from kinobs.reference.playback import play
from kinobs.simulation.plant import plant_of
from kinobs_codegen.symbolic.vectors import stack
from sketches import assert_within

WHIPPLE = Path(__file__).parent / "models" / "whipple.toml"

# Meijaard, Papadopoulos, Ruina and Schwab (2007), by speed in m/s.
EIGENVALUES = {
    0: (3.13164324790656, 5.53094371765393, -3.13164324790656, -5.53094371765393),
    1: (3.52696170990069 + 0.80774027519931j, -3.13423125066578, -7.11008014637441),
    2: (2.68234517512745 + 1.68066296590676j, -3.07158645641514, -8.67387984831737),
    3: (1.70675605663974 + 2.31582447384324j, -2.63366137253665, -10.35101467245923),
    4: (0.41325331521124 + 3.07910818603205j, -1.42944427361326, -12.15861426576444),
    5: (-0.77534188219584 + 4.46486771378823j, -0.32286642900409, -14.07838969279825),
    6: (-1.52644486584142 + 5.87673060598708j, -0.00406690076970, -16.08537123098028),
    7: (-2.13875644258363 + 7.19525913329804j, 0.10268170574766, -18.15788466125202),
    8: (-2.69348683581095 + 8.46037971396934j, 0.14327879765713, -20.27940894394566),
    9: (-3.21675402252491 + 9.69377351531782j, 0.15790184030917, -22.43788559040859),
    10: (-3.72016840437288 + 10.90681139476288j, 0.16105338653172, -24.62459635017400),
}
# Basu-Mandal, Chatterjee and Papadopoulos (2007), Table 1, in this model's axes: value, rate and acceleration.
GENERAL_STATE = {
    "x": (0, 2.8069345714545, 0.5041626315047),
    "y": (0, -0.1480982396001, -0.3449706619454),
    "z": (-0.2440472102925, -0.1058778746261, 1.4604528332980),
    "yaw": (0, -0.7830033527065, -0.8353281706379),
    "lean": (pi / 2 - 0.9501292851472, -0.6068425835418, 7.8555281128244),
    "pitch": (pi - 3.1257073014894, 0.0119185528069, -0.1205543897884),
    "steer": (-0.2311385135743, -0.4859824687093, 4.6198904039403),
    "rear": (0, -8.9129896614890, -1.8472554144217),
    "front": (0, -8.0133620584155, -2.4548072904550),
}


@pytest.fixture(scope="module")
def leaning():
    start = {name: GENERAL_STATE[name][0] for name in ("lean", "steer")}
    start |= {f"{name}_rate": GENERAL_STATE[name][1] for name in ("lean", "steer", "rear")}
    return plant_of(load(WHIPPLE).but(start=start))


def test_eigenvalues():
    upright = load(WHIPPLE)
    found = sweep_modes(upright.but(start=upright.start | {"lean_rate": 0.0}), "speed", list(EIGENVALUES))
    eigenvalues = [[mode.eigenvalue for mode in each.modes] for each in found]
    published = [[0, *row] for row in EIGENVALUES.values()]  # the speed itself is neutral
    assert_within(*(np.concatenate([np.sort_complex(row) for row in rows]) for rows in (eigenvalues, published)), 1e-8)
    assert [speed for speed, each in enumerate(found) if not each.is_unstable] == [5, 6]


def test_steady_motion_keeps_its_speed_and_leaves_out_cyclic_positions():
    found = linearise(WHIPPLE, Options(values={"speed": "18 km/h"}))
    assert found.equilibrium["rear_rate"] == pytest.approx(-5 / 0.3)
    assert found.states == ["lean", "steer", "lean_rate", "steer_rate", "rear_rate"]


def test_nonlinear_benchmark(leaning):
    found = leaning.reduced.coordinates(leaning.start, [], [], 0.0)
    assert_within([found[name] for name in GENERAL_STATE], list(GENERAL_STATE.values()), 1e-9)


def test_energy_stays_constant_while_it_turns_past_a_right_angle(leaning):
    equations = leaning.reduced.equations
    recorded = stack([equations.energy, equations.scene.lookup("yaw")])
    energy, yaw = play(leaning.reduced, leaning.start, recorded, np.linspace(0, 1.5, 31)).T
    assert np.abs(yaw).max() > pi / 2
    assert energy == pytest.approx(1137.187981, abs=2e-6)


@pytest.mark.parametrize("formulation", [Penalty, AugmentedLagrangian])
def test_formulations_agree_on_rolling(formulation):
    plant = plant_of(load(WHIPPLE))
    recorded = stack(plant.reduced.equations.scene.lookup(name) for name in ("lean", "steer", "y"))
    expected = play(plant.reduced, plant.start, recorded, np.arange(200) * 0.005)
    assert formulation(plant.reduced, substeps=4).play(plant.start, recorded, 200) == pytest.approx(expected, abs=1e-4)
