"""What a wheel, a release archive or a bare program shows by itself: where it runs, what it
needs from outside, and what is broken on every machine. Only `read_files` does I/O."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from enum import StrEnum
from functools import cache, cached_property

from msgspec import Struct

from knowledge_base.archives import ArchiveError, Member
from knowledge_base.binaries.binary import Binary, Format, Import
from knowledge_base.binaries.formats import format_of, read_slices
from knowledge_base.binaries.symbols import parse_symbol
from knowledge_base.errors import InputError
from knowledge_base.records.libraries import library_named
from knowledge_base.records.systems import is_always_there
from knowledge_base.values.build import Answer
from knowledge_base.values.library_name import library_name
from knowledge_base.values.platform import Libc, Platform
from knowledge_base.values.versions import release_numbers

MAX_LINKS = 8

# The interpreter and the loader provide these.
_GIVEN = re.compile(r"_?Py|dyld_stub_binder")
_OWN_FOLDER = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}|@loader_path")
# Users may well have a library in these folders. Any other absolute one is the builder's.
_USUAL_FOLDER = re.compile(r"[$@]|/(?:usr|opt|lib\d*|Library|System|Applications)\b|\.?/?\Z")


class FlawKind(StrEnum):
    MISSING_LIBRARY = "missing_library"
    SEARCH_PATH = "search_path"
    """The library is there, but the loader is not sent to it."""
    UNDEFINED_SYMBOL = "undefined_symbol"


class Flaw(Struct, frozen=True):
    kind: FlawKind
    file: str
    name: str
    """The library as `file` names it, or the symbol."""
    is_certain: bool
    """Otherwise something outside may yet provide it."""
    builders_folder: str | None = None
    library: str | None = None
    """The shipped library that a symbol is expected from."""


class Entry(Struct, frozen=True):
    """A program, an extension module or a plug-in, with all that it brings from its archive."""

    platform: Platform
    files: list[str]
    """Their names without folders, its own first."""
    levels: dict[str, str]
    outside: frozenset[str]
    flaws: list[Flaw]


class Files(Struct):
    binaries: list[tuple[str, Binary]] = []
    """With their paths. A fat file is there once for each slice."""
    links: dict[str, str] = {}
    damaged: list[str] = []
    has_launcher: bool = False
    """A script sets the search path."""


def read_files(members: Iterable[Member]) -> Files:
    files = Files()
    for member in members:
        if member.link:
            files.links[member.name] = member.link
        elif (head := member.head()).startswith(b"#!"):
            files.has_launcher |= b"LD_LIBRARY_PATH" in member.read(2**16)
        elif kind := format_of(head):
            try:
                with member.open() as stream:
                    slices = read_slices(stream, f"{member.archive}/{member.name}")
                files.binaries += [(member.name, each) for each in slices]
            except ArchiveError:
                raise
            except InputError as error:
                # Two letters are no proof that it is meant to be a PE file.
                if kind is not Format.PE or member.name.lower().endswith((".dll", ".exe", ".pyd")):
                    files.damaged.append(str(error))
    return files


def bundles(files: Files) -> list["Bundle"]:
    """One for each platform. A file that names no C library goes with both of Linux's."""
    loadable = [
        (path, one)
        for path, one in files.binaries
        if one.is_program or one.exports or one.needed or one.name
    ]

    def within(part: Platform, whole: Platform) -> bool:
        return part.completed_by(whole) == whole and part.system is whole.system

    found = dict.fromkeys(binary.platform for _, binary in loadable)
    return [
        Bundle(each, {path: one for path, one in loadable if within(one.platform, each)}, files)
        for each in found
        if not any(within(each, other) for other in found if other != each)
    ]


