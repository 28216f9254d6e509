"""The jobs of a look-up. Each is answered from memory, from the cache, or by a child process."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from math import inf
from pathlib import Path
from threading import Timer
from typing import Any

import msgspec
from msgspec import Struct

from knowledge_base.catalogue.builder.cache import ReadingCache
from knowledge_base.catalogue.builder.releases import ListedFile, ListedRelease
from knowledge_base.values.build import Build, Depth
from knowledge_base.values.platform import Platform

# Of all the replies for one report. They take about three times as much memory.
MAX_REPLY_BYTES = 32 * 2**20
MAX_CACHE_BYTES = 256 * 2**20
# The child gets only what it needs to start and to reach the index, so none of the bot's secrets.
PASSED_ON = re.compile(
    r"(?i)\w+_proxy|\w+_CA_BUNDLE|SSL_CERT_\w+|HOME|NETRC|TMPDIR|TEMP|SYSTEMROOT|LD_LIBRARY_PATH|COVERAGE_\w+"
)


class Start(Struct):
    index_url: str | None
    max_bytes: int
    max_memory: int


class ListJob(Struct, frozen=True, tag=True):
    distribution: str
    platform: Platform
    python: str | None

    @property
    def key(self) -> tuple[object, ...]:
        """All that a job's result depends on. The first part names it in messages."""
        return self.distribution, self.platform, self.python


class ReadJob(Struct, frozen=True, tag=True):
    release: ListedRelease
    depth: Depth
    files: tuple[str, ...]
    max_file_bytes: int

    @property
    def key(self) -> tuple[object, ...]:
        return *self.release.wheel.identity, self.release.build, self.depth, self.files


class EntriesJob(Struct, frozen=True, tag=True):
    """Reads all of one of the project's own downloads."""

    file: ListedFile
    own_names: tuple[str, ...]
    address: str = ""
    """Where it is read, if it is on no index: a URL or a path."""

    @property
    def key(self) -> tuple[object, ...]:
        return *self.file.identity, self.own_names


Job = ListJob | ReadJob | EntriesJob


class WheelReading(Struct):
    build: Build
    imports: dict[str, str | None]
    """The symbols and their versions that it needs, each with its library where that is stated."""
    linkable: frozenset[str]
    """Those that another package may provide, as opposed to Python and the system."""
    exports: dict[str, set[str]]
    """Of the files that were read, by their `file_key`."""


class JobReply(Struct):
    number: int
    result: msgspec.Raw
    error: str | None
    bytes_read: int


class Jobs:
    """The child starts with its first job. Once it is dead or out of time, it answers none."""

    def __init__(self, start: Start, seconds: float, cache: ReadingCache) -> None:
        self._start, self._seconds_left, self._cache = start, seconds, cache
        self._process: subprocess.Popen[bytes] | None = None
        self._results: dict[bytes, Any] = {}
        self._room, self.bytes_read = MAX_REPLY_BYTES, 0
        self.problems: list[str] = []

    def results(
        self,
        jobs: Sequence[Job],
        schema: Any,
        max_age: float = inf,
        as_sent: Callable[[Job], Job] = lambda job: job,
    ) -> list[Any]:
        """Each job's result, or None. `as_sent` completes a job that the child must do."""
        keys = [msgspec.json.encode((self._start.index_url, job.key)) for job in jobs]
        new = {key: job for key, job in zip(keys, jobs, strict=True) if key not in self._results}
        undone = [key for key in new if not self._keep(key, self._cache.get(key, max_age), schema)]
        errors = dict.fromkeys(undone, "The look-up ran out of time or memory.")
        has_work = undone and self._seconds_left > 0
        for reply in self._ask([as_sent(new[key]) for key in undone]) if has_work else ():
            key, self.bytes_read = undone[reply.number], reply.bytes_read
            errors[key] = reply.error or "Its facts are too many, or are not plain words."
            if self._keep(key, bytes(reply.result), schema):
                self._cache.put(key, bytes(reply.result))
                del errors[key]
        self.problems += (f"{new[key].key[0]}: {error}" for key, error in errors.items())
        return [self._results[key] for key in keys]

    def close(self) -> None:
        self._seconds_left = 0
        if process := self._process:
            with suppress(OSError, ValueError, subprocess.TimeoutExpired):
                process.communicate(timeout=1)  # It ends when its input does.
            process.kill()
            process.wait()
            self._cache.trim(MAX_CACHE_BYTES)

    def _keep(self, key: bytes, encoded: bytes, schema: Any) -> bool:
        """Decoding checks that whatever may be written into a command is a plain word."""
        self._results[key] = None
        with suppress(msgspec.DecodeError):
            if len(encoded) <= self._room:
                self._results[key] = msgspec.json.decode(encoded, type=schema)
                self._room -= len(encoded)
        return self._results[key] is not None

    def _ask(self, jobs: list[Job]) -> Iterator[JobReply]:
        """The replies as they come. Only the time spent waiting for them counts."""
        began, sent = time.monotonic(), [jobs] if self._process else [self._start, jobs]
        process = self._process = self._process or _started()
        assert process.stdin
        assert process.stdout
        deadline = Timer(self._seconds_left, process.kill)
        deadline.start()
        try:
            process.stdin.write(msgspec.json.Encoder().encode_lines(sent))
            process.stdin.flush()
            for _ in jobs:
                yield msgspec.json.decode(process.stdout.readline(MAX_REPLY_BYTES), type=JobReply)
        except (OSError, msgspec.DecodeError):
            self.close()
        finally:
            deadline.cancel()
            self._seconds_left -= time.monotonic() - began


def _started() -> subprocess.Popen[bytes]:
    variables = {name: value for name, value in os.environ.items() if PASSED_ON.fullmatch(name)}
    variables |= {"PYTHONPATH": str(Path(__file__).parents[3]), "MALLOC_ARENA_MAX": "2"}
    # -P keeps the working folder, which may hold a checkout, off the import path.
    command = [sys.executable, "-P", "-m", "knowledge_base.catalogue.builder.worker"]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=nowhere, env=variables)
