"""Running a bundle on an emulator, a board or the host, through one firmware and one protocol."""

from kinobs.targets.connection import Connection, connect, replay_on
from kinobs.targets.firmware import write_firmware
from kinobs.targets.target import Target, find_target, target_names

__all__ = ["Connection", "Target", "connect", "find_target", "replay_on", "target_names", "write_firmware"]
