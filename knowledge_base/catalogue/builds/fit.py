"""Whether a build fits its surroundings: which of its needs are met, unmet or unknown."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple, assert_never

from msgspec import Struct

from knowledge_base.catalogue.builds.source import BuildSource
from knowledge_base.records.gpus import level_of
from knowledge_base.records.libraries import library_named
from knowledge_base.records.packages import record_name
from knowledge_base.values.build import Answer, Build, BuildNeed, Depth, Origin
from knowledge_base.values.library_name import library_name
from knowledge_base.values.need import Imports, Level, LibraryNeed, Requires, SymbolNeed
from knowledge_base.values.specifiers import admits
from knowledge_base.values.variant import GpuSupport, Variant
from knowledge_base.values.versions import minor_of

_LOWER_BOUND = re.compile(r"[>~]=?([\d.]+)")


class Fit(NamedTuple):
    unmet: tuple[BuildNeed, ...]
    unknown: tuple[BuildNeed, ...]


class Surroundings(Struct, frozen=True):
    """The builds that are installed together, on a machine that is a build too."""

    source: BuildSource
    builds: Mapping[str, Build]
    """By the name of each one's project, so that two distributions of it cannot both be there."""
    machine: Build = Build("", "")
    python: str | None = None
    card: int | None = None
    absent: frozenset[str] = frozenset()
    """The libraries that the machine is known to lack."""

    @classmethod
    def of(cls, source: BuildSource, *builds: Build) -> "Surroundings":
        return cls(source, {}).including(*builds)

    def including(self, *builds: Build) -> "Surroundings":
        """With these builds in place of any others of their projects."""
        now = {**self.builds, **{record_name(build.distribution): build for build in builds}}
        return Surroundings(self.source, now, self.machine, self.python, self.card, self.absent)

    def installed(self, package: str | None) -> Build | None:
        return self.builds.get(record_name(package)) if package is not None else None

    def fit(self, build: Build) -> Fit:
        answers = [(need, self.meets(need, build)) for need in build.needs_on(self.python)]
        return Fit(
            tuple(need for need, answer in answers if answer is Answer.NO),
            tuple(need for need, answer in answers if answer is Answer.UNKNOWN),
        )

    def unmet(self, build: Build) -> Iterator[BuildNeed]:
        """As in `fit`, for a caller that stops at the first."""
        needs = build.needs_on(self.python)
        return (need for need in needs if self.meets(need, build) is Answer.NO)

    def broken(self, build: Build) -> Iterator[Requires]:
        """Its declared requirements that an installed package does not meet."""
        return (
            one for one in build.requires_on(self.python) if self.meets(one, build) is Answer.NO
        )

    def meets(self, need: BuildNeed, build: Build) -> Answer:
        """Whether these surroundings give the build what it needs."""
        match need:
            case Imports():
                return self._resolves(need, build)
            case Requires() | Level():
                provider = self.provider_of(need, build) or self.machine
                key = need.key if isinstance(need, Level) else need.package
                offered = provider.offers.levels.get(key, provider.version)
                return Answer.of(admits(need.specifier, offered) if offered else None)
            case LibraryNeed():
                names = filter(None, (need.name, *need.alternatives))
                return Answer.of_any(self._has_library(name, build) for name in names)
            case SymbolNeed():
                provider = self.provider_of(need, build) or self.machine
                return self.source.exports(provider, need) if provider.version else Answer.UNKNOWN
            case GpuSupport():
                if self.card is None or need.has_machine_code(self.card):
                    return Answer.of(self.card)
                # Code that must be compiled from PTX at every start is no real support.
                return Answer.UNKNOWN if need.runs_on(self.card) else Answer.NO
            case _:
                assert_never(need)

    def provider_of(self, need: BuildNeed, build: Build) -> Build | None:
        """The installed package that is to meet the need. None where that is up to the machine."""
        match need:
            case Imports() | Requires() | SymbolNeed():
                return self.installed(need.package)
            case Level(key):
                offering = (one for one in self.builds.values() if key in one.offers.levels)
                return self.installed(key) or next((o for o in offering if o is not build), None)
            case LibraryNeed(str(name)):
                level = level_of(name)
                shipping = (
                    one
                    for one in self._related_to(build)
                    if one.folder_of(name) is not None or _has_other(one.offers.libraries, name)
                )
                if (found := self._owner_of(name) or next(shipping, None)) or not level:
                    return found
                return self.provider_of(level, build) or self._host_for_other_hardware(build)
        return None

    def goes_with(self, build: Build, provider: Build) -> Answer:
        """Yes where nothing is unmet, and the build is made for the provider or binds to it."""
        around = (
            self if self.installed(provider.distribution) is provider else self.including(provider)
        )
        if any(around.provider_of(need, build) is provider for need in around.unmet(build)):
            return Answer.NO
        is_shown = is_made_for(build, provider) or self.source.binds(build, provider) is Answer.YES
        # Another distributor's build of the same release may have other options.
        is_usual = provider.origin in (Origin.INDEX, build.origin)
        return Answer.YES if is_shown and is_usual else Answer.UNKNOWN

    def admits(self, build: Build, *others: Build) -> bool:
        """Whether it is within the range that each of the others, or else all, needs of it."""
        after = self.including(build)
        return not any(
            after.provider_of(need, other) is build and after.meets(need, other) is Answer.NO
            for other in others or after.builds.values()
            for need in other.ranges_on(self.python)
        )

    def _resolves(self, need: Imports, build: Build) -> Answer:
        provider = self.installed(need.package)
        if not (provider and provider.version):
            return Answer.UNKNOWN
        if need.built_for:
            built, present = minor_of(need.built_for), minor_of(provider.version)
            # A build that keeps to a stable ABI outlives its provider, which only its imports show.
            if present < built or (present > built and not need.exported_by):
                return Answer.NO
        if len({build.cxx_abi, provider.cxx_abi} - {None}) > 1:
            return Answer.NO
        # For a build whose files were not read, its variant is all that tells what it links to.
        own = build.variant if build.depth < Depth.BINARIES else None
        if own and own.is_for_a_gpu and provider.variant and not own.works_with(provider.variant):
            return Answer.NO
        return self.source.binds(build, provider)

    def _has_library(self, name: str, build: Build) -> Answer:
        if any(one.folder_of(name) is not None for one in (self.machine, *self.builds.values())):
            return Answer.YES
        if owner := self._owner_of(name):
            if owner.depth >= Depth.FILE_NAMES:
                return Answer.NO
            return Answer.of(owner.variant and is_in_variant(name, owner.variant))
        if any(_has_other(one.offers.libraries, name) for one in self._related_to(build)):
            return Answer.NO
        answer = self._has_runtime_of(name, build)
        if answer is Answer.UNKNOWN and (
            name in self.absent or _has_other(self.machine.offers.libraries, name)
        ):
            answer = Answer.NO
        return Answer.YES if answer is Answer.NO and self._brings(build, name) else answer

    def _has_runtime_of(self, library: str, build: Build) -> Answer:
        """A library that is numbered as its runtime is comes with that level of the runtime."""
        if not (level := level_of(library)):
            return Answer.UNKNOWN
        return Answer.NO if self._host_for_other_hardware(build) else self.meets(level, build)

    def _host_for_other_hardware(self, build: Build) -> Build | None:
        """A build for a GPU takes that GPU's runtime from its host."""
        host, own = self.installed(build.host), build.variant
        is_other = (
            own
            and own.is_for_a_gpu
            and host
            and host.variant
            and host.variant.hardware is not own.hardware
        )
        return host if is_other else None

    def _owner_of(self, library: str) -> Build | None:
        known = library_named(library)
        return self.installed(known.record.host) if known else None

    def _brings(self, build: Build, library: str) -> bool:
        """Whether a package that it requires, and that is not known to be there, ships it."""
        return any(
            not self.installed(one.distribution)
            and (pin := build.pin_on(one.distribution, self.python)) is not None
            and admits(pin, one.version)
            for one in self.source.providers(library, build.platform)
        )

    def _related_to(self, build: Build) -> Iterator[Build]:
        """The installed packages that it imports from or requires, and those that these require."""
        yield from filter(None, [self.installed(build.host)])
        for required in self._required_by(build):
            yield required
            yield from () if required.distribution == build.host else self._required_by(required)

    def _required_by(self, build: Build) -> Iterator[Build]:
        needs = build.requires_on(self.python)
        return filter(None, (self.installed(need.package) for need in needs))


def is_made_for(build: Build, provider: Build) -> bool:
    """Whether its pin, its project's table or its name singles out this series of the provider."""
    package, series = record_name(provider.distribution), minor_of(provider.version)
    pin = build.pin_on(package) or ""
    stated = [need.built_for for need in build.needs.imports if need.package == package]
    starts = filter(None, (*stated, *_LOWER_BOUND.findall(pin)))
    return "==" in pin or bool(build.level(package)) or series in map(minor_of, starts)


@lru_cache(maxsize=1024)
def is_in_variant(library: str, variant: Variant | None) -> bool:
    """Whether a build of that variant can have this library of its own package."""
    known = library_named(library)
    return not (variant and known) or str(variant).startswith(known.record.gpu or "")


@lru_cache(maxsize=4096)
def _has_other(paths: tuple[str, ...], library: str) -> bool:
    """Whether another version of the library is among them."""
    return any(library_name(path).is_other_version_of(library_name(library)) for path in paths)
