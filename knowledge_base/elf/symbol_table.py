"""Dynamic symbols with their versions, unpacked in bulk.

The layouts are those of the System V ABI and of the Linux Standard Base's "Symbol Versioning".
"""

import sys
from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from knowledge_base.elf.dynamic import DynamicTables, Tag
from knowledge_base.elf.values import DynamicSymbol, Exports, VersionNeed

# The size of an entry, and where st_name, st_info, st_other and st_shndx are in it.
SYMBOL_LAYOUTS = {32: (16, 0, 12, 13, 14), 64: (24, 0, 4, 5, 6)}
STB_LOCAL, STB_WEAK = 0, 2
STV_INTERNAL_OR_HIDDEN = (1, 2)
SHN_UNDEF, SHN_ABS = 0, 0xFFF1
VER_FLG_BASE, VER_FLG_WEAK = 1, 2
VERSYM_HIDDEN = 0x8000
MAX_VERSIONS = 0x7FFF

Symbols = tuple[DynamicSymbol, ...]


def versions_defined(tables: DynamicTables) -> dict[int, str]:
    versions = {}
    for address, (flags, number, names) in _chain(tables, tables.value(Tag.VERDEF), "2xHH6xII"):
        if not flags & VER_FLG_BASE:
            versions[number] = tables.string(*tables.unpack("I", address + names))
    return versions


def versions_needed(tables: DynamicTables) -> dict[int, VersionNeed]:
    needs = {}
    for address, (file, first) in _chain(tables, tables.value(Tag.VERNEED), "4xIII"):
        library = tables.string(file)
        for _, (flags, number, name) in _chain(tables, address + first, "4xHHII"):
            if number & MAX_VERSIONS in needs:
                raise ValueError("two needed versions share a number")
            weak = bool(flags & VER_FLG_WEAK)
            needs[number & MAX_VERSIONS] = VersionNeed(library, tables.string(name), weak)
    return needs


def read_symbols(
    tables: DynamicTables, definitions: Mapping[int, str], needs: Mapping[int, VersionNeed]
) -> tuple[Exports, Symbols]:
    """The symbols that the file offers to others, and those that it asks for."""
    versions: dict[int, tuple[str | None, str | None]]
    versions = {number: (version, None) for number, version in definitions.items()}
    versions |= {number: (need.version, need.file) for number, need in needs.items()}
    names, infos, others, sections, numbers = columns(tables)

    def symbol_at(row: int) -> DynamicSymbol:
        version, file = versions.get(numbers[row] & MAX_VERSIONS, (None, None))
        weak, hidden = infos[row] >> 4 == STB_WEAK, numbers[row] >= VERSYM_HIDDEN
        return DynamicSymbol(names[row], version, file, weak, hidden)

    visible = [
        row
        for row, info in enumerate(infos)
        if info >> 4 != STB_LOCAL and others[row] & 3 not in STV_INTERNAL_OR_HIDDEN
    ]
    undefined = tuple(symbol_at(row) for row in visible if sections[row] == SHN_UNDEF)
    defined = [
        row
        for row in visible
        if (section := sections[row]) != SHN_UNDEF
        # The linker's marker for a version, which nothing can import.
        and (section != SHN_ABS or names[row] != symbol_at(row).version)
    ]
    return Exports([names[row] for row in defined], defined, symbol_at), undefined


class Columns(NamedTuple):
    """The symbol table, field by field."""

    names: Sequence[str]
    infos: Sequence[int]
    others: Sequence[int]
    sections: Sequence[int]
    version_numbers: Sequence[int]


def columns(tables: DynamicTables) -> Columns:
    count = tables.symbol_count()
    size, *offsets = SYMBOL_LAYOUTS[tables.elf.elfclass]
    table = tables.read(tables.value(Tag.SYMTAB), count * size)

    def column(code: str, offset: int) -> Sequence[int]:
        values = array(code, table)
        if tables.elf.little_endian != (sys.byteorder == "little"):
            values.byteswap()
        return values[offset // values.itemsize :: size // values.itemsize]

    starts, infos, others, sections = map(column, "IBBH", offsets)
    versym = tables.value(Tag.VERSYM)
    numbers = tables.unpack(f"{count}H", versym) if versym else (0,) * count
    return Columns(tables.names(starts), infos, others, sections, numbers)


def _chain(tables: DynamicTables, address: int, layout: str) -> Iterator[tuple[int, list[int]]]:
    """Linked records, each ending with the distance to the next."""
    for _ in range(MAX_VERSIONS):
        if not address:
            return
        *fields, step = tables.unpack(layout, address)
        yield address, fields
        address = address + step if step else 0
    raise ValueError("its list of versions does not end")
