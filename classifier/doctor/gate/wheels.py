"""What only a wheel has: tags, requirements, a host, and a trial as if it were installed."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from operator import methodcaller
from pathlib import Path

from classifier.doctor.examination import Examination, WheelVerdict
from classifier.doctor.gate.contents import Download, Judgement
from classifier.doctor.gate.platform_tags import is_module, policy_of, untrue_tags
from classifier.doctor.gate.promises import HostFit, untrue_name, untrue_numpy
from classifier.doctor.gate.unpack import UnpackedWheel, unpacked
from classifier.doctor.hosts import Host, HostExtensions, host_version, hosts
from classifier.doctor.installation.interpreter import Interpreter
from classifier.doctor.installation.site import Site
from classifier.doctor.installation.targets import DoctorTarget
from classifier.doctor.installed import check_installed
from classifier.doctor.loader.search import LoaderSettings
from classifier.values.diagnosis import Exporter
from classifier.values.wording import code, listed
from knowledge_base.binaries.binary import Binary
from knowledge_base.bundle import Bundle, Flaw, FlawKind
from knowledge_base.catalogue.builder.local import read_build
from knowledge_base.catalogue.builds import shipped_catalogue
from knowledge_base.records.libraries import LibraryRole, library_named
from knowledge_base.values.build import Build
from knowledge_base.values.causes import Cause
from knowledge_base.values.library_name import library_name
from knowledge_base.values.platform import Libc, System
from knowledge_base.values.wheel_name import build_named

_OF_THE_GPU = (Cause.GPU_DRIVER, Cause.GPU_ARCHITECTURE)


def check_wheel(
    download: Download,
    judgement: Judgement,
    interpreter: Interpreter,
    settings: LoaderSettings,
) -> Examination:
    """Adds the flaws of its files to `judgement`, and returns all else."""
    with unpacked(download.path, download.tags, interpreter) as wheel:
        site = Site(interpreter, settings, first=[wheel.folder])
        result = _check(download, judgement, wheel, site)
    shortened = methodcaller("replace", f"{wheel.folder.parent}/", "")
    failures = tuple(failure.with_paths(shortened) for failure in result.failures)
    return replace(result, failures=failures, damaged=tuple(map(shortened, result.damaged)))


def _check(
    download: Download, judgement: Judgement, wheel: UnpackedWheel, site: Site
) -> Examination:
    path = download.path
    paths = (file for root in wheel.roots for file in site.package(root).libraries)
    extending = {
        file: host
        for bundle in download.bundles
        for file, binary in bundle.binaries.items()
        if (host := _host_of(binary)) and wheel.folder / host.name not in wheel.roots
    }
    host = next(iter(extending.values()), None)
    optional = sorted(_optional_files(HostExtensions(host, site, paths))) if host else []
    found = read_build(path, shipped_catalogue(), without=optional)
    named = build_named(path.name) or found
    fit = HostFit(named, found, host, wheel.requirements) if host else None
    if fit and (left_out := _all_but_one_variant(list(extending))):
        variants = (read_build(path, shipped_catalogue(), {*optional, *each}) for each in left_out)
        fit.choose_among([HostFit(named, each, fit.host, wheel.requirements) for each in variants])
    problems = (
        *untrue_tags(download.tags, download.all_bundles, has_host=bool(host)),
        *untrue_name(named, found),
        *(fit.problems() if fit else ()),
        *untrue_numpy(found, wheel.requirements),
    )
    obstacle = next(_obstacles(wheel, found, fit, site), None)
    result = Examination(notes=(f"Not tried in this environment, since {obstacle}.",))
    if not obstacle:
        result = _try_in_environment(DoctorTarget(path.name, wheel.roots), site)
    for bundle in download.bundles:
        weigh = partial(_stops, download, bundle, wheel, host, was_tried=not obstacle)
        judgement.add(bundle, _choices(bundle, wheel), weigh)
    unchecked, notes = list(result.unchecked), list(result.notes)
    if fit and not fit.is_known:
        unchecked.append(f"{code(path.name)}, since the build of its host is not in the catalogue.")
    if optional:
        notes.append(
            f"Seemingly optional, and for no release: {listed(list(map(code, optional)))}."
        )
    loads_with = fit.described if fit else None
    return replace(
        result,
        wheels=(WheelVerdict(path.name, found, problems, loads_with, result.is_healthy),),
        unchecked=tuple(unchecked),
        notes=tuple(notes),
        built_for=(Exporter(fit.host.name, fit.fitting),) if fit else (),
    )


def _host_of(binary: Binary) -> Host | None:
    """Older extensions link none of the host's libraries, and only their symbols tell."""
    linked = {file.record.host for file in map(library_named, binary.needed) if file}
    for host in hosts():
        if host.name in linked or any(host.symbols.match(each.name) for each in binary.imports):
            return host
    return None


