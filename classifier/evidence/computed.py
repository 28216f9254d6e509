"""The signals that are computed from the evidence, where no pattern in `rules.toml` would do."""

import re
from functools import partial
from itertools import islice

from msgspec.structs import replace

from classifier.evidence.conditions import SignalTest
from classifier.evidence.evidence import Evidence
from classifier.evidence.installed import installed_build
from classifier.evidence.ownership import is_named_after
from classifier.evidence.subject import Location, location_of
from knowledge_base.binaries.symbols import SymbolKind
from knowledge_base.catalogue.builds.fit import Surroundings
from knowledge_base.records.gpus import level_of
from knowledge_base.values.build import Answer, Build, CxxAbi, Origin
from knowledge_base.values.need import (
    FailureKind,
    GpuCode,
    Guarded,
    Interface,
    LibraryNeed,
    SymbolNeed,
    VersionCheck,
)
from knowledge_base.values.specifiers import admits
from knowledge_base.values.variant import Variant
from knowledge_base.values.versions import minor_of, release_numbers

_FRAME = re.compile(r"\.pyc?\"?(?:, line| in |:\d)")
_OF_PYTHON = re.compile(rf"import(?<![a-z]import)|{_FRAME.pattern}")
_SHARED_SITE = re.compile(r"/\.local/lib/|^/opt/ros/")
_FRAME_IN_AN_ENVIRONMENT = re.compile(
    r'(?:/envs/[\w.-]+|venv)/lib/python[\d.]+/site-[^"\n]+", line'
)
_LIBRARY_KINDS = ("dependency", "cuda_library", "option")


def _is_imported_by_a_package(evidence: Evidence) -> bool:
    """One frame may be the reporter's own script; a package's code would import its host first."""
    frames = list(islice(_FRAME.finditer(evidence.lowered), 2))
    if len(frames) != 1:
        return bool(frames)
    line = evidence.lowered[max(0, frames[0].start() - 300) : frames[0].start()].rpartition("\n")[2]
    return "-packages/" in line or line.count("/") > 4


def _is_bare_import(evidence: Evidence) -> bool:
    """The reporter imports the compiled module itself, and no package's code does."""
    module = (evidence.failure.object or "").partition(".")[0].lower()
    text = evidence.lowered
    if _is_imported_by_a_package(evidence):
        return False
    if not module or evidence.failure.shape == "prose":
        return bool(re.search(r"(?:`|>>> |-c \")import \w", text))
    imported = re.findall(r"import +(?:\w{1,80}\.){0,8}(\w+)", text)
    return module in imported


def _is_from_unlinked_era(evidence: Evidence) -> bool:
    """PyTorch's extension builder has linked its libraries only since 1.5."""
    if evidence.host != "torch":
        return False
    if torch := evidence.fact("torch"):
        return release_numbers(torch) < (1, 5)
    first = next(iter(evidence.binaries.releases), None)
    return _is_old_python(evidence) and (first is None or release_numbers(first) < (1, 5))


def _is_old_python(evidence: Evidence) -> bool:
    return minor_of(evidence.fact("python") or "4") <= (3, 7)


def _others_with_strings(evidence: Evidence) -> set[bool]:
    """Over the same library's other missing functions."""
    namespace = evidence.symbol and evidence.symbol.namespace
    kin = (other for other in evidence.others if namespace and other.namespace == namespace)
    return {bool(other.string_abi) for other in kin if other.kind is SymbolKind.FUNCTION}


def _is_preloaded(evidence: Evidence) -> bool:
    library, preloaded = evidence.family.library, evidence.environment.preload or ()
    return library is not None and any(library.lower() in path.lower() for path in preloaded)


def _is_of_a_library(evidence: Evidence) -> bool:
    is_symbol = evidence.failure.kind is FailureKind.SYMBOL
    return is_symbol and evidence.family.kind in (*_LIBRARY_KINDS, "unknown")


def _is_asked_outside(evidence: Evidence) -> bool:
    """A package got its own library from elsewhere, or a conda environment got the system's."""
    subject, provider = evidence.subject, (evidence.failure.provider or "").lower()
    if subject.location is Location.CONDA:
        return location_of(provider) is Location.SYSTEM
    if subject.location is not Location.SITE_PACKAGES or not provider.startswith("/"):
        return False
    is_its_own = f"/lib{subject.name}.".lower() in provider
    return is_its_own and location_of(provider) is not Location.SITE_PACKAGES


def _cuda_agrees(evidence: Evidence) -> bool | None:
    """Whether the host, or failing that the toolkit, is of the missing library's CUDA major."""
    level, host = level_of(evidence.failure.library or ""), evidence.installed_host
    variant = Variant.parse(host.flavour) if host else None
    stated = evidence.fact("torch_cuda") or evidence.fact("cuda")
    shown = variant.release if variant and variant.cuda_major else stated
    return (
        admits(level.specifier, shown) if level and level.key == Interface.CUDA and shown else None
    )


def _is_other_python(evidence: Evidence) -> bool:
    library, python = evidence.library, evidence.environment.python
    if library is None or python is None:
        return bool(library and library.other_versions)
    wanted = re.sub(r"\D", "", library.file.stem if library.file else "")
    return bool(wanted) and not python.replace(".", "").startswith(wanted)


