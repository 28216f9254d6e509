"""The first, cheap look at a text. Nearly all issues end here.

It imports next to nothing, since the Action runs it before anything is installed. It may pass too
much, never too little: `classifier.training.screen` derives its rules from the messages' patterns.
"""

# Importing pathlib or typing would take longer than all the rest.
# ruff: noqa: PTH118, PTH120, PTH123
from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping
    from typing import AnyStr

    # One of the words stands between the two offsets from the anchor, and perhaps in its line.
    Companion = tuple[int, int, bool, list[bytes]]

RULES_FILE = os.path.join(os.path.dirname(os.path.dirname(__file__)), "data", "screen.json")
# A rule whose anchor is in a text more often than this counts as met, to bound the time.
MOST_PLACES = 2000


def _rules_by_anchor() -> dict[str, list[tuple[int, list[Companion]]]]:
    rules: dict[str, list[tuple[int, list[Companion]]]] = {}
    with open(RULES_FILE, "rb") as file:
        for number, (anchors, *others) in enumerate(json.load(file)):
            companions = [
                (back, forth, is_in_line, [*map(str.encode, words)])
                for back, forth, is_in_line, *words in others
            ]
            for anchor in anchors:
                rules.setdefault(anchor, []).append((number, companions))
    return rules


ANCHORS = _rules_by_anchor()


def mentions_failure(text: str) -> bool:
    """Whether the text could show a binary that does not fit."""
    lowered = as_bytes(text).lower()
    places = {anchor: places_of(anchor.encode(), lowered) for anchor in ANCHORS}
    return next(rules_met(lowered, places), None) is not None


def rules_met(data: bytes, places: Mapping[str, Iterable[int]]) -> Iterator[int]:
    """The number of each rule that finds all its companions around a place of its anchor."""
    for anchor, starts in places.items():
        rules = ANCHORS[anchor]
        for count, place in enumerate(starts):
            for number, companions in rules:
                if count == MOST_PLACES or _are_around(companions, data, place):
                    yield number
                    rules = [rule for rule in rules if rule[0] != number]
            if not rules:
                break


def _are_around(companions: list[Companion], data: bytes, place: int) -> bool:
    for back, forth, is_in_line, words in companions:
        before, after = data[max(0, place + back) : place], data[place : place + forth]
        if is_in_line:
            before, after = before.rpartition(b"\n")[2], after.partition(b"\n")[0]
        if not any(map((before + after).lower().count, words)):
            return False
    return True


def as_bytes(text: str) -> bytes:
    """Bytes are lowered and searched several times faster than a string with one emoji in it."""
    # A text that was copied from a web page may have this in place of every space.
    return text.replace("\xa0", " ").encode(errors="ignore")


def places_of(phrase: AnyStr, text: AnyStr) -> Iterator[int]:
    place = text.find(phrase)
    while place >= 0:
        yield place
        place = text.find(phrase, place + 1)
