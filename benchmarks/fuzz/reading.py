"""What is read from any text is safe to quote: python -m benchmarks.fuzz.reading

The fuzzer cannot see into regular expressions, so its bytes choose among the words of the tables
and pieces of real messages. The first byte places the line between two posts.
"""

import re
import sys

import atheris
import msgspec

with atheris.instrument_imports(include=["classifier.reading", "knowledge_base"]):
    from classifier.reading.environment.outputs import ROWS
    from classifier.reading.failures.shapes import SHAPES
    from classifier.reading.read import read_report
    from classifier.reading.search import beginnings
    from classifier.values.environment import is_fact
    from classifier.values.report import Report
    from tests.classifier.reading.failures.examples import (
        LIBRARY_MESSAGES,
        LOAD_MESSAGES,
        OTHER_MESSAGES,
    )

MESSAGES = [row[0] for row in (*LOAD_MESSAGES, *LIBRARY_MESSAGES, *OTHER_MESSAGES)]
PIECES = [
    *MESSAGES,
    *(word for message in MESSAGES for word in re.findall(r"\S+\s?", message)),
    *(shape.cue for shape in SHAPES),
    *(phrase for row in ROWS for phrase in beginnings(row.pattern)),
    *(["\n", " ", ": ", "`", "1.2", "+cu121", "torch", "²", "İ", "<b>", "$(id)", "/a b/"] * 40),
    *(
        ["LD_LIBRARY_PATH=", " => /", "a-1.0+torch2.6-cp311-cp311-any.whl", 'File "/a/b.py", line']
        * 20
    ),
]
PLAIN = re.compile(r"[\w.+: <>=!~,*-]{1,260}", re.ASCII)


def read(data: bytes) -> None:
    choices = (int.from_bytes(data[place : place + 2]) for place in range(1, len(data), 2))
    pieces = [PIECES[choice % len(PIECES)] for choice in choices]
    cut = data[0] if data else 0
    reading = read_report(Report("", "".join(pieces[:cut]), ("".join(pieces[cut:]),)))
    if reading is None:
        return
    assert all(is_fact(key, fact.value) for key, fact in reading.environment.facts.items())
    needs = (failure.need for failure in reading.failures if failure.kind != "symbol")
    parts = map(msgspec.to_builtins, needs)
    values = (v for part in parts for v in (part.values() if isinstance(part, dict) else part))
    words = [value for value in values if value and isinstance(value, str)]
    words += reading.environment.installed
    words += (fact.value for fact in reading.environment.facts.values())
    assert [word for word in words if not PLAIN.fullmatch(word)] == []


if __name__ == "__main__":
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
