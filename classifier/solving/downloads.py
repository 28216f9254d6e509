"""Holds a failure against a project's own downloads: which one shows it, and which would run."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import partial
from itertools import takewhile
from typing import NamedTuple

from msgspec import Struct

from classifier.reading.platforms import platform_of_download
from classifier.values.diagnosis import Diagnosis
from classifier.values.report import Report
from knowledge_base.archives import is_archive_name
from knowledge_base.bundle import Entry, Flaw, FlawKind
from knowledge_base.catalogue.builder.releases import Asset, ProjectRelease
from knowledge_base.catalogue.exports.export_index import RUNTIME_TAG
from knowledge_base.lazy import cached_property
from knowledge_base.records.systems import higher_levels, system_release
from knowledge_base.values.need import MachineNeed
from knowledge_base.values.platform import Libc, Platform, Processor
from knowledge_base.values.versions import release_numbers

MOST_TRIES = 3
MOST_ASSETS = 4
# So many releases are looked at one by one, since tags are not always in order.
NEARBY = 30

# A bare program has no suffix, though its version or platform may look like one.
_SUFFIX = re.compile(r"\.(?!exe$|amd64$|arm64$)[a-z][a-z\d]*$", re.IGNORECASE)


class PublishedFile(NamedTuple):
    position: int
    release: ProjectRelease
    asset: Asset
    entry: Entry


class Fault(NamedTuple):
    download: PublishedFile
    misfit: str
    flaw: Flaw | None = None
    is_broken: bool = False
    """It fails on every machine that it is meant for."""


class Downloads(Struct, frozen=True, dict=True):
    diagnosis: Diagnosis
    report: Report
    project: str
    release_at: Callable[[int], ProjectRelease | None]
    """By its position, from the newest."""
    read: Callable[[Asset], list[Entry]]

    def fault(self) -> Fault | None:
        """In a release that the report names, or else in the newest when it was filed."""
        for position in [_first(self._was_out, 0)] if self.named is None else self.named:
            if faults := [one for each in self._at(position) for one in self._shown_by(each)]:
                return max(
                    faults, key=lambda one: (self._is_named(one.download.asset), one.is_broken)
                )
        return None

    def fitting(self, fault: Fault, position: int) -> PublishedFile | None:
        """A download of that release which runs on the reporter's machine."""
        found = self._at(position, fault.download)
        return next((one for one in found if not self._misfit(one, fault.download)), None)

    def last_good(self, fault: Fault) -> PublishedFile | None:
        """Found by halving each run of releases whose like download fails in one way."""

        def like(position: int) -> tuple[PublishedFile | None, str]:
            found = next(self._at(position, fault.download, most=1), None)
            return found, self._misfit(found, fault.download) if found else ""

        def differs(misfit: str, position: int) -> bool:
            return like(position)[1] != misfit

        found: PublishedFile | None = fault.download
        misfit = fault.misfit
        for _ in range(MOST_TRIES):
            if found and misfit:
                found, misfit = like(_first(partial(differs, misfit), found.position + 1))
        return None if misfit else found

    @cached_property
    def named(self) -> list[int] | None:
        """The positions of the releases that the report names. None where it names none."""
        # Only the project's name or a tag's letter shows that a number is meant as a release.
        cues = rf"({re.escape(self.project)}|\b[bv](?=\d))|version|release|build|(?=\b\d+\.\d+\.)"
        stated = self.diagnosis.environment.version_of(self.project)
        words = re.findall(rf"(?i)(?:{cues})\W{{0,6}}?v?(\d+(?:\.\d+)*)", self._text)
        words = [("stated", stated)] if stated else sorted(words, reverse=True)
        wanted = list(dict.fromkeys(release_numbers(number) for _, number in words))
        found = [at for at in range(NEARBY) if self._numbers_at(at) in wanted]
        alike = [one for one in wanted if len(one) == len(self._numbers_at(0))]
        for numbers in () if found else alike[:MOST_TRIES]:
            at = _first(partial(self._is_up_to, numbers), NEARBY)
            found += [at] if self._numbers_at(at) == numbers else []
        is_meant = {release_numbers(number) for cue, number in words if cue}.intersection(alike)
        return found[:MOST_TRIES] if found or is_meant else None

    @cached_property
    def machine(self) -> Platform:
        """A processor that only a download's name gives is taken to be the machine's."""
        names = " ".join(word for word in self._text.split() if "64" in word)
        return self.diagnosis.environment.platform.completed_by(
            platform_of_download(names)
        ).assumed()

    @cached_property
    def levels(self) -> dict[str, str]:
        """Empty where the error contradicts the system that is named, as in a container."""
        environment = self.diagnosis.environment
        system = system_release(environment.operating_system or "")
        levels = dict(system.levels if system else {})
        levels |= {"glibc": environment.glibc} if environment.glibc else {}
        is_true = {*higher_levels(self._lacking, levels)} == self._lacking.keys() & levels.keys()
        return levels if is_true else {}

    def _misfit(self, download: PublishedFile, theirs: PublishedFile) -> str:
        """`platform`, `flaw` or a level's key. Empty where nothing keeps it from running."""
        entry, lacking = download.entry, self._lacking
        if not _within(entry.platform, self.machine):
            return "platform"
        needs_more = entry.outside - theirs.entry.outside
        if needs_more or any(one.is_certain or self._is_reported(one) for one in entry.flaws):
            return "flaw"
        reached = (lacking.keys() & entry.levels.keys()) - {*higher_levels(lacking, entry.levels)}
        return min(reached or higher_levels(entry.levels, self.levels), default="")

    def _shown_by(self, download: PublishedFile) -> Iterator[Fault]:
        entry, misfit = download.entry, self._misfit(download, download)
        if isinstance(self.diagnosis.failures[0].need, MachineNeed):
            claimed = platform_of_download(download.asset.filename).processor
            is_known = self._file and self.diagnosis.environment.platform.processor
            # A 64-bit system may well run a 32-bit program.
            is_other = {claimed, entry.platform.processor} == {Processor.X86_64, Processor.AARCH64}
            if is_other and claimed is self.machine.processor:
                yield Fault(download, misfit, is_broken=True)
            elif is_known and (misfit or not self._is_named(download.asset)):
                yield Fault(download, misfit)
        elif misfit == "platform":
            if self._file and (self.machine.libc, entry.platform.libc) == (Libc.MUSL, Libc.GLIBC):
                yield Fault(download, misfit)
        elif flaw := next(filter(self._is_reported, entry.flaws), None):
            if flaw.is_certain or flaw.kind is FlawKind.MISSING_LIBRARY:
                yield Fault(download, misfit, flaw, is_broken=True)
        elif self._file and misfit in self._lacking:
            yield Fault(download, misfit)

    def _at(
        self, start: int, like: PublishedFile | None = None, most: int = MOST_ASSETS
    ) -> Iterator[PublishedFile]:
        """That release's files which could be the failing one, the likeliest first. To replace
        one, it passes over pre-releases and releases that have nothing for this machine."""
        wanted = _product(like.entry.files[0]) if like else self._file
        for position in range(start, start + NEARBY):
            if (release := self.release_at(position)) is None:
                return
            assets = self._assets(release, like.asset.filename if like else "")
            if not like or position == like.position or (assets and release.is_final):
                break
        else:
            return
        for asset in assets[:most]:
            entries = [
                one for one in self.read(asset) if not wanted or wanted in map(_product, one.files)
            ]
            # An archive for several platforms is judged by its files for this one.
            for entry in [one for one in entries if _within(one.platform, self.machine)] or entries:
                yield PublishedFile(position, release, asset, entry)

    def _assets(self, release: ProjectRelease, like: str) -> list[Asset]:
        """Names only choose what is read. The platform is then taken from the files."""

        def is_likely(asset: Asset) -> bool:
            name = asset.filename
            if name.endswith(".whl"):
                return not asset.link or self._is_named(asset)
            is_readable = is_archive_name(name) or not _SUFFIX.search(name)
            is_for_here = _within(platform_of_download(name), self.machine)
            return is_readable and is_for_here and not self.diagnosis.failures[0].packages

        def likeness(asset: Asset) -> tuple[float, ...]:
            has_processor = bool(platform_of_download(asset.filename).processor)
            ratio = SequenceMatcher(None, like, asset.filename).ratio()
            return not like and self._is_named(asset), has_processor, ratio, -(asset.size or 0)

        return sorted(filter(is_likely, release.assets), key=likeness, reverse=True)

    def _was_out(self, position: int) -> bool:
        one, filed = self.release_at(position), self.report.filed
        return not one or (one.is_final and not (filed and (one.published or filed) > filed))

    def _is_up_to(self, numbers: tuple[int, ...], position: int) -> bool:
        return self._numbers_at(position) <= numbers

    def _numbers_at(self, position: int) -> tuple[int, ...]:
        release = self.release_at(position)
        found = release and re.search(r"\d+(\.\d+)+|\d+$", release.tag)
        return release_numbers(found[0]) if found else ()

    def _is_named(self, asset: Asset) -> bool:
        return asset.filename in self._text

    def _is_reported(self, flaw: Flaw) -> bool:
        names = ((one.library or one.symbol or "").lower() for one in self.diagnosis.failures)
        return flaw.name.rpartition("/")[2].lower() in names

    @cached_property
    def _lacking(self) -> dict[str, str]:
        """For each interface, the lowest level that the error shows the machine to lack."""
        failures = self.diagnosis.failures
        tags = (RUNTIME_TAG.fullmatch(one.version_tag or "") for one in failures)
        levels = [(tag[1].lower(), tag[2]) for tag in tags if tag]
        levels += [("macos", one.built_for_macos) for one in failures if one.built_for_macos]
        return dict(sorted(levels, key=lambda level: release_numbers(level[1]), reverse=True))

    @cached_property
    def _file(self) -> str:
        failure = self.diagnosis.failures[0]
        return "" if failure.is_known_by_frame else _product(failure.object or "")

    @cached_property
    def _text(self) -> str:
        return "\n".join((self.report.title, self.report.body, *self.report.replies))


def _first(holds: Callable[[int], bool], start: int) -> int:
    """The first position from `start` on at which it holds, given that it then stays so."""
    step = 1
    while not holds(start + step - 1):
        step *= 2
    return bisect_left(range(start + step), True, start + step // 2, start + step - 1, key=holds)


def _within(part: Platform, whole: Platform) -> bool:
    return part.completed_by(whole) == whole


def _product(file: str) -> str:
    """A file's name up to its version or platform: `zap` of `zap-1.2-linux` and of `zap.exe`."""
    first, *words = re.split(r"(?<=.)[-_]", file.lower().partition(".")[0])
    own = takewhile(
        lambda word: not re.match(r"[a-z]?\d", word) and platform_of_download(word) == Platform(),
        words,
    )
    return "-".join((first, *own))
