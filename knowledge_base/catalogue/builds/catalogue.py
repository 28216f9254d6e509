"""The `BuildSource` that does no I/O: shipped builds, a project's own, and its release assets."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path

from packaging.utils import canonicalize_name

from knowledge_base.catalogue.builds import linking, written
from knowledge_base.catalogue.builds.fit import is_in_variant
from knowledge_base.catalogue.builds.stored import SHIPPED_FOLDER, StoredBuilds
from knowledge_base.catalogue.exports import ExportIndex, State
from knowledge_base.values.build import Answer, Build, Depth, Origin, build_order
from knowledge_base.values.need import SymbolNeed
from knowledge_base.values.platform import LINUX_X86_64, Platform, System
from knowledge_base.values.specifiers import same_version
from knowledge_base.values.variant import Variant
from knowledge_base.values.versions import OFFICIAL_BUILD, split_version, version_key

# A forged symbol file could otherwise have one query decode thousands of tables.
MAX_PROVIDERS = 10

_stored = lru_cache(maxsize=8)(StoredBuilds)


class Catalogue:
    problems = ()

    def __init__(
        self, folder: Path, own: tuple[ExportIndex, ...] = (), found: tuple[Build, ...] = ()
    ) -> None:
        self._folder, self._own, self._found = folder, own, found
        self.stored = _stored(folder, own)
        # None of these depends on a report, and a search asks them for each build that it tries.
        self.builds, self.build = lru_cache(512)(self._builds), lru_cache(4096)(self._build)
        self.providers = lru_cache(256)(self._providers)
        self.releases_importing = lru_cache(256)(self._releases_importing)
        self._published_in = lru_cache(1024)(self._find_published_in)

    def including(self, *own_indexes: ExportIndex) -> "Catalogue":
        """With the builds in a project's own symbol files, which replace shipped ones."""
        return _including(self, own_indexes) if own_indexes else self

    def with_builds(self, builds: Iterable[Build]) -> "Catalogue":
        """With builds that were found elsewhere, such as among a release's assets."""
        found = tuple(builds)
        return Catalogue(self._folder, self._own, self._found + found) if found else self

    def for_python(self, python: str | None) -> "Catalogue":
        return self

    def distributions(self) -> frozenset[str]:
        return self.stored.distributions.union(build.distribution for build in self._found)

    def is_own(self, distribution: str) -> bool:
        """Whether a project's symbol files or releases have builds of it."""
        return distribution in self.stored.own.union(one.distribution for one in self._found)

    def in_variant(self, build: Build, variant: Variant) -> Build:
        if build is self._published(build):
            return self._published_in(build.distribution, build.version, build.platform, variant)
        return written.in_variant(build, variant, self._usual(build))

    def variants(self, build: Build, beside: Build | None = None) -> list[Build]:
        if not written.has_variants(build):
            return []
        default = beside and self._published(beside)
        host = beside if beside and default and beside.variant != default.variant else None
        usual = self._usual(build), host and self._usual(host)
        return [self.in_variant(build, one) for one in written.listed_variants(build, host, *usual)]

    def read(self, builds: Sequence[Build], depth: Depth, file: str | None = None) -> list[Build]:
        return list(builds)

    def imports(self, build: Build, symbol: str) -> Answer:
        if build.depth < Depth.BINARIES or build.origin is not Origin.INDEX:
            return Answer.UNKNOWN
        releases = self.releases_importing(build.distribution, symbol, build.platform)
        return Answer.of(None if releases is None else build.version in releases)

    def exports(self, build: Build, need: SymbolNeed) -> Answer:
        index = self.stored.exports
        if not (package := self._exports_of(build)):
            return Answer.UNKNOWN
        if not need.name:
            defining = index.tag_exporters(need.version_tag or "")
            releases = next((one.releases for one in defining if one.package == package), ())
            is_read = releases and build.version in index.releases(package)
            return Answer.of(build.version in releases if is_read else None)
        presence = index.presence(package, build.version, need.name)
        if presence.state is State.NOT_INDEXED or self._is_unseen(package, need.name, build):
            return Answer.UNKNOWN
        # A build for the CPU has only a part of the libraries that were read.
        return Answer.of(any(is_in_variant(one, build.variant) for one in presence.libraries))

    def binds(self, build: Build, provider: Build) -> Answer:
        if not any(need.exported_by for need in build.needs.imports):
            return self._binds_by_twin(build, provider)
        read = self.stored.exports.releases(self._exports_of(provider) or "")
        for need in build.needs.imports if provider.version in read else ():
            if (releases := need.exported_by.get(provider.distribution)) is not None:
                return Answer.of(provider.version in releases)
        return Answer.UNKNOWN

    def missing(self, build: Build, provider: Build) -> list[str]:
        if self.binds(build, provider) is not Answer.NO:
            return []
        tables = self.stored.tables((build.distribution, build.platform))
        rows = (row for table in tables for row in table.rows(build.version))
        return self.lacking({name for row in rows for name in row.imports}, provider)

    def lacking(self, symbols: Iterable[str], provider: Build) -> list[str]:
        """Those that are the provider's, and that this release of it does not export."""
        package = self._exports_of(provider) or ""
        return [
            name
            for name in sorted(symbols)
            if (releases := self.stored.exports.releases_exporting(package, name)) is not None
            if provider.version not in releases
        ]

    def _builds(
        self, distribution: str, platform: Platform, origin: Origin = Origin.INDEX
    ) -> tuple[Build, ...]:
        """Only a project's own builds, and those on its releases, can share a version."""
        if origin is Origin.CONDA:
            releases = self.stored.exports.releases(linking.conda_packages().get(distribution, ""))
            return tuple(Build(distribution, one, platform, origin=origin) for one in releases)
        key = canonicalize_name(distribution), platform
        stored = self.stored.builds(key)
        own = (one for one in self._found if one.distribution == key[0])
        found = [one for one in own if one.platform.completed_by(platform) == platform]
        if not found:
            return stored or written.with_release_wheels((), *key)
        return tuple(sorted((*stored, *written.with_release_wheels(found, *key)), key=build_order))

    def _build(self, distribution: str, version: str, platform: Platform) -> Build | None:
        """`2.1` and `2.1.0+cu118` both give the default index's 2.1.0, and a nightly gives None."""
        is_known = self._found or canonicalize_name(distribution) in self.stored.distributions
        builds = self.builds(distribution, platform) if is_known else ()
        same = [build for build in builds if same_version(build.version, version)]
        if exact := [build for build in same if build.full_version == version.lower()]:
            return exact[0]
        numbers, rest = split_version(version)
        is_release = len(numbers) > 1 and OFFICIAL_BUILD.fullmatch(rest)
        return next((build for build in same if is_release and not build.local_version), None)

    def _providers(self, library: str, platform: Platform) -> tuple[Build, ...]:
        names = self.stored.shipping.get((library, platform), ())[:MAX_PROVIDERS]
        builds = (build for name in names for build in self.builds(name, platform))
        return tuple(build for build in builds if build.folder_of(library) is not None)

    def _releases_importing(
        self, distribution: str, symbol: str, platform: Platform
    ) -> tuple[str, ...] | None:
        """Empty where no release imports this symbol of its host, and None where unknown."""
        tables = self.stored.tables((canonicalize_name(distribution), platform))
        versions = {build.version for table in tables for build in table.importing(symbol)}
        read = [one for one in self.builds(distribution, platform) if one.loads_with is not None]
        if versions or not read:
            return tuple(sorted(versions, key=version_key)) or None
        package = linking.export_id(self.stored.exports, str(read[0].host), platform) or ""
        is_the_hosts = self.stored.exports.releases_exporting(package, symbol) is not None
        return () if is_the_hosts and not self._is_unseen(package, symbol, read[0]) else None

    def _published(self, build: Build) -> Build | None:
        return self.build(build.distribution, build.version, build.platform)

    def _usual(self, build: Build) -> Build | None:
        return self.build(build.distribution, build.version, LINUX_X86_64)

    def _find_published_in(
        self, distribution: str, version: str, platform: Platform, variant: Variant
    ) -> Build:
        build = self.build(distribution, version, platform)
        assert build is not None
        return written.in_variant(build, variant, self._usual(build))

    def _exports_of(self, build: Build) -> str | None:
        """The package in the export index whose symbols speak for this very build."""
        if build.origin is not Origin.INDEX:
            is_read = build.origin is Origin.CONDA and build.platform == LINUX_X86_64
            return linking.conda_packages().get(build.distribution) if is_read else None
        if build.depth < Depth.BINARIES or build.cxx_abi:
            published = self._published(build) or build
            variants = filter(None, (build.variant, published.variant))
            gpus = {variant.hardware for variant in variants if variant.is_for_a_gpu}
            if len(gpus) > 1 or build.cxx_abi not in (None, published.cxx_abi):
                return None
        return linking.export_id(self.stored.exports, build.distribution, build.platform)

    def _binds_by_twin(self, build: Build, provider: Build) -> Answer:
        """A project builds all the wheels of a release against one release of its host."""
        is_twin = build.origin is provider.origin is Origin.INDEX and not build.url
        twin, providers_twin = (self._usual(one) if is_twin else None for one in (build, provider))
        if not (twin and providers_twin and twin.loads_with is not None):
            return Answer.UNKNOWN
        answer = self.binds(twin, providers_twin)
        is_other_system = build.platform.system is not System.LINUX
        return Answer.UNKNOWN if answer is Answer.NO and is_other_system else answer

    def _is_unseen(self, package: str, symbol: str, build: Build) -> bool:
        """Windows' exports are those of builds for the CPU, so a name that none has may exist."""
        is_windows = build.platform.system is System.WINDOWS
        return is_windows and not self.stored.exports.releases_exporting(package, symbol)


@cache
def shipped_catalogue() -> Catalogue:
    return Catalogue(SHIPPED_FOLDER)


@lru_cache(maxsize=4)
def _including(catalogue: Catalogue, own: tuple[ExportIndex, ...]) -> Catalogue:
    """Kept, so that a run over many issues works out a project's own builds only once."""
    return Catalogue(catalogue._folder, catalogue._own + own, catalogue._found)
