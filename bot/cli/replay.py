"""`triage-replay`: what the bot would have done on existing issues."""

import sys
from pathlib import Path

import click

from bot.cli import Command


@click.command("replay", cls=Command)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--format",
    "output",
    type=click.Choice(["text", "jsonl"], case_sensitive=False),
    default="text",
    help="text: the diagnosed issues and a summary. jsonl: one line for each issue.",
)
@click.option(
    "--html",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Also write a report as one self-contained page.",
)
@click.option(
    "--config",
    type=click.Path(path_type=Path),
    help="A config file or a checkout, in place of the repository's own or the current folder's.",
)
@click.option("--offline", is_flag=True, help="Read owner/repo from the cache alone.")
@click.version_option(package_name="symtriage")
def command(
    sources: tuple[str, ...], output: str, html: Path | None, config: Path | None, offline: bool
) -> None:
    """Show what the bot would have said on existing issues. Never writes to GitHub.

    A SOURCE is owner/repo, a file (JSON, JSON Lines, CSV or one report; gzip too), a folder of
    such files, or - for standard input. Exits with 2 if any record could not be read.
    """
    from bot.replay.session import Session

    if not Session(sources, output == "jsonl", html).run(config, offline):
        sys.exit(2)
