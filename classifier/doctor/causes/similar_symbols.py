"""Where a missing symbol should have been: beside those like it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import islice

from classifier.doctor.loader.search import LoadedObject
from knowledge_base.binaries.symbols import Symbol, parse_symbol
from knowledge_base.binaries.symbols.fragments import itanium_scopes
from knowledge_base.catalogue.exports import search

MOST_ALIKE = 20_000

_C_PREFIX = re.compile(r"_*(?:[A-Za-z0-9]{2,}_|[a-z]{2,}(?=[A-Z]))")


def namesakes(
    symbol: Symbol, scope: Iterable[LoadedObject]
) -> Iterator[tuple[LoadedObject, Symbol]]:
    """Functions of the same name, whatever their parameters, ABI, or C or C++ linkage."""
    fragment = _shared_fragment(symbol)
    for loaded in scope:
        alike = loaded.library.exports_containing(fragment)
        starting = partial(_starting, names := list(islice(alike, MOST_ALIKE)))
        if symbol.is_cpp:
            others = search.namesakes(symbol, starting) if names else []
            others += map(parse_symbol, filter(loaded.library.exports, [symbol.qualified_name]))
        else:
            others = list(map(parse_symbol, starting(f"_Z{fragment}")[:1]))
        # A constructor is exported under several names that mean the same.
        yield from ((loaded, other) for other in others if other.demangled != symbol.demangled)


def _shared_fragment(symbol: Symbol) -> str:
    """What every namesake has in its mangled name. Structors and `std` are not spelled out."""
    scopes = [each for each in itanium_scopes(symbol.name) if each != "std" and each[0] != "~"]
    fragment = _mangled(dict.fromkeys(scopes[-2:] or [symbol.name]))
    if "::operator" in symbol.qualified_name and not symbol.is_template:
        return fragment + symbol.name.partition(fragment)[2][:2]
    return fragment


def _starting(names: Sequence[str], prefix: str) -> list[str]:
    return [name for name in names if name.startswith(prefix)]


def library_with_similar(symbol: Symbol, libraries: Sequence[LoadedObject]) -> LoadedObject | None:
    """The first library that has others of its class, or else of its namespace or C prefix."""
    if symbol.is_cpp:
        scopes = itanium_scopes(symbol.name)
        whole = len(scopes) if symbol.name.startswith("_ZT") else len(scopes) - 1
        prefixes = [_nested(scopes[:depth]) for depth in range(whole, 0, -1)]
    else:
        prefixes = [[prefix[0]]] if (prefix := _C_PREFIX.match(symbol.name)) else []
    for beginnings in prefixes:
        for loaded in libraries:
            if any(map(loaded.library.exports_any, beginnings)):
                return loaded
    return None


def _nested(scopes: Sequence[str]) -> list[str]:
    """How the names inside these scopes begin; `K` marks a const method."""
    return [f"_ZN{_mangled(scopes)}", f"_ZNK{_mangled(scopes)}"]


def _mangled(scopes: Iterable[str]) -> str:
    return "".join(f"{len(scope)}{scope}" for scope in scopes)
