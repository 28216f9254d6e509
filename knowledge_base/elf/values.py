"""The contents of an ELF file that decide whether it loads."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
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


class Exports:
    """A file's definitions. Each becomes a DynamicSymbol only when it is asked for."""

    def __init__(
        self, names: Sequence[str], rows: Sequence[int], symbol_at: Callable[[int], DynamicSymbol]
    ) -> None:
        self._names, self._rows, self._symbol_at = names, rows, symbol_at

    def __iter__(self) -> Iterator[DynamicSymbol]:
        return map(self._symbol_at, self._rows)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Exports) and list(self) == list(other)

    @property
    def names(self) -> Set[str]:
        return self._last_rows.keys()

    def named(self, name: str) -> list[DynamicSymbol]:
        """More than one where the name is defined under several versions."""
        if name not in self._last_rows:
            return []
        return list(map(self._symbol_at, self._repeated.get(name) or [self._last_rows[name]]))

    @cached_property
    def _last_rows(self) -> dict[str, int]:
        return dict(zip(self._names, self._rows, strict=True))

    @cached_property
    def _repeated(self) -> dict[str, list[int]]:
        if len(self._last_rows) == len(self._rows):
            return {}
        counts = Counter(self._names)
        repeated: dict[str, list[int]] = {}
        for name, row in zip(self._names, self._rows, strict=True):
            if counts[name] > 1:
                repeated.setdefault(name, []).append(row)
        return repeated


@dataclass(frozen=True, slots=True)
class ElfFile:
    bits: int
    machine: str
    """As pyelftools names it, such as `EM_X86_64`."""
    exports: Exports
    interpreter: str | None = None
    soname: str | None = None
    needed: tuple[str, ...] = ()
    rpath: tuple[str, ...] = ()
    runpath: tuple[str, ...] = ()
    no_default_paths: bool = False
    """Linked with `-z nodefaultlib`."""
    undefined: tuple[DynamicSymbol, ...] = ()
    versions_defined: tuple[str, ...] = ()
    versions_needed: tuple[VersionNeed, ...] = ()

    @property
    def defined(self) -> tuple[DynamicSymbol, ...]:
        return tuple(self.exports)
