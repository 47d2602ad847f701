"""The free joints that give a body's pose coordinates of its own."""

from collections.abc import Iterable

from kinobs_codegen.model.base import GROUND
from kinobs_codegen.model.joints import Free
from kinobs_codegen.model.model import Model


def pose_joint(model: Model, body: str) -> str | None:
    joints = model.joints.items()
    return next((name for name, joint in joints if isinstance(joint, Free) and joint.bodies == (GROUND, body)), None)


def with_poses(model: Model, names: Iterable[str]) -> Model:
    """Each body among `names` has a free joint from the ground. A new one is `BODY_pose`, and changes no motion."""
    for body in (name for name in names if name in model.bodies and name not in model.joints):
        if not pose_joint(model, body) and f"{body}_pose" not in model.joints:
            joint = Free(bodies=(GROUND, body), at=model.bodies[body].centre or (0.0, 0.0, 0.0))
            model = model.but(joints=model.joints | {f"{body}_pose": joint})
    return model
