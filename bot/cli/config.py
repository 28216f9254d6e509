"""`triage config`."""

import json
from pathlib import Path

import click

from bot.cli import tell


@click.group()
def config() -> None:
    """Check a repository's .github/symtriage.yml."""


@config.command()
@click.argument("path", type=click.Path(path_type=Path), required=False)
def check(path: Path | None) -> None:
    """Read the config at PATH, a file or a checkout, and print the settings in force."""
    import msgspec

    from bot.config import CONFIG_PATHS, ConfigError, has_config, load_local, nearest_root

    if path and path.is_dir() and not has_config(path):
        raise ConfigError(f"{path / CONFIG_PATHS[0]}: there is no such file, so the defaults hold.")
    in_force, project = load_local(path)
    click.echo(msgspec.yaml.encode(in_force), nl=False)
    for unread in project.requires.unread:
        tell(f"Warning: {unread}, so no fix names a release that may break it.")
    if path or nearest_root():
        tell("The config is valid.")
    else:
        tell(f"There is no {CONFIG_PATHS[0]}, so the defaults hold.")


@config.command()
def schema() -> None:
    """Print the config's JSON Schema, for editors."""
    from bot.config.schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))
