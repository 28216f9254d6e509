"""The contents of an ELF file that decide whether it loads."""

from dataclasses import dataclass
from typing import NamedTuple


class DynamicSymbol(NamedTuple):
    """A global or weak symbol. A tuple, since one library can hold 200,000 of them."""

    name: str
    version: str | None = None
    version_file: str | None = None
    """The library that a needed version is expected from, such as `libc.so.6`."""
    weak: bool = False
    hidden: bool = False
    """`name@VERSION` rather than `name@@VERSION`: kept for old binaries, not linked anew."""


class VersionNeed(NamedTuple):
    file: str
    version: str
    weak: bool = False


@dataclass(frozen=True, slots=True)
class ElfFile:
    bits: int
    machine: str
    """As pyelftools names it, such as `EM_X86_64`."""
    interpreter: str | None = None
    soname: str | None = None
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    no_default_paths: bool = False
    """Linked with `-z nodefaultlib`."""
    defined: tuple[DynamicSymbol, ...] = ()
    undefined: tuple[DynamicSymbol, ...] = ()
    versions_defined: tuple[str, ...] = ()
    versions_needed: tuple[VersionNeed, ...] = ()
