"""Why a library is not found, and what it means when one of a given name lacks something."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from classifier.doctor.hosts import host_of
from classifier.doctor.imports import LoadAttempt
from classifier.doctor.loader.process import UnmetNeed
from classifier.doctor.loader.search import LoadedObject
from classifier.values.failure import Clue, Failure, Proof
from knowledge_base.records.libraries import LibraryRole, library_named
from knowledge_base.values.causes import Cause
from knowledge_base.values.library_name import library_name
from knowledge_base.values.need import LibraryNeed, MachineNeed
from knowledge_base.values.platform import Platform, Processor, System
from knowledge_base.values.versions import version_key

MUSL = re.compile(r"(?:libc\.|ld-)musl|libc\.so\Z")
_LIBPYTHON = re.compile(r"(?:lib)?python(\d)\.?(\d+)")
_SYSTEM_RUNTIME = re.compile(r"c|m|dl|rt|util|pthread|mvec|gcc_s|gomp|(?:std)?c\+\+.*|ld-linux.*")
_CAUSES = {
    LibraryRole.PYTHON: Cause.PYTHON_VERSION,
    LibraryRole.NVIDIA_DRIVER: Cause.GPU_DRIVER,
    LibraryRole.CUDA_RUNTIME: Cause.CUDA_TOOLKIT,
    LibraryRole.VISUAL_CPP: Cause.SYSTEM_RUNTIME,
}


def explain_library(unmet: UnmetNeed, attempt: LoadAttempt) -> Failure:
    failure = unmet.failure
    name = failure.library or ""
    proof = _belongs_elsewhere(name, attempt) or _absent(name, unmet.needer, attempt)
    if proof.clue is Clue.OTHER_PROCESSOR:
        need = MachineNeed(built_for=Platform(processor=Processor(str(proof.other))))
        return replace(failure, need=need, provider=name, proof=proof)
    return replace(failure, proof=proof)


def with_alternatives(failures: Sequence[Failure]) -> Iterator[Failure]:
    """A package with a build for each major of a library lacks one library, best in its newest."""
    majors: dict[object, list[Failure]] = {}
    for failure in failures:
        is_absent = failure.proof and failure.proof.cause is Cause.MISSING_LIBRARY
        key = (without_numbers(failure.needed_by), library_name(failure.library or "").stem)
        majors.setdefault(key if is_absent else failure, []).append(failure)
    for group in majors.values():
        newest, *older = sorted(group, key=_major, reverse=True)
        names = tuple(dict.fromkeys(str(e.library) for e in older if e.library != newest.library))
        yield replace(newest, need=LibraryNeed(newest.library, names)) if names else newest


def without_numbers(path: object) -> str:
    """What `libtorchcodec6.so` and `libtorchcodec7.so` have in common."""
    return re.sub(r"\d+", "", str(path))


def _major(failure: Failure) -> tuple[tuple[int, ...], bool, str]:
    return version_key(library_name(failure.library or "").abi or "")


def _belongs_elsewhere(name: str, attempt: LoadAttempt) -> Proof | None:
    """Where the name shows that the file was built for another system, Python or framework."""
    site, known = attempt.site, library_named(name)
    if MUSL.match(name):
        return Proof(Cause.SYSTEM_RUNTIME, Clue.OTHER_LIBC)
    python = _LIBPYTHON.match(name.lower())
    if python and ".".join(python.groups()) != site.interpreter.minor_version:
        return Proof(Cause.PYTHON_VERSION, Clue.OTHER_PYTHON, site.interpreter.minor_version)
    if attempt.host and host_of(name) is attempt.host:
        of_its_flavour = known.record.stems.split() if known and known.record.gpu else ()
        if of_its_flavour and not any(map(site.libraries_like, of_its_flavour)):
            return Proof(Cause.BUILD_VARIANT, Clue.OTHER_FLAVOUR)
        return Proof(Cause.FRAMEWORK_VERSION, Clue.NOWHERE)
    role = cause_of_lack(name)
    if role is Cause.GPU_DRIVER:
        return Proof(role, Clue.NOWHERE)
    stem = library_name(name).stem
    in_use = (each.name for each in attempt.process.loaded if library_name(each.name).stem == stem)
    if role is Cause.CUDA_TOOLKIT and (runtime := next(in_use, None)):
        return Proof(role, Clue.OTHER_SONAME, runtime)
    return None


def _absent(name: str, needer: LoadedObject, attempt: LoadAttempt) -> Proof:
    site, search = attempt.site, attempt.process.search
    cache = site.settings.cache if site.interpreter.system is System.LINUX else {}
    # Before Python 3.8, a DLL on PATH was found.
    on_path = site.program_folders if site.interpreter.system is System.WINDOWS else ()
    folders = (needer.path.parent, site.library_folder, *on_path)
    files = [
        *(path for folder in folders for path in sorted(folder.glob("*.*"))),
        *(path for _, path in site.libraries_like(name)),
        *(Path(entries[0][0]) for entries in cache.values()),
    ]
    alike = (e for e in files if library_name(e.name).unnumbered == library_name(name).unnumbered)
    program = attempt.process.program.library
    usable = [path for path, library in site.objects.readable(alike) if library.runs_with(program)]
    for path in usable:
        if search.key(path.name) == search.key(name):
            return Proof(Cause.LIBRARY_PATH, Clue.OFF_THE_PATH, str(path))
    for _, passed_over in site.objects.readable(path for path, _ in search.copies(name, needer)):
        return Proof(Cause.CPU_ARCHITECTURE, Clue.OTHER_PROCESSOR, passed_over.processor.value)
    if usable:
        return Proof(Cause.MISSING_LIBRARY, Clue.OTHER_SONAME, str(usable[0]))
    return Proof(Cause.MISSING_LIBRARY, Clue.NOWHERE)


def cause_of_shadowing(library: str) -> Cause:
    """Where the wrong copy of it is loaded. The runtime and the driver have their own remedies."""
    role = cause_of_lack(library)
    return role if role in (Cause.SYSTEM_RUNTIME, Cause.GPU_DRIVER) else Cause.SHADOWED_LIBRARY


def cause_of_lack(library: str) -> Cause:
    if host_of(library):
        return Cause.FRAMEWORK_VERSION
    if _SYSTEM_RUNTIME.fullmatch(library_name(library).stem):
        return Cause.SYSTEM_RUNTIME
    known = library_named(library)
    return (known and _CAUSES.get(known.record.role)) or Cause.DEPENDENCY_VERSION
