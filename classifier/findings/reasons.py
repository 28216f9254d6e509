"""Puts what the doctor proved into words."""

from collections.abc import Iterator

from classifier.values.failure import Clue, Failure, Proof, Route
from classifier.values.wording import code, listed
from knowledge_base.binaries.symbols import parse_symbol
from knowledge_base.catalogue.exports import shipped_index
from knowledge_base.records.packages import package_named
from knowledge_base.values.need import GpuCode, LibraryNeed, Requires
from knowledge_base.values.versions import spans

_REASONS = {
    Clue.OTHER_PROCESSOR: "{foreign_file} is built for {other}, and this Python is not.",
    Clue.OVERWRITTEN: (
        "{file} needs {wanted}, and the {library} that {provider} installed was {overwritten}."
    ),
    Clue.LOST_FILE: "{provider} installed {library}, which has since been deleted or cut short.",
    Clue.OUT_OF_RANGE: "{holder} requires {required}, and {other} is installed.",
    Clue.OTHER_NODE: "{file} is made for another Node.js than this one, whose ABI is {other}.",
    Clue.NO_BUILD: "Its package ships a library for each release of {host}, and has no {library}.",
    Clue.OTHER_PYTHON: "{file} is made for another Python than this one, which is {other}.",
    Clue.OTHER_LIBC: (
        "{file} needs {library}, so it was built for musl, and this system has glibc."
    ),
    Clue.OTHER_FLAVOUR: "{file} needs {library}, which this build of {host} does not have.",
    Clue.HOST_NOT_FIRST: (
        "{file} needs {wanted}, which comes with {host}, and its package opens it before importing "
        "that."
    ),
    Clue.LOADED_EARLIER: (
        "{file} needs {wanted}, which {working_copy} has. But importing {earlier} first loads "
        "{library_path}, which lacks it."
    ),
    Clue.HIDDEN_COPY: (
        "{file} needs {wanted}, which {working_copy} has and {library_path} lacks. But {route}."
    ),
    Clue.VERSION_ABSENT: "{file} needs {wanted}, and {library_path} {newest}.",
    Clue.CHANGED_SIGNATURE: ("{file} needs {wanted}, and {library} has {other_symbol} instead."),
    Clue.OTHER_RELEASE: "{file} needs {wanted}, which the installed {host} lacks.",
    Clue.ABI_TWIN: (
        "{file} needs {wanted}. {library} has that very function under the other C++ ABI."
    ),
    Clue.OTHER_BUILD: (
        "{file} needs {wanted}. The usual build of this release of {host} has it, and the "
        "installed build does not."
    ),
    Clue.NO_RTTI: (
        "{file} needs {wanted}. {library} has the class without its type information, so it was "
        "built with `-fno-rtti`."
    ),
    Clue.NOT_GLOBAL: (
        "{file} needs {wanted} and does not link {library}, which has it but is not loaded "
        "globally."
    ),
    Clue.NOT_LINKED: "{file} needs {wanted} and does not link {library_path}, which has it.",
    Clue.SYMBOL_ABSENT: "{file} needs {wanted}, and {library_path} lacks it.",
    Clue.UNBOUND_NAME: "Importing {file} takes {wanted} from {provider}, whose {library} lacks it.",
    Clue.UNLIKE_COPIES: (
        "{file} checks that it has the same release of a library as {library}. Each has its own "
        "copy, and only one of them has {wanted}."
    ),
    Clue.NEVER_DEFINED: (
        "{file} needs {wanted}, which neither it nor any library that it links defines."
    ),
    Clue.OTHER_SONAME: "{file} needs {library}, and there is only {other}.",
    Clue.OFF_THE_PATH: (
        "{file} needs {library}, and {working_copy} is installed where the loader does not look."
    ),
    Clue.NOWHERE: (
        "{file} needs {library}, which is neither on the loader's search path nor in the "
        "environment."
    ),
    Clue.NO_DLOPEN: "{file} was linked with `-z nodlopen`, so Python cannot open it.",
    Clue.EXECUTABLE_STACK: (
        "{file} asks for an executable stack, which glibc 2.41 and newer refuse."
    ),
    Clue.OLD_NUMPY: "{file} was compiled with NumPy 1, and NumPy {other} is installed.",
    Clue.OLD_DRIVER: "{file} needs CUDA {other}, which this NVIDIA driver does not run.",
    Clue.NO_GPU_CODE: (
        "The card is sm_{card}, and the package of {file} has code only for {gpu_code}."
    ),
    Clue.NOT_AS_DECLARED: (
        "The wheel accepts {host} {other}, which lacks {wanted} that {file} needs."
    ),
}
_ROUTES = {
    Route.PATH: "the wrong copy is loaded already",
    Route.PRELOAD: "`LD_PRELOAD` loads the wrong copy first",
    Route.RPATH: "an `RPATH` puts the wrong copy first",
    Route.LIBRARY_PATH: "`LD_LIBRARY_PATH` puts the wrong copy first",
    Route.RUNPATH: "a `RUNPATH` puts the wrong copy first",
    Route.CACHE: "the loader's cache names the wrong copy",
    Route.FOLDER: "the wrong copy lies beside the module or the program",
    Route.DEFAULT: "the loader finds the system's copy",
}


