"""Reads a maintainer's own wheels and libraries, into a symbol file or into a `Build`."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from knowledge_base.catalogue.builder.contents import ArchiveContents, CompiledFile, read_source
from knowledge_base.catalogue.builder.describe import describe
from knowledge_base.catalogue.builder.draft import LIBRARY_VERSION, IndexDraft
from knowledge_base.catalogue.builder.releases import PLATFORMS
from knowledge_base.catalogue.builder.requirements import by_python
from knowledge_base.catalogue.builds import Catalogue, shipped_catalogue
from knowledge_base.catalogue.exports.layout import (
    BuildTable,
    IndexedPackage,
    PackageId,
    ReadBuild,
    Release,
    Source,
    Version,
    plain_word,
)
from knowledge_base.errors import InputError
from knowledge_base.values.build import Build, Depth
from knowledge_base.values.platform import System
from knowledge_base.values.versions import version_key
from knowledge_base.values.wheel_name import build_named

# name-1.2.3-cp311-cp311-linux_x86_64.whl, name-1.2.3-h5f976f7_2.conda, libname.so.1.2.3
NAME_AND_VERSION = (
    re.compile(r"([^-]+)-(\d[^-]*)-.+\.whl", re.IGNORECASE),
    re.compile(r"(.+)-(\d[^-]*)-[^-]+\.(?:conda|tar\.bz2)", re.IGNORECASE),
    re.compile(r"(.+)\.so\.(\d+(?:\.\d+)+)"),
)
# auditwheel copies other projects' libraries into such a folder.
VENDORED = re.compile(r"(^|/)[^/]*\.libs/")


def read_build(wheel: Path, catalogue: Catalogue, without: Collection[str] = ()) -> Build:
    """What a wheel on disk needs and requires, and which releases of its host it loads with.

    `without` are the names or paths of compiled files to leave out.
    """
    contents = read_source(wheel)
    contents.libraries = [
        one for one in contents.libraries if not {one.file_name, one.path} & {*without}
    ]
    if not (row := next(_described(wheel, contents, catalogue), None)):
        raise InputError(f"{wheel.name} is not named as a wheel is. Give it back its name.")
    return catalogue.stored.linked(BuildTable.of([row]))[0]


def add_sources(
    path: Path,
    sources: Sequence[Path],
    package: str | None = None,
    release: str | None = None,
    patterns: Sequence[str] = (),
) -> list[str]:
    """Files join those that their release has already. Giving all of those again replaces them."""
    groups: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for source in sorted(set(sources)):
        groups[_identify(source, package, release)].append(source)
    draft, added = IndexDraft(path), []
    for (name, version), paths in groups.items():
        archives = {one: read_source(one) for one in paths}
        rows = (_described(*each, shipped_catalogue()) for each in archives.items())
        _add_builds(draft, [row for described in rows for row in described])
        # Exports are recorded for Linux alone, so any other wheel is only a build.
        linux = [one for each, one in archives.items() if _may_export(each, one)]
        libraries = [library for one in linux for library in _own(one, patterns)]
        if linux:
            _add_exports(draft, name, version, [one.source for one in linux], libraries)
        names = dict.fromkeys(plain_word(one.file_name) for one in libraries)
        added.append(f"{name} {version}: {', '.join(names) or 'no exports'}")
    draft.save()
    return added


def _add_exports(
    draft: IndexDraft, name: str, version: str, sources: list[Source], files: list[CompiledFile]
) -> None:
    draft.describe(draft.packages.get(name) or IndexedPackage(name, name))
    given = {LIBRARY_VERSION.sub(r"\1", one.file) for one in sources}
    earlier = (one.sources for one in draft.packages[name].releases if one.version == version)
    others = [one for one in next(earlier, ()) if LIBRARY_VERSION.sub(r"\1", one.file) not in given]
    release = Release(version, tuple(sorted(others + sources, key=lambda one: one.file)), version)
    draft.add(name, release, files, joins=bool(others))


def _add_builds(draft: IndexDraft, rows: Sequence[ReadBuild]) -> None:
    """The wheels of one release for several Pythons make one build for each platform."""
    alike = defaultdict(list)
    for row in rows:
        alike[row.build.distribution, row.build.platform, row.build.full_version].append(row)
    for (distribution, platform, version), new in alike.items():
        given = {python for row in new for python in row.build.pythons}
        old = (
            row for row in draft.tables[distribution, platform] if row.build.full_version == version
        )
        joined = [*(row for row in old if not given.issuperset(row.build.pythons)), *new]
        builds = {python: row.build for row in joined for python in row.build.pythons}
        pythons = sorted(builds, key=version_key)
        pins = {
            python: sorted(
                (one.package, one.specifier) for one in builds[python].requires_on(python)
            )
            for python in pythons
        }
        first = builds[pythons[0]] if pythons else new[0].build
        requires = (*by_python(pins), *(one for one in first.needs.requires if one.extra))
        build = replace(first.needing(requires=requires), pythons=tuple(pythons))
        draft.put(ReadBuild(build, frozenset().union(*(one.imports for one in joined))))


def _described(path: Path, contents: ArchiveContents, catalogue: Catalogue) -> Iterator[ReadBuild]:
    """A wheel of pure Python is a build on every platform."""
    if named := build_named(path.name):
        platforms = [named.platform.assumed()]
        if named.platform.system is None:
            platforms = [one.platform.assumed() for one in contents.libraries[:1]] or [*PLATFORMS]
        for platform in platforms:
            yield describe(
                replace(named, platform=platform), contents, Depth.BINARIES, catalogue.builds
            )


def _may_export(path: Path, contents: ArchiveContents) -> bool:
    named = build_named(path.name)
    return not named or bool(contents.libraries and named.platform.system in (None, System.LINUX))


def _identify(source: Path, package: str | None, release: str | None) -> tuple[str, str]:
    matches = (pattern.fullmatch(source.resolve().name) for pattern in NAME_AND_VERSION)
    if found := next(filter(None, matches), None):
        package, release = package or found[1], release or found[2]
    if not package or not release:
        raise InputError(f"The name of {source} gives no version. Add --package and --release.")
    try:
        names = (package.lower().replace("_", "-"), release.lower().removeprefix("v"))
        return msgspec.convert(names, tuple[PackageId, Version])
    except msgspec.ValidationError as error:
        raise InputError(
            f"{package!r} {release!r} cannot name a release. Give --package and --release in "
            "letters, digits and . + -, the release starting with a digit."
        ) from error


def _own(contents: ArchiveContents, patterns: Sequence[str]) -> list[CompiledFile]:
    libraries = contents.matching(patterns)
    if not patterns:
        libraries = [one for one in contents.libraries if not VENDORED.search(one.path)]
    if not libraries:
        wanted = f"library like {', '.join(patterns)}" if patterns else "Linux shared library"
        raise InputError(f"{contents.source.file} holds no {wanted}. Name a file that does.")
    return libraries
