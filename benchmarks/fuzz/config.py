"""Any config is read or refused with ConfigError: python benchmarks/fuzz/config.py DIR

Seed DIR with the examples of docs/configuration.md.
"""

import sys
from contextlib import suppress

import atheris

with atheris.instrument_imports(include=["bot", "yaml"]):
    import bot.config.plain_yaml  # noqa: F401
    from bot.config import ConfigError, parse_config


def read(data: bytes) -> None:
    with suppress(ConfigError):
        assert parse_config(data).label("cxx11_abi")


if __name__ == "__main__":
    atheris.Setup(sys.argv, read)
    atheris.Fuzz()
