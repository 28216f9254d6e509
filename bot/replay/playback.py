"""Plays a thread to the planner one comment at a time, as the App would have met it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from bot.config import Config
from bot.conversation.actions import Action, Decision, EditComment, Mark, PostComment, Silence
from bot.conversation.lookups import Lookups
from bot.conversation.markers import Offer, bot_comments_in
from bot.conversation.planner import plan
from bot.conversation.posts import command_in, reporters_report, user_posts
from bot.history import known_cause
from bot.package_index import IndexAccess
from bot.replay.diagnosed import (
    DiagnosedIssue,
    LaterWrite,
    Response,
    Writes,
    diagnosed_issue,
    response_in,
)
from bot.sources import PastIssue
from bot.threads.events import is_noticed
from bot.threads.thread import Author, Comment, Thread, is_before
from classifier.diagnose import diagnose
from classifier.reading.search import passes_screen
from classifier.values.diagnosis import Diagnosis
from classifier.values.project import Project

BOT = Author("symtriage[bot]", is_bot=True)
MAX_STEPS = 30


@dataclass
class Playback(Lookups):
    """It also stands in for the App's search, with the threads as they were at each moment."""

    issue: PastIssue
    config: Config
    project: Project
    earlier: Sequence[Thread]
    """The repository's earlier issues with the same symbol or library."""
    index: IndexAccess | None = None
    now: datetime | None = None

    def earlier_issues(self, name: str) -> Sequence[int]:
        return [
            one.number
            for one in self.earlier
            if one.number
            and any(
                name.lower() in text.lower()
                for text in (one.title, one.body, *(comment.body for comment in one.comments))
            )
        ]

    def earlier_thread(self, number: int) -> Thread:
        thread = next(thread for thread in self.earlier if thread.number == number)
        known = (c for c in thread.comments if not is_before(self.now, c.created_at))
        return replace(thread, comments=tuple(known))

    def is_unedited_since(self, number: int, when: datetime | None) -> bool:
        """Replay knows one text of each post, and plays it as written that way."""
        return True

    def play(self) -> tuple[Diagnosis, Writes] | None:
        """The diagnosis is that of the first comment or, without one, of the first failure."""
        written = list[LaterWrite]()
        steps = list(self._steps(written))
        after, first = max(steps, key=lambda step: (step[1].post, step[1].diagnosis is not None))
        if (diagnosis := first.diagnosis) and first.comment:
            own = next((w for w in written if w.is_for_reporter and w.after_comment == after), None)
            writes = Writes(first.comment, first.silence, after)
        elif own := next(iter(written), None):
            diagnosis = next(one for _, decision in steps for one in decision.commenters)
            writes = Writes(own.comment, None, own.after_comment, is_for_reporter=False)
        else:
            return None
        return diagnosis, replace(
            writes,
            updates=tuple(write for write in written if write is not own),
            commenters_answered=sum(not (w.is_for_reporter or w.is_edit) for w in written),
        )

    def figures(self, first: Diagnosis, writes: Writes) -> DiagnosedIssue:
        """What the summary keeps of the result of `play`."""
        issue, answer = self.issue, Response.NOTHING if writes.silence else response_in(first)
        if not writes.is_for_reporter:
            return diagnosed_issue(issue, first, answer, writes, None)
        cause = issue.cause or known_cause(
            issue.thread, self.config, self.project, issue.has_every_comment
        )
        return diagnosed_issue(issue, self._final(first), answer, writes, cause)

    def _final(self, first: Diagnosis) -> Diagnosis:
        """The figures go by all that the reporter told, since versions often come in a reply."""
        thread = self.issue.thread
        posts = [post for post in user_posts(thread) if post.login == thread.author.login]
        run = self.index.diagnose if self.index else diagnose
        final = run(reporters_report(thread, posts), self.project) if posts else None
        is_same = not first.shows_error or Offer.of(final).failure == Offer.of(first).failure
        return final if final and is_same else first

    def _steps(self, writes: list[LaterWrite]) -> Iterator[tuple[int, Decision]]:
        """Each decision, after so many comments. What it writes is added to `writes`."""
        whole, shown = self.issue.thread, 0
        thread = replace(whole, comments=(), labels=(), label_events=())
        for count in (0, *_moments(whole)[:MAX_STEPS]):
            self.now = whole.comments[count - 1].created_at if count else whole.created_at
            # Without bots, so that a symtriage that was installed does not answer for this one.
            new = tuple(c for c in whole.comments[shown:count] if not c.author.is_bot)
            is_open = not (count and is_before(whole.closed_at, self.now))
            thread, shown = replace(thread, comments=thread.comments + new, is_open=is_open), count
            decision = plan(thread, self.config, self.project, BOT.login, self.now, self)
            bodies = (comment.body for comment in thread.comments)
            if decision.post and not is_noticed(thread.title, thread.body, bodies, passes_screen):
                decision = replace(decision, silence=Silence.SCREENED_OUT, actions=())
            before = {one.comment.id: one.text for one in bot_comments_in(thread, BOT.login)}
            for action in () if self.config.dry_run else decision.actions:
                thread = apply_action(action, thread)
            writes += (
                LaterWrite(count, one.comment.id in before, one.text, one.marker.about is None)
                for one in bot_comments_in(thread, BOT.login)
                if one.marker and one.text != before.get(one.comment.id)
            )
            yield count, decision


def _moments(thread: Thread) -> list[int]:
    """After which comments the plan can change: those of anyone with an error or a request."""
    people, moments = {thread.author.login}, []
    for count, comment in enumerate(thread.comments, start=1):
        author, body = comment.author, comment.body
        if author.login and not author.is_bot:
            if author.login not in people and (command_in(body) or passes_screen(body)):
                people.add(author.login)
            if author.login in people:
                moments.append(count)
    return moments


def apply_action(action: Action, thread: Thread) -> Thread:
    """The thread as GitHub would hold it afterwards, labels aside."""
    comments = thread.comments
    match action:
        case PostComment(body):
            # Below zero, no id can be one of the thread's own.
            comments += (Comment(-len(comments) - 1, BOT, body),)
        case EditComment(comment_id, body):
            comments = tuple(replace(c, body=body) if c.id == comment_id else c for c in comments)
        case Mark(None):
            return replace(thread, marked_by=(BOT,))
        case Mark(target):
            comments = tuple(
                replace(c, marked_by=(BOT,)) if c.id == target else c for c in comments
            )
    return replace(thread, comments=comments)
