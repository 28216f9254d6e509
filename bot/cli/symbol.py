"""`triage symbol`"""

import io
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import click

from bot.cli import Command, format_option
from knowledge_base.errors import InputError

MAX_LINE_LENGTH = 2**16


@click.command(cls=Command)
@click.argument("names", nargs=-1, required=True)
@format_option("text", "jsonl")
@click.option(
    "--index",
    "index_paths",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An index file to search beside the shipped ones. May be repeated.",
)
def command(names: tuple[str, ...], output_format: str, index_paths: tuple[Path, ...]) -> None:
    """Demangle NAMES, and show who exports each in which releases.

    A name may be mangled, demangled or cut off, and may end in @VERSION. With -, names are read
    from standard input, one a line.
    """
    from bot.symbol_report import look_up
    from knowledge_base.index import ExportIndex, shipped_index

    index = shipped_index().including(*map(ExportIndex.open, index_paths))
    for argument in names:
        for name in _standard_input() if argument == "-" else [argument]:
            report = look_up(name, index)
            click.echo(json.dumps(report.record()) if output_format == "jsonl" else report.text())


def _standard_input() -> Iterator[str]:
    stream = io.BufferedReader(cast(io.RawIOBase, sys.stdin.buffer))
    text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)), errors="replace")
    while line := text.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InputError("A line is longer than 65,536 characters. Give one name a line.")
        if line.strip():
            yield line.strip()
