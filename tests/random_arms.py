"""Serial arms of six or seven joints, drawn at random, as a model and as a URDF file."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from sketches import sketch

YARDSTICK = [28_645, 21_336, 28_364, 35_157, 19_710, 32_002, 21_244, 30_341, 30_137, 25_404]
"""By seed, the instructions of the EKF from Pinocchio 3.9 and CasADi, as scripts/speed_table.py measures them."""


class Link(NamedTuple):
    """In the world's axes. `offset` is from the joint before, and `centre` from its own."""

    axis: list[float]
    offset: np.ndarray
    mass: float
    centre: np.ndarray
    inertia: np.ndarray


def random_links(seed):
    """Axes lie along the world's, and offsets often do, as in a real arm. With an odd seed, a third are skew."""
    random, links = np.random.default_rng(seed), []
    for k in range(random.integers(6, 8)):
        is_skew = seed % 2 and random.random() < 1 / 3
        axis = random.normal(size=3) if is_skew else np.eye(3)[random.integers(3) if k else 2]
        offset = random.uniform(0.05, 0.35, 3) * (random.random(3) < 0.5)
        mass, turn = random.uniform(1, 2) * 0.8**k * 4, Rotation.random(random_state=random).as_matrix()
        inertia = turn @ np.diag(mass * random.uniform(0.004, 0.008, 3)) @ turn.T
        centre = random.uniform(-0.08, 0.08, 3)
        links.append(Link((axis / np.linalg.norm(axis)).tolist(), offset, mass, centre, (inertia + inertia.T) / 2))
    return links


def random_arm(seed):
    """With a torque and an encoder at each joint. It falls for a moment, as `ur5` does."""
    lines = ["gravity = [0, 0, -9.81]", "observer = { step = 0.001, integrator = 'heun' }", "simulation.duration = 0.3"]
    place = np.zeros(3)
    for k, (axis, offset, mass, centre, inertia) in enumerate(random_links(seed)):
        place, bodies = place + offset, [f"b{k - 1}" if k else "ground", f"b{k}"]
        lines += [
            f"bodies.b{k} = {{ mass = {mass}, centre = {(place + centre).tolist()}, inertia = {inertia.tolist()} }}",
            f"joints.q{k} = {{ type = 'revolute', bodies = {bodies}, at = {place.tolist()}, axis = {axis}, "
            f"drive = 'u{k}' }}",
            f"inputs.u{k} = 'N m'\nstart.q{k} = 0.3",
            f"sensors.e{k} = {{ type = 'encoder', joint = 'q{k}', noise = 0.001 }}",
        ]
    return sketch("\n".join(lines))


def random_urdf(seed):
    def spaced(vector):
        return " ".join(str(float(each)) for each in vector)

    lines = ['<robot name="arm">', '<link name="b-1"/>']
    for k, (axis, offset, mass, centre, inertia) in enumerate(random_links(seed)):
        moments = " ".join(f'i{"xyz"[i]}{"xyz"[j]}="{inertia[i, j]}"' for i in range(3) for j in range(i, 3))
        lines += [
            f'<link name="b{k}"><inertial><origin xyz="{spaced(centre)}"/><mass value="{mass}"/>',
            f"<inertia {moments}/></inertial></link>",
            f'<joint name="q{k}" type="revolute"><parent link="b{k - 1}"/><child link="b{k}"/>',
            f'<origin xyz="{spaced(offset)}"/><axis xyz="{spaced(axis)}"/>',
            '<limit lower="-9" upper="9" effort="99" velocity="9"/></joint>',
        ]
    return "\n".join([*lines, "</robot>"])
