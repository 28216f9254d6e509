"""Dynamic symbols with their versions, unpacked in bulk.

The layouts are those of the System V ABI and of the Linux Standard Base's "Symbol Versioning".
"""

import struct
from collections.abc import Iterator, Mapping

from knowledge_base.elf.dynamic import DynamicTables, Tag
from knowledge_base.elf.values import DynamicSymbol, VersionNeed

# st_name, st_info, st_other and st_shndx; the address and size are skipped.
SYMBOL_LAYOUTS = {32: "I8xBBH", 64: "IBBH16x"}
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
) -> tuple[Symbols, Symbols]:
    """The symbols that the file offers to others, and those that it asks for."""
    versions: dict[int, tuple[str | None, str | None]]
    versions = {number: (version, None) for number, version in definitions.items()}
    versions |= {number: (need.version, need.file) for number, need in needs.items()}
    defined: list[DynamicSymbol] = []
    undefined: list[DynamicSymbol] = []
    for (start, info, other, section), number in _entries(tables):
        if info >> 4 == STB_LOCAL or other & 3 in STV_INTERNAL_OR_HIDDEN:
            continue
        name = tables.string(start)
        version, file = versions.get(number & MAX_VERSIONS, (None, None))
        if section == SHN_ABS and name == version:
            continue  # The linker's marker for a version, which nothing can import.
        symbol = DynamicSymbol(name, version, file, info >> 4 == STB_WEAK, number >= VERSYM_HIDDEN)
        (undefined if section == SHN_UNDEF else defined).append(symbol)
    return tuple(defined), tuple(undefined)


def _entries(tables: DynamicTables) -> Iterator[tuple[tuple[int, ...], int]]:
    """Each symbol's fields, and the number of its version."""
    count = tables.symbol_count()
    layout = struct.Struct(tables.byte_order + SYMBOL_LAYOUTS[tables.elf.elfclass])
    table = tables.read(tables.value(Tag.SYMTAB), count * layout.size)
    versym = tables.value(Tag.VERSYM)
    numbers = tables.unpack(f"{count}H", versym) if versym else (0,) * count
    return zip(layout.iter_unpack(table), numbers, strict=True)


def _chain(tables: DynamicTables, address: int, layout: str) -> Iterator[tuple[int, list[int]]]:
    """Linked records, each ending with the distance to the next."""
    for _ in range(MAX_VERSIONS):
        if not address:
            return
        *fields, step = tables.unpack(layout, address)
        yield address, fields
        address = address + step if step else 0
    raise ValueError("its list of versions does not end")
