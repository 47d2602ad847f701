"""The structs that a bundle's header declares, without a compiler."""

import re

from cffi import FFI


def declared_structs(header: str) -> FFI:
    """The header is read as it is, since `a2l` and `verify` take folders that may be old or edited.

    cffi has no preprocessor, so it gets the structs alone.
    """
    ffi = FFI()
    ffi.cdef("\n".join(re.findall(r"^typedef struct \{.*?^\} \w+;", header, re.MULTILINE | re.DOTALL)))
    return ffi
