"""Keeps on disk what was read from listings and downloads."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import zstandard
from msgspec import Struct

from knowledge_base.catalogue.exports.layout import FORMAT
from knowledge_base.errors import InputError
from knowledge_base.files import replace_file

# Raise this when a reading changes, so that earlier ones are not used.
REVISION = 8


class ReadingCache(Struct, frozen=True):
    """An entry that is absent, damaged or cannot be written is empty."""

    folder: Path

    def get(self, key: object, max_seconds: float = float("inf")) -> bytes:
        path = self._path(key)
        with suppress(OSError, zstandard.ZstdError):
            if time.time() - path.stat().st_mtime < max_seconds:
                return zstandard.decompress(path.read_bytes())
        return b""

    def put(self, key: object, encoded: bytes) -> None:
        with suppress(OSError, InputError):
            # A listing's addresses may hold a private index's token.
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            replace_file(
                self._path(key), zstandard.ZstdCompressor(write_checksum=True).compress(encoded)
            )

    def trim(self, max_bytes: int) -> None:
        """Removes the oldest entries until the rest fit."""
        with suppress(OSError):
            entries = [(path.stat(), path) for path in self.folder.glob("*.zst")]
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                max_bytes -= max(status.st_size, 4096)
                if max_bytes < 0:
                    path.unlink(missing_ok=True)

    def _path(self, key: object) -> Path:
        digest = hashlib.sha256(msgspec.json.encode((REVISION, FORMAT, key))).hexdigest()
        return self.folder / f"{digest}.zst"
