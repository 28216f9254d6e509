"""A symbol file while releases are being added to it, and the writing of its bytes."""

import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path

import msgspec
import zstandard
from msgspec.structs import replace

from knowledge_base.catalogue.builder.contents import CompiledFile
from knowledge_base.catalogue.exports import layout
from knowledge_base.catalogue.exports.file import IndexFile
from knowledge_base.catalogue.exports.layout import (
    BuildTable,
    Contents,
    IndexedPackage,
    Place,
    ReadBuild,
    Release,
    TableEntry,
    TableKey,
)
from knowledge_base.errors import InputError
from knowledge_base.files import replace_file
from knowledge_base.values.build import Build, build_order
from knowledge_base.values.platform import Platform
from knowledge_base.values.versions import version_key

BLOCK_BYTES = 96 * 2**10
COMPRESSION_LEVEL = 19
# auditwheel's hash, and the version in names such as libc-2.17.so and libpython3.7m.so.1.0.
LIBRARY_VERSION = re.compile(r"(?:-[0-9a-f]{8}|(?:p-r|-)?\d+(?:\.\d+)+m?){0,2}(?:(\.so)[.\w]*)?$")


class IndexDraft:
    """A release's bit is its position in order of arrival, until `to_bytes` sorts them."""

    def __init__(self, path: Path) -> None:
        """Starts with what the file holds, if there is one."""
        self._path, self._file = path, IndexFile.open(path) if path.exists() else None
        self.packages = dict(self._file.packages) if self._file else {}
        self.tables: dict[TableKey, list[ReadBuild]] = defaultdict(list)
        if file := self._file:
            for entry in file.contents.tables:
                self.tables[entry.key] = file.table(entry).rows()
        self._saved = self._state()

    @cached_property
    def _masks(self) -> dict[Place, dict[str, int]]:
        """They take seconds to load, and most runs change none."""
        masks: dict[Place, dict[str, int]] = defaultdict(dict)
        for name, entries in self._file.items() if self._file else ():
            for place, mask in entries:
                masks[place][name] = mask
        return masks

    def builds(self, distribution: str, platform: Platform) -> list[Build]:
        rows = self.tables.get((distribution, platform), ())
        return sorted((row.build for row in rows), key=build_order)

    def describe(self, package: IndexedPackage) -> None:
        """Starts a package, or retitles it. What was read under another scope is dropped."""
        known = self.packages.get(package.id)
        if known and known.scope == package.scope:
            package = replace(known, title=package.title, sampled=package.sampled)
        elif known:
            for place in [place for place in self._masks if place.package == package.id]:
                del self._masks[place]
        self.packages[package.id] = package

    def add(
        self,
        package_id: str,
        release: Release,
        libraries: Iterable[CompiledFile],
        *,
        joins: bool = False,
    ) -> None:
        """A version that is there already is replaced, unless the libraries are to join it."""
        package = self.packages[package_id]
        same = [at for at, one in enumerate(package.releases) if one.version == release.version]
        position = same[-1] if same and joins else len(package.releases)
        bit, tags = 1 << position, dict(package.version_tags)
        for library in libraries:
            for tag in map(layout.plain_word, set().union(*library.exports.values())):
                tags[tag] = f"{int(tags.get(tag, '0'), 16) | bit:x}"
            for place, names in _places(package, library).items():
                masks = self._masks[place]
                for name in names:
                    masks[name] = masks.get(name, 0) | bit
        releases = (*package.releases[:position], release, *package.releases[position + 1 :])
        self.packages[package_id] = replace(package, releases=releases, version_tags=tags)

    def put(self, row: ReadBuild) -> None:
        """In place of any build of the same version."""
        table, version = (
            self.tables[row.build.distribution, row.build.platform],
            row.build.full_version,
        )
        table[:] = [*(one for one in table if one.build.full_version != version), row]

    def _state(self) -> object:
        return dict(self.packages), {key: list(rows) for key, rows in self.tables.items() if rows}

    def save(self) -> None:
        if self._file and self._state() == self._saved:
            return
        path, data = self._path, self.to_bytes()
        try:
            file = IndexFile(data, str(path))
            for entry in file.contents.tables:
                file.table(entry)
        except InputError as error:
            reason = error.__cause__ or error
            raise InputError(
                f"{path} was not written, as it could not be used: {reason}"
            ) from error
        replace_file(path, data)

    def to_bytes(self) -> bytes:
        """The same releases give the same bytes, in whatever order they were added."""
        orders = {name: _Reordering(package) for name, package in sorted(self.packages.items())}
        places: list[Place] = []
        lines: dict[str, list[str]] = defaultdict(list)
        owned: dict[str, set[str]] = defaultdict(set)
        for place, masks in sorted(self._masks.items()):
            order = orders[place.package]
            if live := [name for name, mask in masks.items() if order[mask]]:
                for name in live:
                    lines[name].append(f"{len(places):x}:{order[masks[name]]:x}")
                places.append(place)
                owned[place.package].update(live)
        packages = tuple(order.package(len(owned[name])) for name, order in orders.items())
        tables = (BuildTable.of(self.tables[key]) for key in sorted(self.tables, key=str))
        return pack(packages, tuple(places), lines, (one for one in tables if one.builds))


