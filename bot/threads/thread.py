"""An issue with its conversation, as the App, the Action and replay all see it."""

from datetime import datetime, timedelta

from msgspec import Struct

MAINTAINER_ASSOCIATIONS = frozenset({"OWNER", "MEMBER", "COLLABORATOR"})
# Everyone can read a public repository. Any other role, custom ones included, was granted.
VISITOR_ROLES = frozenset({"", "none", "read"})


class Author(Struct, frozen=True):
    login: str | None = None
    """None for a deleted account, or where the source does not say."""
    association: str = "NONE"
    is_bot: bool = False
    role: str | None = None
    """GitHub's `role_name` for this person in the repository. None where it was not asked for."""

    @property
    def is_maintainer(self) -> bool:
        """The association only stands in for the role, since it hides private members."""
        if self.role is None:
            return self.association in MAINTAINER_ASSOCIATIONS
        return self.role not in VISITOR_ROLES


class Comment(Struct, frozen=True):
    id: int
    author: Author
    body: str
    created_at: datetime | None = None
    marked_by: tuple[Author, ...] = ()
    """Who gave it the bot's reaction."""
    url: str | None = None
    updated_at: datetime | None = None


class LabelEvent(Struct, frozen=True):
    label: str
    added: bool
    actor: Author


class Thread(Struct, frozen=True):
    title: str = ""
    body: str = ""
    author: Author = Author()
    repository: str | None = None
    number: int | None = None
    url: str | None = None
    created_at: datetime | None = None
    is_open: bool = True
    closed_at: datetime | None = None
    is_locked: bool = False
    is_pull_request: bool = False
    labels: tuple[str, ...] = ()
    comments: tuple[Comment, ...] = ()
    """Oldest first, as are the label events."""
    label_events: tuple[LabelEvent, ...] = ()
    marked_by: tuple[Author, ...] = ()
    """Who gave the issue the bot's reaction, which outlasts a deleted comment."""


def is_before(first: datetime | None, second: datetime | None, by: timedelta = timedelta()) -> bool:
    """A time that is not known is never before another."""
    return first is not None and second is not None and second - first > by
