"""`triage action`."""

import logging
import os

import click

from bot.cli import Command


@click.command(cls=Command)
@click.option("--dry-run", is_flag=True, envvar="TRIAGE_DRY_RUN", help="Write nothing to GitHub.")
@click.option(
    "--login",
    envvar="TRIAGE_LOGIN",
    default="",
    help="The bot that GITHUB_TOKEN belongs to, if it is an App's token.",
)
def command(dry_run: bool, login: str) -> None:
    """Handle the event of a GitHub Actions run.

    Reads GITHUB_EVENT_NAME, GITHUB_EVENT_PATH, GITHUB_TOKEN and GITHUB_API_URL.
    """
    from bot.action.run import run

    logging.basicConfig(level=logging.INFO, format="%(message)s")
    if not run(os.environ, login, dry_run):
        raise SystemExit(2)