def _all_but_one_variant(paths: list[str]) -> list[set[str]]:
    """A wheel may choose at run time among files whose paths differ only in their numbers, such as
    one for each release of its host. For each choice, these are the files that it leaves out."""
    shapes = [re.sub(r"\d+", "", path) for path in paths]
    numbers = {
        path: re.findall(r"\d+", path.rpartition(".cp")[0] or path)
        for path, shape in zip(paths, shapes, strict=True)
        if shapes.count(shape) > 1
    }
    return [
        {path for path in numbers if numbers[path] != list(own)}
        for own in sorted(set(map(tuple, numbers.values())))
    ]


def _choices(bundle: Bundle, wheel: UnpackedWheel) -> list[list[str]]:
    """Sets of files of which one must load: all of them, each script, and the files of each
    module that is imported unconditionally."""
    alike: dict[str, list[str]] = {}
    for entry in bundle.entries:
        alike.setdefault(Path(entry).name.partition(".")[0], []).append(entry)
    required = (
        entries
        for entries in alike.values()
        if ".data/scripts/" in entries[0]
        or (
            is_module(bundle.binaries[entries[0]])
            and any(each.always_imports(Path(entries[0])) for each in wheel.packages)
        )
    )
    return [bundle.entries, *required]


def _stops(
    download: Download,
    bundle: Bundle,
    wheel: UnpackedWheel,
    host: Host | None,
    flaw: Flaw,
    *,
    was_tried: bool,
) -> bool | None:
    """As `Judgement.add` asks: Python, the host and the requirements bring more than a system."""
    if flaw.kind is FlawKind.UNDEFINED_SYMBOL:
        is_hosts = host and host.symbols.match(flaw.name)
        return None if is_hosts or (was_tried and not flaw.is_certain) else flaw.is_certain
    if flaw.kind is FlawKind.SEARCH_PATH:
        return flaw.is_certain and not any(each.opens_libraries() for each in wheel.packages)
    known = library_named(flaw.name)
    role = known.record.role if known else None
    if role not in (None, LibraryRole.SYSTEM, LibraryRole.FFMPEG) and (
        role is not LibraryRole.PYTHON or bundle.platform.system is System.WINDOWS
    ):
        return None
    policies = [each for tag in download.tags if (each := policy_of(tag.platform))]
    if policies and all(flaw.name in each.whitelist for each in policies):
        return None
    family = library_name(flaw.name).family
    project = re.split("[-_]", download.path.name.lower())[0]
    may_be_brought = any(
        not known or family in name or name.startswith(project)
        for name in wheel.requirements
        if name != "numpy"
    ) or (host and family.endswith(("omp", "omp5")))
    return bool(flaw.builders_folder or (not may_be_brought and (flaw.is_certain or policies)))


def _optional_files(extensions: HostExtensions) -> set[str]:
    """Stray libraries, unless the wheel has nothing else that extends the host."""
    stray = list(filter(extensions.is_stray, extensions.paths))
    return {path.name for path in stray} if stray != extensions.paths else set()


def _try_in_environment(target: DoctorTarget, site: Site) -> Examination:
    result = check_installed(site, [target])
    # A machine that builds wheels seldom has the GPU that they are for.
    failures = tuple(
        each for each in result.failures if not (each.proof and each.proof.cause in _OF_THE_GPU)
    )
    if failures != result.failures and not site.interpreter.was_named:
        unchecked = f"{code(target.name)} with a GPU, since this machine's does not suit it."
        result = replace(result, failures=failures, unchecked=(*result.unchecked, unchecked))
    return result


def _obstacles(
    wheel: UnpackedWheel, found: Build, fit: HostFit | None, site: Site
) -> Iterator[str]:
    """With `--python`, the user asks for a trial even where an installer would change things."""
    if found.platform.assumed().libc is not Libc.GLIBC:
        yield "the wheel is for another system"
    if sys.platform != "linux":
        yield "the wheel is for Linux"
    if found.platform.processor is not site.python.processor:
        yield "the wheel is for another processor"
    if fit and not site.locate(fit.host.name):
        yield f"it has no {fit.host.title}"
    if site.interpreter.was_named:
        return
    if site.interpreter.minor_version not in found.pythons:
        yield "the wheel is for another Python"
    installed = host_version(site, fit.host) if fit else None
    if fit and installed and not fit.declared.contains(installed, prereleases=True):
        yield f"the wheel does not accept its {fit.host.title} {code(installed)}"
    for name, accepted in wheel.requirements.items():
        is_host = fit and name in fit.host.distributions
        present = site.distributions.get(name)
        if not is_host and not (present and accepted.contains(present.version, prereleases=True)):
            yield "it lacks some of the wheel's requirements"
