"""Opens the TOML data files, checking each against its schema."""

import tomllib
from pathlib import Path
from typing import TypeVar

import msgspec

DATA = Path(__file__).with_name("data")

T = TypeVar("T")


def read_toml(name: str, schema: type[T]) -> T:
    with (DATA / name).open("rb") as file:
        return msgspec.convert(tomllib.load(file), schema)
