"""The format of a symbol file.

    preamble  magic, format number, the contents' size, and a CRC-32 of all that follows
    contents  one zstd frame of MessagePack: packages, places, and where each later frame is
    blocks    one zstd frame each, of sorted lines: NAME <tab> PLACE:RELEASES PLACE:RELEASES ...
    tables    for each distribution and platform, two zstd frames of MessagePack: its builds, and
              what they import, as a map from each name to a bit mask over those builds

PLACE is a position in the contents' places, and RELEASES a bit mask over the package's
releases, both in hexadecimal. A look-up reads the contents and one block.
Format 1 is the same without tables, and format 2 has other fields for a build.

A maintainer's file is a stranger's file to the service, and its words end up in comments, so
the types below allow only plain words of bounded length.
"""

import re
import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from os.path import commonprefix
from typing import Annotated, Any, NamedTuple, TypeVar

from msgspec import Meta, Struct

from knowledge_base.binaries.symbols.fragments import leading_name
from knowledge_base.values.build import Build, build_order
from knowledge_base.values.platform import Platform

SUFFIX = ".symidx"
MAGIC = b"symtriage index\n"
FORMAT = 3
OLDEST_FORMAT = 1
PREAMBLE = struct.Struct(f"<{len(MAGIC)}sIII")

MAX_FILE_BYTES = 32 * 2**20
MAX_CONTENTS_BYTES = 4 * 2**20
MAX_TABLE_BYTES = 8 * 2**20
MAX_BLOCK_BYTES = 256 * 2**10
MAX_NAME_LENGTH = 32 * 2**10
MAX_ENTRIES_LENGTH = 32 * 2**10
MAX_PACKAGES = 200
MAX_RELEASES = 1000
MAX_TABLES = 2000
MAX_IMPORTS = 50_000

PackageId = Annotated[str, Meta(pattern=r"\A[a-z0-9][a-z0-9_.+-]{0,63}\Z")]
Title = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9_ .+()-]{0,63}\Z")]
Version = Annotated[str, Meta(pattern=r"\A[0-9][A-Za-z0-9_.+-]{0,63}\Z")]
FileName = Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.+-]{1,255}\Z")]
Mask = Annotated[str, Meta(pattern=r"\A[0-9a-f]{1,250}\Z")]
T = TypeVar("T")
TableKey = tuple[str, Platform]
Count = Annotated[int, Meta(ge=0)]
Prefixes = Annotated[tuple[str, ...], Meta(max_length=100)]

# Every C++ library exports the standard templates that it uses, and the linker's own marks.
BORROWED = ("std::", "__gnu_cxx::", "__cxxabiv1::")
LINKER_MARKS = frozenset(("_init", "_fini", "_end", "_edata", "__bss_start"))


class Scope(Struct, frozen=True):
    """Which names count as the package's own, by how they start: `c10::`, `THP`."""

    keep: Prefixes = ("",)
    drop: Prefixes = BORROWED

    def __contains__(self, name: str) -> bool:
        start = leading_name(name)
        own = start.startswith(self.keep) and not start.startswith(self.drop)
        return own and name not in LINKER_MARKS

    def claims(self, name: str) -> bool:
        """Whether the name can only be the package's, even if no release exports it."""
        return "" not in self.keep and name in self


class Source(Struct, frozen=True, array_like=True):
    file: FileName
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Release(Struct, frozen=True, array_like=True):
    version: Version
    sources: tuple[Source, ...]
    source_version: Version
    """The version of the download, which differs where that bundles the package."""


class IndexedPackage(Struct, frozen=True):
    id: PackageId
    title: Title
    scope: Scope = Scope()
    sampled: bool = False
    """One patch release was read for each series, and stands in for the others."""
    releases: Annotated[tuple[Release, ...], Meta(max_length=MAX_RELEASES)] = ()
    version_tags: dict[FileName, Mask] = {}
    """For each tag, the mask of the releases that define it."""
    symbol_count: Count = 0

    def versions(self, mask: int | None = None) -> list[str]:
        releases = self.releases if mask is None else _masked(self.releases, mask)
        return [release.version for release in releases]


class Place(Struct, frozen=True, array_like=True, order=True):
    package: PackageId
    library: FileName
    version_tag: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9_.+-]{0,255}\Z")]


Builds = Annotated[tuple[Build, ...], Meta(max_length=MAX_RELEASES)]
OldBuilds = Annotated[tuple[dict[str, Any], ...], Meta(max_length=MAX_RELEASES)]
ImportMasks = Annotated[dict[str, Mask], Meta(max_length=MAX_IMPORTS)]


class TableEntry(Struct, frozen=True, array_like=True):
    """Where the builds of one distribution for one platform are, counted from the first block."""

    distribution: PackageId
    platform: Platform
    start: Count
    imports_start: Count
    end: Count
    libraries: tuple[str, ...]
    """The file name of each library that any of them ships."""

    @property
    def key(self) -> TableKey:
        return self.distribution, self.platform


class ReadBuild(NamedTuple):
    build: Build
    imports: frozenset[str] = frozenset()
    """What it takes from other packages, as opposed to Python, the runtimes and its own files."""


class BuildTable(NamedTuple):
    builds: tuple[Build, ...]
    import_masks: Mapping[str, int]
    """For each symbol, a bit for each of the builds that imports it."""

    @classmethod
    def of(cls, rows: Iterable[ReadBuild]) -> "BuildTable":
        ordered = sorted(rows, key=lambda row: build_order(row.build))
        masks: dict[str, int] = defaultdict(int)
        for position, row in enumerate(ordered):
            for name in row.imports:
                masks[name] |= 1 << position
        return cls(tuple(row.build for row in ordered), dict(masks))

    def importing(self, symbol: str) -> list[Build]:
        return _masked(self.builds, self.import_masks.get(symbol, 0))

    def rows(self, version: str | None = None) -> list[ReadBuild]:
        """Those of one release, or else all."""
        masks = self.import_masks.items()
        return [
            ReadBuild(build, frozenset(name for name, mask in masks if mask >> position & 1))
            for position, build in enumerate(self.builds)
            if version in (None, build.version)
        ]


class Contents(Struct, frozen=True):
    packages: Annotated[tuple[IndexedPackage, ...], Meta(max_length=MAX_PACKAGES)]
    places: tuple[Place, ...]
    block_keys: tuple[str, ...]
    """For each block, a string above every earlier name and not above its first."""
    block_ends: tuple[Count, ...]
    tables: Annotated[tuple[TableEntry, ...], Meta(max_length=MAX_TABLES)] = ()

    def __post_init__(self) -> None:
        if len(self.block_keys) != len(self.block_ends):
            raise ValueError("its blocks do not match their keys")
        if len({one.key for one in self.tables}) < len(self.tables):
            raise ValueError("it lists a table twice")
        if not {place.package for place in self.places} <= {one.id for one in self.packages}:
            raise ValueError("it refers to a package that it does not list")


def _masked(items: Iterable[T], mask: int) -> list[T]:
    return [one for one, bit in zip(items, reversed(f"{mask:b}"), strict=False) if bit == "1"]


def plain_word(text: str) -> str:
    """A file name or a tag as a FileName."""
    return re.sub(r"[^A-Za-z0-9_.+-]", "_", text)[:255]


def shared_length(name: str, other: str) -> int:
    return len(commonprefix([name, other]))  # noqa: RUF071 (these are names, not paths)
