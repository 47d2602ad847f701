"""Seeded random mechanisms, and families of growing size. Each comes with sensors and observer settings."""

from itertools import pairwise

import numpy as np
from scipy.spatial.transform import Rotation

from kinobs_codegen.model.model import Model

TREE_JOINTS = ("revolute", "prismatic", "cylindrical", "universal", "planar", "spherical", "free", "fixed")
# The joints around a loop, from the ground back to it. The rod between two balls also spins idly.
SPATIAL_LOOPS = (
    ("revolute",) * 7,
    ("revolute", "spherical", "universal", "revolute"),
    ("revolute", "spherical", "spherical", "revolute"),
    ("revolute", "universal", "spherical", "prismatic"),
    ("revolute", "cylindrical", "cylindrical", "cylindrical"),
    ("revolute", "revolute", "spherical", "universal", "revolute"),
    ("revolute", "universal", "distance", "revolute"),
)


class Sketch:
    """A model's table, filled at random."""

    def __init__(self, seed, gravity, planar=False):
        self.random, self.gravity, self.planar = np.random.default_rng(seed), gravity, planar
        self.bodies, self.joints, self.sensors = {}, {}, {}

    def near(self, point, spread):
        return (point + spread * self.random.uniform(-1, 1, 3) * [1, 1, not self.planar]).tolist()

    def direction(self):
        vector = np.array(self.near(np.zeros(3), 1))
        return (vector / np.linalg.norm(vector)).tolist()

    def body(self, around):
        name, mass = f"b{len(self.bodies)}", self.random.uniform(0.5, 3)
        axes = np.eye(3) if self.planar else Rotation.random(rng=self.random).as_matrix()
        inertia = axes @ np.diag(mass * self.random.uniform(0.03, 0.055, 3)) @ axes.T
        self.bodies[name] = {"mass": mass, "centre": self.near(around, 0.1), "inertia": inertia.tolist()}
        self.sensors[f"{name}_imu"] = {
            "type": "imu",
            "body": name,
            "at": self.near(around, 0.2),
            "accelerometer_noise": 0.05,
            "gyro_noise": 0.01,
        } | ({"channels": ["ax", "ay", "gz"]} if self.planar else {})
        return name

    def joint(self, kind, bodies, at, **keys):
        joint = {"type": kind, "bodies": bodies, "at": list(at)}
        if kind in ("revolute", "prismatic", "cylindrical", "planar"):
            joint["axis"] = "z" if self.planar and kind == "revolute" else self.direction()
        elif kind == "universal":
            first = self.direction()
            joint["axes"] = [first, np.cross(first, self.direction()).tolist()]
        if kind in ("revolute", "prismatic"):  # springs keep the motion near the drawn pose
            joint["stiffness"] = self.random.uniform(6, 12) * (1 if kind == "revolute" else 8)
        self.joints[f"j{len(self.joints)}"] = joint | keys

    def link(self, bodies, points):
        self.joints[f"j{len(self.joints)}"] = {"type": "distance", "bodies": bodies, "points": list(map(list, points))}

    def model(self, name):
        return _model(name, self.gravity, self.bodies, self.joints, self.sensors)


def random_tree(seed, bodies=5):
    """Any kind of joint, with springs, dampers and rotors on those that have one axis."""
    sketch = Sketch(seed, [1.0, -2.0, -9.0])
    random = sketch.random
    for index in range(bodies):
        parent = str(random.choice(list(sketch.bodies))) if index else "ground"
        at = sketch.near(np.array(sketch.bodies[parent]["centre"] if index else [0, 0, 0]), 0.4)
        kind, keys = str(random.choice(TREE_JOINTS if index else TREE_JOINTS[:-1])), {}
        if kind in ("revolute", "prismatic"):
            keys = {key: random.uniform(0.01, 0.3) for key in ("damping", "inertia", "drive")}
        elif kind in ("spherical", "free") and random.random() < 0.5:
            keys = {"angles": "".join(random.permutation(list("xyz")))}
        sketch.joint(kind, [parent, sketch.body(np.array(at))], at, **keys)
    return sketch.model(f"tree{seed}")


