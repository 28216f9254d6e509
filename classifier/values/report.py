"""What the classifier reads: one person's words."""

from datetime import date

from msgspec import Struct


class Report(Struct, frozen=True):
    title: str = ""
    body: str = ""
    replies: tuple[str, ...] = ()
    """The same person's later comments, oldest first. Newer words replace older ones."""
    url: str | None = None
    """Where the report is, so that it never cites itself."""
    filed: date | None = None
    """When it was filed, so that it cites no later thread."""
    failed_attempts: int = 0
    """How many offered plans this person has said did not help, since their newest error."""
