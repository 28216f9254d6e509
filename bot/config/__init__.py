"""A repository's `.github/symtriage.yml`."""

from bot.config.loading import ReadFile, load, load_local, load_project
from bot.config.schema import Config, ConfigError, parse_config

__all__ = [
    "Config",
    "ConfigError",
    "ReadFile",
    "load",
    "load_local",
    "load_project",
    "parse_config",
]
