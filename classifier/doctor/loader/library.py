"""Libraries on disk, each read once however many others need it."""

import sys
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from knowledge_base.elf import DynamicSymbol, ElfFile, read_elf
from knowledge_base.errors import InputError


@dataclass(frozen=True, eq=False)
class Library:
    """One file, under whatever names it is reached."""

    elf: ElfFile

    @cached_property
    def imports(self) -> dict[str, list[DynamicSymbol]]:
        """What must be found. A weak symbol may stay undefined."""
        named: dict[str, list[DynamicSymbol]] = {}
        for symbol in self.elf.undefined:
            if not symbol.weak:
                named.setdefault(symbol.name, []).append(symbol)
        return named

    @property
    def exports(self) -> Set[str]:
        return self.elf.exports.names

    def exports_starting(self, prefix: str) -> list[str]:
        names = self._sorted_exports
        return names[bisect_left(names, prefix) : bisect_left(names, prefix + chr(sys.maxunicode))]

    @cached_property
    def _sorted_exports(self) -> list[str]:
        return sorted(self.exports)

    def provides(self, wanted: DynamicSymbol) -> bool:
        """The rules of `check_match` in glibc's dl-lookup.c."""
        offers = self.elf.exports.named(wanted.name)
        if wanted.version:
            return any(offer.version in (wanted.version, None) for offer in offers)
        # A file from before the library had versions gets the oldest one, or the default.
        oldest = self.elf.versions_defined[:1]
        return any(not offer.hidden or offer.version in oldest for offer in offers)

    @property
    def is_python_module(self) -> bool:
        return bool(self.exports_starting("PyInit_") or self.exports_starting("PyModExport_"))

    def has_version(self, version: str) -> bool:
        """A library without any versions passes, with a warning from the loader."""
        return not self.elf.versions_defined or version in self.elf.versions_defined

    @property
    def processor(self) -> str:
        return f"{self.elf.bits}-bit {self.elf.machine.removeprefix('EM_')}"

    def runs_with(self, other: "Library") -> bool:
        return self.processor == other.processor


class Shelf:
    """Remembers each file by its inode, as the loader does."""

    def __init__(self) -> None:
        self._read: dict[tuple[int, int], Library | InputError] = {}

    def get(self, path: Path) -> Library:
        """Raises InputError for a file that is not a sound ELF file."""
        try:
            status = path.stat()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        inode = (status.st_dev, status.st_ino)
        if inode not in self._read:
            try:
                self._read[inode] = Library(read_elf(path))
            except InputError as error:
                self._read[inode] = error
        library = self._read[inode]
        if isinstance(library, InputError):
            raise library
        return library

    def readable(self, paths: Iterable[Path]) -> Iterator[tuple[Path, Library]]:
        for path in paths:
            with suppress(InputError):
                yield path, self.get(path)
