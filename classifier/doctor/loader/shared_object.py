"""Libraries on disk, each read once however many others need it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from knowledge_base.binaries.binary import Binary, Format
from knowledge_base.binaries.constants import constants
from knowledge_base.binaries.elf import DynamicSymbol, ElfFile, read_elf
from knowledge_base.binaries.formats import format_of, read_binary
from knowledge_base.errors import InputError
from knowledge_base.values.platform import LINUX_X86_64, Platform, Processor, System
from knowledge_base.values.versions import release_numbers

_FORMATS = {System.LINUX: Format.ELF, System.WINDOWS: Format.PE, System.MACOS: Format.MACH_O}


def system_of(path: Path) -> System | None:
    """By the format of the file, if it is a binary."""
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        found = format_of(stream.read(8))
    return next((system for system, each in _FORMATS.items() if each is found), None)


class SharedObject(Struct, frozen=True, eq=False, dict=True):
    """One file, under whatever names it is reached."""

    file: ElfFile | Binary
    _answers: dict[DynamicSymbol, bool] = {}

    @cached_property
    def is_elf(self) -> bool:
        return isinstance(self.file, ElfFile)

    @cached_property
    def elf(self) -> ElfFile:
        """For what only Linux's loader knows."""
        assert isinstance(self.file, ElfFile)
        return self.file

    @property
    def processor(self) -> Processor:
        return self.file.platform.processor or Processor.OTHER

    @property
    def soname(self) -> str | None:
        return self.elf.soname if self.is_elf else None

    @property
    def search_paths(self) -> tuple[str, ...]:
        return self.file.search_paths if isinstance(self.file, Binary) else ()

    @cached_property
    def versions(self) -> tuple[str, ...]:
        """Those that it defines. A DLL has none, and the release of its linker stands in."""
        if isinstance(self.file, ElfFile):
            return self.file.versions_defined
        return (f"MSVC_{self.file.levels.get('msvc', '')}",)

    @cached_property
    def imports(self) -> list[DynamicSymbol]:
        """What must be found. A weak symbol may stay undefined."""
        if isinstance(self.file, Binary):
            return [DynamicSymbol(each.name, None, each.library) for each in self.file.imports]
        return [symbol for symbol in self.file.undefined if not symbol.weak]

    def constants(self, path: Path) -> bytes:
        with path.open("rb") as stream:
            return constants(stream, self.file)

    def exports(self, name: str) -> bool:
        file = self.file
        return name in file.exports if isinstance(file, Binary) else file.symbols.defines(name)

    def exports_containing(self, fragment: str) -> Iterable[str]:
        if isinstance(self.file, Binary):
            return (name for name in self.file.exports if fragment in name)
        return self.file.symbols.defined_containing(fragment)

    def exports_any(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self.exports_containing(prefix))

    def provides(self, wanted: DynamicSymbol) -> bool:
        if not (self.is_elf and self.versions):
            return self.exports(wanted.name)
        # Most files ask the C and C++ runtimes for the same few hundred symbols.
        if (answer := self._answers.get(wanted)) is None:
            answer = self._answers[wanted] = self._matches(wanted)
        return answer

    def _matches(self, wanted: DynamicSymbol) -> bool:
        """The rules of `check_match` in glibc's dl-lookup.c."""
        for offer in self.elf.symbols.definitions(wanted.name):
            if wanted.version:
                if offer.version in (wanted.version, None):
                    return True
            # A file from before the library had versions gets the default one, or the oldest.
            elif not offer.hidden or offer.version in self.elf.versions_defined[:1]:
                return True
        return False

    @property
    def is_python_module(self) -> bool:
        return self.exports_any("PyInit_") or self.exports_any("PyModExport_")

    def has_version(self, version: str) -> bool:
        """An ELF file without any versions passes, with a warning from the loader."""
        if self.is_elf:
            return not self.versions or version in self.versions
        ours, wanted = (release_numbers(e.partition("_")[2]) for e in (self.versions[0], version))
        return ours[:1] != wanted[:1] or ours >= wanted

    def runs_with(self, other: "SharedObject") -> bool:
        if self.is_elf:
            return (self.elf.machine, self.elf.bits) == (other.elf.machine, other.elf.bits)
        return self.processor is other.processor


class ObjectCache:
    """Remembers each file by its inode, as the loader does."""

    def __init__(self, platform: Platform = LINUX_X86_64) -> None:
        """It reads that system's format, and of a fat file the part for that processor."""
        self.format, self._processor = _FORMATS[platform.system or System.LINUX], platform.processor
        self._read: dict[tuple[int, ...], SharedObject | InputError] = {}

    def get(self, path: Path) -> SharedObject:
        """Raises InputError for a file that is not a sound one of that format."""
        try:
            status = path.stat()
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        # The inodes of one unpacked wheel are used again for the next.
        inode = (status.st_dev, status.st_ino, status.st_ctime_ns)
        if inode not in self._read:
            try:
                self._read[inode] = SharedObject(self._parse(path))
            except InputError as error:
                self._read[inode] = error
        library = self._read[inode]
        if isinstance(library, InputError):
            raise library
        return library

    def _parse(self, path: Path) -> ElfFile | Binary:
        if self.format is Format.ELF:
            return read_elf(path)
        if (file := read_binary(path, processor=self._processor)).format is not self.format:
            raise InputError(f"{path} is not a {self.format} file. Install it again.")
        return file

    def readable(self, paths: Iterable[Path]) -> Iterator[tuple[Path, SharedObject]]:
        for path in paths:
            with suppress(InputError):
                yield path, self.get(path)
