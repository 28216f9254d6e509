"""The block that a reporter pastes into an issue: a header, then one JSON object a line.

Anyone can write one, and the bot quotes it in a verdict that sounds certain. So it holds no
sentences, and only file names, symbols, versions and known distributions are kept, in forms that
can hold no address and no command.
"""

import logging
import re
from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from classifier.findings import DOCTOR_BLOCK
from classifier.values.environment import Fact, is_fact
from classifier.values.failure import Clue, Failure, Proof
from knowledge_base.catalogue.builds import shipped_catalogue
from knowledge_base.records.packages import package_named
from knowledge_base.values.causes import Cause
from knowledge_base.values.need import (
    FileProblem,
    GpuCode,
    GpuProblem,
    Guarded,
    LibraryNeed,
    MachineNeed,
    Need,
    Requires,
    SymbolNeed,
    VersionCheck,
)
from knowledge_base.values.platform import Platform, Processor, System

FORMAT = 3
READABLE_FORMATS = (1, 2, 3)
MOST_FAILURES = 20

_WORD = r"[A-Za-z0-9][A-Za-z0-9_.+!-]{0,63}"
_Word = Annotated[str, Meta(pattern=rf"\A{_WORD}\Z")]
_Environment = Annotated[dict[_Word, _Word], Meta(max_length=500)]
_HEADER = re.compile(rf"{DOCTOR_BLOCK} (\d{{1,4}})[ \t]*[\r\n]")
_Architecture = Annotated[int, Meta(ge=10, le=999)]
_Release = Annotated[str, Meta(pattern=r"\A[0-9]{1,4}(\.[0-9]{1,4}){1,3}\Z")]
# The first form is a C++ name of MSVC's.
# A dot is followed only by a version or by an ending that binaries have, and never by a domain.
_NAME = re.compile(
    r"\?[\w?@$]{1,1024}|(?!\d+\.\d+\.\d+\.\d)[\w+$-]{1,1024}"
    r"(?:\.(?:so|pyd|dll|dylib|node|libs|abi3|(?:\d|cpython-|pypy|cp3|musl-|post\d|dev\d)[\w+-]{0,40})){0,8}",
    re.ASCII,
)
_FILE_NAME_LENGTH = 100
_VERSION = re.compile(
    r"\d{1,9}(?:\.\d{1,9}){0,4}(?:(?:a|b|rc|\.post|\.dev)\d{1,14}){0,3}"
    r"(?:\+[a-z0-9]{1,40}(?:\.(?:\d|nv\d|git|cxx11)[a-z0-9]{0,20}){0,4})?",
    re.ASCII | re.IGNORECASE,
)
_FLAVOUR = re.compile(r"cpu|xpu|cu[0-9]{2,3}|rocm[0-9]{1,2}\.[0-9]{1,2}")
_NUMBERS = ("python", "glibc", "cuda", "torch_cuda", "driver_cuda", "gpu_architecture")
_OTHER_IS_A_VERSION = (
    Clue.OTHER_PYTHON,
    Clue.OLD_NUMPY,
    Clue.OLD_DRIVER,
    Clue.OUT_OF_RANGE,
    Clue.OTHER_NODE,
)

log = logging.getLogger(__name__)


class _Line(Struct, omit_defaults=True):
    """A failure in a block. The fields of its `Proof` stand beside these."""

    needed_by: str
    symbol: str | None = None
    version: str | None = None
    library: str | None = None
    distribution: str | None = None
    alternatives: Annotated[tuple[str, ...], Meta(max_length=20)] = ()
    gpu_architecture: _Architecture | None = None
    gpu_code: Annotated[tuple[_Architecture, ...], Meta(max_length=50)] = ()
    built_for: Annotated[tuple[_Release, ...], Meta(max_length=500)] = ()
    clue: Clue | None = None
    specifier: str = ""


def write_block(failures: Sequence[Failure], environment: Mapping[str, str]) -> str:
    public = map(without_private_names, failures[:MOST_FAILURES])
    items = (plain_facts(environment), *map(_fields, public))
    lines = [msgspec.json.encode(item).decode() for item in items]
    # Each line starts with a brace, so nothing in it can close the fence.
    return "\n".join(["```text", f"{DOCTOR_BLOCK} {FORMAT}", *lines, "```"])


def read_block(text: str) -> tuple[tuple[Failure, ...], dict[str, Fact]] | None:
    """The failures and environment of the last block. None if there is no readable one."""
    headers = list(_HEADER.finditer(text))
    if not headers:
        return None
    if int(headers[-1][1]) not in READABLE_FORMATS:
        log.warning(
            "A doctor's block has format %s, not %s. Upgrade symtriage.", headers[-1][1], FORMAT
        )
        return None
    try:
        first, *rest = _json_lines(text[headers[-1].end() :])
        environment = msgspec.json.decode(first, type=_Environment)
        failures = tuple(filter(None, map(_failure, rest)))
    except (ValueError, RecursionError, msgspec.DecodeError):
        log.warning("A doctor's block was changed or cut short, and is read as plain text.")
        return None
    return failures, as_facts(plain_facts(environment))


def as_facts(environment: Mapping[str, str]) -> dict[str, Fact]:
    return {name: Fact(value, "the doctor") for name, value in environment.items()}


