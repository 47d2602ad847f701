"""Reads MJCF through MuJoCo's compiler, which applies its defaults, includes, units and inertias from shapes."""

import codecs
import warnings
from pathlib import Path
from typing import Any

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from kinobs.loading.importers import elements
from kinobs.loading.importers.machine import Machine, Pose, plain
from kinobs.loading.importers.mjcf_forces import Forces
from kinobs.loading.importers.mjcf_sensors import read_sensors
from kinobs.loading.importers.mjcf_tree import Tree
from kinobs.loading.importers.packages import is_local_file, is_remote
from kinobs_codegen.errors import KinobsError, located


def read_mjcf(machine: Machine, root: elements.Element, floating: bool) -> None:
    _follow_includes(machine, root, machine.source.parent)
    if (content := machine.source.read_bytes()).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise KinobsError("is UTF-16 text, which MuJoCo cannot read; save it as UTF-8")
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda _: None)  # or MuJoCo writes MUJOCO_LOG.TXT into the working folder
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of attributes that it will drop one day
            # MuJoCo chooses its reader by the name's ending, and knows neither .mjcf nor .XML.
            alias = f"{machine.source}.xml"
            spec = mujoco.MjSpec.from_file(alias, {alias: content})
            model = spec.compile()
        _read_compiled(machine, spec, model, floating)
    except (ValueError, mujoco.FatalError) as error:
        raise KinobsError(f"MuJoCo cannot read it: {' '.join(str(error).split())}") from None
    finally:
        mujoco.set_mju_user_warning(handler)


def _read_compiled(machine: Machine, spec: Any, model: Any, floating: bool) -> None:
    if model.nflex:
        raise KinobsError("it has flexible bodies (flex), and kinobs has only rigid ones and beams")
    tree = Tree(machine, model)
    machine.gravity = plain(model.opt.gravity * tree.is_on("GRAVITY"))
    tree.read(floating)
    (forces := Forces(tree)).read()
    read_sensors(forces)
    if not model.nactuator:
        machine.drive_joints()
    if not machine.sections["sensors"]:
        machine.sense_joints()
    _shapes(tree, spec)
    collides = model.npair or (model.geom_contype.any() and model.geom_conaffinity.any())
    lost = {
        "Contacts and collision shapes": collides and tree.is_on("CONTACT") and tree.is_on("CONSTRAINT"),
        "The forces at joint limits, which are ranges that flag a step": model.jnt_limited.any(),
        "Keyframes": model.nkey,
        "Plugins": model.nplugin,
    }
    for what in filter(lost.get, lost):
        machine.omit(what)


def _follow_includes(machine: Machine, root: elements.Element, folder: Path) -> None:
    """Records the files that it includes, and refuses those of other computers before MuJoCo opens any."""
    for element in root.iter():
        for key, name in element.attrib.items():
            if (key.startswith("file") or key.endswith("dir")) and is_remote(name):
                raise KinobsError(
                    f"{name!r} is not on this computer, and nothing is fetched", getattr(element, "place", "")
                )
        if element.tag in ("include", "model"):
            for path in (base / element.get("file", "") for base in (machine.source.parent, folder)):
                if is_local_file(path) and path.suffix != ".mjb" and path.resolve() not in machine.files:
                    machine.files.append(path.resolve())
                    with located(file=str(path)):
                        _follow_includes(machine, elements.read(path), path.parent)


def _shapes(tree: Tree, spec: Any) -> None:
    machine, model = tree.machine, tree.model
    files = {mesh.name: machine.source.parent / spec.meshdir / mesh.file for mesh in spec.meshes}
    files = {name: path.resolve() for name, path in files.items() if is_local_file(path)}
    machine.files += files.values()  # a mesh may give its body's inertia
    for geom in np.flatnonzero(model.geom_group < 3).tolist():  # the groups that MuJoCo shows
        mesh = model.geom_dataid[geom]
        if model.geom_type[geom] != mujoco.mjtGeom.mjGEOM_MESH or model.mesh(mesh).name not in files:
            machine.omit("Visual shapes other than meshes")
            continue
        # MuJoCo has moved the vertices to their centre and principal axes, and the geom the other way.
        back = Rotation.from_quat(model.mesh_quat[mesh], scalar_first=True).as_matrix().T
        pose = tree.pose("geom_x", geom).then(Pose(-back @ model.mesh_pos[mesh], back))
        machine.mesh(tree.bodies[model.geom_bodyid[geom]], files[model.mesh(mesh).name], pose, model.mesh_scale[mesh])