def _names_a_copy(evidence: Evidence) -> bool:
    """Prose counts too. In the loader's own message, a path has a colon after it."""
    failure, library = evidence.failure, evidence.library
    if library is None or evidence.environment.library_files:
        return bool(library and library.copies)
    path = rf"\w(?<!stubs)/{re.escape((failure.library or '').lower())}(?![:'\w]|\.\w| =>| \()"
    is_bare_name = failure.shape == "shared_object" and not failure.provider
    return is_bare_name and bool(re.search(path, evidence.lowered))


def _names_other_version(evidence: Evidence) -> bool:
    """Prose counts too, as in "my system has libxml2.so.16"."""
    library = evidence.library
    if library is None or not library.major:
        return False
    named = rf"{re.escape(library.stem)}\.so\.(\d++)[.\d]*+(?!:|'| => not)"
    if evidence.environment.library_files:
        return bool(library.other_versions)
    return bool({*re.findall(named, evidence.lowered)} - {library.major})


def _is_its_release_named(evidence: Evidence) -> bool:
    """Whoever lists TensorRT 8.2 beside a missing `libnvinfer.so.8` has that file somewhere."""
    library = evidence.library
    if not (library and library.title and library.major):
        return False
    title, major = re.escape(library.title.lower()), library.major
    return bool(re.search(rf"{title}[ :=-]{{1,3}}v?{re.escape(major)}\.\d", evidence.lowered))


def _is_from_a_foreign_site(evidence: Evidence) -> bool:
    """An environment's own package imports the failing one from the user's or the system's."""
    site, is_in_one, _ = (evidence.failure.needed_by or "").lower().partition("-packages/")
    is_shared = is_in_one and _SHARED_SITE.search(site)
    return bool(is_shared and re.search(_FRAME_IN_AN_ENVIRONMENT, evidence.lowered))


def _is_own_library(evidence: Evidence) -> bool:
    """It is named after the file that needs it, as `libacme.so` is after `acme/_core.so`."""
    stem = re.split("[_-]", evidence.library.stem)[0] if evidence.library else ""
    path = (evidence.failure.needed_by or "").lower()
    program = path.rpartition("/")[2]
    return (len(stem) > 2 and stem in path) or (len(program) > 3 and stem.startswith(program))


def _is_indirect(evidence: Evidence) -> bool:
    """The message names a file that could not be loaded, or none, but not the missing one."""
    need = evidence.failure.need
    if evidence.failure.shape == "dll_init":
        return False  # Nothing is missing.
    return isinstance(need, LibraryNeed) and (need.or_its_dependency or not need.name)


def _differs_in(part: str, evidence: Evidence) -> bool:
    need = evidence.failure.need
    if not isinstance(need, VersionCheck) or need.guarded is not Guarded.HOST:
        return False
    if not need.built_for or not need.found:
        return False
    built, found = (version.partition("+")[2] for version in (need.built_for, need.found))
    if release_numbers(need.built_for) != release_numbers(need.found):
        return part == "release"
    return bool(built and found and built != found) and part == (
        "cuda" if built[:2] == found[:2] == "cu" else "hardware"
    )


def _registers_by_build(evidence: Evidence) -> bool:
    """vLLM and FBGEMM compile an operator only for the hardware that has a kernel for it."""
    operator = getattr(evidence.failure.need, "operator", None) or ""
    return operator.startswith(("_", "fbgemm", "sgl_kernel"))


def _host_lacks_cuda(evidence: Evidence) -> bool:
    flavour = evidence.installed_host and evidence.installed_host.flavour
    return bool(flavour and not flavour.startswith("cu"))


def _host_build(evidence: Evidence) -> Build | None:
    host = evidence.installed_host
    if host and host.version and host.origin is Origin.INDEX:
        return installed_build(evidence.catalogue, host, evidence.platform)
    return None


def _default_builds(evidence: Evidence) -> tuple[Build, Build] | None:
    """The default index's builds of the reported releases of the package and of its host."""
    package, host = evidence.installed_package, evidence.installed_host
    if not package or not host or package is host:
        return None
    own, hosts = (
        evidence.catalogue.build(one.distribution, one.version or "", evidence.platform)
        for one in (package, host)
    )
    return (own, hosts) if own and hosts else None


def _pair_fits(evidence: Evidence) -> bool | None:
    """Whether the releases belong together, whatever their flavours. None where it is not known."""
    package, host = evidence.installed_package, evidence.installed_host
    built_for = (package and package.built_for) or evidence.fact("wheel_torch")
    if built_for and host and host.version:
        return minor_of(built_for) == minor_of(host.version)
    pair = _default_builds(evidence)
    answer = Surroundings.of(evidence.catalogue).goes_with(*pair) if pair else Answer.UNKNOWN
    return None if answer is Answer.UNKNOWN else answer is Answer.YES


