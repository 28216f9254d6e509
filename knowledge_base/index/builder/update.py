"""Bringing index files up to date with a recipe file, fetching only what they lack."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from knowledge_base.index.builder.clients import FetchError
from knowledge_base.index.builder.draft import Draft
from knowledge_base.index.builder.driver_api import driver_library
from knowledge_base.index.builder.reading import Library, Reading
from knowledge_base.index.builder.recipes import Each, Origin, Recipe, downloads
from knowledge_base.index.builder.shelf import Download, Shelf
from knowledge_base.index.layout import SUFFIX, Package, Release, Scope

LIBRARY_VERSION = re.compile(r"\.so\.(\d+(?:\.\d+)+)$")


@dataclass
class Update:
    shelf: Shelf
    folder: Path
    report: Callable[[str], None]
    added: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def run(self, recipes: Mapping[str, Recipe]) -> None:
        """What cannot be had is noted in `failures`, and the rest goes on."""
        for file in dict.fromkeys(recipe.file for recipe in recipes.values()):
            path = self.folder / (file + SUFFIX)
            draft = Draft.load(path)
            before = dict(draft.packages)
            for name, recipe in recipes.items():
                if recipe.file == file:
                    self._update_package(draft, name, recipe)
            if draft.packages != before:
                self.report(f"Writing {path}")
                draft.save(path)

    def _update_package(self, draft: Draft, name: str, recipe: Recipe) -> None:
        sampled = any(origin.each is not Each.RELEASE for origin in recipe.origins)
        draft.describe(Package(name, recipe.title, Scope(recipe.keep, recipe.drop), sampled))
        for origin in recipe.origins:
            for download in self._missing(draft.packages[name], origin):
                try:
                    reading = self.shelf.read(download)
                    for version, libraries in _releases(reading, download, origin, recipe):
                        release = Release(version, (reading.source,), download.version)
                        draft.add(name, release, libraries)
                        self.added.append(f"{name} {version}")
                except FetchError as error:
                    self._fail(f"{name}: {download.name} {download.version}: {error}")

    def _missing(self, package: Package, origin: Origin) -> Iterator[Download]:
        try:
            wanted = downloads(origin)
        except FetchError as error:
            self._fail(f"{package.id}: {error}")
            return
        read = {release.source_version for release in package.releases}
        missing = [download for download in wanted if download.version not in read]
        for number, download in enumerate(missing, 1):
            self.report(
                f"{package.id}: {download.name} {download.version} ({number}/{len(missing)})"
            )
            yield download

    def _fail(self, message: str) -> None:
        self.failures.append(message)
        self.report(message)


def _releases(
    reading: Reading, download: Download, origin: Origin, recipe: Recipe
) -> list[tuple[str, list[Library]]]:
    if origin.typedefs:
        return [(one, [driver_library(reading.texts.values(), one)]) for one in origin.typedefs]
    libraries = reading.matching(recipe.libraries)
    versions = [download.version]
    if origin.bundled:
        versions = [one for library in libraries for one in LIBRARY_VERSION.findall(library.path)]
    if not libraries or not versions:
        raise FetchError(f"{reading.file} holds none of {', '.join(recipe.libraries)}.")
    return [(versions[0], libraries)]
