"""One importable package: its binaries, and what the text of its Python code says about them."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

from msgspec import Struct

from knowledge_base.errors import InputError
from knowledge_base.values.library_name import library_name
from knowledge_base.values.platform import System

MAX_FILES = 500_000
MAX_TEXT_LENGTH = 16 * 2**20

# Anchored on the line break, which is many times faster to search for than a line's start.
_IMPORT = re.compile(r"\n([ \t]*)(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^()]*\)|[^\n#]+)")
_IMPORTED_NAME = re.compile(r"#.*|(?:^|[,(])(?:\s|#.*\n)*+(\w[\w.]*|\*)")
_TRY = re.compile(r"\ntry:.*((?:\n[ \t].*|\n(?=\n))*)\nexcept.*((?:\n[ \t].*|\n(?=\n))*)")
_IF = re.compile(r"\nif (?!.*(?:TYPE_CHECKING|__main__)).*:((?:\n[ \t].*)+)")
_LOADING_CALLS = ("CDLL", "LoadLibrary", "load_library", "load_op_library", "dlopen", "add_dll_")
_SUFFIXES = {System.WINDOWS: (".dll", ".pyd"), System.MACOS: (".so", ".dylib")}


def is_library_name(name: str) -> bool:
    return bool(library_name(name).suffix) or name.endswith(".node")


def stem(name: str) -> str:
    """The name by which Python code knows a file: `_C` of `_C.cpython-311-x86_64-linux-gnu.so`."""
    return name.partition(".")[0]


def read_text(file: Path | str) -> str:
    """Empty for what cannot be read, and for a named pipe, which would wait for ever."""
    if not os.access(file, os.R_OK) or not (path := Path(file)).is_file():
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as source:
        return source.read(MAX_TEXT_LENGTH)


class _Import(NamedTuple):
    name: str
    """As `a.b.c` for `from a.b import c`. A relative one keeps its leading dots."""
    is_guarded: bool
    """It stands in a `try`, an `if` or a function."""


def _imports_in(source: str) -> Iterator[_Import]:
    for indent, origin, names in _IMPORT.findall(f"\n{source}"):
        prefix = f"{origin}." if origin.strip(".") else origin
        for name in filter(None, _IMPORTED_NAME.findall(names)):
            yield _Import(prefix + name, bool(indent))


class ImportPackage(Struct, frozen=True, dict=True):
    root: Path
    """A folder, or a file that stands alone."""
    system: System = System.LINUX

    @property
    def name(self) -> str:
        return stem(self.root.name)

    @cached_property
    def files(self) -> list[str]:
        files = [] if self.root.is_dir() else [str(self.root)]
        for folder, subfolders, names in os.walk(self.root):
            subfolders[:] = sorted(set(subfolders) - {"__pycache__", ".git"})
            files += [f"{folder}/{name}" for name in sorted(names)]
            if len(files) > MAX_FILES:
                raise InputError(f"{self.root} holds over {MAX_FILES:,} files. Name a part of it.")
        return files

    @cached_property
    def libraries(self) -> tuple[Path, ...]:
        """Those that are named as its system names them."""
        suffixes = (*_SUFFIXES.get(self.system, [".so"]), ".node")
        files = (each for each in self.files if each.endswith(suffixes) or ".so." in each)
        return tuple(Path(file) for file in files if is_library_name(file))

    @property
    def foreign_modules(self) -> tuple[Path, ...]:
        return tuple(Path(file) for file in self.files if file.endswith((".pyd", ".so")))

    def imports(self, module: str) -> bool:
        return any(stem(each.name) == module for each in self._imports)

    def always_imports(self, extension: Path) -> bool:
        """Whether any of its modules imports that without a guard."""
        unguarded = (each.name for each in self._imports if not each.is_guarded)
        return any(stem(extension.name) in name.split(".") for name in unguarded)

    def imports_first(self, extension: Path, *, asked_for: bool) -> bool:
        """Whether `__init__.py` reaches the extension with only the standard library before it."""
        start = self.root / "__init__.py"
        for each in _imports_in(read_text(start)):
            if stem(extension.name) in each.name.split("."):
                return not each.is_guarded
            if stem(each.name) not in sys.stdlib_module_names:
                return False
        return asked_for and start.is_file()

    def mentions(self, name: str) -> bool:
        return any(name in source for source in self._sources())

    def opens_libraries(self, word: str = "") -> bool:
        """Whether a source file opens libraries by their path, and has this word in it."""
        return any(word in source for source in self._loading_sources)

    def _sources(self) -> Iterator[str]:
        return (read_text(file) for file in self.files if file.endswith(".py"))

    @cached_property
    def _imports(self) -> set[_Import]:
        return {each for source in self._sources() for each in _imports_in(source)}

    @cached_property
    def _loading_sources(self) -> list[str]:
        return [text for text in self._sources() if any(call in text for call in _LOADING_CALLS)]


class ImportGraph:
    """Which of the modules under some roots an import always runs.

    A module is known by its path without any suffix."""

    def __init__(self, roots: Sequence[Path], *, enters_ifs: bool = False) -> None:
        self._enters_ifs = enters_ifs
        self._homes = {stem(root.name): root.parent for root in roots}
        self._imported_by = cache(self._find_imports)

    def reached_from(self, files: Iterable[Path]) -> set[Path]:
        reached = set(queue := list(map(module_of, files)))
        for module in queue:
            queue += (fresh := self._imported_by(module) - reached)
            reached |= fresh
        return reached

    def is_widely_imported(self, file: Path, package: Path) -> bool:
        """Whether half of the package's public modules need it, as Pillow's need its core."""
        public = [each for each in package.glob("[!_]*") if source_of(module_of(each)).is_file()]
        needing = sum(module_of(file) in self.reached_from([each]) for each in public)
        return needing > 0 and needing >= len(public) / 2

    def _find_imports(self, module: Path) -> set[Path]:
        source, modules = source_of(module), set[Path]()
        text = _TRY.sub(_without_reraising, f"\n{read_text(source)}")
        text = _IF.sub(lambda block: dedent(block[1]), text) if self._enters_ifs else text
        for name in (each.name for each in _imports_in(text) if not each.is_guarded):
            level, parts = len(name) - len(name.lstrip(".")), name.strip(".").split(".")
            if home := source.parents[:level][-1] if level else self._homes.get(parts[0]):
                modules.update(home.joinpath(*parts[: depth + 1]) for depth in range(len(parts)))
        return modules


def module_of(file: Path) -> Path:
    return file.with_name(stem(file.name) or file.name)


def source_of(module: Path) -> Path:
    return module / "__init__.py" if module.is_dir() else module.with_suffix(".py")


def is_named_in(modules: Iterable[Path], file: Path) -> bool:
    """Whether their text has its name, without any number that code may add to it."""
    name = re.escape(stem(file.name).removeprefix("lib").rstrip("0123456789"))
    named = re.compile(rf"(?:\b|lib){name}(?![A-Za-z_])")
    return any(named.search(read_text(source_of(each))) for each in modules)


def _without_reraising(statement: re.Match[str]) -> str:
    """A `try` whose handler raises again guards nothing."""
    is_guarded = not re.search(r"(?m)^raise\b", dedent(statement[2]))
    return "" if is_guarded else dedent(statement[1])
