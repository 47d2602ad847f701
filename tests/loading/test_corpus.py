"""Public robots against MuJoCo. It needs: pip install --no-deps example-robot-data dm_control gymnasium"""

import importlib.metadata
from pathlib import Path

import mujoco
import pytest

import kinobs
from kinobs import KinobsError
from kinobs.loading.importers.conversion import convert
from kinobs_codegen.mechanics.choice import choose_freedoms
from kinobs_codegen.mechanics.reduction import MAX_STATES, reduce_system
from kinobs_codegen.physics.resolution import resolve
from mujoco_twins import differences, urdf_twin

pytestmark = pytest.mark.slow

PATTERNS = {"example-robot-data": "*.urdf", "dm_control": "suite/*.xml", "gymnasium": "mujoco/assets/*.xml"}
REFUSED = {
    "lqr.xml": "no body besides the world",
    "romeo.urdf": "can move without moving any mass",
    "romeo_laas_small.urdf": "negative principal moment of inertia",
    "tiago_dual.urdf": "130 bodies are too many",
    "ur3.urdf": "needs one link that is no joint's child",
}


def corpus():
    for package, pattern in PATTERNS.items():
        try:
            files = sorted(file for file in importlib.metadata.files(package) if file.match(pattern))
        except importlib.metadata.PackageNotFoundError:
            yield pytest.param(None, id=package, marks=pytest.mark.skip(f"{package} is not installed"))
        else:
            yield from (pytest.param(Path(file.locate()), id=f"{package}:{file.name}") for file in files)


def imported(path):
    """The model, and whether its base had to be freed for anything to move."""
    try:
        return convert(path).model, False
    except KinobsError as error:
        if "--floating" not in error.cause:
            raise
    return convert(path, floating=True).model, True


@pytest.mark.parametrize("path", list(corpus()))
def test_it_matches_mujoco_or_is_refused_with_the_cause(path):
    if path.name in REFUSED:
        with pytest.raises(KinobsError, match=REFUSED[path.name]):
            kinobs.simulate(imported(path)[0], duration=0.001)
        return
    model, floating = imported(path)
    freedoms = choose_freedoms(system := resolve(model))
    if (states := len(freedoms.positions) + len(freedoms.speeds) + len(system.states)) > MAX_STATES:
        with pytest.raises(KinobsError, match=f"{states} states, but the limit is {MAX_STATES}"):
            reduce_system(system, "double")
        print(f"{path.name}: over the limit, with {states} states")
        return
    is_urdf = path.suffix == ".urdf"
    twin = urdf_twin(path.read_text("utf-8"), floating) if is_urdf else mujoco.MjModel.from_xml_path(str(path))
    if path.name == "quadruped.xml":  # which needs contact, and couples three joints by a tendon
        assert any("qualit" in remark for remark in convert(path).machine.remarks())
        twin.eq_active0 = False
    error = max(differences(model, twin))
    print(f"{path.name}: {error:.0e} with {states} states")
    assert error < 1e-8
