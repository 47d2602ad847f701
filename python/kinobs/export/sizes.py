"""The sizes of a bundle's structs, from its header and without a compiler."""

import re

from cffi import FFI


def struct_sizes(header: str, prefix: str) -> dict[str, int]:
    """In bytes, by name less the prefix. They hold wherever each type is aligned to its own size."""
    ffi = FFI()
    ffi.cdef("\n".join(re.findall(r"^typedef struct \{.*?^\} \w+;", header, re.MULTILINE | re.DOTALL)))
    return {name.removeprefix(f"{prefix}_"): ffi.sizeof(name) for name in ffi.list_types()[0]}
