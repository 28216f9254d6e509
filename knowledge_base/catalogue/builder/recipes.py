"""What to read of published packages: the recipes for exports, and the records' for builds."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from knowledge_base.binaries.binary import Format
from knowledge_base.catalogue.builder.contents import ArchiveContents, CompiledFile
from knowledge_base.catalogue.builds.linking import variant_id
from knowledge_base.catalogue.exports.layout import (
    BORROWED,
    IndexedPackage,
    PackageId,
    Prefixes,
    Scope,
    Title,
)
from knowledge_base.errors import InputError
from knowledge_base.records.packages import Cataloguing, ReadDepth, packages
from knowledge_base.values.build import Depth
from knowledge_base.values.platform import LINUX_X86_64, Libc, Platform
from knowledge_base.values.versions import release_numbers, version_key
from knowledge_base.values.wheel_name import platform_tagged

SHIPPED_RECIPES = Path(__file__).with_name("recipes.toml")
FINAL_VERSION = re.compile(r"\d+(\.\d+)*([a-z]|\.post\d+)?")
LIBRARY_VERSION = re.compile(r"\.so\.(\d+(?:\.\d+)+)$")
TYPEDEF = re.compile(r"\*\s*PFN_(cu\w+?)_v(\d{4,5})(_pt[ds][sz])?\s*\)")

Name = Annotated[str, Meta(pattern=r"^[A-Za-z0-9][\w.+-]{0,99}\Z")]


class Each(StrEnum):
    """Which releases are read: all, or the newest of each series, or the newest alone."""

    RELEASE = "release"
    MINOR = "minor"
    MAJOR = "major"
    NEWEST = "newest"


SERIES_LENGTH = {Each.RELEASE: None, Each.MINOR: 2, Each.MAJOR: 1, Each.NEWEST: 0}


class RecipeSource(Struct, frozen=True, forbid_unknown_fields=True):
    pip: Name | None = None
    conda: Name | None = None
    versions: str = ""
    each: Each = Each.MINOR
    bundled: bool = False
    """It carries the package within it, whose version the library's file name gives."""
    typedefs: tuple[str, ...] = ()
    """Releases of the CUDA driver API to read from its headers."""

    def __post_init__(self) -> None:
        SpecifierSet(self.versions)
        if (self.pip is None) == (self.conda is None):
            raise ValueError("give either `pip` or `conda`")

    def chosen(self, offered: Iterable[str]) -> list[str]:
        """The versions that it means, in order."""
        wanted, newest = SpecifierSet(self.versions), {}
        for version in sorted(filter(FINAL_VERSION.fullmatch, offered), key=version_key):
            numbers = release_numbers(version)
            if ".".join(map(str, numbers)) in wanted:
                length = SERIES_LENGTH[self.each]
                newest[version if length is None else numbers[:length]] = version
        return list(newest.values())

    def held_by(
        self, contents: ArchiveContents, version: str, patterns: Sequence[str]
    ) -> list[tuple[str, list[CompiledFile]]]:
        """The releases of the package that a download of that version holds, with their files."""
        if self.typedefs:
            return [
                (one, [_driver("".join(contents.texts.values()), one)]) for one in self.typedefs
            ]
        libraries = contents.matching(patterns)
        for file in libraries:
            for held in LIBRARY_VERSION.findall(file.path) if self.bundled else [version]:
                return [(held, libraries)]
        raise InputError(f"It holds none of {', '.join(patterns)}.")


class Recipe(Struct, frozen=True, forbid_unknown_fields=True):
    title: Title
    file: Name
    origins: tuple[RecipeSource, ...] = msgspec.field(name="from")
    libraries: tuple[str, ...] = ("*",)
    keep: Prefixes = ("",)
    drop: Prefixes = BORROWED
    platforms: Annotated[tuple[str, ...], Meta(min_length=1)] = ("linux_x86_64",)
    """Wheels' tags. The exports are the first one's, and the builds for each are read in full."""

    @property
    def platform(self) -> Platform:
        return platform_tagged(self.platforms[0])

    @property
    def is_sampled(self) -> bool:
        return any(origin.each is not Each.RELEASE for origin in self.origins)

    def package(self, name: str) -> IndexedPackage:
        return IndexedPackage(name, self.title, Scope(self.keep, self.drop), self.is_sampled)


class BuildRecipe(Struct, frozen=True):
    """Which builds of one distribution to record, and how far to read them."""

    name: str
    origin: RecipeSource
    reading: Cataloguing = Cataloguing(ReadDepth.BINARIES)
    family: Recipe | None = None
    """The recipe for its own exports, or for its host's."""
    host: str | None = None
    kept: Collection[str] | None = None
    """The distributions on which its requirements are recorded, where that is not all."""

    def depth_on(self, platform: Platform) -> Depth:
        if self.reading.read is not ReadDepth.BINARIES:
            return Depth.FILE_NAMES if self.reading.read is ReadDepth.FILE_NAMES else Depth.METADATA
        named = map(platform_tagged, self.family.platforms if self.family else ())
        return (
            Depth.BINARIES if platform.libc is Libc.GLIBC or platform in named else Depth.FILE_NAMES
        )

    def host_exports(self) -> Iterator[tuple[str, Recipe]]:
        """For a host, a recipe for each platform and distribution that its own leaves out."""
        if self.host or not self.family:
            return
        for tag in self.family.platforms:
            platform = platform_tagged(tag)
            if self.family.is_sampled or platform != LINUX_X86_64:
                recipe = replace(self.family, origins=(self.origin,), platforms=(tag,))
                yield variant_id(self.name, platform), recipe


def load_recipes(path: Path = SHIPPED_RECIPES) -> dict[str, Recipe]:
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=dict[PackageId, Recipe])
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise InputError(f"Cannot use {path}: {error}. See docs/index.md for its form.") from error


def catalogued() -> dict[str, BuildRecipe]:
    """Compiled ones come last, since torch pins wheels through the extras of `cuda-toolkit`."""
    found: dict[str, BuildRecipe] = {}
    exports, records = load_recipes(), [(one, one.catalogue) for one in packages() if one.catalogue]
    for record, reading in sorted(records, key=lambda pair: pair[1].read is ReadDepth.BINARIES):
        family = exports.get(record.host or record.name) if record.host or record.as_host else None
        for name in map(canonicalize_name, record.catalogued_distributions):
            origin = RecipeSource(name, versions=reading.versions, each=Each.RELEASE)
            found[name] = BuildRecipe(name, origin, reading, family, record.host, found.keys())
    return found


def _driver(headers: str, release: str) -> CompiledFile:
    """The CUDA driver's exports before 12.0, for which no stub library is published on its own.

    The runtime's headers have a typedef for each form of a function, named for the release that
    brought it: `PFN_cuCtxCreate_v2000`, then `_v3020`. libcuda exports those forms as
    `cuCtxCreate` and `cuCtxCreate_v2`."""
    major, minor = release_numbers(release)
    dates: dict[tuple[str, str], set[int]] = defaultdict(set)
    for function, since, per_thread in TYPEDEF.findall(headers):
        dates[function, per_thread].add(int(since))
    exports = {
        function + (f"_v{form}" if form > 1 else "") + per_thread: ()
        for (function, per_thread), own in dates.items()
        for since in own
        if since <= major * 1000 + minor * 10
        # A per-thread variant has the number of the form that was current when it came.
        for form in [sum(date <= since for date in dates.get((function, ""), own))]
    }
    return CompiledFile(
        format=Format.ELF, platform=LINUX_X86_64, path="libcuda.so", exports=exports
    )
