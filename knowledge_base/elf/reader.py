"""Reading an ELF file as the loader does: through its program headers."""

import struct
import zlib
from pathlib import Path
from typing import BinaryIO

from elftools.common.exceptions import ELFError
from elftools.construct import ConstructError
from elftools.elf.elffile import ELFFile

from knowledge_base.elf.dynamic import DynamicTables, Tag
from knowledge_base.elf.symbol_table import read_symbols, versions_defined, versions_needed
from knowledge_base.elf.values import ElfFile
from knowledge_base.errors import InputError

MAGIC = b"\x7fELF"
DF_1_NODEFLIB = 0x800
# pyelftools checks little, so damage surfaces as whatever the first bad value causes.
DAMAGE = (
    ELFError,
    ConstructError,
    struct.error,
    zlib.error,
    ArithmeticError,
    AssertionError,
    LookupError,
    OSError,
    ValueError,
)


def is_elf(path: Path) -> bool:
    """Whether this is a readable regular file that starts as ELF files do."""
    try:
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            return stream.read(len(MAGIC)) == MAGIC
    except OSError:
        return False


def read_elf(path: Path) -> ElfFile:
    try:
        # Opening a named pipe would wait for ever.
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a regular file. Name a shared library or a program.")
        with path.open("rb") as stream:
            return parse_elf(stream, str(path))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def parse_elf(stream: BinaryIO, name: str) -> ElfFile:
    """Read a seekable stream; `name` is for the error message."""
    stream.seek(0)
    if stream.read(len(MAGIC)) != MAGIC:
        raise InputError(f"{name} is not an ELF file. Name a Linux shared library or program.")
    try:
        return _describe(DynamicTables(ELFFile(stream)))
    except DAMAGE as error:
        raise InputError(
            f"{name} is damaged or cut short ({error}). Download or build it again."
        ) from error


def _describe(tables: DynamicTables) -> ElfFile:
    definitions, needs = versions_defined(tables), versions_needed(tables)
    defined, undefined = read_symbols(tables, definitions, needs)
    return ElfFile(
        bits=tables.elf.elfclass,
        machine=str(tables.elf["e_machine"]),
        interpreter=tables.interpreter(),
        soname=next(iter(tables.strings(Tag.SONAME)), None),
        needed=tables.strings(Tag.NEEDED),
        rpath=_search_path(tables, Tag.RPATH),
        runpath=_search_path(tables, Tag.RUNPATH),
        no_default_paths=bool(tables.value(Tag.FLAGS_1) & DF_1_NODEFLIB),
        defined=defined,
        undefined=undefined,
        versions_defined=tuple(definitions.values()),
        versions_needed=tuple(needs.values()),
    )


def _search_path(tables: DynamicTables, tag: Tag) -> tuple[str, ...]:
    return tuple(folder for path in tables.strings(tag) for folder in path.split(":"))
