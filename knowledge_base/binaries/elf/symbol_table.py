"""Dynamic symbols, decoded only as they are asked for: one library can hold 200,000.

The layouts are those of the System V ABI. DT_GNU_HASH finds a name without decoding any other.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import compress, count
from operator import not_

from msgspec import Struct

from knowledge_base.binaries.binary import within_limit
from knowledge_base.binaries.elf.structure import MAX_VERSIONS, ElfStructure

# The size of an entry, and where st_name, st_info, st_other and st_shndx are in it.
SYMBOL_LAYOUTS = {32: (16, 0, 12, 13, 14), 64: (24, 0, 4, 5, 6)}
STB_LOCAL, STB_WEAK = 0, 2
STV_INTERNAL_OR_HIDDEN = (1, 2)
SHN_ABS = 0xFFF1
VERSYM_HIDDEN = 0x8000

MAX_CHAIN = 1024

_DIGITS = b"0123456789abcdefghijklmnopqrstuvw"
_QUOTIENTS = bytes(_DIGITS[byte // 33] for byte in range(256))
_REMAINDERS = bytes(_DIGITS[byte % 33] for byte in range(256))
_MOST_DIGITS = 512  # int() refuses very long numbers.
_POWERS = [pow(33, length, 2**32) for length in range(_MOST_DIGITS + 1)]


class DynamicSymbol(Struct, frozen=True, gc=False, cache_hash=True):
    """A global or weak symbol."""

    name: str
    version: str | None = None
    version_file: str | None = None
    """The library that a needed version is expected from, such as `libc.so.6`."""
    weak: bool = False
    hidden: bool = False
    """`name@VERSION` rather than `name@@VERSION`: kept for old binaries, not linked anew."""


@lru_cache(maxsize=2**16)
def gnu_hash(name: bytes) -> int:
    """`h = h * 33 + byte`, from 5381.

    That is the name read as a number in base 33, which `int` does several times faster than a loop.
    """
    value = 5381
    while name:
        part, name = name[:_MOST_DIGITS], name[_MOST_DIGITS:]
        number = 33 * int(part.translate(_QUOTIENTS), 33) + int(part.translate(_REMAINDERS), 33)
        value = (value * _POWERS[len(part)] + number) & 0xFFFFFFFF
    return value


class GnuHashTable:
    """Each bucket names the first row of a chain. A chain's words hold the hash of each row, with
    the lowest bit set only in its last."""

    def __init__(self, tables: ElfStructure, rows: int | None) -> None:
        """`rows` is the length of the symbol table, where a section header has given it."""
        start = tables.value("DT_GNU_HASH")
        buckets, self.first, bloom_words = tables.words(start, 3)
        if not buckets:
            raise ValueError("its hash table has no buckets")
        start += 16 + bloom_words * tables.bits // 8
        self._buckets = tables.words(start, buckets)
        start += 4 * buckets
        self.rows = self._count_rows(tables, start) if rows is None else rows
        # A file that defines nothing has no chains, whatever its header says.
        hashed = max(self.rows - self.first, 0) if any(self._buckets) else 0
        self._chains = tables.words(start, hashed)

    def rows_like(self, name: bytes) -> Sequence[int]:
        """The rows whose names have the hash of this one."""
        wanted = gnu_hash(name)
        row, found = self._buckets[wanted % len(self._buckets)], []
        if row >= self.first:
            place = row - self.first
            for word in self._chains[place : place + MAX_CHAIN]:
                if word ^ wanted < 2:
                    found.append(row)
                if word & 1:
                    break
                row += 1
        return found

    def _count_rows(self, tables: ElfStructure, chains: int) -> int:
        last = max(self._buckets)
        if last < self.first:
            return self.first
        for row in range(last, last + MAX_CHAIN):
            if tables.words(chains + 4 * (row - self.first), 1)[0] & 1:
                return row + 1
        raise ValueError("a chain of its hash table does not end")


def _stated_rows(tables: ElfStructure, entry_size: int) -> int | None:
    """The dynamic segment does not say. A section header does, unless it was stripped."""
    if not tables.value("DT_SYMTAB"):
        return 0
    for section in tables.section_headers:
        if section.sh_type == "SHT_DYNSYM":
            return int(section.sh_size) // entry_size
    return tables.words(tables.value("DT_HASH"), 2)[1] if tables.value("DT_HASH") else None


class SymbolTable:
    """It is held field by field, as views of the file's own bytes."""

    def __init__(self, file: ElfStructure) -> None:
        size, *offsets = SYMBOL_LAYOUTS[file.bits]
        stated = _stated_rows(file, size)
        hashes = GnuHashTable(file, stated) if file.value("DT_GNU_HASH") else None
        rows = within_limit(hashes.rows if hashes else stated or 0)
        table = file.read(file.value("DT_SYMTAB"), rows * size)
        self.starts, self._infos, self._others, self._sections = (
            file.numbers(code, table)[offset // width :: size // width]
            for code, width, offset in zip("IBBH", (4, 1, 1, 2), offsets, strict=True)
        )
        start = file.value("DT_VERSYM")
        self._numbers = file.numbers("H", file.read(start, 2 * rows) if start else bytes(2 * rows))
        self._rows_like = hashes.rows_like if hashes else self._rows_named
        self._first_hashed = hashes.first if hashes else rows
        self._names = file.names
        self._versions: dict[int, tuple[str | None, str | None]]
        self._versions = {at: (version, None) for at, version in file.versions_defined.items()}
        self._versions |= {at: (one.version, one.file) for at, one in file.versions_needed.items()}

    def __len__(self) -> int:
        return len(self.starts)

    def undefined(self) -> Iterator[DynamicSymbol]:
        sections = self._sections
        # Linkers put them first, before the rows that the hash table covers.
        head = self._first_hashed if all(sections[self._first_hashed :]) else len(sections)
        return self._decode(compress(count(), map(not_, sections[:head])))

    def defined(self) -> Iterator[DynamicSymbol]:
        return self._decode(compress(count(), self._sections))

    def definitions(self, name: str) -> list[DynamicSymbol]:
        """More than one where the name is defined under several versions."""
        rows = self._rows_defining(name)
        return list(self._symbols(rows, [name] * len(rows))) if rows else []

    def defines(self, name: str) -> bool:
        return bool(self._rows_defining(name))

    def _rows_defining(self, name: str) -> list[int]:
        encoded, found = name.encode("utf-8", "replace"), []
        for row in self._rows_like(encoded):
            is_named = self._names.has_at(self.starts[row], encoded)
            if is_named and self._sections[row] and self._is_visible(row):
                found.append(row)
        return found

    def _is_visible(self, row: int) -> bool:
        is_local = self._infos[row] >> 4 == STB_LOCAL
        return not is_local and self._others[row] & 3 not in STV_INTERNAL_OR_HIDDEN

    def defined_containing(self, fragment: str) -> Iterator[str]:
        return filter(self.definitions, self._names.containing(fragment))

    def _decode(self, rows: Iterable[int]) -> Iterator[DynamicSymbol]:
        rows = list(filter(self._is_visible, rows))
        return self._symbols(rows, self._names.each_at(map(self.starts.__getitem__, rows)))

    def _symbols(self, rows: Iterable[int], names: Iterable[str]) -> Iterator[DynamicSymbol]:
        """Leaves out the symbols that only mark a version."""
        for row, name in zip(rows, names, strict=True):
            is_weak, number = self._infos[row] >> 4 == STB_WEAK, self._numbers[row]
            version, file = self._versions.get(number & MAX_VERSIONS, (None, None))
            if name != version or self._sections[row] != SHN_ABS:
                yield DynamicSymbol(name, version, file, is_weak, number >= VERSYM_HIDDEN)

    def _rows_named(self, name: bytes) -> Sequence[int]:
        return self._rows_by_name.get(name.decode(), ())

    @cached_property
    def _rows_by_name(self) -> dict[str, list[int]]:
        """For the rare file that has only the System V hash table."""
        rows: dict[str, list[int]] = {}
        for row, name in enumerate(self._names.each_at(self.starts)):
            rows.setdefault(name, []).append(row)
        return rows
