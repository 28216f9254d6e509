"""Ordering versions. Not all are PEP 440 (OpenSSL 1.1.1w), and `packaging` is slow to import."""

import re
from collections.abc import Sequence
from functools import lru_cache

NUMBERS = re.compile(r"v?(\d{1,9}(?:\.\d{1,9}){0,7})?(.*)", re.DOTALL)
# What may follow the numbers of a final release: a patch letter, a post-release, a flavour.
OFFICIAL_BUILD = re.compile(r"[a-z]?(\.post\d+)?(\+(cpu|cu\d+|rocm[\d.]+|xpu))?")


@lru_cache(maxsize=2048)
def split_version(version: str) -> tuple[tuple[int, ...], str]:
    """`2.1.0a0+4136153` gives `(2, 1, 0)` and `a0+4136153`."""
    numbers, rest = NUMBERS.findall(version)[0]
    return tuple(int(number) for number in numbers.split(".") if number), rest


def release_numbers(version: str) -> tuple[int, ...]:
    return split_version(version)[0]


@lru_cache(maxsize=2048)
def version_key(version: str) -> tuple[tuple[int, ...], bool, str]:
    """Puts 2.0rc1 before 2.0, and 2.0 before 2.0.post1 and OpenSSL's lettered patches."""
    numbers, rest = split_version(version)
    return numbers, not re.match(r"[.-]?(dev|rc|[ab]\d|alpha|beta)", rest), rest


def stand_ins(reported: str, releases: Sequence[str], *, sampled: bool) -> list[str]:
    """The releases that can speak for a reported version. None can for a nightly or a snapshot."""
    if reported in releases:
        return [reported]
    numbers, rest = split_version(reported)
    if not numbers or not OFFICIAL_BUILD.fullmatch(rest):
        return []
    if len(numbers) == 1:
        return []  # "torch 2" may mean a release that is not indexed.
    same = _series(numbers, releases)
    return _series(numbers[:2], releases) if sampled and not same else same


def _series(numbers: tuple[int, ...], releases: Sequence[str]) -> list[str]:
    return [one for one in releases if (*release_numbers(one), 0)[: len(numbers)] == numbers]
