"""The `BuildSource` that reads a package index while one report is being diagnosed."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Self

from msgspec.structs import astuple, replace
from packaging.utils import canonicalize_name

from knowledge_base.binaries.symbols.fragments import leading_name
from knowledge_base.bundle import Entry
from knowledge_base.catalogue.builder.cache import ReadingCache
from knowledge_base.catalogue.builder.child import (
    EntriesJob,
    Job,
    Jobs,
    ListJob,
    ReadJob,
    Start,
    WheelReading,
)
from knowledge_base.catalogue.builder.releases import (
    Asset,
    FetchError,
    ListedRelease,
    ProjectRelease,
    file_key,
)
from knowledge_base.catalogue.builds import Catalogue, written
from knowledge_base.catalogue.exports.layout import BORROWED, BuildTable, ReadBuild
from knowledge_base.files import cache_folder
from knowledge_base.records.packages import is_host, package_named
from knowledge_base.values.build import Answer, Build, Depth, Origin
from knowledge_base.values.need import Imports, SymbolNeed, Use
from knowledge_base.values.platform import Libc, Platform
from knowledge_base.values.specifiers import same_version
from knowledge_base.values.versions import version_key

SECONDS = 30
MAX_PACKAGES = 20
MAX_BYTES = 600 * 2**20
# A search among one package's large files must leave enough for a change of another.
MAX_PACKAGE_BYTES = 250 * 2**20
MAX_FILE_BYTES = 200 * 2**20
# A provider's files are read for many of its releases, so they must be smaller.
MAX_PROVIDER_BYTES = 40 * 2**20
MAX_MEMORY_BYTES = 384 * 2**20
# Where an index has no metadata files, each of a large package's releases costs a megabyte.
MOST_SHIPPED_READ = 6
LISTING_SECONDS = 600
NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,79}")


class LookUp:
    """Adds to the offline catalogue what the index publishes. Use one for each report.

    `index_url` None is the public index. `may_ask` is given a canonical name before that is sent
    anywhere. `seconds` is all the time that it may wait. What cannot be had stays as the catalogue
    has it, and `problems` then says why."""

    def __init__(
        self,
        offline: Catalogue,
        index_url: str | None = None,
        *,
        may_ask: Callable[[str], bool] = lambda distribution: True,
        seconds: float = SECONDS,
        max_bytes: int = MAX_BYTES,
        max_memory: int = MAX_MEMORY_BYTES,
        cache: Path | None = None,
    ) -> None:
        self.offline, self._may_ask = offline, may_ask
        self.variants, self.providers = offline.variants, offline.providers
        self.python: str | None = None
        kept = ReadingCache((cache or cache_folder()) / "look-ups")
        self.jobs = Jobs(Start(index_url, max_bytes, max_memory), seconds, kept)
        self.problems, self._asked = self.jobs.problems, set[str]()
        self._spent = Counter[str]()
        self._readings: dict[str, list[WheelReading]] = defaultdict(list)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.jobs.close()

    def for_python(self, python: str | None) -> Self:
        self.python = python
        return self

    def builds(
        self, distribution: str, platform: Platform, origin: Origin = Origin.INDEX
    ) -> Sequence[Build]:
        known = self.offline.builds(distribution, platform, origin)
        if origin is Origin.CONDA:
            return known
        newest = max((version_key(one.version) for one in known if not one.url), default=None)
        listed = (one.build for one in self._listed(canonicalize_name(distribution), platform))
        newer = (one for one in listed if newest is None or version_key(one.version) > newest)
        return sorted((*known, *map(_with_record, newer)), key=lambda one: version_key(one.version))

    def read(self, builds: Sequence[Build], depth: Depth, file: str | None = None) -> list[Build]:
        """The first few builds that the catalogue has in full gain their other requirements."""
        files = (file,) if file and depth is Depth.BINARIES else ()
        shipped = [one for one in builds if self._is_shipped(one)]
        jobs = [
            None if one in shipped or not depth else self._job(one, depth, files) for one in builds
        ]
        for one in shipped[:MOST_SHIPPED_READ] if depth else ():
            jobs[builds.index(one)] = self._job(one, Depth.METADATA)
        pairs = zip(builds, self._read(jobs), strict=True)
        return [self._joined(build, read.build) if read else build for build, read in pairs]

    def imports(self, build: Build, symbol: str) -> Answer:
        if readings := self._opened(build):
            return Answer.of(any(symbol in reading.imports for reading in readings))
        return self.offline.imports(build, symbol)

    def exports(self, build: Build, need: SymbolNeed) -> Answer:
        """Reads those of its libraries in which other builds have the symbol, or look for it."""
        answer, name = self.offline.exports(build, need), need.sought
        if answer is not Answer.UNKNOWN or not name:
            return answer
        homes: set[str] = set()
        for reading in (one for readings in self._readings.values() for one in readings):
            if reading.build.distribution == build.distribution:
                homes.update(file for file, names in reading.exports.items() if name in names)
            elif name in reading.imports:
                library = reading.imports[name]
                homes.update([file_key(library)] if library else _outside([reading]))
        exports = self._exports(build, homes) or self._exports(build, None)
        return Answer.of(any(name in names for names in exports.values()) if exports else None)

    def binds(self, build: Build, provider: Build) -> Answer:
        answer = self.offline.binds(build, provider)
        lacking = self._lacking(build, provider) if answer is Answer.UNKNOWN else None
        return answer if lacking is None else Answer.of(not lacking)

    def missing(self, build: Build, provider: Build) -> Sequence[str]:
        if not (readings := self._opened(build)):
            return self.offline.missing(build, provider)
        if self.offline.binds(build, provider) is Answer.UNKNOWN:
            return self._lacking(build, provider) or []
        return self.offline.lacking({name for one in readings for name in one.linkable}, provider)

    def releases(self, build: Build, python: str | None) -> list[ProjectRelease]:
        """Those of its package that have a wheel for this machine, the newest first."""
        return [
            ProjectRelease(one.build.version, (Asset(*astuple(one.wheel)),))
            for one in reversed(self._listed(build.distribution, build.platform))
            if python in (None, *one.build.pythons)
        ]

    def entries(
        self, asset: Asset, own_names: tuple[str, ...], locate: Callable[[Asset], str]
    ) -> list[Entry]:
        """Empty where it cannot be read. `locate` is called only for an asset that must be."""

        def located(job: Job) -> Job:
            return replace(job, address=locate(asset)) if asset.link else job

        jobs = [EntriesJob(asset, own_names)] if (asset.size or 0) <= MAX_FILE_BYTES else []
        try:
            return next(iter(self.jobs.results(jobs, list[Entry], as_sent=located)), None) or []
        except FetchError as error:
            self.problems.append(f"{asset.filename}: {error}")
            return []

    def _lacking(self, build: Build, provider: Build) -> list[str] | None:
        """None where the build was not read, or links to none of the provider's libraries."""
        readings = self._opened(build)
        if not (exports := self._exports(provider, _outside(readings))):
            return None
        absent = {
            name: one.imports[name]
            for one in readings
            for stated in [
                {name for name, at in one.imports.items() if at and file_key(at) in exports}
            ]
            for name in (stated | one.linkable).difference(*exports.values())
            if not name.startswith("#")  # An ordinal cannot be found among names.
        }
        lacking = [name for name, library in absent.items() if file_key(library or "") in exports]
        # ELF seldom says whose an import is. It is the provider's if it is in a namespace that the
        # provider fills and takes nothing from, or if no other library is searched. Only glibc
        # marks its own symbols, so elsewhere the system is always such a library.
        unstated, theirs = [name for name in absent if not absent[name]], self._opened(provider)
        is_alone = _outside((*readings, *theirs)) <= exports.keys()
        if unstated and not (is_alone and build.platform.libc is Libc.GLIBC):
            own = {leading_name(name) for names in exports.values() for name in names}
            own -= {*BORROWED, *(leading_name(name) for one in theirs for name in one.imports)}
            unstated = [name for name in unstated if leading_name(name) in own]
        return sorted(lacking + unstated)

    def _exports(self, build: Build, libraries: set[str] | None) -> dict[str, set[str]]:
        """The exports of its files that were read, once those include all that it has of these.

        Empty where it has none of them, or one cannot be read. None stands for all its files, and
        has nothing more read."""
        if is_host(build.distribution):
            return {}  # A host is too large, so the catalogue alone speaks for it.
        if libraries and not self._known(build):
            self._read([self._job(build, Depth.FILE_NAMES)])
        own = {file_key(name): name for one in self._known(build) for name in one.build.files}
        wanted = own.keys() if libraries is None else libraries & own.keys()
        unread = sorted(wanted - {file for one in self._opened(build) for file in one.exports})
        if unread and libraries:
            files = tuple(own[key] for key in unread)
            self._read([self._job(build, Depth.BINARIES, files, MAX_PROVIDER_BYTES)])
        exports = {key: names for one in self._opened(build) for key, names in one.exports.items()}
        return exports if wanted and wanted <= exports.keys() else {}

    def _known(self, build: Build) -> list[WheelReading]:
        """The readings of this very build that show at least its files' names."""
        readings = self._readings.get(_name_of(build), []) if _is_on_the_index(build) else []
        return [one for one in readings if _speaks_for(one.build, build) and one.build.files]

    def _opened(self, build: Build) -> list[WheelReading]:
        return [one for one in self._known(build) if one.exports]

    def _is_shipped(self, build: Build) -> bool:
        shipped = self.offline.build(build.distribution, build.version, build.platform)
        return shipped is not None and shipped.depth is Depth.BINARIES

    def _joined(self, build: Build, read: Build) -> Build:
        """What was known of the build, with what the reading adds."""
        # The catalogue's own pins have been corrected for the build's variant.
        stated = {one.package for one in build.needs.requires}
        stated |= self.offline.distributions() if self._is_shipped(build) else set()
        added = (one for one in read.needs.requires if one.package not in stated)
        requires = (*build.needs.requires, *added)
        if read.depth < max(build.depth, Depth.FILE_NAMES) or not _speaks_for(read, build):
            # The wheel's tag rules many releases out.
            build = build.needing(requires=requires, levels=build.needs.levels or read.needs.levels)
            return replace(build, depth=max(build.depth, Depth.METADATA))
        others = (one for one in build.needs.levels if read.level(one.key) is None)
        return replace(read, variant=build.variant or read.variant).needing(
            imports=read.needs.imports or build.needs.imports,
            requires=requires,
            levels=(*read.needs.levels, *others),
        )

    def _listed(self, name: str, platform: Platform) -> list[ListedRelease]:
        if name not in self._asked:
            # Where its builds are known to be on no index, the name there may be a stranger's.
            record = package_named(name)
            is_there = record.is_on_default_index if record else not self.offline.is_own(name)
            if not (NAME.fullmatch(name) and is_there and self._may_ask(name)):
                return []
            if len(self._asked) == MAX_PACKAGES:
                self.problems.append(f"No more than {MAX_PACKAGES} packages are looked up.")
                return []
            self._asked.add(name)
        job = ListJob(name, platform, self.python)
        return self.jobs.results([job], list[ListedRelease], LISTING_SECONDS)[0] or []

    def _job(
        self, build: Build, depth: Depth, files: tuple[str, ...] = (), limit: int | None = None
    ) -> ReadJob | None:
        if depth is Depth.BINARIES and self._spent[build.distribution] > MAX_PACKAGE_BYTES:
            return None
        listed = self._listed(build.distribution, build.platform) if _is_on_the_index(build) else ()
        same = (one for one in listed if same_version(one.build.version, build.version))
        return next((ReadJob(one, depth, files, limit or MAX_FILE_BYTES) for one in same), None)

    def _read(self, jobs: Sequence[ReadJob | None]) -> list[WheelReading | None]:
        real, before = list(filter(None, jobs)), self.jobs.bytes_read
        readings = self.jobs.results(real, WheelReading)
        self._spent.update(
            {one.release.build.distribution: self.jobs.bytes_read - before for one in real}
        )
        for reading in filter(None, readings):
            known = self._readings[_name_of(reading.build)]
            if not any(one is reading for one in known):
                known.append(reading)
                if reading.linkable:
                    row = ReadBuild(_with_record(reading.build), reading.linkable)
                    [reading.build] = self.offline.stored.linked(BuildTable.of([row]))
        return [readings.pop(0) if job else None for job in jobs]


def _name_of(build: Build) -> str:
    return f"{build.distribution} {build.version} {build.platform}"


def _is_on_the_index(build: Build) -> bool:
    is_elsewhere = build.url or build.local_version or build.origin is not Origin.INDEX
    return bool(build.version and not is_elsewhere)


def _speaks_for(read: Build, build: Build) -> bool:
    """The same release in another variant is another wheel, from another index."""
    return not (read.variant and build.variant) or read.variant.is_like(build.variant)


def _with_record(build: Build) -> Build:
    """With the host and the facts that its package's record gives, as a shipped build has them."""
    record = package_named(build.distribution)
    if record and record.host and not build.host:
        build = build.needing(imports=(Imports(record.host),))
    return written.with_written_facts(build)


def _outside(readings: Iterable[WheelReading]) -> set[str]:
    """The keys of the libraries that the loader must find outside their wheels."""
    needs = (need for one in readings for need in one.build.needs.libraries)
    return {file_key(need.name) for need in needs if need.name and need.use is not Use.RUN}
