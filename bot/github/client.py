"""PyGithub with the settings that never post twice, and with raw JSON in and out."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, Self
from urllib.parse import urlsplit

import requests
from github import Auth, Github
from requests.utils import parse_header_links

from bot.github.errors import UnavailableError, classify
from knowledge_base.errors import InputError

API_VERSION = "2022-11-28"
PUBLIC_API = "https://api.github.com"

Query = Mapping[str, str | int]


class Page(NamedTuple):
    items: Any
    next_url: str | None


def api_url(environ: Mapping[str, str] = os.environ) -> str:
    url = (environ.get("GITHUB_API_URL") or PUBLIC_API).strip().rstrip("/")
    if not url.startswith(("https://", "http://")) or not urlsplit(url).hostname:
        raise InputError("GITHUB_API_URL must be a URL, such as https://HOST/api/v3.")
    return url


class Client:
    """For one thread at a time: PyGithub keeps the request in hand on its connection."""

    def __init__(self, base_url: str, auth: Auth.Auth | str | None, timeout: int = 15) -> None:
        self._requester = Github(
            base_url=base_url,
            auth=Auth.Token(auth) if isinstance(auth, str) else auth,
            timeout=timeout,
            user_agent="symtriage",
            api_version=API_VERSION,
            # Its retry repeats a POST that may have landed, and sleeps through rate limits.
            retry=None,
            # Its pacing is for each client; GitHub's limits are for each installation.
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester

    def with_timeout(self, seconds: int) -> "Client":
        return Client(self._requester.base_url, self._requester.auth, seconds)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._requester.close()

    def get(self, path: str, query: Query | None = None) -> Any:
        return self._request("GET", path, query)[1]

    def write(self, verb: str, path: str, body: object = None) -> Any:
        return self._request(verb, path, body=body)[1]

    def page(self, url: str, query: Query | None = None) -> Page:
        headers, items = self._request("GET", url, query)
        links = parse_header_links(headers.get("link", ""))
        return Page(items, next((link["url"] for link in links if link.get("rel") == "next"), None))

    def items(self, path: str, query: Query | None = None) -> Iterator[Any]:
        """Follows `Link`: GitHub refuses high page numbers, and hands out cursors instead."""
        page = self.page(path, {"per_page": 100, **(query or {})})
        yield from page.items
        while page.next_url:
            page = self.page(page.next_url)
            yield from page.items

    def _request(
        self, verb: str, url: str, query: Query | None = None, body: object = None
    ) -> tuple[dict[str, Any], Any]:
        # Unlike requestJsonAndCheck, this shows the status, and so a 307 that wrote nothing.
        try:
            status, headers, text = self._requester.requestJson(
                verb, url, dict(query or {}), {"Accept": "application/vnd.github+json"}, body
            )
        except requests.RequestException as error:
            raise UnavailableError(f"GitHub did not answer ({type(error).__name__})") from error
        try:
            data = json.loads(text) if text else None
        except ValueError as error:
            if status < 300:
                raise UnavailableError(f"GitHub answered {status}, but not with JSON") from error
            data = None
        if status >= 300:
            message = data.get("message") if isinstance(data, dict) else None
            raise classify(status, headers, str(message or "no reason given"), time.time())
        return headers, data
