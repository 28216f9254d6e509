"""Gathers the evidence on the failure that matters."""

import re

from msgspec.structs import replace

from classifier.evidence.binaries import look_up
from classifier.evidence.evidence import Evidence
from classifier.evidence.libraries import MissingLibrary, describe_library
from classifier.evidence.ownership import owning_family
from classifier.evidence.subject import Subject, find_subject
from classifier.reading.failures.names import is_mangled
from classifier.reading.paste import without_boilerplate
from classifier.reading.text import ends_of
from classifier.values.environment import Environment
from classifier.values.failure import Failure
from classifier.values.reading import Reading
from knowledge_base.binaries.symbols import Symbol, parse_symbol
from knowledge_base.catalogue.builds import Catalogue
from knowledge_base.catalogue.exports import ExportIndex
from knowledge_base.records.families import Family, family_named
from knowledge_base.records.packages import packages
from knowledge_base.records.rules import text_signals
from knowledge_base.values.need import FailureKind, Guarded, SymbolNeed

# Windows 7 names the DLL that lacks an entry point, and later versions name the one that needs it.
_WINDOWS_OWN = re.compile(r"kernel32|user32|advapi32|ntdll|ws2_32|api-ms-|ucrtbase|nvcuda|nvml")
_TORCHS_CUDA_ERROR = re.compile(
    r"(?:runtime|accelerator)error: cuda error:|torch_use_cuda_dsa|search for `cuda"
)


def gather_evidence(reading: Reading, index: ExportIndex, catalogue: Catalogue) -> Evidence:
    failure = reading.failures[0]
    environment = reading.environment
    lowered = without_boilerplate(ends_of(reading.lowered))
    subject = find_subject(failure, environment, lowered)
    symbol, family = _whole_symbol(failure, index), family_named("unknown")
    if failure.kind is FailureKind.SYMBOL:
        family = owning_family(failure, symbol, subject.package, lowered, index)
        if failure.needed_by and _names_the_owner(failure, family):
            shape = "dlsym" if failure.shape == "loader" else failure.shape
            failure = replace(failure, shape=shape, provider=failure.needed_by, needed_by=None)
        if not failure.needed_by and family.kind != "framework":
            subject = Subject()  # It was only guessed, and the symbol is not its host's.
    whole = SymbolNeed(symbol.name if symbol else None, failure.version_tag)
    # A damaged mangled name is given whole. Any other stays as its reader saw it.
    if symbol and is_mangled(failure.symbol or ""):
        failure = replace(failure, need=whole)
    library = (
        describe_library(failure.library, environment, failure.needed_by)
        if failure.library
        else None
    )
    return Evidence(
        failure=failure,
        environment=environment,
        subject=subject,
        host=_host(failure, family, subject, library, environment)
        or _host_at_work(failure, lowered),
        symbol=symbol,
        family=family,
        binaries=look_up(whole, family, environment, index, catalogue),
        library=library,
        catalogue=catalogue,
        lowered=lowered,
        whole_text=reading.lowered,
        has_replied=reading.has_replied,
        others=tuple(parse_symbol(other.symbol) for other in reading.failures[1:] if other.symbol),
        other_libraries=tuple(other.library for other in reading.failures[1:] if other.library),
    )


def _host(
    failure: Failure,
    family: Family,
    subject: Subject,
    library: MissingLibrary | None,
    environment: Environment,
) -> str | None:
    if failure.proof and failure.proof.host:
        return failure.proof.host
    if family.kind == "framework":
        return family.package
    if library and library.file and library.file.record.host:
        return library.file.record.host
    if subject.package and (subject.package.host or subject.package.as_host):
        return subject.package.host or subject.package.name
    hosts = (package.name for package in packages() if package.as_host)
    return next((host for host in hosts if host in environment.installed), None)


def _host_at_work(failure: Failure, lowered: str) -> str | None:
    """PyTorch brings the GPU's libraries and code to a program that imports it."""
    if failure.kind is not FailureKind.GPU_CODE:
        return "torch" if getattr(failure.need, "guarded", None) is Guarded.NVCC else None
    is_its_own = failure.shape == "capability"
    is_in_use = any(word in lowered for word in text_signals()["torch_application"].words)
    return "torch" if is_its_own or is_in_use or _TORCHS_CUDA_ERROR.search(lowered) else None


def _names_the_owner(failure: Failure, family: Family) -> bool:
    """A one-file library does not import its own function, so it must have been asked for it."""
    if failure.shape == "windows":
        return bool(_WINDOWS_OWN.match((failure.object or "").lower()))
    is_plain = failure.shape == "loader" and not failure.version_tag and not failure.proof
    return (
        is_plain and bool(family.link) and (failure.object or "").startswith(f"{family.library}.so")
    )


def _whole_symbol(failure: Failure, index: ExportIndex) -> Symbol | None:
    if not failure.symbol:
        return None
    # Mach-O puts an underscore before every C name, and MSVC a prefix before one from a DLL.
    name = failure.symbol.removeprefix("__imp_")
    if failure.shape in ("dyld", "dyld_flat", "apple_ld") and not is_mangled(name):
        name = name.removeprefix("_")
    whole = index.complete(name) or name
    # Pasting loses underscores and adds none, so a shorter C name is another symbol.
    return parse_symbol(whole if is_mangled(name) or name in whole or "::" in name else name)
