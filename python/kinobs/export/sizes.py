"""The sizes of a bundle's structs, from its header and without a compiler."""

from kinobs.support.declarations import declared_structs


def struct_sizes(header: str, prefix: str) -> dict[str, int]:
    """In bytes, by name less the prefix. They hold wherever each type is aligned to its own size."""
    ffi = declared_structs(header)
    return {name.removeprefix(f"{prefix}_"): ffi.sizeof(name) for name in ffi.list_types()[0]}
