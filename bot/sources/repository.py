"""A repository's history, fetched into a cache that later runs bring up to date."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

from bot.config import Config, load
from bot.github.client import Client, Page, Query, api_url
from bot.github.errors import GitHubError, GoneError, RateLimitedError, UnauthorizedError
from bot.github.files import file_reader
from bot.sources.records import Fields, Problem, Records
from bot.sources.store import Part, Store
from classifier.project import Project
from classifier.screen import mentions_failure
from knowledge_base.errors import InputError

LONGEST_WAIT = 90
WAITS_IN_A_ROW = 2

_KEPT = (
    *("id", "number", "title", "body", "html_url", "repository_url", "state", "comments"),
    *("author_association", "created_at", "updated_at", "closed_at", "event"),
)


def cache_path(name: str) -> Path:
    root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "symtriage")
    # A private repository's issues are for the token's owner alone.
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    return root / f"{quote(urlsplit(api_url()).netloc, '')}+{name.lower().replace('/', '+')}.sqlite"


def read_repository(name: str, offline: bool, show: Callable[[str], None]) -> Records:
    """What could not be fetched is a problem; what is in the cache is read all the same."""
    with _cache(name) as store:
        if not offline:
            try:
                with _client() as client:
                    _Fetch(client, store, name, show).everything()
            except GitHubError as error:
                yield Problem(name, _explain(error))
        elif not store.note("complete"):
            yield Problem(name, "is not fully in the cache; run once without --offline")
        yield from store.threads(by_number=True)


def read_config(name: str, offline: bool) -> tuple[Config, Project]:
    """From the default branch or, where GitHub does not answer, as it was last seen."""
    with _cache(name) as store, _client() as client:
        fetch = file_reader(client, name)

        def read(path: str, limit: int) -> bytes | None:
            # The fetch of the issues, which comes next, reports what is wrong with GitHub.
            if not offline:
                with suppress(GitHubError):
                    store.set_note(f"file {path}", fetch(path, limit))
            return store.note(f"file {path}")

        return load(read)


@contextmanager
def _cache(name: str) -> Iterator[Store]:
    try:
        with closing(Store(cache_path(name))) as store:
            yield store
    except (OSError, sqlite3.Error) as error:
        raise InputError(
            f"The cache of {name} cannot be used ({error}). Let any other run finish, delete its "
            "file from symtriage/ in XDG_CACHE_HOME (~/.cache), or set XDG_CACHE_HOME elsewhere."
        ) from error


def _client() -> Client:
    token = os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN") or ""
    return Client(api_url(), token.strip() or None)


def _explain(error: GitHubError) -> str:
    if isinstance(error, RateLimitedError):
        return (
            f"GitHub's rate limit is used up. Run again in {error.wait / 60:.0f} minutes to go on "
            "from here. With GITHUB_TOKEN set, the limit is 5,000 requests an hour instead of 60."
        )
    if isinstance(error, GoneError):
        return "no such file or repository. For a private repository, set GITHUB_TOKEN."
    if isinstance(error, UnauthorizedError):
        return f"{error}. Put a valid token in GITHUB_TOKEN."
    return f"{error}. Run again to go on from here, or add --offline to use the cache alone."


class _Fetch:
    """Only ever asks for pages, so it cannot write."""

    def __init__(self, client: Client, store: Store, name: str, show: Callable[[str], None]):
        self.get_page = client.page
        self.store = store
        self.name = name
        self.show = show

    def everything(self) -> None:
        self.store.set_note("complete", None)
        for issue in self._changes("issues", {"state": "all"}):
            if not issue.get("pull_request"):
                self._keep(issue["number"], Part.ISSUE, issue)
                self._label_events(issue)
        for comment in self._changes("issues/comments", {}):
            if "/pull/" not in comment.get("html_url", "").rpartition(self.name)[2]:
                self._keep(comment["issue_url"].rpartition("/")[2], Part.COMMENT, comment)
        self.store.set_note("complete", b"yes")

    def _changes(self, listing: str, query: Query) -> Iterator[Fields]:
        """What changed since the last run, oldest change first.

        Each request starts at the last time seen. Page numbers would skip an item whenever an
        earlier one changed meanwhile, and GitHub refuses the high ones.
        """
        path = f"/repos/{self.name}/{listing}"
        query = {**query, "sort": "updated", "direction": "asc", "per_page": 100}
        since, next_url = (self.store.note(listing) or b"").decode(), None
        while True:
            self.show(f"{self.name}: fetching {listing} changed since {since[:10] or 'the start'}")
            start = {"since": since} if since else {}
            page = self._page(next_url) if next_url else self._page(path, {**query, **start})
            yield from page.items
            latest = max((item["updated_at"] for item in page.items), default=since)
            self.store.set_note(listing, latest.encode())
            if not page.next_url:
                return
            # When a whole page changed in one second, only the link gets past it.
            since, next_url = latest, page.next_url if latest == since else None

    def _label_events(self, issue: Fields) -> None:
        """Who set a label matters only where there is a failure, which spares most requests."""
        if not (issue["labels"] and mentions_failure(f"{issue['title']}\n{issue['body']}")):
            return
        page = Page([], f"/repos/{self.name}/issues/{issue['number']}/events?per_page=100")
        with suppress(GoneError):  # Deleted since it was listed.
            while page.next_url:
                page = self._page(page.next_url)
                for event in page.items:
                    if "label" in event:
                        self._keep(issue["number"], Part.EVENT, event)

    def _page(self, url: str, query: Query | None = None) -> Page:
        for _ in range(WAITS_IN_A_ROW):
            try:
                return self.get_page(url, query)
            except RateLimitedError as error:
                if error.wait > LONGEST_WAIT:
                    raise
                self.show(f"{self.name}: waiting {error.wait:.0f} s for GitHub's rate limit")
                time.sleep(error.wait)
        return self.get_page(url, query)

    def _keep(self, number: int | str, kind: Part, item: Fields) -> None:
        """Nine tenths of an item are URLs that nothing reads."""
        kept = {key: item[key] for key in _KEPT if key in item}
        for key in item.keys() & {"user", "actor"}:
            kept[key] = item[key] and {part: item[key].get(part) for part in ("login", "type")}
        kept |= {key: item[key] for key in item.keys() & {"label", "labels"}}
        self.store.put(f"{self.name.lower()}#{number}", kind, kept)
