"""Exports that resemble a missing symbol, and so show where it should have been."""

import re
from collections.abc import Iterable, Iterator, Sequence

from classifier.doctor.loader.search import Loaded
from knowledge_base.index import search
from knowledge_base.symbols import Symbol, parse_symbol
from knowledge_base.symbols.fragments import itanium_scopes

_C_PREFIX = re.compile(r"_*(?:[A-Za-z0-9]{2,}_|[a-z]{2,}(?=[A-Z]))")


def namesakes(symbol: Symbol, scope: Iterable[Loaded]) -> Iterator[tuple[Loaded, Symbol]]:
    """Functions of the same name, whatever their parameters, ABI, or C or C++ linkage."""
    for loaded in scope:
        library = loaded.library
        if symbol.is_cpp:
            others = search.namesakes(symbol, library.exports_starting)
            others += map(parse_symbol, {symbol.qualified_name} & library.exports)
        else:
            mangled = library.exports_starting(f"_Z{len(symbol.name)}{symbol.name}")
            others = list(map(parse_symbol, mangled[:1]))
        # A constructor is exported under several names that mean the same.
        yield from ((loaded, other) for other in others if other.demangled != symbol.demangled)


def is_abi_twin(symbol: Symbol, other: Symbol) -> bool:
    return other.readable == symbol.readable and other.string_abi != symbol.string_abi


def nearest_kin(symbol: Symbol, libraries: Sequence[Loaded]) -> Loaded | None:
    """The first library that has others of its class, or else of its namespace or C prefix."""
    if symbol.is_cpp:
        scopes = itanium_scopes(symbol.name)
        whole = len(scopes) if symbol.name.startswith("_ZT") else len(scopes) - 1
        circles = [_nested(scopes[:depth]) for depth in range(whole, 0, -1)]
    else:
        circles = [[prefix[0]]] if (prefix := _C_PREFIX.match(symbol.name)) else []
    for beginnings in circles:
        for loaded in libraries:
            if any(map(loaded.library.exports_starting, beginnings)):
                return loaded
    return None


def _nested(scopes: Sequence[str]) -> list[str]:
    """How the names inside these scopes begin; `K` marks a const method."""
    path = "".join(f"{len(scope)}{scope}" for scope in scopes)
    return [f"_ZN{path}", f"_ZNK{path}"]