class _Reordering(dict[int, int]):
    """From masks in order of arrival to masks in version order."""

    def __init__(self, package: IndexedPackage) -> None:
        self._package = package
        latest = {release.version: bit for bit, release in enumerate(package.releases)}
        self._bits = [latest[version] for version in sorted(latest, key=version_key)]

    def __missing__(self, mask: int) -> int:
        self[mask] = sum((mask >> old & 1) << new for new, old in enumerate(self._bits))
        return self[mask]

    def package(self, symbol_count: int) -> IndexedPackage:
        tags = {tag: self[int(mask, 16)] for tag, mask in self._package.version_tags.items()}
        return replace(
            self._package,
            releases=tuple(self._package.releases[bit] for bit in self._bits),
            version_tags={tag: f"{mask:x}" for tag, mask in sorted(tags.items()) if mask},
            symbol_count=symbol_count,
        )


def _places(package: IndexedPackage, library: CompiledFile) -> dict[Place, list[str]]:
    by_tag = defaultdict(list)
    for name, tags in library.exports.items():
        if 0 < len(name) <= layout.MAX_NAME_LENGTH and name.isprintable() and name in package.scope:
            for tag in tags or [""]:
                by_tag[tag].append(name)
    plain_name = LIBRARY_VERSION.sub(r"\1", library.file_name, count=1)
    return {
        Place(package.id, layout.plain_word(plain_name), layout.plain_word(tag)): names
        for tag, names in by_tag.items()
    }


def pack(
    packages: tuple[IndexedPackage, ...],
    places: tuple[Place, ...],
    lines: Mapping[str, list[str]],
    tables: Iterable[BuildTable],
) -> bytes:
    """In the layout that `exports/layout.py` describes."""
    compress = zstandard.ZstdCompressor(level=COMPRESSION_LEVEL).compress
    body = bytearray()

    def append(data: bytes) -> int:
        body.extend(compress(data))
        return len(body)

    ends = {key: append(block) for key, block in _blocks(lines)}
    entries = []
    for table in tables:
        start, first = len(body), table.builds[0]
        middle = append(msgspec.msgpack.encode(table.builds))
        masks = {name: f"{mask:x}" for name, mask in sorted(table.import_masks.items())}
        end = append(msgspec.msgpack.encode(masks))
        paths = (path for build in table.builds for path in build.offers.libraries)
        shipped = tuple(sorted({path.rpartition("/")[2] for path in paths}))
        entries.append(TableEntry(first.distribution, first.platform, start, middle, end, shipped))
    contents = Contents(packages, places, tuple(ends), tuple(ends.values()), tuple(entries))
    head = compress(msgspec.msgpack.encode(contents))
    checksum = zlib.crc32(head + body)
    return layout.PREAMBLE.pack(layout.MAGIC, layout.FORMAT, len(head), checksum) + head + body


def _blocks(lines: Mapping[str, list[str]]) -> Iterator[tuple[str, bytes]]:
    key, previous, size = "", "", 0
    block: list[bytes] = []
    for name in sorted(lines):
        if size >= BLOCK_BYTES:
            yield key, b"\n".join(block)
            key, block, size = name[: layout.shared_length(previous, name) + 1], [], 0
        block.append(f"{name}\t{' '.join(lines[name])}".encode())
        previous, size = name, size + len(block[-1]) + 1
    if block:
        yield key, b"\n".join(block)
