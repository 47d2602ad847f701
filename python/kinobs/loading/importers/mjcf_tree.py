"""The bodies, joints and loop closures of a model that MuJoCo has compiled."""

from typing import Any, NamedTuple

import mujoco
import numpy as np

from kinobs.loading.importers.machine import UNITS, Machine, Pose, axis, plain, squared
from kinobs_codegen.errors import KinobsError
from kinobs_codegen.model.base import GROUND
from kinobs_codegen.symbolic.vectors import Floats

KINDS = {"FREE": "free", "BALL": "spherical", "SLIDE": "prismatic", "HINGE": "revolute"}
CLOSED = 1e-13


def word(enumeration: Any, value: int) -> str:
    """mjJNT_HINGE is HINGE."""
    return str(enumeration(int(value)).name.partition("_")[2])


class Coupling(NamedTuple):
    """From the zero pose on, one joint moves by `offset` and `ratio` times as far as another, which may be -1: none."""

    follower: int
    leader: int
    offset: float
    ratio: float


class Tree:
    """`data` holds the pose in which the model is drawn. Lists are by MuJoCo's numbers."""

    def __init__(self, machine: Machine, model: Any) -> None:
        self.machine, self.model, self.data = machine, model, mujoco.MjData(model)
        self.kinds = [KINDS[word(mujoco.mjtJoint, kind)] for kind in model.jnt_type]
        self.bodies = [GROUND, *self._named("body", dict.fromkeys(range(1, model.nbody), ""))]
        self.joints = self._named("joint", dict(enumerate(self.kinds)))
        self.mounts: dict[int, str] = {}
        """The last joint before each body."""

    def label(self, kind: str, index: int) -> str:
        return str(getattr(self.model, kind)(index).name or f"{kind}{index}")

    def is_on(self, feature: str) -> bool:
        return not self.model.opt.disableflags & int(getattr(mujoco.mjtDisableBit, f"mjDSBL_{feature}"))

    def pose(self, prefix: str, index: int) -> Pose:
        """From MuJoCo's arrays PREFIXpos and PREFIXmat."""
        origin, axes = (getattr(self.data, prefix + end)[index] for end in ("pos", "mat"))
        return Pose(origin.copy(), squared(axes.reshape(3, 3)))

    def site(self, index: int) -> tuple[str, Pose]:
        return self.bodies[self.model.site_bodyid[index]], self.pose("site_x", index)

    def entry(self, joint: int) -> dict[str, Any]:
        return self.machine.sections["joints"][self.joints[joint]]

    def read(self, floating: bool) -> None:
        model = self.model
        closures = self._closures()
        self._draw(closures)
        welded = [
            body for body in range(1, model.nbody) if not model.body_parentid[body] and not model.body_jntnum[body]
        ]
        if floating and not welded and "free" not in self.kinds:
            raise KinobsError("no body is fixed to the world, so there is no base to free", "--floating")
        for body in range(1, model.nbody):
            self._body(body, "free" if floating and body in welded and model.body_mocapid[body] < 0 else "fixed")
        for index, kind in closures.items():
            self._close(index, kind)

    def _named(self, kind: str, kinds: dict[int, str]) -> list[str]:
        machine, given = self.machine, {index: getattr(self.model, kind)(index).name for index in kinds}
        names = machine.body_names if kind == "body" else machine.names
        kept = machine.keep_names({name: kinds[index] for index, name in given.items() if name}, names)
        return [kept.get(name) or names.new(f"{kind}{index}") for index, name in given.items()]

    def _closures(self) -> dict[int, str]:
        model, found = self.model, {}
        for index in range(model.neq):
            kind = word(mujoco.mjtEq, model.eq_type[index])
            is_linear = self._coupling(index) is not None
            is_rigid = kind == "CONNECT" or (kind == "WELD" and model.eq_data[index, 10] > 0)
            if not (model.eq_active0[index] and self.is_on("EQUALITY") and self.is_on("CONSTRAINT")):
                self.machine.omit("Equality constraints that are switched off", self.label("equality", index))
            elif is_linear or is_rigid:
                found[index] = "JOINT" if is_linear else kind
            else:
                cause = "Equality constraints other than connect, weld and a linear one between two joints"
                self.machine.omit(cause, self.label("equality", index))
        self.data.eq_active[:] = [index in found for index in range(model.neq)]
        return found

    def _coupling(self, index: int) -> Coupling | None:
        model, kind = self.model, word(mujoco.mjtEq, self.model.eq_type[index])
        first, second, polynomial = model.eq_obj1id[index], model.eq_obj2id[index], model.eq_data[index, :5]
        if kind == "JOINT" and (second < 0 or not polynomial[2:].any()):
            return Coupling(first, second, polynomial[0], polynomial[1])
        if kind == "TENDON" and second < 0 and model.tendon_num[first] == 2:
            wraps = model.tendon_adr[first] + np.arange(2)
            (leader, follower), shares = model.wrap_objid[wraps], model.wrap_prm[wraps]
            if word(mujoco.mjtWrap, model.wrap_type[wraps[0]]) == "JOINT" and shares.all():
                return Coupling(follower, leader, polynomial[0] / shares[1], -shares[0] / shares[1])
        return None

    def _draw(self, closures: dict[int, str]) -> None:
        """The file's zero pose, moved as little as it takes to lie within the limits and to close the loops."""
        model, data = self.model, self.data
        if set(closures.values()) <= {"JOINT"}:
            couplings = [coupling for index in closures if (coupling := self._coupling(index))]
            followers = {coupling.follower for coupling in couplings}
            for joint, address in enumerate(model.jnt_qposadr):
                if self.kinds[joint] in UNITS and model.jnt_limited[joint] and joint not in followers:
                    data.qpos[address] = np.clip(zero := data.qpos[address], *model.jnt_range[joint])
                    if data.qpos[address] != zero:
                        self.machine.sections["start"][self.joints[joint]] = plain(zero)
            for follower, leader, offset, ratio in couplings * len(couplings):  # a chain may come in any order
                moved = (data.qpos - model.qpos0)[model.jnt_qposadr[leader]] if leader >= 0 else 0.0
                address = model.jnt_qposadr[follower]
                data.qpos[address] = model.qpos0[address] + offset + ratio * moved
        else:
            self._assemble()
        mujoco.mj_kinematics(model, data)

    def _assemble(self) -> None:
        """Gauss-Newton steps on MuJoCo's own residuals."""
        model, data, flags = self.model, self.data, self.model.opt.disableflags
        model.opt.jacobian = mujoco.mjtJacobian.mjJAC_DENSE
        model.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_CONTACT)
        for _ in range(50):
            mujoco.mj_fwdPosition(model, data)
            gaps = data.efc_pos[: data.ne]
            if np.abs(gaps).max(initial=0) < CLOSED:
                model.opt.disableflags = flags
                return
            jacobian = data.efc_J[: data.ne * model.nv].reshape(data.ne, model.nv)
            mujoco.mj_integratePos(model, data.qpos, np.linalg.lstsq(jacobian, -gaps, rcond=1e-9)[0], 1.0)
        worst = self.label("equality", data.efc_id[np.abs(gaps).argmax()])
        raise KinobsError(f"the loop cannot close: a gap of {np.abs(gaps).max():.3g} remains", f"equality {worst!r}")

    def _body(self, body: int, mount: str) -> None:
        model, machine, name = self.model, self.machine, self.bodies[body]
        parent = self.bodies[model.body_parentid[body]]
        joints = range(model.body_jntadr[body], model.body_jntadr[body] + model.body_jntnum[body])
        for joint in joints:
            child = name
            if joint != joints[-1]:
                machine.body(child := machine.body_names.new(f"{self.joints[joint]}_link"))
            self._joint(joint, (parent, child))
            parent, self.mounts[body] = child, self.joints[joint]
        if not joints:
            (self.mounts[body],) = machine.keep_names({f"{name[:42]}_{mount}": mount}, machine.names).values()
            machine.joint(self.mounts[body], mount, (parent, name), self.data.xpos[body])
        machine.body(name, model.body_mass[body], self.pose("xi", body), np.diag(model.body_inertia[body]))
        if model.body_mocapid[body] >= 0:
            machine.omit("The motion of mocap bodies, which are fixed", name)

    def _joint(self, joint: int, bodies: tuple[str, str]) -> None:
        model, data, name, kind = self.model, self.data, self.joints[joint], self.kinds[joint]
        dof, address = model.jnt_dofadr[joint], model.jnt_qposadr[joint]
        keys: dict[str, Any] = {}
        if kind in UNITS:
            keys = {"axis": axis(data.xaxis[joint]), "drawn": data.qpos[address], "inertia": model.dof_armature[dof]}
            keys["damping"] = model.dof_damping[dof] * self.is_on("DAMPER")
            keys["friction"] = model.dof_frictionloss[dof] * (self.is_on("FRICTIONLOSS") and self.is_on("CONSTRAINT"))
            keys["stiffness"] = model.jnt_stiffness[joint] * self.is_on("SPRING")
        entry = self.machine.joint(name, kind, bodies, data.xanchor[joint], **keys)
        if "stiffness" in entry and model.qpos_spring[address] != data.qpos[address]:
            entry["rest"] = plain(model.qpos_spring[address])
        if kind in UNITS and model.jnt_limited[joint]:
            self.machine.limit(name, *model.jnt_range[joint])
        lost = {
            "The limit of a ball joint": kind == "spherical" and model.jnt_limited[joint],
            "The armature of a ball or free joint": kind not in UNITS and model.dof_armature[dof],
            "The dry friction of a ball or free joint": kind not in UNITS and model.dof_frictionloss[dof],
            "The stiffness of a free joint": kind == "free" and model.jnt_stiffness[joint],
            "Polynomial stiffness and damping": model.jnt_stiffnesspoly[joint].any()
            or model.dof_dampingpoly[dof].any(),
            "The yielding of springs": model.jnt_plasticadr[joint] >= 0,
        }
        self.omit_any(lost, name)

    def omit_any(self, lost: dict[str, Any], owner: str) -> None:
        for what in filter(lost.get, lost):
            self.machine.omit(what, owner)

    def _close(self, index: int, kind: str) -> None:
        model, machine = self.model, self.machine
        first, second, numbers = model.eq_obj1id[index], model.eq_obj2id[index], model.eq_data[index]
        if coupling := self._coupling(index):
            leader = self.joints[coupling.leader] if coupling.leader >= 0 else None
            machine.couple(self.joints[coupling.follower], leader, coupling.ratio)
            return
        at: Floats
        if model.eq_objtype[index] == mujoco.mjtObj.mjOBJ_SITE:
            at, (first, second) = self.data.site_xpos[first], model.site_bodyid[[first, second]]
        else:
            at = self.pose("x", first).point(numbers[:3] if kind == "CONNECT" else numbers[3:6])
        ours = "spherical" if kind == "CONNECT" else "fixed"
        (name,) = machine.keep_names({self.label("equality", index): ours}, machine.names).values()
        machine.joint(name, ours, (self.bodies[second], self.bodies[first]), at)
