"""Decides whether a webhook event is worth a look.

The Action runs this before anything is installed, on every issue, so it imports next to nothing.
No config can widen it: reading the config would already cost an API call.
"""

from __future__ import annotations

from classifier.reading.screen import mentions_failure

TYPE_CHECKING = False  # Importing typing takes longer than the whole check.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

COMMAND = "/triage"
WORKFLOW_LOGIN = "github-actions[bot]"
LABEL_PREFIX = "symtriage: "
# The bot's mark. All workflows share one account, and "eyes" is what many others leave.
REACTION = "rocket"
ACTIONS = {
    "issues": ("opened", "edited", "reopened", "unlocked"),
    "issue_comment": ("created", "edited", "deleted"),
}


def is_relevant(
    event: str, payload: dict[str, Any], screen: Callable[[str], bool] = mentions_failure
) -> bool:
    if payload.get("action") not in ACTIONS.get(event, ()) or _is_left_alone(payload):
        return False
    issue = payload["issue"]
    is_open = issue.get("state") != "closed"
    comment = (payload.get("comment") or {}).get("body") or ""
    if may_hold_command(comment) or _has_bots_mark(issue):
        return is_open or event == "issue_comment"
    # An edit that takes the error out must reach the comment that diagnosed it.
    changes = payload.get("changes") or {}
    before = [(changes.get(part) or {}).get("from") for part in ("title", "body")]
    texts = (issue.get("title"), issue.get("body"), comment, *before)
    return is_open and any(map(screen, filter(None, texts)))


def is_noticed(
    title: str, body: str, comments: Iterable[str], screen: Callable[[str], bool]
) -> bool:
    """Whether some event of a thread with these texts is relevant."""
    return screen(f"{title}\n{body}") or any(
        may_hold_command(comment) or screen(comment) for comment in comments
    )


def may_hold_command(text: str) -> bool:
    return COMMAND in text.lower()


def _has_bots_mark(issue: dict[str, Any]) -> bool:
    labelled = any(label["name"].startswith(LABEL_PREFIX) for label in issue.get("labels") or ())
    return labelled or bool((issue.get("reactions") or {}).get(REACTION))


def _is_left_alone(payload: dict[str, Any]) -> bool:
    issue = payload["issue"]
    return bool(
        issue.get("pull_request") is not None
        or issue.get("locked")
        or payload["repository"].get("archived")
        or (payload.get("sender") or {}).get("type") == "Bot"
    )
