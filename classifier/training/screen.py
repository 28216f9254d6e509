"""Derives the screen's rules from the messages' patterns: python -m classifier.training.screen

A rule has anchors, of which every such message holds one, and the words that must be near them.
Parsing the patterns takes longer than a whole diagnosis, so the rules are shipped.
"""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from classifier.findings import DOCTOR_BLOCK
from classifier.reading.failures.names import LONGEST_SYMBOL, NAME_PATTERN
from classifier.reading.failures.shapes import SHAPES
from classifier.reading.screen import RULES_FILE
from classifier.reading.text import LONGEST_LINE

# What is read without a message, as the patterns before, at and after a cue.
_OTHER_SIGNS = (
    ("", DOCTOR_BLOCK, ""),
    # A missing symbol that is told of in prose.
    ("(?:undefined|missing|unresolved)(?s:.{1,40})", "symbol", ""),
    ("", "symbol ", "(?:lookup error|not found)"),
    ("import(?s:.{0,200})", " undefined", ""),
    ("", " undefined", "(?s:.{0,200})import"),
    # An import that dies, in the tracebacks of Python and of IPython.
    ("", "in <module>", "(?s:.{0,160})import "),
    ("", "__init__.py:", "(?s:.{0,160})import "),
)
MOST_CHOICES = 24
MOST_COMPANIONS = 3
# An anchor takes in the plain letters around its cue until it has so many.
TELLING_LENGTH = 12
# Pasting makes a message longer, by colours, entities and the prefixes of its lines.
SLACK = 40

# Pasting may have changed these, and the screen lowers only ASCII's letters.
_UNRELIABLE = re.compile("['\"\n]|^[\u00c0-\u04ff]")
_ANYTHING = frozenset({""})


class Piece(NamedTuple):
    """A stretch of a pattern, which matches at most `width` characters."""

    words: frozenset[str]
    """Each match holds one of these."""
    width: int
    starts: frozenset[str] = _ANYTHING
    """Each match begins with one of these."""
    is_plain: bool = False
    """Each match is one of the words."""
    spans_lines: bool = False


def rules_text() -> str:
    """The first rules are those of `SHAPES`, in their order."""
    signs = (*((shape.before, shape.cue, shape.after) for shape in SHAPES), *_OTHER_SIGNS)
    lines = (json.dumps(_rule(*sign), ensure_ascii=False) for sign in signs)
    return "[\n" + ",\n".join(lines) + "\n]\n"


def _rule(before: str, cue: str, after: str) -> list[list[Any]]:
    earlier, later = (
        _runs(_parser.parse(source.replace("NAME", NAME_PATTERN))) for source in (before, after)
    )
    anchor = _plain([cue])
    if _telling(anchor) < TELLING_LENGTH and later:
        anchor = _joined(anchor, _plain(later[0].starts)) or anchor
    if _telling(anchor) < TELLING_LENGTH and earlier and earlier[-1].is_plain:
        anchor = _joined(earlier[-1], anchor) or anchor
    core, *rest = sorted(_UNRELIABLE.split(cue), key=len, reverse=True)
    anchors = _fewest(
        part for word in anchor.words for part in _UNRELIABLE.split(word) if core in part
    )
    margin = max(len(word.encode()) for word in anchor.words) + SLACK
    around = (
        *(
            (one, -reach - margin, margin, in_line)
            for one, reach, in_line in _reaches(earlier[::-1], LONGEST_LINE)
        ),
        *(
            (one, 0, reach + margin, in_line)
            for one, reach, in_line in _reaches(later, LONGEST_SYMBOL)
        ),
        *((_plain([part]), -margin, margin, True) for part in rest),
    )
    known, companions = [anchors], []
    for piece, *window in sorted(around, key=lambda one: -_telling(one[0])):
        words = _reliable(piece)
        if words and not any(_implies(others, words) for others in known):
            known.append(words)
            companions.append([*window, *words])
    return [anchors, *companions[:MOST_COMPANIONS]]


