"""Symbol names: repairing what was pasted, demangling it safely, and taking it apart."""

import re
from enum import StrEnum
from functools import cached_property, lru_cache

from msgspec import Struct

from knowledge_base.binaries.symbols.declaration import Declaration, simplify, split_declaration
from knowledge_base.binaries.symbols.demangle import demangle, elf_spelling
from knowledge_base.binaries.symbols.demangle import repair as repair
from knowledge_base.binaries.symbols.fragments import (
    itanium_scopes,
    msvc_scopes,
    without_identifiers,
)

MAX_TEXT_LENGTH = 8192


class SymbolKind(StrEnum):
    FUNCTION = "function"
    DATA = "data"
    VTABLE = "vtable"
    TYPEINFO = "typeinfo"
    THUNK = "thunk"
    GUARD = "guard"
    UNKNOWN = "unknown"
    """A C name does not say, and a cut-off one may not."""


class StringAbi(StrEnum):
    OLD = "old"
    CXX11 = "cxx11"
    LIBCXX = "libc++"


# Each kind's mark as the demangler words it, as it is mangled, and in MSVC's mangling.
SPECIAL_KINDS = {
    SymbolKind.VTABLE: re.compile(r"(?:construction )?vtable for |VTT for |_?_ZT[VTC]|\?\?_7"),
    SymbolKind.TYPEINFO: re.compile(r"typeinfo (?:name )?for |_?_ZT[IS]|\?\?_R"),
    SymbolKind.THUNK: re.compile(r"(?:non-virtual|virtual|covariant return) thunk to |_?_ZT[hvc]"),
    SymbolKind.GUARD: re.compile(r"guard variable for |_?_ZGV"),
}
ABI_MARKS = {
    StringAbi.LIBCXX: re.compile(r"std::__(?:ndk)?1::|St(?:3__1|6__ndk1)"),
    StringAbi.CXX11: re.compile(r"__cxx11|\[abi:cxx11\]|B5cxx11"),
    StringAbi.OLD: re.compile(
        r"(?<![\w:])(?<!class )std::(?:w?string\b|list<|basic_[io]?string(?:buf|stream)?<)"
    ),
}
ALREADY_DEMANGLED = re.compile(r"::|\w\(|\w<| for \w|\[abi:|\boperator\b")


class Symbol(Struct, frozen=True, dict=True):
    """The parts are worked out when first asked for."""

    name: str
    demangled: str | None
    """The demangler's output; None for a C name, a damaged one, or one that came demangled."""

    @cached_property
    def readable(self) -> str:
        """As a person would write it. Two names that differ only in string ABI read the same."""
        return simplify(self._text) if self._text else self.name

    @property
    def qualified_name(self) -> str:
        """`at::Tensor::is_cuda`: no parameters, template arguments, return type or `vtable for`."""
        return self._declaration.qualified_name or self.name

    @property
    def namespace(self) -> str | None:
        """The outermost scope. Mangling does not tell a namespace from a class."""
        outermost, separator, _ = self._declaration.qualified_name.partition("::")
        return outermost if separator else None

    @property
    def parameters(self) -> tuple[str, ...] | None:
        """None unless it is known to be a function."""
        return self._declaration.parameters

    @property
    def kind(self) -> SymbolKind:
        for kind, mark in SPECIAL_KINDS.items():
            if mark.match(self.name):
                return kind
        if self.parameters is not None:
            return SymbolKind.FUNCTION
        return SymbolKind.DATA if self._text else SymbolKind.UNKNOWN

    @cached_property
    def string_abi(self) -> StringAbi | None:
        """None where the name shows nothing, as with an old-ABI function that returns a string."""
        if not self.is_cpp or self.is_msvc:
            return None
        for abi, mark in ABI_MARKS.items():
            if mark.search(self._text or self.name):
                return abi
        cut_off = self._is_itanium and not self._text
        return StringAbi.OLD if cut_off and "Ss" in without_identifiers(self.name) else None

    @property
    def is_cpp(self) -> bool:
        return bool(self._text or self._is_itanium or self.is_msvc)

    @property
    def is_msvc(self) -> bool:
        return bool(msvc_scopes(self.name))

    @property
    def is_template(self) -> bool:
        """Whether it instantiates a function template, or belongs to a class template."""
        return self._declaration.is_template

    @property
    def _is_itanium(self) -> bool:
        return elf_spelling(self.name).startswith("_Z")

    @cached_property
    def _text(self) -> str | None:
        text = self.demangled or (self.name if ALREADY_DEMANGLED.search(self.name) else None)
        return text if text and len(text) <= MAX_TEXT_LENGTH else None

    @cached_property
    def _declaration(self) -> Declaration:
        if self._text:
            return split_declaration(self.readable)
        scopes = itanium_scopes(self.name) or msvc_scopes(self.name)
        return Declaration("::".join(scopes), None, self.name.startswith("??$"))


@lru_cache(maxsize=1024)
def parse_symbol(name: str) -> Symbol:
    """Takes Itanium and Mach-O mangled names, whole or not, MSVC's, C names, and demangled text."""
    return Symbol(name, demangle(name))