def without_private_names(failure: Failure) -> Failure:
    """A distribution that has no record may be the reporter's own."""
    public = replace(failure, distribution=_known(failure.distribution))
    if isinstance(need := failure.need, Requires):
        public = replace(public, need=Requires(_known(need.package) or "", need.specifier))
    if not (proof := failure.proof):
        return public
    return public.with_facts(
        provider_distribution=_known(proof.provider_distribution),
        imported_first=_known(proof.imported_first),
        other=_known(proof.other) if proof.clue is Clue.OVERWRITTEN else proof.other,
    )


def _fields(failure: Failure) -> object:
    need, library = failure.need, failure.provider or failure.library
    line = _Line(
        failure.needed_by or "", failure.symbol, failure.version_tag, library, failure.distribution
    )
    if isinstance(need, LibraryNeed):
        line.alternatives = need.alternatives
    elif isinstance(need, Requires):
        line.specifier = need.specifier
    elif isinstance(need, GpuCode):
        line.gpu_architecture, line.gpu_code = need.architecture, need.built_for
    return msgspec.to_builtins(line) | msgspec.to_builtins(failure.proof or {})


def _failure(text: str) -> Failure | None:
    """Without its folders. None where the rest is not what the doctor writes."""
    line = msgspec.json.decode(text, type=_Line)
    proof = msgspec.json.decode(text, type=Proof) if line.clue else None
    folder, _, file = line.needed_by.rpartition("/")
    paths = (line.library, proof.other if proof else None)
    line.library, other = (path and path.rpartition("/")[2] for path in paths)
    files = [name for name in (file, line.library, *line.alternatives) if name is not None]
    words = [word for word in (line.symbol, line.version, other) if word is not None]
    host = package_named(proof.host or "") if proof else None
    if (
        not all(map(_NAME.fullmatch, (*files, *words)))
        or not all(_VERSION.fullmatch(e.strip("<>=!~.*")) for e in line.specifier.split(",") if e)
        or max(map(len, files)) > _FILE_NAME_LENGTH
        or (line.clue in _OTHER_IS_A_VERSION and not _VERSION.fullmatch(other or ""))
        or (proof and proof.host and not (host and host.as_host))
    ):
        return None
    need = _need(line, other, proof.provider_distribution if proof else None)
    failure = Failure(
        need,
        _top_folder(folder) + file,
        None if isinstance(need, LibraryNeed) else line.library,
        shape="version" if line.version and not line.symbol else "loader",
        proof=proof,
        distribution=line.distribution,
    ).with_facts(other=other)
    # Format 1 had no cause of its own for a library that is off the search path.
    if line.clue is Clue.OFF_THE_PATH:
        failure = failure.with_facts(cause=Cause.LIBRARY_PATH)
    return without_private_names(failure)


def _need(line: _Line, other: str | None, provider: str | None) -> Need:
    match line.clue:
        case Clue.OUT_OF_RANGE:
            return Requires(provider or "", line.specifier)
        case Clue.OTHER_NODE:
            return VersionCheck(Guarded.NODE, found=other)
        case Clue.OTHER_PROCESSOR:
            system = next((each for each in System if each == other), None)
            processor = next((each for each in Processor if each == other), None)
            return MachineNeed(built_for=Platform(system, processor))
        case Clue.EXECUTABLE_STACK:
            return MachineNeed(FileProblem.EXECUTABLE_STACK)
        case Clue.OLD_NUMPY:
            return VersionCheck(Guarded.NUMPY, "1", other)
        case Clue.OLD_DRIVER:
            return GpuCode(GpuProblem.DRIVER_TOO_OLD, cuda=other)
        case Clue.NO_GPU_CODE:
            return GpuCode(architecture=line.gpu_architecture, built_for=line.gpu_code)
        case Clue.OTHER_PYTHON if not line.library:
            return VersionCheck(Guarded.PYTHON, found=other)
    if line.library and not (line.symbol or line.version):
        return LibraryNeed(line.library, line.alternatives)
    return SymbolNeed(line.symbol, line.version)


def _json_lines(text: str) -> list[str]:
    """Also when the block was quoted, indented or spaced out."""
    objects: list[str] = []
    for line in filter(None, (line.strip("> \t\xa0") for line in re.split("[\r\n]", text))):
        if not line.startswith("{") or len(objects) > MOST_FAILURES:
            break
        objects.append(line)
    return objects


def plain_facts(facts: Mapping[str, str]) -> dict[str, str]:
    """Only what the doctor writes, since facts choose the words of a command."""
    return {key: value for key, value in facts.items() if _is_plain_fact(key, value)}


def _is_plain_fact(key: str, value: str) -> bool:
    package, _, ending = key.rpartition("_")
    if key in ("system", "processor", "installer") or ending == "build":
        return is_fact(key, value)
    if ending == "distribution":
        return package_named(package) is not None and package_named(value) is package_named(package)
    if ending == "flavour":
        return bool(_known(package) and _FLAVOUR.fullmatch(value))
    return bool((key in _NUMBERS or _known(key)) and _VERSION.fullmatch(value))


def _known(name: str | None) -> str | None:
    """Anyone can publish a distribution whose name begins as NVIDIA's do."""
    if name and name.startswith("nvidia-") and name in shipped_catalogue().distributions():
        return name
    return name if package_named(name or "") else None


def _top_folder(folder: str) -> str:
    """The package that the file is in, which the classifier tells by its folder."""
    _, is_installed, inside = f"{folder}/".rpartition("-packages/")
    top = inside.partition("/")[0]
    is_plain = _NAME.fullmatch(top) and len(top) <= _FILE_NAME_LENGTH
    return f"site-packages/{f'{top}/' if is_plain else ''}" if is_installed else ""
