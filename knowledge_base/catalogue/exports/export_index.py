"""The questions that symbol files answer. Releases are always in version order."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from functools import cache, lru_cache
from pathlib import Path

from msgspec import Struct

from knowledge_base.binaries.symbols import Symbol, parse_symbol
from knowledge_base.catalogue.exports import search
from knowledge_base.catalogue.exports.file import IndexFile
from knowledge_base.catalogue.exports.layout import SUFFIX, IndexedPackage, Place, shared_length
from knowledge_base.records.systems import first_gcc, oldest_releases
from knowledge_base.values.versions import release_numbers, stand_ins, version_key

SHIPPED_FOLDER = Path(__file__).with_name("data")
RUNTIME_TAG = re.compile(r"(GLIBCXX|CXXABI|GLIBC|GCC)_(\d{1,3}(?:\.\d{1,3}){1,2})")
_TAG_OWNERS = {"GLIBCXX": "libstdc++", "CXXABI": "libstdc++", "GLIBC": "glibc", "GCC": "libgcc"}


class Export(Struct, frozen=True):
    package: str
    releases: tuple[str, ...]
    libraries: tuple[str, ...]
    """File names without a version, such as `libc10_cuda.so`."""
    version_tags: tuple[str, ...] = ()
    may_be_older: bool = False
    """Its first release is only where the index begins, so earlier ones may export it too."""


class State(StrEnum):
    EXPORTED = "exported"
    NOT_EXPORTED = "not exported"
    NOT_INDEXED = "not indexed"


class Presence(Struct, frozen=True):
    state: State
    releases: tuple[str, ...] = ()
    """The releases that were read in order to say so."""
    libraries: tuple[str, ...] = ()
    """Which of their libraries export it."""


class Sibling(Struct, frozen=True):
    """The same function under another signature."""

    symbol: Symbol
    exporters: tuple[Export, ...]
    is_abi_twin: bool
    """It differs in nothing but the string ABI."""


class TagExport(Struct, frozen=True):
    package: str
    releases: tuple[str, ...]
    """The indexed releases that define the tag."""
    since: str | None = None
    """For libstdc++ and libgcc the first GCC that has it, and for glibc the first glibc."""
    distributions: tuple[str, ...] = ()
    """Of each Linux distribution, the oldest release that has it."""


class ExportIndex:
    """Any number of files as one. Symbols are spelled as in an ELF file; `complete` finds that."""

    def __init__(self, files: Iterable[IndexFile] = ()) -> None:
        self.files = tuple(files)
        self._packages: dict[str, list[IndexedPackage]] = {}
        for file in self.files:
            for package in file.contents.packages:
                self._packages.setdefault(package.id, []).append(package)
        self._releases = {name: _versions(parts) for name, parts in self._packages.items()}
        # A search asks about one symbol for each release that it tries.
        self.presence = lru_cache(1024)(self._presence)
        self._places = lru_cache(64)(self._find_places)

    @classmethod
    def open(cls, path: Path) -> "ExportIndex":
        return cls([IndexFile.open(path)])

    @classmethod
    def from_bytes(cls, data: bytes, name: str = "The file") -> "ExportIndex":
        """Safe on a stranger's file. A forged block raises InputError when a query reaches it."""
        return cls([IndexFile(data, name)])

    def including(self, *others: "ExportIndex") -> "ExportIndex":
        files = (file for index in (self, *others) for file in index.files)
        return ExportIndex(files) if others else self

    def packages(self) -> tuple[IndexedPackage, ...]:
        return tuple(package for packages in self._packages.values() for package in packages)

    def title(self, package: str) -> str:
        return self._packages[package][0].title if package in self._packages else package

    def releases(self, package: str) -> tuple[str, ...]:
        return self._releases.get(package, ())

    def exporters(self, symbol: str, version_tag: str | None = None) -> tuple[Export, ...]:
        """Exact matches only; with a tag, only the exports that carry it."""
        found: dict[str, dict[Place, set[str]]] = {}
        for place, releases in self._places(symbol).items():
            if version_tag in (None, place.version_tag):
                found.setdefault(place.package, {})[place] = releases
        return tuple(self._export(package, places) for package, places in found.items())

    def releases_exporting(self, package: str, symbol: str) -> frozenset[str] | None:
        """None where nothing shows that the symbol is that package's."""
        having = frozenset[str]().union(*self._places(symbol, package).values())
        is_claimed = (one.scope.claims(symbol) for one in self._packages.get(package, ()))
        return having if having or any(is_claimed) else None

    def siblings(self, symbol: str) -> tuple[Sibling, ...]:
        """The function's other signatures: ABI twins first, then the most alike."""
        wanted = parse_symbol(symbol)
        others = search.namesakes(wanted, self._names)
        others.sort(key=lambda other: -shared_length(other.name, symbol))
        siblings: dict[str | None, Sibling] = {}
        for other in others:
            reads_alike = other.readable == wanted.readable
            if not reads_alike or other.string_abi != wanted.string_abi:
                sibling = Sibling(other, self.exporters(other.name), is_abi_twin=reads_alike)
                siblings.setdefault(other.demangled, sibling)
        return tuple(sorted(siblings.values(), key=lambda sibling: not sibling.is_abi_twin))

    def complete(self, text: str) -> str | None:
        """The indexed name behind a cut-off, damaged or demangled one, if only one fits."""
        return search.whole_name(text, self._names) if text else None

    def tag_exporters(self, tag: str) -> tuple[TagExport, ...]:
        """Who defines a version such as `GLIBCXX_3.4.29`, and which systems have it."""
        exports = {
            name: TagExport(name, _versions(packages, tag))
            for name, packages in self._packages.items()
            if any(tag in one.version_tags for one in packages)
        }
        if found := RUNTIME_TAG.fullmatch(tag):
            owner = _TAG_OWNERS[found[1]]
            releases = exports[owner].releases if owner in exports else ()
            # glibc and libgcc name each tag after the release that brought it.
            since = first_gcc().get(tag) if owner == "libstdc++" else found[2]
            if since := since or next(iter(releases), None):
                exports[owner] = TagExport(owner, releases, since, _systems(found[1], found[2]))
        return tuple(exports.values())

    def _presence(self, package: str, version: str, symbol: str) -> Presence:
        """Whether that version exports the symbol, as far as the files that were read can say."""
        covering = [one for one in self._packages.get(package, ()) if symbol in one.scope]
        sampled = any(one.sampled for one in covering)
        releases = stand_ins(version, _versions(covering), sampled=sampled)
        places = self._places(symbol, package).items()
        exporting = {one for _, have in places for one in releases if one in have}
        if not releases or 0 < len(exporting) < len(releases):
            return Presence(State.NOT_INDEXED)
        libraries = tuple(sorted({place.library for place, have in places if have & exporting}))
        return Presence(
            State.EXPORTED if exporting else State.NOT_EXPORTED, (*releases,), libraries
        )

    def _find_places(self, symbol: str, package: str | None = None) -> dict[Place, set[str]]:
        places: dict[Place, set[str]] = {}
        for file in self.files:
            for place, mask in file.entries(symbol) if package in (None, *file.packages) else ():
                if package in (None, place.package):
                    releases = file.packages[place.package].versions(mask)
                    places.setdefault(place, set()).update(releases)
        return places

    def _names(self, prefix: str) -> Iterator[str]:
        return (name for file in self.files for name in file.names(prefix))

    def _export(self, package: str, places: dict[Place, set[str]]) -> Export:
        exporting, read = set().union(*places.values()), self._releases[package]
        return Export(
            package,
            tuple(release for release in read if release in exporting),
            tuple(sorted({place.library for place in places})),
            tuple(sorted({place.version_tag for place in places if place.version_tag})),
            may_be_older=not exporting.isdisjoint(read[:1]),
        )


@cache
def shipped_index() -> ExportIndex:
    # Checking the sums would read every block.
    paths = sorted(SHIPPED_FOLDER.glob(f"*{SUFFIX}"))
    return ExportIndex(IndexFile.open(path, verify=False) for path in paths)


def _versions(packages: Iterable[IndexedPackage], tag: str | None = None) -> tuple[str, ...]:
    """All their releases, or those that define the tag."""
    masks = ((one, int(one.version_tags.get(tag, "0"), 16) if tag else None) for one in packages)
    return tuple(sorted({v for one, mask in masks for v in one.versions(mask)}, key=version_key))


def _systems(series: str, number: str) -> tuple[str, ...]:
    if series != "GCC":
        return oldest_releases({series.lower(): number})
    # A system's libgcc comes from the same GCC as its libstdc++.
    gccs = first_gcc().items()
    later = (tag for tag, gcc in gccs if release_numbers(gcc) >= release_numbers(number))
    return next((_systems(*tag.split("_")) for tag in later), ())
