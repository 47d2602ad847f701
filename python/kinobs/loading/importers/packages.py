"""Finds ROS packages and their files on this computer, without ROS and without the network."""

import os
import re
from collections.abc import Iterator
from pathlib import Path


def package_folder(name: str, near: Path) -> Path | None:
    return next((folder for folder in _candidates(name, near) if os.path.isdir(folder)), None)  # noqa: PTH112


def resource(uri: str, near: Path) -> Path | None:
    """The file that a URDF in the folder `near` means, if it is there."""
    scheme, _, rest = uri.rpartition("://")
    if scheme in ("package", "model"):
        package, _, inner = rest.partition("/")
        # A package that was copied has often lost its name, but not its layout.
        found = [folder / inner for folder in (*_candidates(package, near), near, near.parent)]
    else:
        found = [near / rest] if scheme in ("", "file") else []
    return next((path.resolve() for path in found if is_local_file(path)), None)


def is_local_file(path: Path) -> bool:
    """On Windows, merely looking at //host/file would contact that host. Path.is_file raises for overlong names."""
    return not is_remote(str(path)) and os.path.isfile(path)  # noqa: PTH113


def is_remote(path: str) -> bool:
    return bool(re.match(r"[/\\]{2}|\w{2,}://", path))


def _candidates(name: str, near: Path) -> Iterator[Path]:
    if not re.fullmatch(r"\w[\w.-]*", name):
        return
    for folder in (near, *near.parents):
        manifest = folder / "package.xml"
        if manifest.is_file() and re.search(rf"<name>\s*{re.escape(name)}\s*<".encode(), manifest.read_bytes()):
            yield folder
        yield folder / name
    for variable, inner in (("ROS_PACKAGE_PATH", ""), ("AMENT_PREFIX_PATH", "share")):
        yield from (Path(root, inner, name) for root in os.environ.get(variable, "").split(os.pathsep) if root)
