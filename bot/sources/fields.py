"""Gives the keys and values of gh, spreadsheets and the cases format their REST spelling."""

import re
from functools import lru_cache
from typing import Any

from bot.sources.records import Fields

_SPELLINGS = {
    "id": "id issueid key issuekey",
    "number": "number issuenumber",
    "title": "title issuetitle summary subject",
    "body": "body issuebody description",
    "html_url": "htmlurl",
    "url": "url link",
    "repository_url": "repositoryurl",
    "user": "user author userlogin authorlogin by",
    "author_association": "authorassociation",
    "created_at": "createdat created date",
    "closed_at": "closedat",
    "pull_request": "pullrequest",
    "comment_count": "commentcount",
}
_SAME = ("state", "labels", "comments", "events", "cause", "also", "reply", "resolution", "basis")
_NAMES = {word: name for name, words in _SPELLINGS.items() for word in words.split()}
_NAMES |= {name: name for name in _SAME}


@lru_cache(maxsize=1024)
def field_name(key: str) -> str | None:
    """`createdAt`, `Created At` and `created_at` are one field."""
    return _NAMES.get(re.sub(r"""[\s_."'\ufeff-]""", "", key[:60].lower()))


def rest_fields(record: Fields) -> Fields:
    """Where two keys name one field, REST's own key wins, and then the first."""
    fields: Fields = {}
    for key, value in record.items():
        if (name := field_name(key)) and (name == key or name not in fields):
            fields[name] = value
    for name in _CONVERTERS.keys() & fields.keys():
        fields[name] = _CONVERTERS[name](fields[name])
    return fields


def _user(user: Any) -> Any:
    if isinstance(user, str):
        user = {"login": user}
    login = user.get("login") if isinstance(user, dict) else None
    if login in ("app/", ""):  # How gh shows a deleted account.
        return None
    # gh puts "app/" before a bot that opened an issue, and nothing before one that commented.
    if isinstance(login, str) and (login.startswith("app/") or login == "github-actions"):
        return {"login": login.removeprefix("app/") + "[bot]"}
    return user


def _comments(comments: Any) -> Any:
    if not isinstance(comments, list):
        return comments
    return [rest_fields(_own_keys(c)) if isinstance(c, dict) else c for c in comments]


def _own_keys(comment: Fields) -> Fields:
    return {key: value for key, value in comment.items() if field_name(key) != "comments"}


def _list(cell: Any) -> Any:
    if isinstance(cell, str):
        return [item for part in re.split("[,;]", cell) if (item := part.strip(" '\"[]"))]
    return cell or []


def _cause(cause: Any) -> Any:
    if not isinstance(cause, str):
        return cause
    return re.sub(r"[\s-]+", "_", cause.strip().lower()) or None


def _causes(causes: Any) -> Any:
    causes = _list(causes)
    return [_cause(cause) for cause in causes] if isinstance(causes, list) else causes


def _number(number: Any) -> Any:
    return re.sub(r"[#,\s]", "", number) or None if isinstance(number, str) else number


_CONVERTERS = {
    "user": _user,
    "comments": _comments,
    "labels": _list,
    "cause": _cause,
    "also": _causes,
    "number": _number,
}
