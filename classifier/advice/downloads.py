"""Rewrites a diagnosis with what the project's own downloads show."""

import re
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace
from packaging.utils import canonicalize_name

from classifier.advice.commands import CommandWriter
from classifier.evidence.subject import Location, location_of
from classifier.solving.downloads import Downloads, Fault, PublishedFile
from classifier.values.diagnosis import BrokenRelease, Certainty, Diagnosis, Fix, RankedCause
from classifier.values.environment import Environment
from classifier.values.plan import Install, Requirement
from classifier.values.project import Project
from classifier.values.report import Report
from classifier.values.wording import code
from knowledge_base.bundle import FlawKind
from knowledge_base.catalogue.builder.releases import ProjectRelease, Releases
from knowledge_base.values.build import Build, Depth, Origin
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import MachineNeed

if TYPE_CHECKING:
    from knowledge_base.catalogue.look_up import LookUp

_LEVELS = {"glibc": "glibc", "glibcxx": "GLIBCXX", "cxxabi": "CXXABI", "macos": "macOS"}
_FLAWS = {
    FlawKind.MISSING_LIBRARY: (Cause.MISSING_LIBRARY, "needs {}, which was left out"),
    FlawKind.SEARCH_PATH: (Cause.LIBRARY_PATH, "has no search path to the {} that it came with"),
    FlawKind.UNDEFINED_SYMBOL: (Cause.MISSING_LINK, "uses {}, which nothing there defines"),
}


def with_downloads(
    diagnosis: Diagnosis, report: Report, project: Project, source: "LookUp", releases: Releases
) -> Diagnosis:
    """It stays as it is unless a published file itself shows the failure."""
    package = canonicalize_name(diagnosis.package or diagnosis.subject or "")
    is_own = package in project.publishes and diagnosis.failures[0].packages
    wheels = _wheels(package, diagnosis.environment, source) if is_own else {}
    name, release_at = (package, wheels.get) if wheels else (releases.name, releases.at)
    own_names = (name, re.split(r"[-_.]", name)[0])
    read = partial(source.entries, own_names=own_names, locate=releases.locate)
    downloads = Downloads(diagnosis, report, name, release_at, read)
    return _with_fault(fault, downloads, project) if (fault := downloads.fault()) else diagnosis


def _wheels(package: str, environment: Environment, source: "LookUp") -> dict[int, ProjectRelease]:
    installed = environment.installed.get(package)
    if not (installed and installed.version and installed.origin is Origin.INDEX):
        return {}
    named = Build(package, installed.version, environment.platform.assumed())
    [build] = source.read([named], Depth.METADATA)
    # A wheel may leave its own library to another wheel, which is then named after it.
    is_split = any(package.partition("-")[0] in one.package for one in build.needs.requires)
    return {} if is_split else dict(enumerate(source.releases(build, environment.python)))


def _with_fault(fault: Fault, downloads: Downloads, project: Project) -> Diagnosis:
    diagnosis = downloads.diagnosis
    theirs, flaw = fault.download, fault.flaw
    others = [downloads.fitting(fault, at) for at in dict.fromkeys((theirs.position, 0))]
    last_good = downloads.last_good(fault) if fault.is_broken or not any(others) else None
    if flaw and flaw.kind is FlawKind.MISSING_LIBRARY and not flaw.builders_folder:
        # It may be meant to come from the system, unless another release brings it.
        needs_proof = not flaw.is_certain or theirs.asset.filename.endswith(".whl")
        shipped = (file for one in (*others, last_good) if one for file in one.entry.files)
        if needs_proof and flaw.name.rpartition("/")[2] not in shipped:
            return diagnosis
    options = (*reversed(others), last_good) if fault.is_broken else (*others, last_good)
    allowed = (
        one
        for one in filter(None, options)
        if not any(bad.covers(downloads.project, one.release.tag) for bad in project.bad_releases)
    )
    fixes = list(dict.fromkeys(_fix(one, fault, downloads) for one in allowed))
    if not (fixes or fault.is_broken):
        return diagnosis
    cause, reason = _reason(fault, downloads)
    openings = tuple(fix.text.partition("{")[0] or fix.text for fix in project.fixes)
    own = [fix for fix in diagnosis.fixes if fix.text.startswith(openings)]
    is_useless = fault.is_broken and cause is not Cause.LIBRARY_PATH
    rest = [fix for fix in diagnosis.fixes if fix not in own and not is_useless]
    diagnosis = replace(
        diagnosis,
        causes=(RankedCause(cause, 1.0),),
        certainty=Certainty.CERTAIN if downloads.named else Certainty.LIKELY,
        reason=reason,
        fixes=(*own, *fixes[downloads.report.failed_attempts :], *rest),
        questions=(),
        evidence=(),
        runners_up=(),
    )
    if not fault.is_broken:
        return diagnosis
    good = f" The last good release is {code(last_good.release.tag)}." if last_good else ""
    opening = "This" if downloads.named else "Most likely, this"
    return replace(
        diagnosis,
        verdict=f"{opening} is the release, not your machine.",
        reason=reason + good,
        broken_release=BrokenRelease(theirs.release.tag, last_good and last_good.release.published),
    )


