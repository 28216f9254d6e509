"""Runs a whole table of phrases or patterns over a text, in one pass of Hyperscan.

Hyperscan takes seconds to compile real patterns, and has no groups. So it looks only for the plain
letters with which each begins, and `re` compiles and tries a pattern only where those stand.
"""

import re
import threading
from collections.abc import Hashable, Iterable, Iterator
from functools import cache, cached_property
from itertools import islice, repeat
from typing import Any, Generic, TypeVar

import hyperscan

from classifier.reading.screen import ANCHORS, as_bytes, places_of, rules_met

Key = TypeVar("Key", bound=Hashable)

compiled = cache(re.compile)

_STRUCTURE = re.compile(r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|([()|])", re.DOTALL)
_LETTERS = re.compile(r"(?:(?:[^\\.^$*+?{\[()|]|\\[\Wn])(?![?*{]))*")
_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_GROUP = re.compile(r"\((?:\?:|\?P<\w+>|(?P<assertion>\?<?[=!])|(?!\?))")


class Phrases:
    """They are found in any ASCII letter case."""

    def __init__(self, phrases: Iterable[str], every_place: bool = False) -> None:
        self._phrases = tuple(set(phrases))
        self._flags = 0 if every_place else hyperscan.HS_FLAG_SINGLEMATCH
        self._lock = threading.Lock()  # A database has working memory for one scan at a time.

    def found_in(self, text: str) -> set[str]:
        # The doctor has no text, and is spared compiling the database.
        matches = self._scan(as_bytes(text)) if text else ()
        return {self._phrases[number] for number, *_ in matches}

    def places_in(self, data: bytes) -> dict[str, list[int]]:
        """Where each first begins, or with `every_place` wherever it does."""
        places: dict[str, list[int]] = {}
        for number, _, end, *_ in self._scan(data):
            phrase = self._phrases[number]
            places.setdefault(phrase, []).append(end - len(phrase.encode()))
        return places

    def _scan(self, data: bytes) -> list[tuple[Any, ...]]:
        matches: list[tuple[Any, ...]] = []
        with self._lock:
            self._database.scan(data, lambda *match: matches.append(match))
        return matches

    @cached_property
    def _database(self) -> hyperscan.Database:
        database, flags = hyperscan.Database(), self._flags | hyperscan.HS_FLAG_CASELESS
        database.compile(list(map(str.encode, self._phrases)), flags=flags, literal=True)
        return database


class Patterns(Generic[Key]):
    """A table of keys and their patterns, for lower-case text. A key may have several.

    Any pattern gives the matches that `re` would. It is quick if each of its choices begins with
    plain letters, which `\\b` or a look-around may precede.
    """

    def __init__(self, table: Iterable[tuple[Key, str]], flags: int = 0) -> None:
        self._table = tuple(table)
        self._flags = flags

    def found_in(self, text: str) -> set[Key]:
        found: set[Key] = set()
        for key, matches in self._candidates(text):
            if key not in found and any(matches):
                found.add(key)
        return found

    def matches(self, text: str, most: int | None = None) -> Iterator[tuple[Key, re.Match[str]]]:
        """In the order of the table and then of the text, and at `most` so many of a pattern."""
        for key, matches in self._candidates(text):
            for match in islice(matches, most):
                yield key, match

    def _candidates(self, text: str) -> Iterator[tuple[Key, Iterator[re.Match[str]]]]:
        rows: dict[int, list[str]] = {}
        for phrase in (*self._phrases.found_in(text), ""):
            for row in self._rows.get(phrase, ()):
                rows.setdefault(row, []).append(phrase)
        places: dict[str, list[int]] = {}
        for row, phrases in sorted(rows.items()):
            key, source = self._table[row]
            yield key, self._matches(source, text, phrases, places)

    def _matches(
        self, source: str, text: str, phrases: list[str], places: dict[str, list[int]]
    ) -> Iterator[re.Match[str]]:
        pattern, starts, end = compiled(source, self._flags), [], 0
        if "" in phrases:
            yield from pattern.finditer(text)
            return
        for phrase in phrases:
            if phrase not in places:
                places[phrase] = list(places_of(phrase, text))
            starts += places[phrase]
        for match in filter(None, map(pattern.match, repeat(text), sorted(starts))):
            if match.start() >= end:
                end = match.end()
                yield match

    @cached_property
    def _rows(self) -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, (_, source) in enumerate(self._table):
            for phrase in beginnings(source):
                rows.setdefault(phrase, []).append(row)
        return rows

    @cached_property
    def _phrases(self) -> Phrases:
        # Hyperscan refuses an empty database.
        return Phrases(self._rows.keys() - {""} or ["\n"])


def beginnings(source: str) -> set[str]:
    """Every match of the pattern begins with one of these, which may be empty."""
    choices, _ = _choices(source, 0) if "|" in source else ([source], "")
    return {one for choice in choices for one in _beginnings_of_choice(choice.removeprefix(r"\b"))}


def _beginnings_of_choice(source: str) -> set[str]:
    if group := _GROUP.match(source):
        choices, rest = _choices(source, group.end())
        if rest.startswith(("?", "*", "{")):
            return {""}
        return beginnings(rest if group["assertion"] else "|".join(choices))
    letters = next(_LETTERS.finditer(source))[0]
    return {_ESCAPE.sub(lambda escape: escape[1].replace("n", "\n"), letters)}


def _choices(source: str, start: int) -> tuple[list[str], str]:
    """Those from `start` to the end of its group, and what follows the group."""
    choices, depth = [], 0
    for token in _STRUCTURE.finditer(source, start):
        if depth == 0 and token[1] in ("|", ")"):
            choices.append(source[start : token.start()])
            start = token.end()
            if token[1] == ")":
                return choices, source[start:]
        depth += (token[1] == "(") - (token[1] == ")")
    return [*choices, source[start:]], ""


_ANCHORS = Phrases(ANCHORS, every_place=True)


def screen_rules_met(text: str) -> Iterator[int]:
    data = as_bytes(text)
    return rules_met(data, _ANCHORS.places_in(data))


def passes_screen(text: str) -> bool:
    """Gives the answer of `screen.mentions_failure`, many times as fast."""
    return next(screen_rules_met(text), None) is not None
