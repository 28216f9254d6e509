"""Any bytes give issues and problems, never an exception: python benchmarks/fuzz/sources.py DIR"""

import io
import logging
import sys

import atheris
import msgspec

with atheris.instrument_imports(include=["bot"]):
    from bot.sources import PastIssue, files
    from bot.sources.files import read_stream
    from bot.sources.issue import issues_from

NAMES = ("stdin", "a.json", "a.csv", "a.md")


def read(data: bytes) -> None:
    """The first byte picks the file's name, and where the reader's chunks end."""
    choice, content = data[0] if data else 0, data[1:]
    files.CHUNK = (5, 64, 4096)[choice // 4 % 3]
    for item in issues_from(read_stream(io.BytesIO(content), NAMES[choice % 4])):
        if isinstance(item, PastIssue):
            msgspec.json.encode((item.id, item.thread))
        else:
            str(item).encode()


if __name__ == "__main__":
    logging.disable()
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
