"""`triage diagnose`"""

import json
from pathlib import Path
from typing import BinaryIO

import click

from bot.cli import Command, config_option, format_option
from knowledge_base.errors import InputError


@click.command(cls=Command)
@click.argument("file", type=click.File("rb"), default="-")
@format_option("text", "markdown", "json")
@config_option
def command(file: BinaryIO, output_format: str, config_path: Path | None) -> None:
    """Diagnose one log or report, from FILE or standard input."""
    from bot.comment import render_comment
    from bot.config import load_local
    from bot.output import diagnosis_record, render_text
    from classifier.diagnose import diagnose
    from classifier.paste import LONGEST_TEXT
    from classifier.report import Report

    _, project = load_local(config_path)
    data = file.read(LONGEST_TEXT + 1)
    if len(data) > LONGEST_TEXT:
        raise InputError(
            f"The log is larger than {LONGEST_TEXT >> 20} MiB. Give the part around the error."
        )
    diagnosis = diagnose(Report(body=data.decode(json.detect_encoding(data), "replace")), project)
    if output_format == "json":
        click.echo(json.dumps(diagnosis_record(diagnosis) if diagnosis else {"respond": False}))
    elif diagnosis is None:
        click.echo("No missing symbol was found in this text.")
    else:
        render = render_comment if output_format == "markdown" else render_text
        click.echo(render(diagnosis), nl=False)