def random_planar_loops(seed, loops=2):
    """A crank and a row of loops. Each is closed by a rocker, a slider or a rocker on a massless link."""
    sketch = Sketch(seed, [3.0, -9.0], planar=True)
    last = sketch.body(np.array([0, 0.25, 0]))
    sketch.joint("revolute", ["ground", last], [0, 0, 0])
    for index in range(loops):
        corners = ([index, 0.5, 0], [index + 1, 0.8, 0], [index + 1, 0, 0])
        start, end, foot = (np.array(sketch.near(np.array(corner), 0.15)) for corner in corners)
        kind, follower = sketch.random.choice(["rocker", "slider", "link"]), sketch.body((end + foot) / 2)
        if kind == "link":
            sketch.link([last, follower], [start, end])
        else:
            coupler = sketch.body((start + end) / 2)
            sketch.joint("revolute", [last, coupler], start)
            sketch.joint("revolute", [coupler, follower], end)
        if kind == "slider":
            sketch.joint("prismatic", ["ground", follower], end, axis=sketch.near(np.array([1, 0, 0]), 0.3))
        else:
            sketch.joint("revolute", ["ground", follower], foot)
        last = follower
    return sketch.model(f"planar{seed}")


def random_spatial_loop(seed):
    """Successive seeds go through `SPATIAL_LOOPS`. Nothing in it loses energy."""
    sketch, kinds = Sketch(seed, [1.0, -2.0, -4.0]), SPATIAL_LOOPS[seed % len(SPATIAL_LOOPS)]
    turns = np.linspace(0, 2 * np.pi, len(kinds), endpoint=False)
    corners = [np.array(sketch.near(0.5 * np.array([np.cos(turn), np.sin(turn), 0]), 0.2)) for turn in turns]
    bodies = ["ground", *(sketch.body((a + b) / 2) for a, b in pairwise(corners)), "ground"]
    for kind, pair, corner in zip(kinds, pairwise(bodies), corners, strict=True):
        if kind == "distance":
            sketch.link(pair, [corner, corner + 0.5 * np.array(sketch.direction())])
        else:
            sketch.joint(kind, pair, corner)
    return sketch.model(f"spatial{seed}")


def four_bar_row(loops):
    """The N four-bar benchmark: rods of 1 m and 1 kg, with the top moving at 1 m/s along x."""
    bodies, joints = {}, {}
    for i in range(loops + 1):
        bodies[f"crank{i}"] = {"mass": 1, "rod": [[i, 0], [i, 1]]}
        joints[f"pivot{i}"] = {"type": "revolute", "bodies": ["ground", f"crank{i}"], "at": [i, 0]}
    for i in range(loops):
        bodies[f"coupler{i}"] = {"mass": 1, "rod": [[i, 1], [i + 1, 1]]}
        joints[f"left{i}"] = {"type": "revolute", "bodies": [f"crank{i}", f"coupler{i}"], "at": [i, 1]}
        joints[f"right{i}"] = {"type": "revolute", "bodies": [f"coupler{i}", f"crank{i + 1}"], "at": [i + 1, 1]}
    sensors = {"encoder": {"type": "encoder", "joint": "pivot0", "noise": "1 deg"}}
    return _model(f"row{loops}", [0, -9.81], bodies, joints, sensors).but(start={"pivot0_rate": -1.0})


def hanging_chain(links):
    """Rods of 0.2 m and 0.5 kg on hinges about x and y in turn, with an encoder on each."""
    bodies, joints, sensors = {}, {}, {}
    for i in range(links):
        top, pair = [0, 0, -0.2 * i], [f"link{i - 1}" if i else "ground", f"link{i}"]
        bodies[f"link{i}"] = {"mass": 0.5, "centre": [0, 0, top[2] - 0.1], "inertia": [0.002, 0.002, 0.0005]}
        joints[f"hinge{i}"] = {"type": "revolute", "bodies": pair, "at": top, "axis": "xy"[i % 2]}
        sensors[f"encoder{i}"] = {"type": "encoder", "joint": f"hinge{i}", "noise": "0.5 deg"}
    return _model(f"chain{links}", [0, 0, -9.81], bodies, joints, sensors).but(start={"hinge0": 0.2, "hinge1": 0.1})


def _model(name, gravity, bodies, joints, sensors):
    observer = {"step": 0.002, "initial_std": 0.02, "process_noise": 0.1}
    parts = {"bodies": bodies, "joints": joints, "sensors": sensors, "observer": observer}
    return Model.from_table({"name": name, "gravity": gravity, **parts, "simulation": {"duration": 2}})
