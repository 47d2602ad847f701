"""The bundled examples, and finding the file that a user means."""

from pathlib import Path

from kinobs_codegen.errors import KinobsError, unknown

EXAMPLES = Path(__file__).parent / "examples"


def example_names() -> list[str]:
    return sorted(path.stem for path in EXAMPLES.glob("*.toml"))


def example_path(name: str) -> Path:
    if name not in example_names():
        raise unknown("example", name, example_names())
    return EXAMPLES / f"{name}.toml"


def is_imported(model: str | Path) -> bool:
    """Whether it names a URDF, xacro or MJCF file."""
    return Path(model).suffix.lower() in (".urdf", ".xacro", ".xml", ".mjcf")


def model_path(model: str | Path) -> Path:
    """A file of that name, or else the example."""
    path = Path(model)
    if path.is_file():
        return path
    if path.suffix or len(path.parts) != 1:
        raise KinobsError("no such model file", file=str(model))
    return example_path(str(model))
