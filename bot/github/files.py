"""Reads files from a repository's default branch."""

from base64 import b64decode
from urllib.parse import quote

from bot.config.loading import ReadFile, check_size
from bot.config.schema import ConfigError
from bot.github.client import Client
from bot.github.errors import GitHubError, GoneError, UnavailableError


def file_reader(client: Client, repository: str) -> ReadFile:
    def read(path: str, limit: int) -> bytes | None:
        try:
            file = client.get(f"/repos/{repository}/contents/{quote(path)}")
        except GoneError:
            return None
        except GitHubError as error:
            if error.status != 403 or isinstance(error, UnavailableError):
                raise
            raise ConfigError("GitHub refuses to show it. Grant `contents: read`.") from error
        if not isinstance(file, dict) or file.get("type", "file") != "file":
            raise ConfigError("It is not a file. Put the file itself there.")
        check_size(file.get("size", 0), limit)
        if file.get("encoding") == "none":  # The contents API leaves out files over 1 MB.
            file = client.get(f"/repos/{repository}/git/blobs/{file['sha']}")
        return b64decode(file["content"])

    return read