def _flavours_differ(evidence: Evidence) -> bool:
    """As a `+cpu` torchvision does from the default torch, and the default one from `+cpu`."""
    package, host = evidence.installed_package, evidence.installed_host
    if not (package and host and (pair := _default_builds(evidence))):
        return False
    own, hosts = (Variant.parse(one.flavour) or pair[1].variant for one in (package, host))
    return bool(own and hosts and not own.works_with(hosts))


def _host_abi(evidence: Evidence) -> CxxAbi | None:
    """Only where the report settles it: a bare old release may be conda-forge's, with the new."""
    host = evidence.installed_host
    if host is None:
        return None
    if host.cxx_abi:
        return host.cxx_abi
    if host.origin is Origin.NGC or evidence.fact("torch_build") == "conda-forge":
        return CxxAbi.CXX11
    build = _host_build(evidence)
    is_settled = build and (host.flavour or build.cxx_abi is CxxAbi.CXX11)
    return build.cxx_abi if build and is_settled else None


def _host_provides(evidence: Evidence) -> Answer:
    host = _host_build(evidence)
    match need := evidence.failure.need:
        case SymbolNeed(str()) if host:
            return evidence.catalogue.exports(host, need)
        case LibraryNeed(str(name)) if host and host.files:
            # A library that the host has not brought is missing, whatever else is installed.
            around = replace(Surroundings.of(evidence.catalogue, host), absent=frozenset([name]))
            return around.meets(need, host)
        case GpuCode(architecture=int(card)) if host and host.needs.gpu_code:
            return Answer.of(host.needs.gpu_code.runs_on(card))
    return Answer.UNKNOWN


def _is_imported_by_a_release(evidence: Evidence) -> bool:
    """A published wheel of the package has this very import, so the file may well be that wheel."""
    distribution, symbol = evidence.subject.distribution, evidence.symbol
    if not distribution or not symbol:
        return False
    return bool(evidence.catalogue.releases_importing(distribution, symbol.name, evidence.platform))


COMPUTED: dict[str, SignalTest] = {
    "has_replied": lambda e: e.has_replied,
    "python_project": lambda e: e.environment.python or e.package or _OF_PYTHON.search(e.lowered),
    "known_package": lambda e: e.package,
    "extends_host": lambda e: e.package and e.package.host,
    "is_host": lambda e: e.package and e.package.name == e.host,
    "known_host": lambda e: e.environment.version_of(e.host),
    # A missing symbol
    "known_library": lambda e: e.family.kind in _LIBRARY_KINDS,
    "library": _is_of_a_library,
    "asked_outside": _is_asked_outside,
    "asked_in_prefix": lambda e: e.is_asked_in_its_prefix,
    "foreign_site": _is_from_a_foreign_site,
    "named": lambda e: e.symbol,
    "cpp": lambda e: e.symbol and e.symbol.is_cpp,
    "named_provider": lambda e: "/" in (e.failure.provider or ""),
    "tagged": lambda e: e.failure.version_tag,
    "ldd_shown": lambda e: e.fact("loaded_library") == "shown",
    "own_name": lambda e: is_named_after(e.symbol, e.failure.needed_by or ""),
    "preloaded": _is_preloaded,
    "library_needs": lambda e: re.search(r"\.so\b|\.dylib", e.failure.object or ""),
    "only_strings_fail": lambda e: e.needed_abi and _others_with_strings(e) == {True},
    "functions_fail_too": lambda e: any(other.kind is SymbolKind.FUNCTION for other in e.others),
    "bare_import": _is_bare_import,
    "package_imports_it": _is_imported_by_a_package,
    "old_python": _is_old_python,
    "unlinked_era": _is_from_unlinked_era,
    "abi_marked": lambda e: e.needed_abi,
    # A missing library, or a package's own check
    "known_provider": lambda e: e.library and e.library.file,
    "gpu_only_library": lambda e: e.library and e.library.file and e.library.file.record.gpu,
    "retired_library": lambda e: e.library and e.library.file and not e.library.file.is_packaged,
    "copy_shown": _names_a_copy,
    "other_version_shown": _names_other_version,
    "its_release_named": _is_its_release_named,
    "own_library": _is_own_library,
    "indirect": _is_indirect,
    "cuda_agrees": _cuda_agrees,
    "cuda_differs": lambda e: _cuda_agrees(e) is False,
    "other_python": _is_other_python,
    "host_without_cuda": _host_lacks_cuda,
    "registers_by_build": _registers_by_build,
    **{f"differs:{part}": partial(_differs_in, part) for part in ("release", "hardware", "cuda")},
    # The reported builds, held against the catalogue
    "pair_matches": _pair_fits,
    "pair_mismatch": lambda e: _pair_fits(e) is False,
    "flavours_differ": _flavours_differ,
    "abi_clash": lambda e: e.needed_abi and _host_abi(e) not in (None, e.needed_abi),
    "abi_agrees": lambda e: e.needed_abi and _host_abi(e) is e.needed_abi,
    "host_provides": lambda e: _host_provides(e) is Answer.YES,
    "host_lacks": lambda e: _host_provides(e) is Answer.NO,
    "has_wheel_for_each_abi": lambda e: e.package and e.package.release_assets,
    "published_import": _is_imported_by_a_release,
}
