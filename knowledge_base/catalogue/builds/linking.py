"""Works out which releases of a host export all that a build imports."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache

from knowledge_base.catalogue.exports import ExportIndex, shipped_index
from knowledge_base.catalogue.exports.layout import BuildTable
from knowledge_base.values.build import Build, Depth
from knowledge_base.values.need import Imports
from knowledge_base.values.platform import LINUX_X86_64, Libc, Platform, System

NVIDIA_AFFIXES = re.compile(r"^nvidia-(cuda-)?|-cu\d+$")


def variant_id(distribution: str, platform: Platform) -> str:
    """The id under which the catalogue's own file has a host's exports."""
    system = "" if platform.system is System.LINUX else f"{platform.system}-"
    return f"{distribution}+{system}{platform.processor}"


@lru_cache(maxsize=256)
def export_id(index: ExportIndex, distribution: str, platform: Platform) -> str | None:
    """The package in the index that has this distribution's exports, if they were read."""
    if platform.libc is Libc.MUSL:
        return None
    if index.releases(variant := variant_id(distribution, platform)):
        return variant
    package = distribution
    if distribution.startswith("nvidia-"):
        package = NVIDIA_AFFIXES.sub("", distribution).replace("runtime", "cudart")
    # The shipped export index was read on x86-64 alone. A project's own is for its own wheels.
    is_foreign = platform != LINUX_X86_64 and (
        platform.system is not System.LINUX or shipped_index().releases(package)
    )
    return package if index.releases(package) and not is_foreign else None


@cache
def conda_packages() -> dict[str, str]:
    """For each conda package whose exports were read, its package in the export index."""
    return {
        file.rsplit("-", 2)[0]: package.id
        for package in shipped_index().packages()
        for newest in package.releases[-1:]
        for file in (source.file for source in newest.sources[:1])
        if file.endswith((".conda", ".tar.bz2")) and newest.version == newest.source_version
    }


def host_among(candidates: Iterable[str], table: BuildTable, index: ExportIndex) -> str | None:
    """The one that exports most of the table's imports, or else one that the builds require.

    Pure Python has none."""
    if all(build.depth is Depth.BINARIES and not build.files for build in table.builds):
        return None
    hosts = set(candidates) - {table.builds[0].distribution}
    ids = {export_id(index, host, table.builds[0].platform) or host: host for host in hosts}
    theirs = ExportIndex(file for file in index.files if ids.keys() & file.packages.keys())
    names = sorted(table.import_masks)
    exporters = Counter(ids.get(one.package) for name in names for one in theirs.exporters(name))
    required = {one.package for build in table.builds for one in build.needs.requires}
    required |= {build.host for build in table.builds if build.host}
    used = sorted(host for host in hosts if exporters[host] or host in required)
    return max(used, key=exporters.__getitem__, default=None)


def link(table: BuildTable, hosts: tuple[str, ...], index: ExportIndex) -> tuple[Build, ...]:
    """The builds with what they load with. `hosts` is a host and then its other distributions."""
    platform = table.builds[0].platform
    failing = {
        host: _failing_builds(table.import_masks, index, package)
        for host in hosts
        if (package := export_id(index, host, platform))
    }
    builds = []
    for position, build in enumerate(table.builds):
        fits = {
            host: tuple(release for release, mask in masks.items() if not mask >> position & 1)
            for host, masks in failing.items()
            if build.files and build.depth is Depth.BINARIES
        }
        builds.append(build.needing(imports=(Imports(hosts[0], build.built_for, fits),)))
    return tuple(builds)


def _failing_builds(masks: Mapping[str, int], index: ExportIndex, package: str) -> dict[str, int]:
    """For each release of the package, the mask of the builds that import something it lacks."""
    importers: dict[frozenset[str], int] = defaultdict(int)
    for name in sorted(masks):  # In this order, each block of the index is unpacked once.
        if (exporting := index.releases_exporting(package, name)) is not None:
            importers[exporting] |= masks[name]
    failing = dict.fromkeys(index.releases(package), 0)
    for exporting, mask in importers.items():
        for release in failing.keys() - exporting:
            failing[release] |= mask
    return failing