class Bundle:
    """The compiled files of an archive that are for one platform, by their paths."""

    def __init__(self, platform: Platform, binaries: Mapping[str, Binary], files: Files) -> None:
        self.platform, self.binaries, self._files = platform, binaries, files
        self._real = {path: path for path in binaries}
        for _ in range(MAX_LINKS):
            self._real |= {at: self._real[to] for at, to in files.links.items() if to in self._real}
        self._unbound = cache(self._find_unbound)
        self._named: dict[str, list[str]] = {}
        self._aliases: dict[str, list[str]] = {}
        for path, real in self._real.items():
            self._named.setdefault(binaries[real].key(path), []).append(path)
            self._aliases.setdefault(real, []).append(path)
        self._families = {library_name(name).family for name in self._named}

    @cached_property
    def entries(self) -> list[str]:
        """The files that no other needs: programs, extension modules and plug-ins."""
        needed = {one.key(name) for one in self.binaries.values() for name in one.needed}
        inner = {self._real[path] for name in needed for path in self._named.get(name, ())}
        return [path for path in self.binaries if path not in inner] or list(self.binaries)

    @property
    def programs(self) -> list[str]:
        """Or all `entries`, where there is none. Beside a program, a plug-in is optional."""
        return [path for path in self.entries if self.binaries[path].is_program] or self.entries

    def holds(self, path: str, library: str) -> list[str]:
        """Where the archive has a library that the file at `path` names."""
        is_the_systems = library.startswith(("/usr/lib/", "/System/"))
        return [] if is_the_systems else self._named.get(self.binaries[path].key(library), [])

    def loaded(self, entries: Iterable[str]) -> list[str]:
        """These files and all that they bring from the archive, in the loader's order."""
        paths = list(entries)
        seen = set(paths)
        for path in paths:  # The list grows.
            for library in self.binaries[path].needed:
                copies = self.holds(path, library)
                nearest = max(
                    copies, key=lambda at: len(posixpath.commonprefix([at, path])), default=""
                )
                if (real := self._real.get(nearest)) and real not in seen:
                    seen.add(real)
                    paths.append(real)
        return paths

    def outside(self, paths: Iterable[str]) -> dict[str, str]:
        """The libraries that neither the archive nor every such system has, each with a user."""
        return {
            library: path
            for path in paths
            for library in self.binaries[path].needed
            if not self.holds(path, library) and not is_always_there(library, self.platform)
        }

    def levels(self, paths: Iterable[str]) -> dict[str, str]:
        """The highest of each level, but for libstdc++'s where the archive brings it."""
        ignored = ("glibcxx", "cxxabi") if "stdc++" in self._families else ()
        stated = (level for path in paths for level in self.binaries[path].levels.items())
        ordered = sorted(stated, key=lambda level: release_numbers(level[1]))
        return {key: version for key, version in ordered if key not in ignored}

    def flaws(self, entry: str, own_names: Collection[str] = ()) -> Iterator[Flaw]:
        """Why one file would not load. `own_names` are the project's, in lower case, and the
        families of the libraries that its other releases hold."""
        paths = self.loaded([entry])
        outside = self.outside(paths)
        for library, path in outside.items():
            name, folder = library_name(library), _builders([posixpath.dirname(library)])
            first_word = re.split("[_-]", name.family)[0]
            is_named = {name.family, first_word} & {*own_names} or name.family in self._families
            is_own = is_named and not library_named(library)
            is_certain = is_own or folder or name.copy_hash or library.startswith(("@l", "@e"))
            yield Flaw(FlawKind.MISSING_LIBRARY, path, library, bool(is_certain), folder)
        if self.binaries[entry].format is not Format.PE and not self._files.has_launcher:
            yield from self._unreachable(paths)
        yield from self._undefined(paths, outside, own_names)

    def described(self, entry: str, own_names: Collection[str]) -> Entry:
        paths = self.loaded([entry])
        names = [posixpath.basename(at) for path in paths for at in self._aliases[path]]
        flaws = list(self.flaws(entry, own_names))
        # A static program runs beside either C library, whatever else the archive holds.
        platform = self.binaries[entry].platform if len(paths) == 1 else self.platform
        return Entry(platform, names, self.levels(paths), frozenset(self.outside(paths)), flaws)

    def _unreachable(self, paths: list[str]) -> Iterator[Flaw]:
        """Errs towards finding: each file inherits the search paths of those before it."""
        folders: list[str] = []
        seen: set[str] = set()
        start = posixpath.dirname(paths[0]) or "."
        for path in paths:
            binary, own = self.binaries[path], posixpath.dirname(path) or "."

            def placed(text: str, own: str = own) -> str:
                return _OWN_FOLDER.sub(lambda _: own, text).replace("@executable_path", start)

            folders += map(placed, binary.search_paths)
            for library in set(binary.needed) - seen:
                name = placed(library).removeprefix("@rpath/")
                is_searched = "/" not in library or library.startswith("@rpath/")
                tried = [f"{folder}/{name}" for folder in folders] if is_searched else [name]
                found = (posixpath.normpath(each).lstrip("/") for each in tried)
                copies = self.holds(path, library)
                if copies and not any(each in self._real for each in found):
                    folder = _builders(
                        binary.search_paths if is_searched else [posixpath.dirname(library)]
                    )
                    is_beside = binary.is_program and posixpath.dirname(copies[0]) in (own, "")
                    yield Flaw(
                        FlawKind.SEARCH_PATH, path, library, bool(folder or is_beside), folder
                    )
            seen |= set(binary.needed)

    def _undefined(
        self, paths: list[str], outside: Collection[str], own_names: Collection[str]
    ) -> Iterator[Flaw]:
        are_known = all(map(library_named, outside))
        for path in paths:
            # The linker saw each of a program's symbols, and all of glibc's have versions.
            is_linked = self.binaries[path].is_program and self.platform.libc is Libc.GLIBC
            for name, library, _ in self._unbound(path):
                is_certain = (
                    library
                    or (is_linked and not outside)
                    or (are_known and _is_own(name, own_names))
                )
                yield Flaw(FlawKind.UNDEFINED_SYMBOL, path, name, bool(is_certain), library=library)

    def _find_unbound(self, path: str) -> list[Import]:
        """The imports that a shipped library should have and lacks, and those that name no library
        and that nothing shipped has."""
        binary, loaded = self.binaries[path], self.loaded([path])
        scope = {binary.key(at): self.binaries[one] for one in loaded for at in self._aliases[one]}
        unmet = (Answer.NO, Answer.UNKNOWN) if binary.format is Format.ELF else (Answer.NO,)
        return [
            each
            for each in binary.imports
            if (
                self.holds(path, each.library) and binary.binds(each, scope) in unmet
                if each.library
                else each.name not in self._exported and not _GIVEN.match(each.name)
            )
        ]

    @cached_property
    def _exported(self) -> set[str]:
        return set().union(*(binary.exports for binary in self.binaries.values()))


def _builders(folders: Iterable[str]) -> str | None:
    return next((folder for folder in folders if not _USUAL_FOLDER.match(folder)), None)


def _is_own(name: str, own_names: Collection[str]) -> bool:
    """It is named after the project, or is a C++ function outside any namespace."""
    if re.match(r"_Z\d", name):
        return True
    owner = parse_symbol(name).namespace if name.startswith("_Z") else name.partition("_")[0]
    return (owner or "").lower() in own_names