def proven_reason(failure: Failure) -> str | None:
    return " ".join(_sentences(failure, failure.proof)) if failure.proof else None


def describe_releases(host: str, releases: tuple[str, ...]) -> str:
    return f"{_title(host)} {spans(releases, shipped_index().releases(host))}"


def _sentences(failure: Failure, proof: Proof) -> Iterator[str]:
    yield _REASONS[proof.clue].format_map(_slots(failure, proof))
    if isinstance(failure.need, LibraryNeed) and failure.need.alternatives:
        yield f"{listed(list(map(code, failure.need.alternatives)), 'or')} would do as well."
    # A pasted block may come from a newer index than this one.
    known = set(shipped_index().releases(proof.host)) if proof.host else set()
    if proof.host and known & set(proof.built_for) and proof.clue is not Clue.HOST_NOT_FIRST:
        yield f"Its package's imports fit {describe_releases(proof.host, proof.built_for)}."
    if proof.lazy:
        yield "The program starts, and stops when it first calls that."


def _slots(failure: Failure, proof: Proof) -> dict[str, str]:
    file, other = failure.needed_by or "", proof.other or ""
    library = failure.provider or failure.library or ""
    gpu = failure.need if isinstance(failure.need, GpuCode) else GpuCode()
    pin = failure.need if isinstance(failure.need, Requires) else Requires("")
    return {
        "holder": _named(failure.distribution, "One package"),
        "required": _named(
            pin.package and pin.package + pin.specifier, "other releases of another"
        ),
        "file": code(_name(file)),
        "foreign_file": code(_name(library or file)),
        "wanted": code(failure.demangled or failure.version_tag or library),
        "working_copy": code(other) if "/" in other else "another copy",
        "provider": _named(proof.provider_distribution, "one package"),
        "overwritten": f"overwritten by {code(other)}" if other else "overwritten or deleted",
        "earlier": _named(proof.imported_first, "another package"),
        "card": str(gpu.architecture),
        "gpu_code": listed([f"sm_{each}" for each in gpu.built_for]),
        "library": code(_name(library)),
        "library_path": code(library),
        "other": code(other),
        "other_symbol": code(parse_symbol(other).readable),
        "newest": f"goes up to {code(other)}" if other else "has no such versions",
        "route": _ROUTES[proof.route or Route.PATH],
        "host": _title(proof.host) if proof.host else "its framework",
    }


def _named(name: str | None, otherwise: str) -> str:
    return code(name) if name else otherwise


def _title(host: str) -> str:
    record = package_named(host)
    return (record and record.title) or host


def _name(path: str) -> str:
    return path.rpartition("/")[2]
