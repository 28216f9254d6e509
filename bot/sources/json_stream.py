"""Streams the objects out of JSON Lines, an array, an array of pages, or arrays end to end."""

import json
import re
from typing import TextIO

import msgspec

from bot.sources.records import MAX_RECORD_CHARACTERS, TOO_LARGE, Problem, Record, Records

CHUNK = 1 << 18

_decode_line = msgspec.json.Decoder(dict).decode
_decode_at = json.JSONDecoder(strict=False).raw_decode
_BETWEEN_OBJECTS = re.compile(r"[\s\ufeff,\[\]]*")
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_OPENING = re.compile(r'\{"\w{1,40}":')
_NO_OBJECT = "expected a JSON object with a title or a body"
_LONGEST_OPENING = 64
_LONGEST_TOKEN = len(r"\ud83d\ude00")


def read_json(text: TextIO, name: str) -> Records:
    scanner = _Scanner(text, name)
    while line := text.readline(CHUNK):
        try:
            fields = _decode_line(line)
        except (msgspec.DecodeError, RecursionError):
            yield from scanner.scan(line)
        else:
            yield Record(f"{name}:{scanner.line}", fields)
            scanner.line += line.endswith("\n")
    if scanner.open_arrays > 0:
        yield Problem(f"{name}:{scanner.line}", "the file ends inside an array; it is cut short")


class _Scanner:
    """Reads what is not one object on one line, through a window that slides over the text."""

    def __init__(self, text: TextIO, name: str) -> None:
        self.text = text
        self.name = name
        self.line = 1
        self.open_arrays = 0
        self.window = ""
        self.position = 0
        self.indent = 0
        self.count = 0

    def scan(self, start: str) -> Records:
        """Yields records until one ends where the text read so far ends."""
        self.window, self.position = start, 0
        while self._find_object():
            self.count += 1
            place = self._place()
            try:
                value = self._decode()
            except (ValueError, RecursionError) as error:
                yield Problem(place, _explain(error))
                self._skip_record()
            else:
                yield (
                    Record(place, value) if isinstance(value, dict) else Problem(place, _NO_OBJECT)
                )

    def _place(self) -> str:
        record = f", record {self.count}" if self.open_arrays else ""
        return f"{self.name}:{self.line}{record}"

    def _find_object(self) -> bool:
        gap = _BETWEEN_OBJECTS.match(self.window, self.position)
        assert gap
        self.open_arrays += gap[0].count("[") - gap[0].count("]")
        self.indent = len(gap[0]) - len(gap[0].rstrip(" \t"))
        self._advance(gap.end())
        return self.position < len(self.window)

    def _decode(self) -> object:
        if self.window[self.position] != "{" and self.open_arrays <= 0:
            raise ValueError(_NO_OBJECT)
        while True:
            try:
                fields, end = _decode_at(self.window, self.position)
                break
            except json.JSONDecodeError as error:
                if not (_wants_more(error) and self._read_more()):
                    raise
        if _SURROGATE_ESCAPE.search(self.window, self.position, end):
            # Half of an emoji is valid JSON, but nothing could print it.
            fields = json.loads(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
        self._advance(end)
        return fields

    def _read_more(self) -> bool:
        pending = len(self.window) - self.position
        if pending > MAX_RECORD_CHARACTERS:
            raise ValueError(TOO_LARGE)
        more = self.text.read(max(CHUNK, pending // 2)) + self.text.readline(CHUNK)
        self.window, self.position = self.window[self.position :] + more, 0
        return bool(more)

    def _skip_record(self) -> None:
        """Goes on at a line that opens an object no deeper, or at one that starts as this does."""
        pattern = rf"\n(?=[ \t]{{0,{self.indent}}}\[*\{{)"
        if self.open_arrays and (opening := _OPENING.match(self.window, self.position)):
            pattern += rf"|, ?(?={re.escape(opening[0])})"
        next_record = re.compile(pattern)
        while not (found := next_record.search(self.window, self.position)):
            self._advance(max(self.position, len(self.window) - _LONGEST_OPENING))
            if not self._read_more():
                break
        if not (found and found[0].startswith(",")):
            self.open_arrays = 0  # Brackets in the skipped text go uncounted.
        self._advance(found.end() if found else len(self.window))

    def _advance(self, position: int) -> None:
        self.line += self.window.count("\n", self.position, position)
        self.position = position


def _wants_more(error: json.JSONDecodeError) -> bool:
    at_the_end = error.pos >= len(error.doc) - _LONGEST_TOKEN
    return at_the_end or error.msg.startswith("Unterminated string")


def _explain(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON ({error.msg.removesuffix(' at').removesuffix(' starting')})"
    return str(error)