def _reason(fault: Fault, downloads: Downloads) -> tuple[Cause, str]:
    _, release, asset, entry = fault.download
    name, machine = f"{code(asset.filename)} of {code(release.tag)}", downloads.machine
    if flaw := fault.flaw:
        cause, words = _FLAWS[flaw.kind]
        folder = flaw.builders_folder
        where = f" It looks in its builder's folder, {code(folder)}." if folder else ""
        return cause, f"In {name}, {code(flaw.file)} {words.format(code(flaw.name))}.{where}"
    if isinstance(downloads.diagnosis.failures[0].need, MachineNeed):
        found = f"{name} holds programs for {entry.platform.processor}, despite its name."
        wanted = f"This machine runs programs for {machine.system} on {machine.processor}."
        return Cause.CPU_ARCHITECTURE, found if fault.is_broken else wanted
    if (key := fault.misfit) not in _LEVELS:
        return Cause.SYSTEM_RUNTIME, f"{name} needs glibc, and this system has musl."
    system = downloads.diagnosis.environment.operating_system if key != "macos" else None
    has = f"{system or 'yours'} has {downloads.levels.get(key, 'an older one')}"
    return Cause.SYSTEM_RUNTIME, f"{name} needs {_LEVELS[key]} {entry.levels[key]}, and {has}."


def _fix(download: PublishedFile, fault: Fault, downloads: Downloads) -> Fix:
    position, release, asset, entry = download
    tag, theirs = code(release.tag), fault.download.position
    if position == theirs:
        which = "of the same release" if downloads.named else f"of {tag}"
    elif position < theirs:
        which = f"of the newer {tag}{', which is mended' if fault.is_broken else ''}"
    else:
        which = f"of {tag}{'' if fault.is_broken else ', the last release that fits'}"
    if not asset.link:
        steps = (Install((Requirement(downloads.project, f"=={release.tag}"),), True),)
        command = CommandWriter(downloads.diagnosis.environment).script(steps)
        return Fix(f"Install the wheel {which}.", command, names_builds=True, steps=steps)
    if location_of(
        downloads.diagnosis.failures[0].needed_by or ""
    ) is Location.SITE_PACKAGES and not asset.filename.endswith(".whl"):
        # A package's own installer fetches such a file, as npm does an add-on.
        action = (
            "Install the package again, for"
            if position == theirs
            else f"Install release {tag} of the package, for"
        )
        return Fix(f"{action} {code(asset.filename)}, which fits this machine.", names_builds=True)
    unknown = _LEVELS.keys() & entry.levels.keys() - downloads.levels.keys()
    unsure = [f"{_LEVELS[key]} {entry.levels[key]}" for key in sorted(unknown)]
    runs = f"It needs {', '.join(unsure)}." if unsure else "It runs there."
    runs = "" if fault.is_broken else runs
    text = f"Download [{code(asset.filename)}]({asset.link}) {which}. {runs}"
    return Fix(text.strip(), names_builds=True)
