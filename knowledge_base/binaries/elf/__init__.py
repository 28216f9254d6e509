"""What the dynamic loader sees in an ELF file, read without loading it."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from elftools.common.exceptions import ELFError
from elftools.elf.constants import P_FLAGS
from elftools.elf.enums import ENUM_D_TAG, ENUM_DT_FLAGS, ENUM_DT_FLAGS_1

from knowledge_base.binaries.binary import Binary, Format, Import
from knowledge_base.binaries.elf.structure import ElfStructure
from knowledge_base.binaries.elf.symbol_table import DynamicSymbol as DynamicSymbol
from knowledge_base.binaries.elf.symbol_table import SymbolTable
from knowledge_base.binaries.formats import damage_explained, opened
from knowledge_base.errors import InputError
from knowledge_base.values.platform import Libc, Platform, Processor, System
from knowledge_base.values.versions import release_numbers

MAGIC = b"\x7fELF"
LINUX_ABIS = (0, 3)  # System V and GNU, which alone glibc accepts.

# By e_machine and word size.
_PROCESSORS = {
    (3, 32): Processor.X86,
    (40, 32): Processor.ARM,
    (62, 64): Processor.X86_64,
    (183, 64): Processor.AARCH64,
}
_LEVEL_TAG = re.compile(r"(GLIBC|GLIBCXX|CXXABI)_(\d{1,3}(?:\.\d{1,3}){1,2})")


class ElfFile:
    """It does not use the stream again."""

    def __init__(self, file: ElfStructure) -> None:
        self.bits, self.machine, self.os_abi = file.bits, file.machine, file.os_abi
        self.processor = _PROCESSORS.get((self.machine, self.bits), Processor.OTHER)
        self.x86_64_level = file.x86_64_level()
        self.sections = file.sections()
        """By name. The loader does not need them, so a stripped file may have none."""
        self.interpreter = file.interpreter()
        self.is_pie = _has_flag(file, "DF_1_PIE")
        self.is_fixed_program: bool = file.header["e_type"] == "ET_EXEC"
        self.executable_stack = any(s.p_flags & P_FLAGS.PF_X for s in file.segments["PT_GNU_STACK"])
        self.soname = next(iter(file.strings("DT_SONAME")), None)
        self.needed, self.filters = file.strings("DT_NEEDED"), file.strings("DT_FILTER")
        """Filters are loaded with it, and their definitions come before its own."""
        self.auxiliary = file.strings("DT_AUXILIARY")
        """Filters that may be absent."""
        self.rpath, self.runpath = _search_path(file, "DT_RPATH"), _search_path(file, "DT_RUNPATH")
        self.no_default_paths = _has_flag(file, "DF_1_NODEFLIB")
        self.no_dlopen = _has_flag(file, "DF_1_NOOPEN")
        self.symbols = SymbolTable(file)
        self.undefined = tuple(self.symbols.undefined())
        self.has_version_table = "DT_VERSYM" in file.tags
        self.versions_defined = tuple(file.versions_defined.values())
        self.versions_needed = tuple(file.versions_needed.values())

    @property
    def platform(self) -> Platform:
        names = " ".join((self.interpreter or "", *self.needed))
        if ".note.android.ident" in self.sections:
            return Platform(System.ANDROID, self.processor)
        if self.os_abi not in LINUX_ABIS or any("bsd.ident" in name for name in self.sections):
            return Platform(None, self.processor)
        if re.search(r"(?:libc\.|ld-)musl|\blibc\.so(?!\.)", names):
            return Platform(System.LINUX, self.processor, Libc.MUSL)
        is_glibc = re.search(r"ld-linux|\blib(?:c|m)\.so\.6", names)
        return Platform(System.LINUX, self.processor, Libc.GLIBC if is_glibc else None)

    def as_binary(self) -> Binary:
        exports: dict[str, tuple[str, ...]] = {}
        for symbol in self.symbols.defined():
            tags = (symbol.version,) if symbol.version else ()
            exports[symbol.name] = exports.get(symbol.name, ()) + tags
        needs = tuple((need.file, need.version) for need in self.versions_needed if not need.weak)
        level = {"x86-64": str(self.x86_64_level)} if self.x86_64_level > 1 else {}
        strong = (each for each in self.undefined if not each.weak)
        return Binary(
            format=Format.ELF,
            platform=self.platform,
            name=self.soname,
            is_program=self.is_fixed_program or self.is_pie,
            needed=self.needed + self.filters,
            search_paths=self.runpath or self.rpath,
            imports=tuple(Import(each.name, each.version_file, each.version) for each in strong),
            exports=exports,
            tags_needed=needs,
            levels=_levels_of(tag for _, tag in needs) | level,
            executable_stack=self.executable_stack,
            sections=self.sections,
        )


def _levels_of(tags: Iterable[str]) -> dict[str, str]:
    """The newest `glibc`, `glibcxx` and `cxxabi` among version tags."""
    named = ("GLIBC_2.36" if tag == "GLIBC_ABI_DT_RELR" else tag for tag in tags)
    found = filter(None, map(_LEVEL_TAG.fullmatch, named))
    return {
        tag[1].lower(): tag[2] for tag in sorted(found, key=lambda tag: release_numbers(tag[2]))
    }


def read_elf(path: Path) -> ElfFile:
    with opened(path) as stream:
        return parse_elf(stream, str(path))


def parse_elf(stream: BinaryIO, name: str) -> ElfFile:
    """Reads a seekable stream; `name` is for the error message."""
    stream.seek(0)
    if stream.read(4) != MAGIC:
        raise InputError(
            f"{name} is not an ELF file. If it should be a Linux library, install it again."
        )
    with damage_explained(name, ELFError):
        return ElfFile(ElfStructure(stream))


def lazy_symbols(path: Path) -> frozenset[str]:
    """The functions that a program, or a library that it starts with, binds on the first call:
    those that only the relocations of the procedure linkage table use."""
    with opened(path) as stream, damage_explained(str(path), ELFError):
        file = ElfStructure(stream)
        binds_now = file.value("DT_FLAGS") & ENUM_DT_FLAGS["DF_BIND_NOW"]
        if binds_now or _has_flag(file, "DF_1_NOW") or "DT_BIND_NOW" in file.tags:
            return frozenset()
        width = 3 if file.value("DT_PLTREL") == ENUM_D_TAG["DT_RELA"] else 2
        rows = _relocated(file, "DT_JMPREL", "DT_PLTRELSZ", width) - {0}
        rows -= _relocated(file, "DT_RELA", "DT_RELASZ", 3)
        rows -= _relocated(file, "DT_REL", "DT_RELSZ", 2)
        starts = SymbolTable(file).starts
        return frozenset(file.names.at(starts[row]) for row in rows)


def _relocated(file: ElfStructure, start: str, size: str, width: int) -> set[int]:
    """The rows of the symbols in a table of `width` words a row, whose second is r_info."""
    code, shift = ("Q", 32) if file.bits == 64 else ("I", 8)
    words = file.numbers(code, file.read(file.value(start), file.value(size) & -(file.bits // 8)))
    return {info >> shift for info in words[1::width]}


def _has_flag(file: ElfStructure, flag: str) -> bool:
    return bool(file.value("DT_FLAGS_1") & ENUM_DT_FLAGS_1[flag])


def _search_path(file: ElfStructure, tag: str) -> tuple[str, ...]:
    return tuple(folder for path in file.strings(tag) for folder in path.split(":"))
