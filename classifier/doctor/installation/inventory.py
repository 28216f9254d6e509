"""What pip, uv and conda have installed: who owns which files, and who requires what."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path

from msgspec import Struct
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from classifier.doctor.installation.distribution import (
    CondaPackage,
    InstalledDistribution,
    conda_packages_in,
    distributions_in,
)


class Pin(Struct, frozen=True):
    """A declared range. A conda package goes by its distribution's name, where it has one."""

    holder: str
    package: str
    specifier: str
    found: str | None
    """The release of `package` that is installed."""

    @property
    def sides(self) -> tuple[str, str]:
        return self.holder, self.package

    @property
    def is_met(self) -> bool:
        return self.found is not None and within(self.specifier, self.found)


def within(specifier: str, version: str) -> bool:
    """A range or a version that PEP 440 cannot order, such as `1.1.1w`, rules nothing out."""
    try:
        return SpecifierSet(specifier).contains(Version(version), prereleases=True)
    except ValueError:
        return True


class Inventory:
    def __init__(self, prefix: Path, folders: Sequence[Path], markers: Mapping[str, str]) -> None:
        """`folders` are those of the import path."""
        self.prefix, self._folders, self._markers = prefix, folders, markers
        self.owners = cache(self._owners)

    @cached_property
    def distributions(self) -> dict[str, InstalledDistribution]:
        """By canonical name. Where one is installed twice, the first on the path counts."""
        found = [each for folder in self._folders for each in distributions_in(folder)]
        return {each.name: each for each in reversed(found)}

    @cached_property
    def conda_packages(self) -> dict[str, CondaPackage]:
        return {each.name: each for each in conda_packages_in(self.prefix)}

    @cached_property
    def conda_names(self) -> dict[str, str]:
        """All that conda installed, by the name of its distribution where it has one."""
        named = {
            name: owner.name
            for name, each in self.distributions.items()
            for owner in self.conda_packages.values()
            if owner.has_installed(each)
        }
        others = sorted(self.conda_packages.keys() - named.values() - self.distributions.keys())
        return named | {name: name for name in others}

    @cached_property
    def overwritten(self) -> dict[str, str]:
        """For each distribution that pip or uv has put in the place of conda's, that package."""
        return {
            name: package.name
            for package in self.conda_packages.values()
            for name in package.distributions
            if (each := self.distributions.get(name)) and name not in self.conda_names
            if each.is_pips and each.home.is_relative_to(self.prefix)
        }

    def package(self, name: str) -> CondaPackage | InstalledDistribution | None:
        """conda's record comes first, since its recipes correct what a project declares."""
        conda = self.conda_packages.get(self.conda_names.get(name, ""))
        return conda or self.distributions.get(name)

    def is_condas(self, distribution: InstalledDistribution) -> bool:
        return distribution.installer == "conda" or distribution.name in self.conda_names

    def _owners(self, path: Path) -> dict[str, bool]:
        """Those who installed the file, each with whether it still has the size that they gave it.

        The ones whose file it still is come first."""
        size = path.stat().st_size if path.is_file() else None
        for kind in (self.distributions, self.conda_packages):
            sizes = {name: each.recorded_size(path) for name, each in kind.items()}
            claims = [(name, each in (size, 0)) for name, each in sizes.items() if each is not None]
            if claims:
                return dict(sorted(claims, key=lambda claim: not claim[1]))
        return {}

    def owner(self, path: Path) -> str | None:
        """An editable project records none of its files, so there the folder decides."""
        editable = (
            name
            for name, each in self.distributions.items()
            if each.editable_project and path.is_relative_to(each.editable_project)
            if not path.is_relative_to(self.prefix)
        )
        return next(iter(self.owners(path)), None) or next(editable, None)

    def who_lost(self, library: str) -> str | None:
        """The package that installed a file of this name, which is no longer there."""
        for kind in (self.distributions, self.conda_packages):
            for name, each in kind.items():
                if not all(map(os.path.lexists, each.recorded_files_named(library))):
                    return name
        return None

    @cached_property
    def pins(self) -> list[Pin]:
        return [*self._pips_pins(), *self._condas_pins()]

    def with_requirements(self, names: Iterable[str]) -> list[str]:
        """The packages, and all that they require, the nearest first."""
        holders = list(names)
        for holder in holders:
            # Every conda package requires Python, and few use all that Python requires.
            required = {pin.package for pin in self.pins if pin.holder == holder} - {"python"}
            holders += sorted(required.difference(holders))
        return holders

    def _pips_pins(self) -> Iterator[Pin]:
        for name, holder in self.distributions.items():
            for each in () if name in self.conda_names else holder.requirements(self._markers):
                other = self.distributions.get(package := canonicalize_name(each.name))
                yield Pin(name, package, str(each.specifier), other.version if other else None)

    def _condas_pins(self) -> Iterator[Pin]:
        names = {package: name for name, package in (self.conda_names | self.overwritten).items()}
        versions = {name: each.version for name, each in self.conda_packages.items()}
        versions |= {old: self.distributions[new].version for new, old in self.overwritten.items()}
        for name, holder in self.conda_packages.items():
            if name not in self.overwritten.values():
                for other, specifier in holder.ranges(versions):
                    found = versions.get(other)
                    yield Pin(names.get(name, name), names.get(other, other), specifier, found)
