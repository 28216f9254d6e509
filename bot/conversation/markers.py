"""The bot's own comments, each of which opens with a hidden marker that holds its memory."""

import hashlib
import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated, Literal, Self

import msgspec
from msgspec import Meta, Struct, field

from bot.conversation.actions import WithdrawComment
from bot.conversation.lookups import MAX_RELATED, search_name
from bot.threads.thread import Comment, Thread
from classifier.values.diagnosis import Certainty, Diagnosis
from knowledge_base.values.causes import Cause

VERSION: Literal[2] = 2
MAX_SHARERS = 20
MAX_REJECTED = 5
_MARKER = re.compile(r"<!-- symtriage (\{[^\n>]{0,4000}\}) -->")

Count = Annotated[int, Meta(ge=0)]


class CommentKind(StrEnum):
    DIAGNOSIS = "diagnosis"
    REPLY = "reply"
    CONFIG = "config"


class Verdict(Struct, frozen=True, omit_defaults=True):
    cause: Cause | None = None
    """None while unsure."""
    certain: bool = False
    asking: bool = False
    broken: bool = False
    """The release itself is at fault."""

    @classmethod
    def of(cls, diagnosis: Diagnosis | None) -> Self:
        if diagnosis is None or not diagnosis.shows_error:
            return cls()
        return cls(
            cause=None if diagnosis.certainty is Certainty.UNSURE else diagnosis.cause,
            certain=diagnosis.certainty is Certainty.CERTAIN,
            asking=bool(diagnosis.questions),
            broken=bool(diagnosis.broken_release),
        )


class Offer(Struct, frozen=True, omit_defaults=True):
    """Digests of a comment's first fix, and of the failure that it is for."""

    plan: str = ""
    failure: str = ""

    @classmethod
    def of(cls, diagnosis: Diagnosis | None) -> Self:
        if diagnosis is None:
            return cls()
        failure, fix = diagnosis.failures[0], next(iter(diagnosis.fixes), None)
        plan = digest(fix.command or fix.text) if fix else ""
        return cls(plan, digest(search_name(failure) or repr(failure.need)))


class Sharer(Struct, frozen=True, array_like=True):
    """Someone whom a comment answered as well, since their plan was the same."""

    login: str
    plan: str
    posts_read: Count


class Marker(Struct, frozen=True, omit_defaults=True):
    version: Literal[1, 2]
    kind: CommentKind
    about: str | None = None
    """Whose error it is about; None for the reporter's."""
    verdict: Verdict = Verdict()
    posts_read: Count = field(default=0, name="heard")
    """How many of that person's comments it takes into account."""
    related: Annotated[tuple[Annotated[int, Meta(gt=0)], ...], Meta(max_length=MAX_RELATED)] = ()
    offer: Offer = Offer()
    rejected: Annotated[tuple[str, ...], Meta(max_length=MAX_REJECTED)] = ()
    """The plans that the person has said did not help."""
    sharers: Annotated[tuple[Sharer, ...], Meta(max_length=MAX_SHARERS)] = ()
    basis: str = ""
    """A digest of what it rests on, look-ups aside. While that holds, nothing is looked up."""
    upgraded_at: Count = 0
    """How many comments the thread had while all its markers were of version 1."""
    digest: str = ""
    """Of the text as the bot wrote it, to notice a person's edit."""

    def above(self, text: str) -> str:
        sealed = msgspec.structs.replace(self, digest=digest(text))
        return f"<!-- symtriage {msgspec.json.encode(sealed).decode()} -->\n{text}"


class BotComment(Struct, frozen=True):
    comment: Comment
    marker: Marker | None
    """None where a newer version wrote it, or a person broke it."""
    text: str

    @property
    def edited_by_person(self) -> bool:
        return self.marker is None or self.marker.digest != digest(self.text)


def bot_comments_in(thread: Thread, me: str | None) -> list[BotComment]:
    """Anyone can paste a marker, so only ours and other bots' count: App and Action may meet."""
    return [
        BotComment(comment, _decode(match[1]), comment.body[match.end() :].lstrip("\r\n"))
        for comment in thread.comments
        if comment.author.is_bot or (me is not None and comment.author.login == me)
        if (match := _MARKER.match(comment.body))
    ]


def duplicates(written: list[BotComment], me: str | None) -> Iterator[WithdrawComment]:
    """GitHub cannot post "unless it is there", so whoever loses a race takes theirs back."""
    seen = set()
    for one in written:
        if (marker := one.marker) is None:
            continue
        content = {
            CommentKind.REPLY: (marker.verdict, marker.offer),
            CommentKind.CONFIG: marker.digest,
        }.get(marker.kind)
        subject = (marker.kind, marker.about, content)
        if subject in seen and one.comment.author.login == me and not one.edited_by_person:
            yield WithdrawComment(one.comment.id)
        seen.add(subject)


def digest(text: str) -> str:
    """It ignores white space, which GitHub's editor changes."""
    return hashlib.sha256("".join(text.split()).encode(errors="replace")).hexdigest()[:12]


def _decode(text: str) -> Marker | None:
    try:
        return msgspec.json.decode(text.encode(errors="replace"), type=Marker)
    except (msgspec.DecodeError, RecursionError):
        return None
