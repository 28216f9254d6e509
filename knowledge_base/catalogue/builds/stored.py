"""The builds in symbol files, each table decoded when it is first asked for."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from pathlib import Path

from knowledge_base.catalogue.builds import linking, written
from knowledge_base.catalogue.exports import ExportIndex, shipped_index
from knowledge_base.catalogue.exports.file import IndexFile
from knowledge_base.catalogue.exports.layout import SUFFIX, BuildTable, TableEntry, TableKey
from knowledge_base.records.packages import distributions_of
from knowledge_base.values.build import Build, build_order

SHIPPED_FOLDER = Path(__file__).with_name("data")
BUILDS_FILE, HOSTS_FILE = f"builds{SUFFIX}", f"hosts{SUFFIX}"


class StoredBuilds:
    """Those of a catalogue's folder, and of a project's own files, which replace them."""

    def __init__(self, folder: Path, own: Sequence[ExportIndex]) -> None:
        self._folder, self._own = folder, ExportIndex().including(*own)
        self._entries: dict[TableKey, list[tuple[IndexFile, TableEntry]]] = {}
        for file in (_open(folder / BUILDS_FILE), *self._own.files):
            for entry in file.contents.tables:
                self._entries.setdefault(entry.key, []).append((file, entry))
        self.distributions = frozenset(name for name, _ in self._entries)
        self.own = {one.distribution for file in self._own.files for one in file.contents.tables}
        self.builds, self.tables = lru_cache(1024)(self._builds), lru_cache(16)(self._tables)

    @cached_property
    def exports(self) -> ExportIndex:
        return shipped_index().including(ExportIndex([_open(self._folder / HOSTS_FILE)]), self._own)

    @cached_property
    def shipping(self) -> dict[TableKey, list[str]]:
        """For a library's file name and a platform, the distributions that ever shipped it."""
        shipping = defaultdict(list)
        for (distribution, platform), entries in self._entries.items():
            for library in {library for _, entry in entries for library in entry.libraries}:
                shipping[library, platform].append(distribution)
        return shipping

    def linked(self, table: BuildTable) -> tuple[Build, ...]:
        """The builds of a table that is not shipped, with their host and what they load with."""
        hosts = [*filter(shipped_index().releases, self.distributions)]
        hosts += (package.id for package in self._own.packages())
        host = linking.host_among(hosts, table, self.exports)
        return linking.link(table, distributions_of(host), self.exports) if host else table.builds

    def _tables(self, key: TableKey) -> list[BuildTable]:
        return [file.table(entry) for file, entry in self._entries.get(key, ())]

    def _builds(self, key: TableKey) -> tuple[Build, ...]:
        builds: dict[str, Build] = {}
        for file, entry in self._entries.get(key, ()):
            stored = file.builds(entry)
            if stored and file in self._own.files:
                # Linking now keeps an old file true for host releases that came after it.
                stored = self.linked(file.table(entry))
            builds |= {build.full_version: build for build in stored}
        return tuple(sorted(map(written.with_written_facts, builds.values()), key=build_order))


@cache
def _open(path: Path) -> IndexFile:
    return IndexFile.open(path, verify=False)  # Checking the sum would read the whole file.
