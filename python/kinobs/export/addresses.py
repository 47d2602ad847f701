"""Finds an observer's variables in the user's linked firmware, and writes the A2L file with their addresses."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from kinobs.export.a2l import ROLES, Location, a2l_text, usual_symbol
from kinobs.export.sizes import struct_sizes
from kinobs.support.files import FilePath, replacing
from kinobs_codegen.errors import KinobsError, located, unknown
from kinobs_codegen.interface import Interface

_NEEDED = ("observer", "outputs")


@dataclass(frozen=True)
class _Firmware:
    variables: dict[str, set[tuple[int, int]]]
    """The address and size of each that has the name."""
    little_endian: bool


def write_a2l(
    bundle: FilePath, firmware: FilePath, out: FilePath, symbols: Mapping[str, str] | None = None
) -> dict[str, Location]:
    """`bundle` is the folder that the ELF file `firmware` was built from. Returns the variables that were found.

    `symbols` names the variables "observer", "inputs", "outputs" and "status", where they differ from the guide's.
    """
    manifest, symbols = Path(bundle) / "manifest.json", symbols or {}
    for role in symbols.keys() - ROLES:
        raise unknown("role", role, ROLES)
    interface = _read_manifest(manifest)
    header = manifest.with_name(f"{interface.prefix}.h")
    sizes = struct_sizes(header.read_text(encoding="utf-8"), interface.prefix) | {"status": 4}
    if "observer" not in sizes:
        raise KinobsError("holds no observer", file=str(bundle))
    with located(file=str(firmware)):
        image = _read_firmware(Path(firmware))
        names = {role: symbols.get(role, usual_symbol(interface, role)) for role in ROLES}
        wanted = [role for role in ROLES if role in _NEEDED or role in symbols or names[role] in image.variables]
        places = {role: _place(image, names[role], sizes[role], f"--{role}") for role in wanted}
    with replacing(out, [firmware, manifest, header]) as file:
        file.write(a2l_text(interface, places, little_endian=image.little_endian).encode())
    return places


def _read_manifest(path: Path) -> Interface:
    try:
        return Interface.from_json(path.read_text(encoding="utf-8"))
    except (OSError, ValueError, TypeError, KeyError):
        raise KinobsError("is missing or damaged; give a folder that kinobs generate wrote", file=str(path)) from None


def _read_firmware(path: Path) -> _Firmware:
    variables = defaultdict(set)
    try:
        with path.open("rb") as file:
            elf = ELFFile(file)
            if elf["e_type"] != "ET_EXEC":
                raise KinobsError("has no fixed addresses; give the linked firmware, built without -pie")
            if isinstance(table := elf.get_section_by_name(".symtab"), SymbolTableSection):
                for symbol in table.iter_symbols():
                    if symbol["st_info"]["type"] == "STT_OBJECT":
                        variables[symbol.name].add((symbol["st_value"], symbol["st_size"]))
    except ELFError as error:
        raise KinobsError(f"is not an ELF file: {error}") from None
    if not variables:
        raise KinobsError("has no symbols; give the firmware as it was before it was stripped")
    return _Firmware(dict(variables), elf.little_endian)


def _place(image: _Firmware, name: str, size: int, option: str) -> Location:
    if name not in image.variables:
        raise unknown("variable", name, image.variables, option)
    (address, found), *others = image.variables[name]
    if others:
        raise KinobsError(f"{1 + len(others)} static variables are called '{name}'; rename the observer's", option)
    if found != size:
        cause = f"'{name}' has {found} bytes, not {size}: it is of another type, or was built from another bundle"
        raise KinobsError(cause, option)
    if address + size > 2**32:
        raise KinobsError(f"'{name}' lies beyond the 32 bits of an A2L address", option)
    return Location(name, address)