def _reaches(pieces: Iterable[Piece], farthest: int) -> Iterator[tuple[Piece, int, bool]]:
    """Each piece, how far from the cue it may end, and whether that is in the cue's line."""
    reach, is_in_line = 0, True
    for piece in pieces:
        reach, is_in_line = reach + piece.width, is_in_line and not piece.spans_lines
        yield piece, min(reach, farthest), is_in_line


def _runs(nodes: Any) -> list[Piece]:
    """The pieces of a parsed pattern, with neighbours of plain letters joined."""
    runs: list[Piece] = []
    for piece in _pieces(nodes):
        is_open = runs and runs[-1].is_plain
        if is_open and (joined := _joined(runs[-1], _plain(piece.starts))):
            runs[-1] = joined._replace(is_plain=piece.is_plain)
        if not (is_open and joined and piece.is_plain):
            runs.append(piece)
    return runs


def _pieces(nodes: Any) -> Iterator[Piece]:
    for operator, value in nodes:
        match operator.name, value:
            case "LITERAL", code:
                yield _plain([chr(code).lower()])
            case ("SUBPATTERN", (_, 0, _, inner)) | ("ATOMIC_GROUP", inner):
                yield from _pieces(inner)
            case "AT" | "ASSERT_NOT", _:
                pass
            case "ASSERT", (_, inner):
                yield _whole(inner)._replace(starts=_ANYTHING, is_plain=False)
            case "BRANCH", (_, choices):
                yield _either(list(map(_whole, choices)))
            case "MAX_REPEAT", (0, 1, inner):
                yield _either([_plain([""]), _whole(inner)])
            case _:
                alone = _parser.SubPattern(nodes.state, [(operator, value)])
                yield Piece(_ANYTHING, alone.getwidth()[1], spans_lines=_spans_lines(alone))


def _spans_lines(alone: Any) -> bool:
    match alone[0][0].name, alone[0][1]:
        case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT", (_, _, inner):
            return _whole(inner).spans_lines
        case "IN" | "ANY" | "NOT_LITERAL", _:
            return bool(_compiler.compile(alone).match("\n"))
    return bool(alone[0][0].name != "GROUPREF")


def _plain(words: Iterable[str]) -> Piece:
    choices = frozenset(words)
    width = max(len(word.encode()) for word in choices)
    return Piece(choices, width, choices, is_plain=True, spans_lines="\n" in "".join(choices))


def _joined(first: Piece, second: Piece) -> Piece | None:
    words = {one + other for one in first.words for other in second.words}
    return _plain(words) if len(words) <= MOST_CHOICES else None


def _whole(nodes: Any) -> Piece:
    first, *others = runs = _runs(nodes) or [_plain([""])]
    words, width = max(runs, key=_telling).words, sum(run.width for run in runs)
    spans_lines = any(run.spans_lines for run in runs)
    return Piece(words, width, first.starts, spans_lines=spans_lines) if others else first


def _either(choices: list[Piece]) -> Piece:
    words, widths, starts, plain, spanning = zip(*choices, strict=True)
    union = frozenset[str]().union
    return Piece(union(*words), max(widths), union(*starts), all(plain), any(spanning))


def _reliable(piece: Piece) -> list[str]:
    """Words of which each match still holds one, however it was pasted. None if they say little."""
    words = _fewest(max(_UNRELIABLE.split(word), key=len) for word in piece.words)
    return words if all(word.strip(" :") for word in words) else []


def _implies(known: Iterable[str], words: list[str]) -> bool:
    return all(any(word in one for word in words) for one in known)


def _fewest(words: Iterable[str]) -> list[str]:
    """Without those that hold another."""
    unique = set(words)
    return sorted(one for one in unique if not _implies([one], [*unique - {one}]))


def _telling(piece: Piece) -> int:
    return min((len(word.encode()) for word in _reliable(piece)), default=0)


if __name__ == "__main__":
    Path(RULES_FILE).write_text(rules_text(), "utf-8")
