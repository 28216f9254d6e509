"""An ELF file's headers, dynamic entries and versions, parsed by pyelftools.

Tables are found as the loader finds them, through the segments. `ELFFile`'s own iterators would
need the section headers, and decode each hash table in full.
"""

import io
import mmap
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, BinaryIO, NamedTuple

from elftools.common.utils import struct_parse
from elftools.elf.notes import iter_notes
from elftools.elf.structs import ELFStructs

from knowledge_base.binaries.binary import FileBytes, Section, Strings

LEAST_MAPPED_BYTES = 2**20
MAX_HEADERS = 4096
MAX_VERSIONS = 0x7FFF
VER_FLG_BASE, VER_FLG_WEAK = 1, 2


class VersionNeed(NamedTuple):
    file: str
    version: str
    weak: bool = False


@cache
def _layouts(bits: int, *, little_endian: bool) -> ELFStructs:
    """`ELFFile` would build these anew for each file, which takes as long as reading it."""
    structs = ELFStructs(little_endian, bits)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    return structs


class ElfStructure:
    """Raises ValueError or ELFError for anything that points outside the file or past a limit."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream, self._data = stream, FileBytes(stream)
        word_size, byte_order, _, self.os_abi = self._data.at(4, 4)
        if self._data.at(0, 4) != b"\x7fELF" or not {word_size, byte_order} <= {1, 2}:
            raise ValueError("its header is not ELF's")
        self.bits = self.elfclass = 32 * word_size
        self.structs = _layouts(self.bits, little_endian=byte_order == 1)
        self.header = struct_parse(self.structs.Elf_Ehdr, stream, 0)
        self.machine = self.numbers("H", self._data.at(18, 2))[0]
        self.segments = defaultdict(list)
        for segment in self._headers(self.structs.Elf_Phdr, "e_ph"):
            self.segments[segment.p_type].append(segment)
        if any(
            each.p_offset + each.p_filesz > len(self._data) for each in self.segments["PT_LOAD"]
        ):
            raise ValueError("a segment ends past the end of the file")
        self.section_headers = self._headers(self.structs.Elf_Shdr, "e_sh")
        self.tags: dict[str, list[int]] = {}
        for segment in self.segments["PT_DYNAMIC"][:1]:
            size = self.bits // 4
            count = segment.p_filesz // size
            for entry in self._table(self.structs.Elf_Dyn, segment.p_offset, size, count):
                if entry.d_tag == "DT_NULL":
                    break
                self.tags.setdefault(entry.d_tag, []).append(entry.d_val)
        size = self.value("DT_STRSZ")
        self.names = self._strings(self._offset(self.value("DT_STRTAB")) if size else 0, size)
        self.versions_defined, self.versions_needed = self._defined(), self._needed()
        """Both go by the number that symbols refer to them with."""

    def value(self, tag: str) -> int:
        """The tag's value, or 0 where the file has none."""
        return self.tags.get(tag, [0])[-1]

    def strings(self, tag: str) -> tuple[str, ...]:
        return tuple(map(self.names.at, self.tags.get(tag, ())))

    def read(self, address: int, size: int) -> bytes:
        return self._data.at(self._offset(address), size) if size else b""

    def numbers(self, code: str, data: bytes) -> Sequence[int]:
        """The data as numbers of one `struct` code. Only the other byte order needs a copy."""
        if self.structs.little_endian == (sys.byteorder == "little"):
            return memoryview(data).cast(code)  # type: ignore[call-overload,no-any-return]
        values = array(code, data)
        values.byteswap()
        return values

    def words(self, address: int, count: int) -> Sequence[int]:
        return self.numbers("I", self.read(address, 4 * count))

    def sections(self) -> dict[str, Section]:
        places = [Section(each.sh_offset, each.sh_size) for each in self.section_headers]
        if not 0 < self.header["e_shstrndx"] < len(places):
            return {}
        starts = (each.sh_name for each in self.section_headers)
        names = self._strings(*places[self.header["e_shstrndx"]]).each_at(starts)
        return dict(zip(names, places, strict=True))

    def interpreter(self) -> str | None:
        for segment in self.segments["PT_INTERP"]:
            path = self._data.at(segment.p_offset, segment.p_filesz).partition(b"\0")[0]
            return path.decode(errors="replace") or None
        return None

    def x86_64_level(self) -> int:
        """From 1 for the baseline to 4, or 0 where the file does not say."""
        for segment in self.segments["PT_GNU_PROPERTY"][:1]:
            file: Any = self  # It has all that `iter_notes` uses of an `ELFFile`.
            for note in iter_notes(file, segment.p_offset, min(segment.p_filesz, MAX_HEADERS)):
                for each in note.n_desc if isinstance(note.n_desc, list) else ():
                    if each.pr_type == "GNU_PROPERTY_X86_ISA_1_NEEDED":
                        return each.pr_data.bit_length() if isinstance(each.pr_data, int) else 0
        return 0

    def _defined(self) -> dict[int, str]:
        versions, structs = {}, self.structs
        for address, entry in self._chain(structs.Elf_Verdef, self.value("DT_VERDEF"), "vd_next"):
            if not entry.vd_flags & VER_FLG_BASE:
                versions[entry.vd_ndx] = self.names.at(*self.words(address + entry.vd_aux, 1))
        return versions

    def _needed(self) -> dict[int, VersionNeed]:
        needs, structs = {}, self.structs
        for address, file in self._chain(structs.Elf_Verneed, self.value("DT_VERNEED"), "vn_next"):
            for _, entry in self._chain(structs.Elf_Vernaux, address + file.vn_aux, "vna_next"):
                if (number := entry.vna_other & MAX_VERSIONS) in needs:
                    raise ValueError("two needed versions share a number")
                library, version = map(self.names.at, (file.vn_file, entry.vna_name))
                needs[number] = VersionNeed(library, version, bool(entry.vna_flags & VER_FLG_WEAK))
        return needs

    def _chain(self, layout: Any, address: int, step: str) -> Iterator[tuple[int, Any]]:
        """Linked records, each with the distance to the next."""
        for _ in range(MAX_VERSIONS):
            if not address:
                return
            entry = struct_parse(layout, self.stream, self._offset(address))
            yield address, entry
            address = address + entry[step] if entry[step] else 0
        raise ValueError("its list of versions does not end")

    def _headers(self, layout: Any, prefix: str) -> list[Any]:
        fields = (self.header[prefix + field] for field in ("off", "entsize", "num"))
        return list(self._table(layout, *fields))

    def _table(self, layout: Any, start: int, size: int, count: int) -> Iterator[Any]:
        for row in range(min(count, MAX_HEADERS)):
            yield struct_parse(layout, self.stream, start + row * size)

    def _strings(self, offset: int, size: int) -> Strings:
        """A large table is mapped, since few of its names are looked at. A map holds a file open,
        so a small one is not."""
        file = getattr(self.stream, "raw", None)
        if size < LEAST_MAPPED_BYTES or not isinstance(file, io.FileIO):
            return Strings(self._data.at(offset, size))
        self._data.check(offset, size)
        origin = offset % mmap.ALLOCATIONGRANULARITY
        start, access = offset - origin, mmap.ACCESS_READ
        return Strings(mmap.mmap(file.fileno(), origin + size, access=access, offset=start), origin)

    def _offset(self, address: int) -> int:
        for segment in self.segments["PT_LOAD"]:
            if 0 <= address - segment.p_vaddr < segment.p_filesz:
                return int(address - segment.p_vaddr + segment.p_offset)
        raise ValueError("a table lies outside every segment")
