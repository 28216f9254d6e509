"""What the planner decides. Closing an issue is not among the things that it can."""

from collections.abc import Mapping
from enum import StrEnum

from msgspec import Struct

from classifier.values.diagnosis import Diagnosis


class Silence(StrEnum):
    """Why someone gets no comment, or no further one."""

    PULL_REQUEST = "it is a pull request"
    CLOSED = "the issue is closed"
    LOCKED = "the issue is locked"
    BY_BOT = "a bot opened the issue"
    TURNED_OFF = "a maintainer wrote `/triage off`"
    OTHER_INSTANCE = "another installation of symtriage answered first"
    UNKNOWN_FORMAT = "a comment here is in a format that this symtriage does not know; upgrade it"
    NO_FAILURE = "the report shows no binary that fails to load"
    DELETED = "someone deleted the comment"
    BY_MAINTAINER = "a maintainer opened the issue"
    TOO_OLD = "the issue is older than `max_age_days`"
    MOVED_ON = "the reporter is long gone, and someone else has brought an error since"
    MAINTAINER_ANSWERED = "a maintainer has answered"
    SOLVED = "they say that it works now"
    OTHER_KIND = "this kind of failure is not among `failure_kinds`"
    LINK_ERROR = "it is a link-time error, and `link_errors` is off"
    TOO_UNSURE = "the verdict is less certain than `min_certainty`"
    NOTHING_SPECIFIC = "there is no specific fix, and no fact that would give one"
    COMMENTS_OFF = "`comments` is off"
    DRY_RUN = "`dry_run` is on"
    SCREENED_OUT = "only the config knows its message, so it needs `/triage`"

    COMMENTERS_OFF = "`answer_commenters` is off"
    IS_MAINTAINER = "they are a maintainer"
    UNCHECKED = "they did not ask, and there is no checked fix for them"
    SHARED = "an answer on the issue has the same plan"
    PLAN_IN_THREAD = "the thread holds their plan already"
    ENOUGH_ANSWERS = "the issue has `max_answers` answers"

    NOTHING_NEW = "their answer stands, and there is nothing new to tell"
    NO_FURTHER_PLAN = "every plan has been tried"
    ENOUGH_REPLIES = "they have had all the replies that one person gets"
    EDITED = "a person edited the bot's comment"
    OVERRULED = "a person labelled the issue with another cause"


def first_that_holds(*reasons: tuple[bool, Silence]) -> Silence | None:
    return next((reason for holds, reason in reasons if holds), None)


class PostComment(Struct, frozen=True):
    body: str


class EditComment(Struct, frozen=True):
    comment_id: int
    body: str


class WithdrawComment(Struct, frozen=True):
    """Deletes a comment of the bot's own that repeats an earlier one."""

    comment_id: int


class Mark(Struct, frozen=True):
    """Leaves the bot's reaction on a comment or, without one, on the issue."""

    comment_id: int | None = None


class AddLabels(Struct, frozen=True):
    names: tuple[str, ...]


class RemoveLabel(Struct, frozen=True):
    name: str


Action = PostComment | EditComment | WithdrawComment | Mark | AddLabels | RemoveLabel


class Decision(Struct, frozen=True):
    diagnosis: Diagnosis | None = None
    """Of the reporter's words, whether or not it is posted."""
    comment: str | None = None
    """The diagnosis as Markdown, without its hidden marker."""
    silence: Silence | None = None
    """Why the reporter has no comment."""
    actions: tuple[Action, ...] = ()
    """In an order that is safe to cut short at any point. A dry run lists them too."""
    silences: Mapping[str | None, Silence] = {}
    """Why nothing is posted to someone, by a commenter's login, or by None for the reporter."""
    commenters: tuple[Diagnosis, ...] = ()
    """Of the commenters who have an answer of their own."""

    @property
    def reasons(self) -> str:
        """The silences as one line for the log."""
        return "; ".join(
            f"{'@' + login if login else 'reporter'}: {silence}"
            for login, silence in self.silences.items()
        )

    @property
    def post(self) -> bool:
        return self.diagnosis is not None and self.silence is None
