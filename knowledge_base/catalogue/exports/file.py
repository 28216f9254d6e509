"""One symbol file, decompressed a block at a time."""

import mmap
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import msgspec
import zstandard

from knowledge_base.catalogue.exports import format_2, layout
from knowledge_base.catalogue.exports.layout import (
    PREAMBLE,
    BuildTable,
    Contents,
    Place,
    TableEntry,
)
from knowledge_base.errors import InputError
from knowledge_base.values.build import Build

CACHED_BLOCKS = 48
DAMAGE = (zstandard.ZstdError, msgspec.DecodeError, RecursionError, ValueError, LookupError)
REBUILD = "Make it again with `triage index add`."

Entry = tuple[Place, int]
"""A place, and the mask of the releases that have the name there."""


class IndexFile:
    def __init__(self, data: bytes | mmap.mmap, name: str, *, verify: bool = True) -> None:
        self._data, self._name = data, name
        self._start = PREAMBLE.size + self._contents_size(verify)
        with self._frame(PREAMBLE.size - self._start, 0, layout.MAX_CONTENTS_BYTES) as packed:
            self.contents = msgspec.msgpack.decode(packed, type=Contents)
        self.packages = {package.id: package for package in self.contents.packages}
        self._block = lru_cache(CACHED_BLOCKS)(self._read_block)

    @classmethod
    def open(cls, path: Path, *, verify: bool = True) -> "IndexFile":
        try:
            with path.open("rb") as stream:
                if not path.stat().st_size:
                    return cls(b"", str(path))
                data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
        except OSError as error:
            raise InputError(f"Cannot read the symbol file {path}: {error.strerror}.") from error
        return cls(data, str(path), verify=verify)

    def entries(self, name: str) -> list[Entry]:
        key = name + "\t"
        number = bisect_right(self.contents.block_keys, name) - 1
        lines = self._block(number) if number >= 0 else []
        at = bisect_left(lines, key)
        return self._parse(lines[at])[1] if at < len(lines) and lines[at].startswith(key) else []

    def names(self, prefix: str = "") -> Iterator[str]:
        return (line.partition("\t")[0] for line in self._lines(prefix))

    def items(self) -> Iterator[tuple[str, list[Entry]]]:
        return map(self._parse, self._lines(""))

    def builds(self, entry: TableEntry) -> tuple[Build, ...]:
        with self._frame(entry.start, entry.imports_start, layout.MAX_TABLE_BYTES) as packed:
            if self._format < layout.FORMAT:
                old = msgspec.msgpack.decode(packed, type=layout.OldBuilds)
                packed = msgspec.msgpack.encode(list(map(format_2.migrated, old)))
            builds: tuple[Build, ...] = msgspec.msgpack.decode(packed, type=layout.Builds)
        if any((one.distribution, one.platform) != entry.key for one in builds):
            raise self._damaged("a build is in another distribution's table")
        return builds

    def table(self, entry: TableEntry) -> BuildTable:
        with self._frame(entry.imports_start, entry.end, layout.MAX_TABLE_BYTES) as packed:
            masks = msgspec.msgpack.decode(packed, type=layout.ImportMasks)
        return BuildTable(self.builds(entry), {name: int(masks[name], 16) for name in masks})

    @contextmanager
    def _frame(self, start: int, end: int, limit: int) -> Iterator[bytes]:
        """Unpacks it. Whatever goes wrong while it is decoded is the file's damage."""
        frame = self._data[self._start + start : self._start + end]
        try:
            # zstandard allocates whatever size a frame claims.
            if not 0 <= zstandard.frame_content_size(frame) <= limit:
                raise ValueError(f"a part unpacks to more than {limit:,} bytes")
            yield zstandard.decompress(frame)
        except (*DAMAGE, TypeError, AttributeError, OverflowError) as error:
            raise self._damaged(error) from error

    def _lines(self, prefix: str) -> Iterator[str]:
        keys = self.contents.block_keys
        first = max(bisect_right(keys, prefix) - 1, 0)
        for number in range(first, len(keys)):
            if number > first and not keys[number].startswith(prefix):
                return
            lines = self._block(number)
            start = bisect_left(lines, prefix)
            if number > first and start:
                raise self._damaged("its names are out of order")
            for at in range(start, len(lines)):
                if not lines[at].startswith(prefix):
                    return
                yield lines[at]

    def _contents_size(self, verify: bool) -> int:
        if len(self._data) > layout.MAX_FILE_BYTES:
            raise InputError(f"{self._name} is over 32 MiB. Split it, or add fewer releases.")
        if len(self._data) < PREAMBLE.size or self._data[: len(layout.MAGIC)] != layout.MAGIC:
            raise InputError(f"{self._name} is not a symbol file. {REBUILD}")
        _, version, size, checksum = PREAMBLE.unpack_from(self._data)
        self._format = version
        if not layout.OLDEST_FORMAT <= version <= layout.FORMAT:
            raise InputError(
                f"{self._name} is a symbol file of format {version}, and this symtriage reads up "
                f"to {layout.FORMAT}. Upgrade symtriage, or make the file again with this version."
            )
        if verify and zlib.crc32(self._data[PREAMBLE.size :]) != checksum:
            raise self._damaged("its checksum is wrong")
        return int(size)

    def _read_block(self, number: int) -> list[str]:
        ends = self.contents.block_ends
        start, end = ends[number - 1] if number else 0, ends[number]
        with self._frame(start, end, layout.MAX_BLOCK_BYTES) as block:
            return block.decode().split("\n")

    def _parse(self, line: str) -> tuple[str, list[Entry]]:
        places = self.contents.places
        try:
            name, entries = line.split("\t")
            if len(entries) > layout.MAX_ENTRIES_LENGTH:
                raise self._damaged("a name is in too many places")
            pairs = (entry.split(":") for entry in entries.split(" "))
            return name, [(places[int(place, 16)], int(mask, 16)) for place, mask in pairs]
        except DAMAGE as error:
            raise self._damaged("a line is malformed") from error

    def _damaged(self, reason: object) -> InputError:
        return InputError(f"The symbol file {self._name} is damaged ({reason}). {REBUILD}")
